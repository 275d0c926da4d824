"""The README's graph on the real `claude`, from each of the three fronts."""

import re

import pytest

from tests.app.test_api import python
from tests.support.mock_api import Reply
from tests.support.sandbox import wait_until
from tests.test_docs import PAGES, ROOT
from tests.web.support import View

TASK = "Reject empty names"
TEST = """
    from names import is_valid

    def test_an_empty_name_is_rejected():
        assert not is_valid("")
"""


def from_the_terminal(box):
    box.plait(["run", "fix.yaml", "--input", f"task={TASK}"], expect=2)
    box.plait("resume last --approve ok")


def from_the_page(box):
    box.plait(["run", "fix.yaml", "--input", f"task={TASK}"], expect=2)
    path = f"/run/{box.folder.name}/api/gate/approve"
    assert View(box).ask("POST", path, {"node": "ok"}).status == 202
    wait_until(lambda: box.show()["status"] != "RUNNING")


def from_python(box):
    python(
        box, f"api.resume(api.run('fix.yaml', inputs={{'task': {TASK!r}}}).run_id, approve='ok')"
    )


@pytest.mark.parametrize("front", [from_the_terminal, from_the_page, from_python])
def test_the_graph_fixes_and_pushes(box, api, front):
    box.write("fix.yaml", re.search(r"```yaml\n(.*?)```", PAGES[ROOT / "README.md"], re.S)[1])
    box.write("names.py", "def is_valid(name):\n    return True\n")
    box.write("test_names.py", TEST)
    box.write(".gitignore", "__pycache__/\n")
    box.init_git()
    box.sh(f"git init -q --bare ../origin && git remote add origin {box.root}/origin")
    edit = {"file_path": "names.py", "old_string": "True", "new_string": "bool(name)"}
    read = Reply(tool="Read", input={"file_path": "names.py"})
    api.script += [read, Reply(tool="Edit", input=edit), Reply("Done.")]
    front(box)
    assert box.nodes() == dict.fromkeys(("implement", "test", "ok", "push"), "PASS")
    assert "bool(name)" in box.sh(f"git -C ../origin show plait/{box.folder.name}/fix:names.py")
