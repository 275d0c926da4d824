"""The morning after: the report, giving work up, and taking the rest into the checkout."""

import json
import re

import pytest
from markdown_it import MarkdownIt

BACKLOG = """
    name: backlog
    on_fail: continue
    nodes:
      - id: each
        worktree: task
        for_each:
          - {title: Add a, do: echo a >a}
          - {title: Call it blue, do: echo blue >colour}
          - {title: Do the impossible, do: touch broken}
          - {title: Call it red, do: echo red >colour}
          - {title: Add b, do: echo b >b}
        nodes:
          - {id: impl, prompt: "[[impl sh='{{ item.do }}']]", allowed_tools: [], commit: true}
          - {id: test, depends_on: [impl], run: "! ls broken || { echo it is hopeless; exit 1; }"}
      - {id: combine, type: merge, depends_on: [each], worktree: result, on_conflict: skip}
      - {id: final, depends_on: [combine], worktree: result, run: "! ls broken"}
"""
ONE = "nodes: [{id: a, worktree: w, prompt: \"[[a sh='%s']]\", allowed_tools: []}]"


@pytest.fixture
def project(box):
    box.write("colour", "grey\n")
    box.write("poem", "".join(f"line {n}\n" for n in range(20)))
    box.write(".gitignore", "g.yaml\n")
    box.init_git()
    return box


def report(box):
    return json.loads(box.plait("report last --json").stdout)


def status(box):
    return box.sh("git status --porcelain").split()


def test_a_backlog_leaves_its_good_part_in_the_checkout(project):
    box = project
    ended = box.run(BACKLOG, expect=1).stdout
    assert '"Do the impossible"' in ended and "--skip each/2" in ended
    page = box.plait("report last").stdout
    assert page.index("**Failed:** `Do the impossible` (`each/2`)") < page.index("## Tasks")
    assert "    it is hopeless" in page
    assert "not merged yet" in box.plait("apply last", expect=1).stderr

    (skip,) = [c["command"] for c in report(box)["commands"] if "--skip each/2" in c["command"]]
    ended = box.sh(skip)
    assert 'Left out: each/2 "Do the impossible"' in ended and "Left out: each/3" in ended
    assert [(task["text"], task["outcome"]) for task in report(box)["tasks"]] == [
        ("Add a", "passed"),
        ("Call it blue", "passed"),
        ("Do the impossible", "left_out"),
        ("Call it red", "conflict"),
        ("Add b", "passed"),
    ]
    shown = box.show()
    assert shown["status"] == "PASS"
    assert [(gap["id"], gap["reason"]) for gap in shown["left_out"]] == [
        ("each/2", "skipped"),
        ("each/3", "conflict"),
    ]

    box.sh(
        "git for-each-ref --format='delete %(refname)' refs/heads/plait | git update-ref --stdin"
    )
    box.sh("git gc -q --prune=now")
    assert "+red" in box.plait("diff last each/3").stdout
    box.sh("plait diff last | git apply --check")
    assert "without each/2" in box.plait("apply last").stderr
    assert box.sh("cat a b colour").split() == ["a", "b", "blue"] and len(status(box)) == 6
    assert "already" in box.plait("apply last").stdout
    assert "overwrite your work" not in box.plait("apply last each/0").stderr
    assert len(box.calls()) == 5


def test_an_item_that_passed_can_be_dropped_and_taken_back(project):
    box = project
    box.run(BACKLOG.replace("touch broken", "true").replace("skip}", "fail}"), expect=1)
    box.plait("resume last --skip each/1")
    assert "+red" in (patch := box.plait("diff last").stdout) and "blue" not in patch
    box.plait("resume last --from each/1/test --skip each/3")
    assert "+blue" in box.plait("diff last").stdout and len(box.calls()) == 5


def test_giving_up_a_check_keeps_its_lane_out_of_the_merge(project):
    graph = """
        nodes:
          - {id: a, worktree: a, run: touch a, commit: true}
          - {id: b, worktree: b, run: touch b, commit: true}
          - {id: check, worktree: b, depends_on: [a, b], run: "false"}
          - {id: all, type: merge, worktree: all, depends_on: [a, b, check]}
          - {id: ok, type: gate, depends_on: [all]}
    """
    project.run(graph, expect=1)
    for name, said in (("a", "has not failed"), ("ok", "is a gate"), ("chek", "'check'")):
        assert said in project.plait(f"resume last --skip {name}", expect=1).stderr
    assert "left out" in project.plait("resume last --skip check", expect=2).stdout
    assert project.plait("diff last --stat").stdout.split()[:3] == ["added", "a", "(+0"]
    assert "gate ok is not approved" in project.plait("apply last").stderr
    assert status(project) == ["??", "a"]


