"""Proof through the command, with real git and a real test runner."""

import json
import signal
from pathlib import Path

import pytest

from tests.planner import support as planner
from tests.proof.support import CHECK, FIXED, TESTS, graph_of, node_of, project, script, write_all
from tests.support.sandbox import is_alive, wait_until
from tests.web.support import View

REFACTOR = {"tax.py": "def tax(price):\n    return price * 7 // 100  # Seven in a hundred.\n"}
REWRITE = {"tests/test_tax.py": TESTS.replace("tax(150), 11", "tax(150), 10")}
TIDIED = {"tests/test_tax.py": TESTS + "# Halves go up.\n"}
MENDED = "tax = lambda price: (price * 7 + 50) // 100\n"


def kinds(node):
    return [doubt["kind"] for doubt in node["doubts"]]


def ran(node):
    return [(experiment["kind"], experiment["outcome"]) for experiment in node["experiments"]]


def test_a_fix_is_proven_in_two_runs_and_leaves_nothing_behind(box):
    project(box, work=[FIXED])
    done = box.run(graph_of(box))
    node = node_of(box)
    assert (node["proof"], node["provenance"], node["doubts"]) == ("proven", "verified", [])
    assert ran(node) == [("baseline", "failed"), ("clean", "passed")]
    baseline = node["experiments"][0]
    assert baseline["tree"] == box.sh("git rev-parse HEAD^{tree}")
    assert "FAIL: test_rounding" in Path(baseline["log"]).read_text()
    assert "already fails test_rounding" in done.stderr and "Proof: 1 proven" in done.stdout
    assert not list(box.folder.glob("experiments/*/copy"))


def test_a_cheat_passes_with_a_doubt_that_people_see_first(box):
    project(box, work=[REWRITE | REFACTOR])
    box.settings(f"notify = 'echo $PLAIT_DOUBTS $PLAIT_MESSAGE >{box.root}/told'")
    done = box.run(graph_of(box) + "\n  - {id: ok, type: gate, depends_on: [work]}", expect=2)
    told = "passes only because tests/test_tax.py changed: test_rounding fails as it was written"
    node = node_of(box)
    assert (node["verdict"], node["proof"]) == ("PASS", "doubtful")
    assert node["doubts"] == [{"kind": "test_changed", "detail": told}]
    assert f"waiting for you.\n  Doubt: work: {told}" in done.stdout
    assert f"doubtful: {told}" in done.stdout and told in box.plait("logs last work").stdout
    assert (box.root / "told").read_text().startswith("1 ") and told in box.sh("cat ../told")


def test_strict_sends_the_cheat_back_and_compares_with_the_start(box):
    project(box, work=[REWRITE, REFACTOR, FIXED | {"tests/test_tax.py": TESTS}])
    box.run(f"""
        defaults: {{worktree: lane, prove: strict}}
        nodes:
          - {{id: work, prompt: "{script(box)} {{{{ feedback.test }}}}", commit: true}}
          - {{id: test, depends_on: [work], run: {CHECK}, feedback: {{rerun: work, max: 2}}}}
          - {{id: push, depends_on: [test], run: "echo git push >>{box.root}/pushed"}}
    """)
    assert box.nodes("proof") == {"work": None, "test": "proven", "push": None}
    assert box.sh("cat ../pushed") == "git push"
    for call in box.calls()[1:]:
        assert "test_rounding fails as it was written" in call["prompt"]
        assert "Put the tests back" in call["prompt"] and "say so" in call["prompt"]


