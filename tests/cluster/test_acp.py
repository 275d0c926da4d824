"""An ACP agent and a fallback on workers."""

from tests.support.sandbox import STUBS


def test_a_node_falls_back_on_the_worker_that_has_every_runtime(box, cluster):
    plain, able = cluster.workers("", "", launch=False)
    for machine in (box, able):
        machine.settings(f'[runtimes.mine]\ncommand = ["{STUBS}/acp-agent"]')
    for machine in (plain, able):
        machine.launch()
        machine.wait_ready()
    graph = """
        nodes:
          - id: a
            worktree: w
            runtime: mine
            fallback: [{runtime: claude}]
            allowed_tools: ["Bash(touch *)"]
            prompt: "[[a write=y]]\\n> ask touch x\\n> ask rm x\\n> edit z\\n> error Usage limit reached"
            success_check: {verify: {command: test -f x -a -f y}}
    """
    done = box.run(graph, cluster.flags)
    assert "by mine (usage_limit), then claude" in done.stdout and "Bash(rm x)" in done.stdout
    assert "mine did not ask before Edit(z)" in done.stderr
    assert able.tags() == ["acp", "a"] and not plain.calls()
    assert "> Bash(touch x)" in box.plait("logs last a --attempt 1").stdout
