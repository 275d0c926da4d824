"""Stored samples that need more than Plait's home: a git repository, or a journal's hash.

A sample is a whole sandbox as a release left it. It has these keys:

    files    the text of each file, by its path from the sandbox's root
    binary   the other files, such as git's objects and indexes, in base64
    folders  the folders that were empty
    shown    what the release reported of it, as JSON

In the text, /ROOT stands for the sandbox and /PYTHON for the interpreter that ran Plait. Restoring
puts in the current ones, as if Plait had been upgraded in place.
"""

import base64
import hashlib
import json
import sys
from pathlib import PurePosixPath

from tests.support.stored import STORED


def restore_sandbox(box, version, name):
    """Puts the sample in the sandbox, and gives what the release reported of it."""
    stored = json.loads((STORED / version / f"{name}.json").read_text(encoding="utf-8"))
    sample = with_paths(stored, {"/ROOT": str(box.root), "/PYTHON": sys.executable})
    contents = {path: text.encode() for path, text in sample["files"].items()}
    contents |= {path: base64.b64decode(text) for path, text in sample["binary"].items()}
    for folder in sample["folders"]:
        (box.root / folder).mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        (box.root / path).parent.mkdir(parents=True, exist_ok=True)
        (box.root / path).write_bytes(content)
    return sample["shown"]


def with_paths(sample, paths):
    """The sample with each key of `paths` replaced by its value, and its anchors to match."""
    text = json.dumps({key: sample[key] for key in ("files", "shown")}, ensure_ascii=False)
    for old, new in paths.items():
        text = text.replace(old, new)
    moved = sample | json.loads(text)
    for anchor, journal in _anchored_journals(sample["files"]):
        moved["files"][anchor] = _moved_anchor(
            sample["files"][anchor], sample["files"][journal], moved["files"][journal]
        )
    return moved


def _anchored_journals(files):
    for journal in map(PurePosixPath, files):
        if journal.name == "journal.jsonl":
            home, _, run_id, *_ = journal.parts
            if (anchor := f"{home}/trust/{run_id}/{journal.parent.name}.json") in files:
                yield anchor, str(journal)


def _moved_anchor(anchor, old_journal, new_journal):
    """A planned journal is hashed with its paths in it, so new paths need a new hash.

    The old hash must fit the old journal, and the new one covers the same records. Format 1 is
    spelt out here, not imported, so that a release which hashes in another way fails the tests.
    """
    old, new, entries = old_journal.encode(), new_journal.encode(), []
    for length, digest in json.loads(anchor):
        assert hashlib.sha256(old[:length]).hexdigest() == digest, "the sample was edited"
        covered = b"".join(new.splitlines(keepends=True)[: old[:length].count(b"\n")])
        entries.append([len(covered), hashlib.sha256(covered).hexdigest()])
    return json.dumps(entries)