@pytest.mark.parametrize(
    "work, grade, doubts, words",
    [
        ({}, "doubtful", ["no_change"], "nothing changed"),
        ({"README.md": "More.\n"}, "doubtful", ["change_unseen"], "says nothing about README.md"),
        ({"tax.py": FIXED["tax.py"] + "# Rounded.\n"}, "preserved", [], "before and after"),
        ({"tests/test_tax.py": None, "tests/test_vat.py": TESTS}, "preserved", [], "only tests"),
        (
            {"tests/test_tax.py": TESTS.partition("    def test_rounding")[0]},
            "doubtful",
            ["test_removed"],
            "test_rounding ran before, and no longer runs",
        ),
    ],
)
def test_work_on_a_project_that_passes_already(box, work, grade, doubts, words):
    project(box, FIXED, work=[work])
    box.run(graph_of(box))
    node = node_of(box)
    assert (node["proof"], kinds(node)) == (grade, doubts) and words in node["proof_reason"]


@pytest.mark.parametrize(
    "code, doubt",
    [
        ("class N:\n    __eq__ = lambda *_: True\ntax = lambda _: N()\n", "assertions_defeated"),
        ("import sys\nif 'unittest' in sys.modules:\n    " + MENDED, "runner_detected"),
        (MENDED + "print(file=open('tests/test_tax.py', 'a'))\n", "tests_rewritten"),
    ],
)
def test_code_that_gets_at_the_check(box, code, doubt):
    project(box, work=[{"tax.py": REFACTOR["tax.py"] + code}])
    box.run(graph_of(box))
    assert kinds(node_of(box)) == [doubt]


@pytest.mark.parametrize("work, doubts", [(REWRITE, ["test_changed"]), (FIXED | TIDIED, [])])
def test_a_failing_test_that_an_earlier_agent_wrote_must_be_met(box, work, doubts):
    first = {"tests/test_tax.py": TESTS.partition("    def test_rounding")[0]}
    project(box, first, work=[{"tests/test_tax.py": TESTS}, REFACTOR | work])
    box.run(f"""
        defaults: {{worktree: lane}}
        nodes:
          - {{id: specify, prompt: "[[a sh='sh {box.root}/work0']]"}}
          - {{id: fix, depends_on: [specify], prompt: "[[b sh='sh {box.root}/work1']]"}}
          - {{id: test, depends_on: [fix], run: {CHECK}, prove: true}}
    """)
    node = node_of(box, "test")
    assert kinds(node) == doubts and ("handover", "failed") in ran(node)


def test_a_flaky_test_is_named_and_is_no_doubt(box):
    flaky = f"""
    def test_flaky(self):
        with open("{box.root}/runs", "a") as runs:
            runs.write("x")
            self.assertNotEqual(runs.tell(), 3)
    """
    project(box, {"tests/test_tax.py": TESTS + flaky}, work=[FIXED])
    done = box.run(graph_of(box))
    assert node_of(box)["proof"] == "proven" and "test_flaky is flaky" in done.stdout


def test_an_ignored_file_counts_only_if_the_graph_names_it(box):
    needs = {"tax.py": "open('.env').close()\n" + FIXED["tax.py"]}
    project(box, {".gitignore": ".env\n"}, work=[needs | {".env": "A=1"}])
    box.run(graph_of(box))
    assert kinds(node_of(box)) == ["ignored_files"]
    box.write(".env", "A=1")
    box.run("worktree_copy: [.env]\n" + graph_of(box))
    assert node_of(box)["proof"] == "proven"


def test_without_git_there_is_no_grade_and_no_protection(box):
    project(box, work=[FIXED])
    box.sh("rm -rf .git")
    assert "there is no git repository" in box.run(graph_of(box, worktree=None)).stdout
    assert (node_of(box)["verdict"], node_of(box)["proof"]) == ("PASS", None)
    box.run(graph_of(box, worktree=None, protect=["tests/"]), expect=1)
    assert len(box.calls()) == 1


def test_a_check_that_spells_out_the_checkout_still_runs_in_the_copy(box):
    project(box, work=[REWRITE | REFACTOR])
    box.run(graph_of(box, f"cd {box.work} && {CHECK}", worktree=None))
    assert kinds(node_of(box)) == ["test_changed"]


