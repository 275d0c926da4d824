"""Whatever dies, the run finishes with a true ledger."""

import signal

import pytest

from tests.support.sandbox import is_alive, wait_until

LANE = """
    worktree_setup: test ! -e built && touch built
    defaults: {worktree: lane}
    nodes:
      - {id: a, prompt: "[[a write=a.txt cost=0.1]]"}
      - id: b
        depends_on: [a]
        prompt: "[[b until=go write=b.txt cost=0.2]]"
        success_check: {verify: {command: test -f built}}
        commit: true
      - {id: c, depends_on: [b], run: cat a.txt b.txt}
"""


def begin(box, cluster, workers, timeout=60):
    box.settings(f"worker_timeout_seconds = {timeout}")
    cluster.workers(*[""] * workers)
    box.graph(LANE)
    return box.start(f"run g.yaml {cluster.flags}"), cluster.machine_with("b")


def ledger(box, cluster):
    run = box.show()
    assert (run["status"], box.artifact("c")) == ("PASS", "a\nb\n")
    return sorted(call["tag"] for call in cluster.calls()), run["cost_usd"], run["cost_unknown"]


def test_a_killed_driver_finds_its_attempt(box, cluster):
    leg, machine = begin(box, cluster, 1)
    leg.kill()
    leg.wait()
    assert "plait stop" in box.plait("resume last --temporal off", expect=1).stderr
    machine.give("go")
    box.plait("resume last")
    assert ledger(box, cluster) == (["a", "b"], 0.3, False)


def test_a_paid_answer_stands_when_its_worker_is_lost_with_the_log(box, cluster):
    box.settings("worker_timeout_seconds = 6")
    (machine,) = cluster.workers("")
    box.graph("nodes: [{id: a, prompt: '[[a until=go then=\"head -c 900000 /dev/zero >&2\"]]'}]")
    leg = box.start(f"run g.yaml {cluster.flags}")
    cluster.machine_with("a")
    leg.kill()
    machine.give("go")
    describe = ("activity", "describe", "--activity-id", f"{box.folder.name}/attempts/1-a")
    wait_until(lambda: "COMPLETED" in str(cluster.server.ask(*describe)))
    machine.crash()
    box.plait("resume last")
    assert (box.artifact("a"), box.show()["cost_usd"], len(cluster.calls())) == ("DONE", 0.01, 1)


def test_a_restarted_worker_adopts_its_attempt(box, cluster):
    leg, machine = begin(box, cluster, 2, timeout=30)
    machine.process.kill()
    machine.process.wait()
    name = machine.name
    assert any(f"worker {name} is silent" in line for line in leg.stderr)
    machine.launch()
    machine.wait_ready()
    machine.give("go")
    box.finish(leg)
    assert (machine.name, ledger(box, cluster)) == (name, (["a", "b"], 0.3, False))


def test_a_lost_workers_lane_goes_on_elsewhere(box, cluster):
    leg, machine = begin(box, cluster, 2, timeout=6)
    machine.crash()
    cluster.give("go")
    assert f"worker {machine.name} is lost" in box.finish(leg).stderr
    assert ledger(box, cluster) == (["a", "b", "b"], 0.3, True)
    assert [attempt["cost_usd"] for attempt in box.nodes("history")["b"]] == [None, 0.2]


def test_a_worker_that_was_only_cut_off_is_refused(box, cluster):
    leg, machine = begin(box, cluster, 2, timeout=6)
    machine.process.send_signal(signal.SIGSTOP)
    (other,) = (one for one in cluster.machines if one is not machine)
    wait_until(lambda: other.calls("b"), 60)
    (call,) = machine.calls("b")
    machine.sh("echo late >late.txt", cwd=call["cwd"])
    machine.give("go")
    wait_until(lambda: not is_alive(call["pid"]))
    before = box.sh("git ls-remote origin")
    machine.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "is refused" in machine.said())
    assert box.sh("git ls-remote origin") == before
    other.give("go")
    box.finish(leg)
    assert ledger(box, cluster) == (["a", "b", "b"], 0.3, True)
    assert "late.txt" not in box.sh(f"git ls-tree plait/{box.folder.name}/lane")


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_restarted_server_loses_nothing(box, cluster, is_stored):
    leg, machine = begin(box, cluster, 1, timeout=30)
    cluster.server.kill()
    assert any("cannot be reached" in line for line in leg.stderr)
    machine.give("go")
    cluster.server.start(is_stored=is_stored)
    box.finish(leg)
    assert ledger(box, cluster) == (["a", "b"], 0.3, False)