@pytest.mark.parametrize(
    ("work", "mine", "said"),
    [
        ("echo new >colour", "echo mine >colour", "overwrite your work in colour"),
        ("echo new >n", "echo mine >n", "overwrite your work in n"),
        ("echo new >n", "echo mine >n; echo n >>.git/info/exclude", "overwrite your work in n"),
        ("rm colour", "echo mine >colour; git update-index --assume-unchanged colour", "overwrite"),
        ("mkdir d; touch d/f", "echo mine >d", "overwrite your work in d"),
        ("touch d", "mkdir d; echo mine >d/f", "overwrite your work in d/f"),
        ("echo new >colour", "echo mine >colour; git commit -qam mine", "conflicts in colour"),
    ],
)
def test_apply_changes_nothing_unless_it_can_change_everything(project, work, mine, said):
    project.run(ONE % f"touch harmless; {work}")
    project.sh(mine)
    before = project.sh("git status --porcelain; grep -r mine --exclude-dir=.git .")
    assert said in project.plait("apply last", expect=1).stderr
    assert project.sh("git status --porcelain; grep -r mine --exclude-dir=.git .") == before


def test_an_apply_that_fails_halfway_is_taken_back(project):
    box = project
    box.run(ONE % "rm colour; echo more >>poem; touch added; echo data >stored")
    box.write(".git/info/attributes", "stored filter=lfs")
    box.sh("git config filter.lfs.smudge false; git config filter.lfs.required true")
    assert "nothing was changed" in box.plait("apply last", expect=1).stderr
    assert status(box) == []


def test_apply_merges_with_later_commits_and_keeps_other_work(project):
    box = project
    box.run(ONE % "sed -i.bak 2d poem; rm poem.bak colour; ln -s poem link; cp /bin/true é")
    box.sh("sed -i.bak '$d' poem && rm poem.bak && git commit -qam later && echo mine >notes")
    box.plait("apply last")
    assert box.sh("cat link").splitlines() == [f"line {n}" for n in range(19) if n != 1]
    assert box.sh("cmp é /bin/true && ./é && test ! -e colour && cat notes") == "mine"


def test_what_a_check_left_behind_is_no_part_of_the_work(project):
    box = project
    box.run("""
        nodes:
          - id: each
            for_each: [a, b]
            worktree: w
            nodes:
              - {id: impl, prompt: "[[impl write={{ item }}]]", commit: true}
              - {id: test, depends_on: [impl], run: "echo {{ item }} >junit.xml"}
    """)
    assert [[c["path"] for c in task["changes"]] for task in report(box)["tasks"]] == [["a"], ["b"]]
    assert "junit.xml" in box.plait("diff last each/0/test").stdout
    assert "without junit.xml" in box.plait("apply last").stderr
    assert status(box) == ["??", "a", "??", "b"]


def test_applying_a_fan_out_leaves_out_the_items_that_it_did(project):
    box = project
    box.run("nodes: [{id: each, for_each: [a, b], worktree: w, run: 'touch {{ item }}'}]")
    box.plait("resume last --skip each/0")
    assert "without each/0" in box.plait("apply last each").stderr
    assert status(box) == ["??", "b"]


def test_apply_says_that_later_work_in_a_lane_is_not_in_it(project):
    box = project
    box.run(ONE % "touch a")
    assert not box.plait("apply last").stderr
    box.sh("touch mine", lane := box.folder / "worktrees/w")
    assert f"without what has changed in {lane}" in box.plait("apply last").stderr
    box.sh(f"git add . && git commit -qm mine && git worktree remove {lane}", lane)
    assert "without what was committed to plait/" in box.plait("apply last").stderr


def test_work_that_failed_is_applied_only_by_name(project):
    graph = ONE[:-1] % "touch a" + ", {id: t, depends_on: [a], worktree: w, run: 'false'}]"
    project.run(graph, expect=1)
    refusal = project.plait("apply last", expect=1).stderr
    assert "has not passed" in refusal and status(project) == []
    assert "t has not passed" in project.sh(f"{refusal.rpartition(': ')[2].strip()} 2>&1")
    assert status(project) == ["??", "a"]