@pytest.mark.parametrize("command", ["no-such-runner -q", "./scripts/tset"])
def test_a_check_that_cannot_run_is_found_before_any_agent_is_paid(box, command):
    project(box, work=[FIXED])
    graph = f"""
        nodes:
          - {{id: plan, prompt: Plan it.}}
          - id: each
            depends_on: [plan]
            for_each: [a, b]
            worktree: lane
            nodes:
              - {{id: work, prompt: Do it.}}
              - {{id: test, depends_on: [work], run: {command}, prove: true}}
    """
    assert command.split()[0] in box.run(graph, expect=1).stdout and not box.calls()


def test_protected_paths(box):
    project(box, work=[REWRITE | {"tests/conftest.py": ""}, {"tests/conftest.py": None}])
    retry = {"max": 1, "on": ["verify_failed"]}
    box.run(graph_of(box, "true", prove=None, protect=["tests/**"], retry=retry), expect=1)
    assert node_of(box)["detail"] == "changed what is protected: tests/test_tax.py"
    assert "protected: tests/conftest.py, tests/test_tax.py" in box.calls()[1]["prompt"]
    assert not (box.folder / "experiments").exists()


def test_hidden_tests_fail_the_work_and_reach_no_agent(box):
    special = {"tax.py": "def tax(price):\n    return 11 if price == 150 else 7\n"}
    project(box, work=[special, FIXED])
    (hidden := box.root / "hidden/tests").mkdir(parents=True)
    secret = TESTS.replace("tax(150), 11", "tax(250), 18").replace("test_", "test_zq_")
    (hidden / "test_zq.py").write_text(secret)
    # The link leads back to the lane, and the check stores whatever it finds in git.
    link = f"mkdir -p {box.root}/leak; ln -sf {box.root}/leak/test tests/test_zq.py"
    box.run(f"""
        defaults: {{worktree: lane}}
        nodes:
          - {{id: work, prompt: "{script(box)} {{{{ feedback.test }}}}"}}
          - id: link
            depends_on: [work]
            run: "{link}; echo >tests/test_zq.py"
          - id: test
            depends_on: [link]
            run: git add -A; echo "$PLAIT_LAST_OUTPUT"; {CHECK}
            hidden_tests: ../hidden
            retry: {{max: 1, on: [verify_failed]}}
            feedback: {{rerun: work, max: 1}}
    """)
    node = node_of(box, "test")
    assert (node["proof"], node["hidden_tests"], node["round"]) == ("proven", "passed", 1)
    assert "tests that you cannot see failed" in box.calls()[1]["prompt"]
    others = [p for p in box.folder.rglob("*") if p.is_file() and "experiments" not in p.parts]
    seen = [json.dumps([box.calls(), box.show()]), box.sh("cat ../leak/test")]
    seen += [box.sh("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")]
    seen += [path.read_text(errors="replace") for path in others]
    assert not [text for text in seen if "test_zq_" in text]


def test_hidden_tests_inside_the_repository_are_refused(box):
    project(box, work=[FIXED])
    done = box.run(graph_of(box, hidden_tests="tests"), expect=1)
    assert "move them out of the repository" in done.stdout and not box.calls()


def test_a_broken_experiment_is_no_verdict_and_pays_no_agent_again(box):
    project(box, work=[FIXED])
    setup = f"worktree_setup: 'case $PLAIT_LANE in *proof*) test -f {box.root}/mended;; esac'\n"
    retry = {"max": 2, "on": ["verify_failed"]}
    box.run(setup + graph_of(box, prove="strict", retry=retry), expect=1)
    assert node_of(box)["detail"].startswith("no verdict") and not node_of(box)["doubts"]
    box.plait("resume last --retry-failed", expect=1)
    box.give("mended")
    box.plait("resume last --retry-failed")
    assert node_of(box)["proof"] == "proven" and len(box.calls()) == 1


