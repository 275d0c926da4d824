"""Workers honour the sandbox."""


def test_a_worker_confines_agents_set_up_and_nodes_without_a_lane(box, cluster):
    (worker,) = cluster.workers("--slots 2")
    (worker.root / "calls.jsonl").touch()
    worker.settings('sandbox_write = ["~/calls.jsonl"]')
    leak = "touch ~/leak"
    graph = f"""
        worktree_setup: {leak}; true
        nodes:
          - id: a
            worktree: w
            prompt: "[[a sh='{leak}; touch x; git add x; git commit -qm mine; touch y']]"
            success_check: {{verify: {{command: {leak}; test -f y}}}}
            commit: true
          - {{id: m, type: merge, depends_on: [a], worktree: m}}
          - {{id: b, run: {leak}; touch top}}
    """
    done = box.run(graph, f"{cluster.flags} --sandbox")
    assert not (worker.root / "leak").exists() and not (box.root / "leak").exists()
    assert box.nodes("sandbox") == dict.fromkeys("amb", "landlock")
    assert f"b: the sandbox refused a write to {worker.root}/leak" in done.stderr
    assert box.sh(f"git diff --name-only main plait/{box.folder.name}/m").split() == ["x", "y"]
