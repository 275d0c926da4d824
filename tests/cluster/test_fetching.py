"""A worker's fetch, beside another job's `git worktree add`."""

import threading

from plait.cluster import checkpoints
from plait.cluster.messages import Project
from plait.lanes.worktrees import alone_in
from plait.variables import using_environment


def test_a_fetch_waits_for_a_worktree_that_is_half_made(box):
    box.init_git()
    clone, fetched = box.root / "clone", []
    project = Project(run_id="run", remote=str(box.work), base="")
    box.sh(f"git clone -q . {clone} && git -C {clone} worktree add -q --detach ../other")
    box.sh(f"git commit -qm new --allow-empty && git update-ref {project.ref('w')} HEAD")
    commit, head = box.sh("git rev-parse HEAD"), clone / ".git/worktrees/other/HEAD"

    def fetch():
        with using_environment(box.env):
            fetched.append(checkpoints.fetch(str(clone), project, "w", commit))

    with alone_in(str(clone)):
        whole = head.read_text()
        head.write_text("0" * 40 + "\n")  # As git leaves it for a moment.
        (thread := threading.Thread(target=fetch)).start()
        thread.join(2)
        head.write_text(whole)
    thread.join()
    assert fetched == [True]