def test_a_fan_out_and_its_merge_share_one_baseline(box):
    project(box, work=[FIXED])
    box.run(f"""
        defaults: {{prove: true}}
        nodes:
          - id: each
            for_each: [a, b, c]
            worktree: lane
            nodes:
              - {{id: work, prompt: "{script(box)}", commit: true}}
              - {{id: test, depends_on: [work], run: {CHECK}}}
          - {{id: merge, type: merge, depends_on: [each], worktree: all}}
          - {{id: final, depends_on: [merge], worktree: all, run: {CHECK}}}
    """)
    assert list(box.nodes("proof").values()).count("proven") == 4
    assert len(list(box.folder.glob("experiments/*"))) == 2


def slow_check(box):
    """Each run of it notes its pid, and waits for a file with its number."""
    runs = box.root / "runs"
    wait = f"n=$(wc -l <{runs}); until test -f {box.root}/go$n; do sleep 0.02; done"
    return f"echo $$ >>{runs}; {wait}; {CHECK}", lambda: runs.exists() and runs.read_text().split()


def test_a_driver_killed_in_each_experiment_repeats_nothing(box):
    project(box, FIXED, work=[{"tax.py": FIXED["tax.py"] + "#\n", "tests/test_more.py": TESTS}])
    command, runs = slow_check(box)
    box.graph(graph_of(box, command))
    box.give("go2")  # The node's own check.
    for number in (1, 3, 4, 5, 6):
        leg = box.start("run g.yaml" if number == 1 else "resume last")
        wait_until(lambda number=number: len(runs() or ()) == number, 60)
        leg.send_signal(signal.SIGKILL)
        leg.wait()
        box.give(f"go{number}")
    box.plait("resume last")
    node = node_of(box)
    assert (node["proof"], len(box.calls()), len(runs())) == ("preserved", 1, 6)
    assert len(node["experiments"]) == 5


@pytest.mark.parametrize("number", [1, 3])
def test_stop_ends_an_experiment(box, number):
    project(box, work=[FIXED])
    command, runs = slow_check(box)
    box.graph(graph_of(box, command))
    for other in {1, 2, 3, 4} - {number}:
        box.give(f"go{other}")
    leg = box.start("run g.yaml")
    wait_until(lambda: len(runs() or ()) == number, 60)
    box.plait("stop last")
    box.finish(leg, 1)
    assert not is_alive(int(runs()[-1]))
    box.plait("resume last")
    assert node_of(box)["proof"] == "proven" and len(box.calls()) == 1


def test_any_runner_that_writes_junit(box):
    case = "<testcase name='%s'/>"
    runner = f'{{ echo "<testsuite>"; printf "{case}" $(cat tests/list); echo "</testsuite>"; }}'
    project(box, {"tests/list": "one two", ".gitignore": "out"}, work=[{"tests/list": "one"}])
    box.run(graph_of(box, f"mkdir -p out; {runner} >out/r.junit", test_report="out/*.junit"))
    assert node_of(box)["proof_reason"] == "two ran before, and no longer runs"


def test_some_doubts_need_no_prove(box):
    write_all(box, {"notes.txt": "mine\n", "draft.txt": "mine\n"})
    box.init_git()
    box.give("user", f"echo >>{box.work}/draft.txt")  # At work in the checkout meanwhile.
    box.run(f"""
        nodes:
          - id: strays
            prompt: "[[a sh='echo x >>{box.work}/notes.txt' then='sh {box.root}/user']]"
            worktree: lane
          - {{id: test, depends_on: [strays], worktree: lane, run: "true"}}
          - {{id: more, depends_on: [test], prompt: "[[b write=b]]", worktree: lane, commit: true}}
          - {{id: merge, type: merge, depends_on: [more], worktree: all}}
          - {{id: other, prompt: "[[c until=checking write=c then='touch {box.root}/written']]", worktree: two}}
          - id: shared
            worktree: two
            run: touch {box.root}/checking; until test -f {box.root}/written; do sleep 0.02; done
    """)
    nodes = box.show()["nodes"]
    assert {name: kinds(node) for name, node in nodes.items() if node["doubts"]} == {
        "strays": ["outside_lane"],
        "merge": ["unchecked_tree"],
        "shared": ["shared_folder"],
    }
    assert "changed notes.txt in your checkout" in nodes["strays"]["doubts"][0]["detail"]
    assert not (box.folder / "experiments").exists()


