"""Runs in one home know of a limit that one of them has met."""

import time

from tests.cli.test_limits import window
from tests.support.sandbox import wait_until

LIMITED = "nodes: [{id: a, prompt: '[[limited events=events exit=1]]'}]"
AGENT = "nodes: [{id: a, prompt: '[[a]]'}]"


def meet_limit(box, **more):
    event = window("rejected", time.time() + 3600)
    event["rate_limit_info"] |= more
    box.give("events", event)
    box.run(LIMITED, expect=2)


def test_a_new_run_makes_no_call_until_a_resume_finds_the_limit_gone(box):
    meet_limit(box)
    assert "another run met this" in box.run(AGENT, expect=2).stdout
    assert box.tags() == ["limited"]
    box.plait("resume last")
    box.run(AGENT)


def test_a_run_that_is_at_work_hears_of_it(box):
    graph = """
        nodes:
          - {id: first, run: "until test -f ../go; do sleep 0.05; done"}
          - {id: a, depends_on: [first], prompt: "[[a]]"}
    """
    box.write("other.yaml", graph)
    driver = box.start("run other.yaml")
    wait_until(lambda: box.has_record("AttemptStarted", "first"))
    meet_limit(box)
    assert any("another run met this" in line for line in driver.stderr)
    box.give("go")
    box.finish(driver, expect=2)
    assert box.tags() == ["limited"]


def test_another_model_or_login_is_not_held(box):
    meet_limit(box, rateLimitType="seven_day_opus")
    opus = "nodes: [{id: a, prompt: '[[a]]', model: opus}]"
    box.run(AGENT)
    box.run(opus, expect=2)
    box.env["CLAUDE_CONFIG_DIR"] = str(box.root / "work-account")
    box.run(opus)


def test_extra_usage_holds_only_the_runs_that_do_not_allow_it(box):
    event = window("rejected", time.time() + 3600)
    event["rate_limit_info"]["isUsingOverage"] = True
    box.give("events", event)
    graph = "nodes: [{id: a, prompt: '[[a events=events]]'}]"
    box.run(graph)
    assert "--allow-extra-usage" in box.run(graph, expect=2).stdout
    box.settings("allow_extra_usage = true")
    box.run(graph)
    assert len(box.calls()) == 2
