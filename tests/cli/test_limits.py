"""Usage limits, a busy service, a missing CLI and a lost login."""

import time

from tests.support.sandbox import STUBS, wait_until


def window(status, resets_at, used=1.0):
    five_hour = {"utilization": used, "resetsAt": resets_at}
    info = {"status": status, "resetsAt": resets_at, "unifiedWindows": {"five_hour": five_hour}}
    return {"type": "rate_limit_event", "rate_limit_info": info}


def test_a_limit_is_known_by_its_event_whatever_the_words(box):
    box.give("events", window("rejected", time.time() + 3600))
    graph = """
        nodes:
          - id: a
            prompt: "[[a events=events, exit=1,0 reply=Limite,DONE cost=0.1]]"
            retry: {max: 3, on: [nonzero_exit]}
    """
    done = box.run(graph, expect=2)
    assert (box.nodes(), box.show()["cost_usd"], box.tags()) == ({"a": None}, 0.1, ["a"])
    assert not any(event["event"] in ("node_failed", "node_retried") for event in box.events())
    box.sh(next(line for line in done.stdout.splitlines() if line.endswith("--wait")))
    assert (box.show()["cost_usd"], box.calls()[1]["resumes"]) == (0.2, None)


def test_wait_sleeps_until_the_reset_and_continues_the_session(box):
    box.give("events", window("rejected", resets_at := time.time() + 3))
    box.run("nodes: [{id: a, prompt: '[[a events=events, sh=true, exit=1,0 cost=0.1]]'}]", "--wait")
    first, second = box.calls()
    assert second["time"] >= resets_at
    assert second["session"] == first["session"] and "--fork-session" not in second["args"]
    assert box.show()["cost_usd"] == 0.2


def test_a_limit_holds_agents_back_but_not_commands(box):
    graph = """
        concurrency: 1
        nodes:
          - {id: a, prompt: "[[a limit=1]]"}
          - {id: b, prompt: "[[b]]"}
          - {id: c, run: "true"}
    """
    assert "5:20pm" in box.run(graph, expect=2).stdout
    assert box.nodes() == {"a": None, "b": None, "c": "PASS"}


def test_a_reserve_starts_nothing_new(box):
    box.give("events", window("allowed", time.time() + 3600, used=0.85))
    graph = (
        "nodes: [{id: a, prompt: '[[a events=events]]'}, {id: b, depends_on: [a], prompt: '[[b]]'}]"
    )
    box.run(graph, "--reserve 10")
    assert "15% of the usage window is left" in box.run(graph, "--reserve 20", expect=2).stdout
    box.plait("resume last", expect=2)
    assert box.tags() == ["a", "b", "a"]
    box.plait("resume last --reserve 0")


def test_a_reserve_waits_for_the_next_window(box):
    box.give("events", window("allowed", resets_at := time.time() + 3, used=0.85))
    graph = (
        "nodes: [{id: a, prompt: '[[a events=events]]'}, {id: b, depends_on: [a], prompt: '[[b]]'}]"
    )
    box.run(graph, "--reserve 20 --wait")
    assert box.calls("b")[0]["time"] >= resets_at


def test_overload_is_waited_out_without_a_retry(box):
    box.give("busy", {"api_error_status": 529})
    box.run("nodes: [{id: a, prompt: '[[a exit=1,0 result=busy,]]'}]")
    assert box.calls()[1]["time"] - box.calls()[0]["time"] >= 1


def test_a_cli_that_vanishes_for_a_moment_is_waited_for(box):
    box.graph(f"""
        nodes:
          - {{id: a, prompt: "[[a sh='rm {box.bin}/claude']]"}}
          - {{id: b, depends_on: [a], prompt: "[[b]]"}}
    """)
    driver = box.start("run g.yaml")
    wait_until(lambda: box.has_record("Interrupted", "b"))
    (box.bin / "claude").symlink_to(STUBS / "claude")
    box.finish(driver)
    assert (box.tags(), box.show()["cost_unknown"]) == (["a", "b"], False)


def test_a_missing_cli_is_named_before_anything_runs(box):
    (box.bin / "claude").unlink()
    assert "npm install" in box.run("nodes: [{id: a, prompt: hi}]", expect=1).stderr
    assert not box.home.exists()


def test_a_lost_login_pauses_even_under_wait(box):
    box.give("out", {"result": "Not logged in · Please run /login"})
    done = box.run("nodes: [{id: a, prompt: '[[a exit=1,0 result=out,]]'}]", "--wait", expect=2)
    assert "claude auth login" in done.stdout
    box.plait("resume last")