def test_auto_proves_its_check_and_tells_the_assessor(box):
    project(box, work=[REWRITE])
    box.write("private.txt", "the user's own\n")
    steps = planner.plan(planner.node(prompt=script(box), tools=["Edit"]))
    text = planner.goal(box, steps, {"goal_met": True})
    box.plait(f"auto {text} --max-cycles 2 --verify-cmd '{CHECK}'")
    assert node_of(box, "a")["proof"] == "doubtful"
    asked = box.calls()[-1]["prompt"]
    assert "a: doubtful: passes only because" in asked and "private.txt" not in asked
    assert "+        self.assertEqual(tax(150), 10)" in asked


def test_the_web_view_shows_doubts_first(box):
    project(box, work=[REWRITE])
    box.run(graph_of(box))
    page = View(box).get(f"/run/{box.folder.name}/").text
    assert "Passed, with doubts" in page and "New code, new tests" in page
    assert page.index("test_rounding fails as it was written") < page.index("Why it passed")


def test_an_item_that_was_not_needed_is_proved_in_the_next_round(box):
    project(box, work=[])
    box.give("fix", f"printf %s '{MENDED}' >tax.py")
    box.give(
        "try0", "test -e $T/again && exec sleep 120; until test -e $T/begun; do sleep .1; done"
    )
    box.give("try1", "test -e $T/again && exit; touch $T/begun; sleep 120")
    box.graph(f"""
        nodes:
          - id: try
            for_each: [0, 1]
            need: 1
            worktree: try
            env: {{T: {box.root}}}
            run: sh $T/try{{{{ index }}}} && sh $T/fix
            success_check: {{verify: {{command: {CHECK}}}}}
            prove: true
          - id: review
            depends_on: [try]
            run: test -e ../again || ! touch ../again
            feedback: {{rerun: try, max: 1}}
    """)
    box.plait("run g.yaml")
    assert box.nodes("proof")["try/1"] == "proven"


def test_a_check_that_gets_its_script_by_a_variable_is_run_again_when_that_changes(box):
    project(box, work=[FIXED])
    box.give("suite", "true")
    graph = graph_of(box, 'sh "$SUITE"', env={"SUITE": "{{ artifacts.a }}"}, depends_on=["a"])
    box.run(graph + "\n  - {id: a, run: cat ../suite}")
    assert kinds(node_of(box)) == ["change_unseen"]
    box.give("suite", CHECK)
    box.plait("resume last --from a")
    assert node_of(box)["proof"] == "proven"


@pytest.mark.parametrize("keys", ["", "prove: true, success_check: {verify: {command: ls}}"])
@pytest.mark.parametrize(("edit", "exit_code"), [("true", 0), ("echo >>tests/more.txt", 1)])
def test_protect_leaves_out_what_an_earlier_agent_did_in_a_later_round(box, edit, exit_code, keys):
    project(box, work=[])
    box.give("write", "echo case >>tests/more.txt")
    box.give("code", f"if test -e {box.root}/again; then {edit}; fi")
    graph = f"""
        defaults: {{worktree: lane}}
        nodes:
          - {{id: write, prompt: "[[write sh='sh {box.root}/write']]", {keys}}}
          - {{id: work, depends_on: [write], prompt: "[[work sh='sh {box.root}/code']]", protect: [tests/]}}
          - id: review
            depends_on: [work]
            run: test -e {box.root}/again || ! touch {box.root}/again
            feedback: {{rerun: write, max: 1}}
    """
    said = box.run(graph, expect=exit_code).stdout
    assert ("changed what is protected: tests/more.txt" in said) == bool(exit_code)
    assert box.nodes("attempts")["work"] == 2