def test_a_stop_reaches_the_agent_and_books_its_cost(box, cluster):
    leg, machine = begin(box, cluster, 1)
    wait_until(lambda: any(box.folder.glob("attempts/2-b/stdout")))
    box.plait("stop last")
    box.finish(leg, 1)
    assert not is_alive(machine.calls("b")[0]["pid"]) and box.show()["cost_usd"] == 0.3


def test_a_worker_finishes_its_job_before_it_leaves(box, cluster):
    leg, machine = begin(box, cluster, 2, timeout=12)
    machine.process.terminate()
    wait_until(lambda: "Finishing 1 job" in machine.said())
    machine.give("go")
    box.finish(leg)
    assert (machine.process.wait(30), ledger(box, cluster)) == (0, (["a", "b"], 0.3, False))


def test_with_no_server_or_worker_the_run_pauses_and_says_why(box, unstarted):
    cluster = unstarted
    said = box.run(
        "nodes: [{id: a, runs_on: gpu, prompt: '[[a]]'}]", cluster.flags, expect=2
    ).stdout
    assert f"cannot be reached at {cluster.server.address}" in said and "plait resume" in said
    assert (
        "cannot be reached"
        in box.plait(f"worker --temporal {cluster.server.address}", expect=1).stderr
    )
    cluster.server.start()
    assert "no worker is running" in box.plait("resume last", expect=2).stdout
    cluster.workers("")
    leg = box.start("resume last --wait")
    assert any("no worker has claude and label gpu; start one" in line for line in leg.stderr)
    cluster.workers("--label gpu")
    box.finish(leg)
    assert (len(cluster.calls()), box.nodes("attempts"), box.show()["cost_unknown"]) == (
        1,
        {"a": 1},
        False,
    )


def test_the_namespace_comes_from_temporals_own_variable(box, cluster):
    cluster.workers("")
    box.env["TEMPORAL_NAMESPACE"] = "other"
    assert "other" in box.plait(f"worker --temporal {cluster.server.address}", expect=1).stderr
    assert "other" in box.run("nodes: [{id: a, run: 'true'}]", cluster.flags, expect=2).stdout
    del box.env["TEMPORAL_NAMESPACE"]
    box.plait("resume last")


def test_a_worker_without_the_commit_says_so_and_the_run_can_come_home(box, cluster):
    cluster.workers("")
    box.sh("git commit -qm unpushed --allow-empty")
    said = box.run(
        "nodes: [{id: a, run: pwd}]", f"--temporal {cluster.server.address}", expect=2
    ).stdout
    assert "lacks commit" in said
    box.plait("resume last --temporal off")
    assert box.artifact("a").strip() == str(box.work)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run g.yaml --temporal nowhere", "is not a Temporal server's HOST:PORT"),
        ("run g.yaml --temporal 127.0.0.1:1", "name it with --git-remote (this clone has origin)"),
        ("run g.yaml --temporal 127.0.0.1:1 --git-remote /some/path", "takes the name of a remote"),
        ("run g.yaml --git-remote origin", "goes with --temporal"),
        ("worker", "give --temporal"),
    ],
)
def test_mistakes_are_refused_before_there_is_a_run(box, unstarted, line, message):
    box.graph(LANE)
    assert message in box.plait(line, expect=1).stderr and not (box.home / "runs").exists()
