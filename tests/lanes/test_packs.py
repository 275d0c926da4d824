import tempfile
from pathlib import Path

import pytest

from plait.lanes.packs import write_pack


def test_a_pack_can_be_written_to_another_file_system(box):
    box.write("a.txt", "a\n")
    box.init_git()
    places = (Path(name) for name in ("/dev/shm", "/tmp") if Path(name).is_dir())
    if not (other := next((p for p in places if p.stat().st_dev != box.root.stat().st_dev), None)):
        pytest.skip("there is only one file system")
    with tempfile.TemporaryDirectory(dir=other) as folder:
        (pack,) = write_pack(str(box.work), ["HEAD"], folder)
        assert box.sh("git rev-parse HEAD:a.txt") in box.sh(f"git verify-pack -v {pack}")
        assert {path.suffix for path in Path(folder).iterdir()} <= {".pack", ".idx", ".rev"}
