"""The journal names staged files by their hashes, so they must reach the disk before it does."""

import os

from plait import files
from plait.driver.staging import Snapshot
from plait.runs.trust import trust_folder


def test_kept_files_are_synced_and_a_run_without_any_syncs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAIT_HOME", str(tmp_path))
    synced = set()
    monkeypatch.setattr(files, "sync_file", lambda number: synced.add(os.fstat(number).st_ino))
    (snapshot := Snapshot()).keep("run")
    assert not synced
    digest, folder = snapshot.hold(b"A skill."), trust_folder("run")
    snapshot.keep("run")
    assert synced == {path.stat().st_ino for path in (folder / digest, folder, folder.parent)}