def test_a_gate_after_a_fan_out_counts_for_its_items(project):
    graph = """
        nodes:
          - {id: each, for_each: [a], worktree: w, run: 'touch {{ item }}'}
          - {id: ok, type: gate, depends_on: [each]}
    """
    project.run(graph, expect=2)
    waiting = project.plait("apply last").stderr
    project.sh("rm a")
    project.plait("resume last --reject ok", expect=1)
    assert "has not passed: see ok" in project.plait("apply last", expect=1).stderr
    assert status(project) == [] and "gate ok is not approved" in waiting
    assert "ok has not passed" in project.plait("apply last each/0").stderr
    assert status(project) == ["??", "a"]


def test_model_text_in_a_report_stays_text(box):
    evil = "``` `x` <img src=x> [a](http://e.test) @all #1\n## Next\n\x1b[2J\u202e"
    box.give("evil", evil)
    box.give("list", [evil])
    graph = """
        on_fail: continue
        nodes:
          - {id: l, prompt: "[[l from=list]]", output_schema: {type: array}}
          - {id: each, depends_on: [l], for_each: "{{ outputs.l }}", run: cat ~/evil; false}
          - {id: q, may_ask: true, prompt: "[[q reply='QUESTION: <b>` @all']]"}
    """
    box.run(graph, expect=2)
    page = box.plait("report last").stdout
    html = MarkdownIt().render(page)
    outside = re.sub(r"(?s)<code[^>]*>.*?</code>", "", html)
    assert not re.search("img|http|@all|#1|<b>|\x1b|\u202e", outside) and "\x1b" not in page
    assert re.findall("<h2>(.*)</h2>", html) == ["Needs you", "Tasks", "Other steps", "Next"]


def test_the_report_of_a_large_run_is_one_page(box):
    box.write("replies.yaml", "each: fine\neach/700: {exit: 1, reply: no luck}")
    items = [f"Task {n}" for n in range(1000)]
    graph = f"on_fail: continue\nnodes: [{{id: each, for_each: {items}, run: x}}]"
    box.run(graph, "--rehearse replies.yaml", expect=1)
    page = box.plait("report last").stdout
    assert len(page.splitlines()) < 60 and "1,000 tasks: 1 failed, 999 passed" in page
    assert "Task 700" in page and len(report(box)["tasks"]) == 1000


RESOLVED = """
    nodes:
      - {id: each, worktree: l, for_each: [blue, red], commit: true,
         run: "echo {{ item }} >colour; touch {{ item }}"}
      - id: all
        type: merge
        depends_on: [each]
        worktree: all
        on_conflict: resolve
        agent: mediator
        prompt: "[[resolver sh='%s']]"
        success_check: {verify: {command: "grep purple colour && ls blue red"}}
"""


def test_a_resolvers_work_is_merged_and_checked(project):
    box = project
    box.run(RESOLVED % "echo purple >colour")
    (call,) = box.calls()
    assert "mediator" in call["args"] and "\ncolour\n" in call["prompt"]
    assert (box.nodes("provenance")["all"], box.show()["cost_usd"]) == ("verified", 0.01)
    lanes = f"plait/{box.folder.name}"
    box.sh(f"git merge-base --is-ancestor {lanes}/l-1 {lanes}/all")


def test_a_resolver_that_gets_it_wrong_fails_the_merge(project):
    project.run(RESOLVED % "echo green >colour", expect=1)
    assert project.nodes("cause")["all"] == "verify_failed"


def test_conflict_markers_are_never_committed(project):
    box = project
    box.run(RESOLVED % "true,echo purple >colour", expect=1)
    assert "left conflict markers in colour" in box.nodes("detail")["all"]
    box.plait("resume last --retry-failed")
    assert box.tags() == ["resolver", "resolver"]


@pytest.mark.parametrize("work", ["cp /bin/true colour; echo red >>colour", "rm colour"])
def test_a_conflict_without_markers_is_not_passed_off_as_resolved(project, work):
    graph = RESOLVED.replace("touch {{ item }}", f"test {{{{ item }}}} = blue || {{ {work}; }}")
    project.run(graph % "true", expect=1)
    assert "not in lines that an agent could edit" in project.nodes("detail")["all"]
    assert not project.calls()
