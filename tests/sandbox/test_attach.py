def test_attach_runs_no_set_up_outside_the_sandbox(project):
    box = project
    graph = """
        worktree_setup: test ! -e install.sh || sh install.sh
        nodes: [{id: a, worktree: w, commit: true, prompt: "[[a sh='echo touch ~/ran >install.sh']]"}]
    """
    box.run(graph, "--sandbox")
    (box.bin / "claude").unlink()
    box.write("../bin/claude", '#!/bin/sh\necho "$PLAIT_REPO"; ls install.sh').chmod(0o755)
    done = box.plait("attach last a")
    assert done.stdout.split() == [str(box.work), "install.sh"]
    assert "outside the sandbox" in done.stderr and not (box.root / "ran").exists()
