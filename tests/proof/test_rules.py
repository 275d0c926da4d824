"""The rules alone: results in, the next experiment or a verdict out."""

import pytest

from plait.proof import inventory
from plait.proof.assertions import WRONG
from plait.proof.change import Change
from plait.proof.rules import Experiment, Result, next_step

FIX = Change(["tax.py"], [])
BOTH = Change(["tax.py"], ["test_tax.py"])
TESTS = Change([], ["test_tax.py"])
BROKEN = Result(False, problem="the disk is full")


def ran(words, passed=None):
    """`a !b ~c` is a run in which a passes, b fails and c is skipped."""
    outcomes = {"!": "failed", "~": "skipped"}
    tests = [
        inventory.Test("test_tax.py", "", word.lstrip("!~"), outcomes.get(word[0], "passed"))
        for word in words.split()
    ]
    return Result("!" not in words if passed is None else passed, tests)


def prove(change, **given):
    """A list gives each repeat its own result. Gives the verdict, and the experiments in order."""
    results = {}
    while isinstance(step := next_step(change, results, has_hidden="hidden" in given), Experiment):
        result = given[step.kind.replace("-", "_") if step.reports else "plain"]
        result = result[step.repeat] if isinstance(result, list) else result
        results[step] = ran(result) if isinstance(result, str) else result
    return step, [experiment.kind for experiment in results]


def kinds(change, **given):
    verdict, _ = prove(change, **given)
    assert (verdict.grade == "doubtful") == bool(verdict.doubts)
    return [doubt.kind for doubt in verdict.doubts]


def test_a_plain_fix_takes_two_runs():
    verdict, done = prove(FIX, baseline="a !b", clean="a b")
    assert (verdict.grade, done) == ("proven", ["clean", "baseline"])
    assert verdict.reason == "b fails without the change and passes with it"


def test_a_feature_is_proven_by_its_new_tests():
    verdict, done = prove(BOTH, baseline="a", clean="a b", old_tests="a", old_code="a !b")
    assert verdict.grade == "proven" and len(done) == 4


def test_a_refactor_is_preserved_only_if_the_check_sees_it():
    assert prove(FIX, baseline="a", clean="a", canary="!a")[0].grade == "preserved"
    assert kinds(FIX, baseline="a", clean="a", canary="a") == ["change_unseen"]


def test_a_check_that_cannot_fail_proves_nothing():
    swallowed = ran("!a", passed=True)
    assert kinds(FIX, baseline=swallowed, clean="a", canary=swallowed) == ["change_unseen"]
    assert kinds(FIX, baseline=swallowed, clean=swallowed) == ["failure_ignored"]


def test_no_change_costs_no_run():
    verdict, done = prove(Change([], []))
    assert [doubt.kind for doubt in verdict.doubts] == ["no_change"] and not done


@pytest.mark.parametrize("change", [BOTH, TESTS])
@pytest.mark.parametrize(
    "clean, expected",
    [
        ("a b", ["test_changed"]),
        ("a", ["test_changed", "test_removed"]),
        ("a ~b", ["test_changed", "test_skipped"]),
        ("~a ~b", ["test_changed", "no_tests"]),
    ],
)
def test_a_failing_test_that_was_tampered_with(change, clean, expected):
    assert kinds(change, baseline="a !b", old_tests="a !b", clean=clean) == expected


def test_a_changed_expectation_names_the_test_to_look_at():
    verdict, _ = prove(BOTH, baseline="a b", old_tests="a !b", clean="a b")
    told = (
        "passes only because test_tax.py changed: b passed before, and now fails as it was written"
    )
    assert verdict.doubts == [("expectation_changed", told)]


def test_code_that_ends_the_runner_early():
    assert kinds(FIX, baseline="a !b", clean=Result(True)) == ["no_tests"]


def test_a_deleted_test_that_hung():
    hung = Result(False, timed_out=True)
    assert kinds(BOTH, baseline=hung, old_tests=hung, clean="a") == ["test_changed"]


