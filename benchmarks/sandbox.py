"""What the sandbox adds to each attempt, against the start of the real `claude`."""

import argparse
import resource
import sys
from collections.abc import Callable
from functools import partial

from harness import HERE, PLAIT, Report, Sandbox, medians, require

sys.path.append(str(HERE.parent))
from tests.support.mock_api import MockAPI

CLAUDE = HERE.parent / ".tools/node_modules/.bin/claude"


def chain(length: int) -> str:
    """Each attempt starts from the one before, in one lane."""
    nodes = (
        f"{{id: n{n}, prompt: Go, depends_on: [{f'n{n - 1}' * bool(n)}]}}" for n in range(length)
    )
    return f"defaults: {{worktree: w}}\nnodes: [{', '.join(nodes)}]"


def cpu_seconds(action: Callable[[], object]) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    action()
    return used() - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    require(CLAUDE.exists(), "the pinned claude is missing; run scripts/setup dev")
    report = Report(__doc__)
    with Sandbox() as box, MockAPI() as api:
        box.env |= {
            "ANTHROPIC_BASE_URL": api.url,
            "CLAUDE_CODE_OAUTH_TOKEN": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        box.runs.parent.mkdir()
        (box.runs.parent / "config.toml").write_text(f'sandbox_write = ["{box.calls}"]')
        lengths = (1, options.attempts + 1)
        graphs = {length: box.write(f"{length}.yaml", chain(length)) for length in lengths}
        box.run("sh", "-c", "git init -q && git add -A && git commit -qm start")

        def timed(*argv: str) -> float:
            return cpu_seconds(lambda: box.run(*argv)) if options.cpu else box.run(*argv)

        def run(length: int, is_on: bool) -> float:
            seconds = timed(str(PLAIT), "run", str(graphs[length]), *["--sandbox"] * is_on)
            nodes = box.require_pass(length)["nodes"].values()
            require({bool(node["sandbox"]) for node in nodes} == {is_on}, "the flag was ignored")
            return seconds

        trials: dict[object, Callable[[], float]] = {
            (length, is_on): partial(run, length, is_on)
            for length in lengths
            for is_on in (False, True)
        }
        trials["claude"] = partial(timed, str(CLAUDE), "-p", "Go")
        took = medians(trials, options.repeats)
        require(len(api.bodies()) == options.repeats, "claude did not answer from the mock")

    short, long = (took[length, True] - took[length, False] for length in lengths)
    each = (long - short) / options.attempts
    report.figure("claude, from start to an instant answer", f"{took['claude'] * 1000:.0f} ms")
    report.figure("the sandbox, once for a run with one lane", f"{(short - each) * 1000:.0f} ms")
    report.figure("the sandbox, for each attempt", f"{each * 1000:.0f} ms")
    report.ratio("each attempt, against claude's start", each / took["claude"], 0.25)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
