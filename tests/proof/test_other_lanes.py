"""A check can read another lane, whose files are then part of what an experiment runs on."""

import pytest

from tests.proof.support import node_of, project


@pytest.mark.parametrize(
    ("ignored", "script"),
    [
        ("", "cat {{ lanes.tests.path }}/suite"),
        ("suite", "cat {{ lanes.tests.path }}/suite"),
        ("", "git show {{ lanes.tests.branch }}:suite"),
    ],
)
def test_a_baseline_from_before_that_lane_was_written_proves_nothing(box, ignored, script):
    project(box, {".gitignore": ignored}, work=[{"tax.py": "def tax(price):\n    return 0\n"}])
    box.run(f"""
        nodes:
          - {{id: open, worktree: tests, run: "true"}}
          - id: work
            depends_on: [open]
            worktree: lane
            prompt: "[[work sh='sh {box.root}/work0']]"
          - id: write
            depends_on: [work]
            worktree: tests
            commit: true
            run: echo import tax >suite
          - id: test
            depends_on: [write]
            worktree: lane
            run: ({script} || echo 1/0) | python -B
            prove: true
    """)
    node = node_of(box, "test")
    assert node["proof"] != "proven" and node["experiments"][0]["outcome"] == "passed"
