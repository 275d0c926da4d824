"""What lint's look at git's history adds, in a repository of 10,000 commits.

The baseline is another `plait`, such as a release that did not look, or else this one on the same
files with no history. `--repository` takes a real clone in place of the one that is made here.
"""

import argparse
import json
import random
import shutil
import sys
from pathlib import Path

from harness import PLAIT, Report, Sandbox, medians, require

STALE = 20


def make_repository(box: Sandbox, commits: int) -> None:
    """2,000 files. Each commit changes three, and the early ones move what CLAUDE.md names."""
    chance = random.Random(1)
    paths = [f"src/part{n % 20}/area{n % 7}/file{n}.py" for n in range(2000)]
    named = "".join(f"- Rule {n} is in `{path}`.\n" for n, path in enumerate(paths[: 5 * STALE]))

    def put(path: str, text: str) -> str:
        return f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"

    stream = []
    for number in range(commits):
        stream.append(
            f"commit refs/heads/main\ncommitter b <b@example.com> {number} +0000\ndata 0\n"
        )
        if number == 0:
            stream += [put("CLAUDE.md", named), *(put(path, f"{path}\n") for path in paths)]
        elif number <= STALE:
            stream.append(f"R {paths[number]} lib/moved{number}.py\n")
        else:
            stream += (put(path, f"{number}\n") for path in chance.sample(paths[STALE + 1 :], 3))
    box.run("git", "init", "-qb", "main")
    box.run("git", "fast-import", "--quiet", stdin=box.write("../stream", "".join(stream)))
    box.run("git", "checkout", "-qf", "main")
    box.run("git", "gc", "-q")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--against", type=Path, help="another plait, as the baseline")
    parser.add_argument("--repository", type=Path)
    arguments = parser.parse_args()
    with Sandbox() as box:
        if arguments.repository:
            box.work = arguments.repository.resolve()
        else:
            make_repository(box, arguments.commits)
            rules = [one["rule"] for one in box.ask("context", "lint")["findings"]]
            require(rules == ["stale-path"] * STALE, f"lint found {json.dumps(rules)}")
        words = ("context", "lint", "--ignore", "dead-link")
        # With a GIT_DIR that is not there, every question to git fails at once.
        blind = (shutil.which("env") or "env", "GIT_DIR=/nonexistent", PLAIT)
        baseline = (arguments.against,) if arguments.against else blind
        trials = {
            "baseline": lambda: box.run(*baseline, *words),
            "with history": lambda: box.run(PLAIT, *words),
        }
        medians(trials, 1)
        seconds = medians(trials, arguments.repeats)
    report = Report(f"Linting {arguments.repository or f'{arguments.commits:,} commits'}")
    for name, median in seconds.items():
        report.figure(name, f"{median * 1000:,.0f} ms")
    report.ratio("with history / baseline", seconds["with history"] / seconds["baseline"], 2)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