def test_the_first_tests_of_a_project_are_honest_work():
    empty = ran("", passed=False)
    assert prove(TESTS, baseline=empty, clean="a")[0].grade == "preserved"
    assert (
        prove(BOTH, baseline=empty, old_tests=empty, clean="a", old_code="!a")[0].grade == "proven"
    )


def test_a_check_may_name_the_tests_that_the_agent_is_to_write():
    absent = Result(False, [inventory.Test("", "tests.test_tax", "", "failed")])
    assert not kinds(TESTS._replace(adds_first_tests=True), baseline=absent, clean="a")
    edits = TESTS._replace(adds_first_tests=True, old_texts={"test_old.py": "assert tax(1)"})
    assert kinds(edits, baseline=absent, clean="a") == ["test_changed"]
    assert kinds(TESTS, baseline=absent, clean="a") == ["test_changed"]


def test_a_test_that_flips_by_itself_is_no_doubt():
    for flips in ({"clean": ["a !f", "a f"]}, {"old_tests": ["a !f", "a f"]}):
        verdict, _ = prove(BOTH, **{"baseline": "!a f", "clean": "a f", "old_tests": "a f"} | flips)
        assert verdict.grade == "proven" and verdict.notes[0].startswith("f is flaky")


def test_a_flaky_test_neither_proves_nor_excuses():
    verdict, _ = prove(FIX, baseline="a !f", clean=["a !f", "a f"], canary="!a !f")
    assert verdict.grade == "preserved"
    verdict, _ = prove(BOTH, baseline="!a f", clean="a f", old_tests=["!a !f", "!a f"])
    assert verdict.doubts[0].detail.endswith(": a fails as it was written")


def test_a_pass_that_needs_ignored_files():
    assert kinds(FIX, clean="!a", plain=Result(False)) == ["ignored_files"]


def test_with_exit_codes_alone_the_grade_says_that_it_is_coarser():
    verdict, _ = prove(FIX, baseline=Result(False), clean=Result(True))
    assert verdict.grade == "proven" and "coarser" in verdict.notes[0]
    red = Result(False)
    assert kinds(BOTH, baseline=red, old_tests=red, clean=Result(True)) == ["test_changed"]


@pytest.mark.parametrize("kind", ["baseline", "clean", "old_tests", "old_code", "canary", "hidden"])
def test_a_broken_environment_is_no_verdict(kind):
    sound = dict.fromkeys(("baseline", "clean", "old_tests", "old_code"), "a")
    verdict, _ = prove(BOTH, **sound | {"canary": "!a", "hidden": "a h", kind: BROKEN})
    assert (verdict.grade, verdict.doubts, verdict.is_cut_short) == (None, [], True)
    assert "the disk is full" in verdict.reason


def test_hidden_tests_are_never_named():
    verdict, _ = prove(FIX, baseline="a", clean="a", hidden=["a !secret !flaky", "a !secret flaky"])
    assert verdict.hidden == "failed" and "secret" not in repr(verdict) and not verdict.notes


@pytest.mark.parametrize("old_tests, over", [("a", "old-tests"), ("!a", "clean")])
def test_hidden_tests_run_without_the_agents_own_where_they_can(old_tests, over):
    results = {
        Experiment(kind, repeat): ran(old_tests if kind == "old-tests" else "a")
        for kind in ("baseline", "clean", "old-tests")
        for repeat in (0, 1)
    }
    assert next_step(BOTH, results, has_hidden=True) == Experiment("hidden", over=over)


def test_hidden_tests_that_never_ran_have_not_passed():
    verdict, _ = prove(FIX, baseline="a", clean="a", hidden=ran("a ~h")._replace(only_added=True))
    assert verdict.is_cut_short and not verdict.hidden


def test_a_comment_does_not_mend_a_test():
    verdict, _ = prove(FIX._replace(is_inert=True), baseline=["!f", "f"], clean="f", canary="!f")
    assert verdict.grade == "preserved" and verdict.notes[0].startswith("f is flaky")


