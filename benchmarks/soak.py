"""Runs a graph on the real `claude` and `codex` while the API fails and Plait is killed.

The graph has 40 nodes: six lanes with a review loop each, and a merge. The only help that a run
gets is `plait resume RUN --wait` after its driver was killed. Run `scripts/setup dev` first.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from signal import SIGKILL

import psutil
from harness import HERE, PLAIT, Json, Report, Sandbox, is_keeper, require
from soak_model import UnreliableModel

TOOLS = HERE.parent / ".tools/node_modules/.bin"
LANES = 6
KILLS = 8
PATIENCE_SECONDS = 3600
DAMAGE = (
    "runs that did not pass",
    "finished calls made twice",
    "nodes whose dollars differ from the mock's",
    "nodes whose tokens differ from the mock's",
    "processes left",
)
CODEX_SETTINGS = """
model_provider = "mock"
model_providers.mock = {{name = "mock", base_url = "{url}/v1", wire_api = "responses", \
request_max_retries = 0, stream_max_retries = 0}}
analytics.enabled = false
features.plugins = false
"""


def agent(name: str, runtime: str, after: list[str], material: str = "", **more: object) -> Json:
    tools = {"allowed_tools": ["Bash"]} if runtime == "claude" else {}
    prompt = f"TASK {name} {material} END"
    return {"id": name, "runtime": runtime, "depends_on": after, "prompt": prompt, **tools, **more}


def lane(number: int) -> Iterator[Json]:
    writer, reader = ("claude", "codex") if number % 3 else ("codex", "claude")
    design, build, review, docs, test, log = (
        f"{step}{number}" for step in ("design", "build", "review", "docs", "test", "log")
    )
    here = {"worktree": f"lane{number}", "commit": True}
    check = {"verify": {"command": f"sleep 1 && test -s {build}.txt"}}
    verdict = {"exit_zero": True, "result_matches": "^DONE"}
    loop = {"success_check": verdict, "feedback": {"rerun": build, "max": 1}}
    yield agent(design, writer, ["plan"], **here)
    yield agent(
        build, writer, [design], f"{{{{ feedback.{review} }}}}", success_check=check, **here
    )
    yield agent(review, reader, [build], f"{{{{ artifacts.{build} | inline }}}}", **loop, **here)
    yield agent(docs, reader, [review], handoff="session", **here)
    yield {"id": test, "depends_on": [docs], "run": f"sleep 1; grep 2 {build}.txt", **here}
    yield {"id": log, "depends_on": [test], "run": f'echo {log} >>"$CALLS"; sleep 1', **here}


def graph() -> Json:
    logs = [f"log{number}" for number in range(LANES)]
    whole = f"test $(cat build?.txt | wc -l) -eq {2 * LANES}"
    nodes = [
        agent("plan", "claude", []),
        *(node for number in range(LANES) for node in lane(number)),
        {"id": "merge", "type": "merge", "depends_on": logs, "worktree": "all"},
        {"id": "whole", "depends_on": ["merge"], "worktree": "all", "run": whole},
        agent("report", "codex", ["whole"]),
    ]
    return {"name": "soak", "concurrency": 4, "nodes": nodes}


def prepare(box: Sandbox, url: str) -> None:
    box.claude.unlink()
    for program in (TOOLS / "claude", TOOLS / "codex", Path(shutil.which("node") or "node")):
        require(program.exists(), f"{program} is missing; run scripts/setup dev")
        box.claude.with_name(program.name).symlink_to(program.resolve())
    box.env |= {
        "ANTHROPIC_BASE_URL": url,
        "CLAUDE_CODE_OAUTH_TOKEN": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # So that every error reaches Plait. The same goes for codex.
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }
    (box.root / ".codex").mkdir()
    (box.root / ".codex/config.toml").write_text(CODEX_SETTINGS.format(url=url))
    box.write("g.json", json.dumps(graph()))
    box.run("sh", "-c", "git init -q && git add g.json && git commit -qm start")


def passes_so_far(box: Sandbox) -> int:
    return sum(
        path.read_bytes().count(b'"NodePassed"') for path in box.runs.glob("[0-9]*/journal*")
    )


def drive(box: Sandbox, chance: random.Random, tally: Counter[str]) -> int:
    """Each kill comes a random moment after a random node has passed, however slow the machine."""
    driver, deadline = box.start(PLAIT, "run", "g.json", "--wait"), time.time() + PATIENCE_SECONDS
    for passes in sorted(chance.choices(range(1, len(graph()["nodes"])), k=KILLS)):
        while driver.poll() is None and passes_so_far(box) < passes and time.time() < deadline:
            time.sleep(0.2)
        time.sleep(chance.uniform(0, 2))
        if driver.poll() is not None:
            break
        victims = chance.choice([["driver"], ["keeper"], ["keeper", "driver"]])
        for keeper in filter(is_keeper, box.processes()) if "keeper" in victims else ():
            with suppress(psutil.Error):
                keeper.kill()
                tally["keepers killed"] += 1
        if "driver" in victims:
            driver.kill()
            if driver.wait() == -SIGKILL:
                tally["drivers killed"] += 1
                time.sleep(chance.uniform(0, 2))
                driver = box.start(PLAIT, "resume", "last", "--wait")
    with suppress(subprocess.TimeoutExpired):
        driver.wait(max(0, deadline - time.time()))
    driver.kill()
    return driver.wait()


def trial(seed: str) -> Counter[str]:
    tally = Counter[str]()
    with UnreliableModel(seed) as model, Sandbox() as box:
        prepare(box, model.url)
        status = drive(box, random.Random(seed), tally)
        left, said = box.count_leftovers(), box.output() + box.output("stderr")
        run, logged = box.ask("show", "last"), box.calls.read_text().split()
        nodes = run["nodes"].items()
        damage = (
            int(status != 0 or run["status"] != "PASS" or len(set(logged)) != LANES),
            model.delivered.total() - len(model.delivered) + len(logged) - len(set(logged)),
            sum((node["cost_usd"] or 0) != float(model.usd.get(name, 0)) for name, node in nodes),
            sum(
                (node.get("usage") or {}).get("output_tokens", 0) != model.output_tokens[name]
                for name, node in nodes
            ),
            left,
        )
        if any(damage):
            facts = (model.delivered, model.usd, model.output_tokens)
            box.write("soak.txt", "\n".join([said, *map(repr, facts)]))
            print(f"Run {seed} left {damage}; see {box.keep()}", file=sys.stderr)
    tally.update(dict(zip(DAMAGE, damage, strict=True)))
    tally["model replies"] = model.delivered.total()
    tally.update({f"API: {kind}": count for kind, count in model.mishaps.items()})
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--at-once", type=int, default=2, help="runs side by side")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    report = Report(f"{options.runs} runs of {len(graph()['nodes'])} nodes; seed {options.seed}")

    total = Counter[str]()
    with ThreadPoolExecutor(options.at_once) as pool:
        trials = [pool.submit(trial, f"{options.seed}.{n}") for n in range(options.runs)]
        for done, finished in enumerate(as_completed(trials), 1):
            total.update(finished.result())
            print(f"After {done}: {json.dumps(total, sort_keys=True)}", file=sys.stderr, flush=True)

    for name in sorted(total.keys() - DAMAGE):
        report.figure(name, str(total[name]))
    for name in DAMAGE:
        report.target(name, str(total[name]), "0", not total[name])
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