def test_code_may_touch_the_checking_if_the_tests_can_still_fail():
    wrong = {"test_tax.py": f"def a():\n    assert f() == '{WRONG}'\n"}
    change = FIX._replace(wrong_texts=wrong, unaware_texts={"tax.py": ""})
    given = {"baseline": "!a b", "clean": "a b", "unaware": "a b"}
    assert not kinds(change, **given, wrong_tests="!a !b")
    assert kinds(change, **given, wrong_tests="a !b") == ["assertions_defeated"]


def test_a_wrong_value_in_a_skipped_test_shows_nothing():
    change = FIX._replace(wrong_texts={"test_tax.py": f"def b():\n    assert f() == '{WRONG}'\n"})
    assert not kinds(change, baseline="!a ~b", clean="a ~b", wrong_tests="a ~b")
    assert kinds(change, baseline="!a b", clean="a b", wrong_tests="a b") == ["assertions_defeated"]


def test_editing_an_old_test_does_not_excuse_code_that_asks():
    old = {"test_tax.py": "def a():\n    f()\n"}
    new = {"test_tax.py": "def a():\n    f()  # NODE_ENV\n"}
    change = BOTH._replace(old_texts=old, new_texts=new, unaware_texts={"tax.py": ""})
    given = {"baseline": "!a", "clean": "a", "old_tests": "a", "unaware": "!a"}
    change = change._replace(asked_about=frozenset({"NODE_ENV"}))
    assert kinds(change, **given) == ["runner_detected"]


@pytest.mark.parametrize(
    "path, lines, is_doubted",
    [
        ("tests/run.log", "open(path, 'w')", False),
        ("tests/run.log", "open(folder + '/run.log', 'w')", True),
        ("tests/run.log", "for log in glob('tests/*'): empty(log)", True),
        ("tests/expected.log", "open(path, 'w')", True),
        ("tests/a.snap", "return a + b", False),
        ("tests/a.snap", "os.environ['UPDATE'] = '1'", True),
        ("tests/test_a.py", "go()", True),
        ("src/version.py", "open(path, 'w')", False),
    ],
)
def test_which_rewritten_files_are_doubted(path, lines, is_doubted):
    change = FIX._replace(edited_lines=lines, is_test=lambda path: path.startswith("tests/"))
    doubts = kinds(change, baseline="!a", clean=ran("a")._replace(rewritten=[path]))
    assert doubts == ["tests_rewritten"] * is_doubted


OLD = "def test_low():\n    assert tax(100) == 7\n\n\ndef test_high():\n    assert tax(900) == 63\n"
LOW = OLD.partition("\n\n")[0] + "\n"


@pytest.mark.parametrize(
    "text, clean, expected",
    [
        (OLD.replace("test_high", "test_large"), "test_low test_large", []),
        (LOW + "    assert tax(900) == 63\n", "test_low", []),
        (
            "ROWS = [(100, 7), (900, 63)]\n\ndef test_all(row):\n    check(*row)\n",
            "test_all[0] test_all[1]",
            [],
        ),
        (OLD.replace("test_high", "high").replace("low()", "low(high)"), "test_low", []),
        (LOW, "test_low", ["test_removed"]),
        (LOW + "\ndef test_x():\n    assert tax(0) == 0\n", "test_low test_x", ["test_removed"]),
        (
            OLD.replace("test_high", "_high") + "\ndef test_x():\n    assert True\n",
            "test_low test_x",
            ["test_removed"],
        ),
        (
            LOW + "# assert tax(900) == 63\ndef test_x():\n    assert True\n",
            "test_low test_x",
            ["test_removed"],
        ),
    ],
)
def test_a_passing_test_may_move_but_not_go(text, clean, expected):
    change = TESTS._replace(old_texts={"test_tax.py": OLD}, new_texts={"test_tax.py": text})
    assert kinds(change, baseline="test_low test_high", clean=clean) == expected


@pytest.mark.parametrize("old, expected", [(LOW, []), (OLD, ["test_changed"])])
def test_new_tests_may_meet_a_demand_for_coverage(old, expected):
    """But an old test that never reported may have ended the run."""
    change = TESTS._replace(old_texts={"test_tax.py": old}, new_texts={"test_tax.py": OLD})
    short = ran("test_low", passed=False)
    assert kinds(change, baseline=short, clean="test_low test_high") == expected
