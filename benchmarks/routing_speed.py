"""How quickly `plait skills route` answers over made-up libraries, and what their index costs."""

import argparse
import json
import os
import random
import sys
import time
from functools import partial
from itertools import accumulate
from pathlib import Path

from harness import MB, PLAIT, Report, Sandbox, Word, medians, require

SYLLABLES = [a + b for a in "bdfgklmnprtvz" for b in "aeiou"]
THROUGH_THE_API = (
    "import sys; from plait.skills import Library, Router;"
    "print(Router(Library.installed()).route(sys.argv[1]).skill)"
)


class Language:
    """Made-up words whose frequencies follow Zipf's law, as those of real text do."""

    def __init__(self) -> None:
        self._chance = random.Random(1)
        self._words = ["".join(self._chance.choices(SYLLABLES, k=3)) + "k" for _ in range(100_000)]
        self._shares = list(accumulate(1 / (rank + 20) ** 1.15 for rank in range(len(self._words))))

    def say(self, length: int) -> list[str]:
        return self._chance.choices(self._words, cum_weights=self._shares, k=length)


def write_library(folder: Path, size: int, language: Language) -> tuple[str, str]:
    """Gives the last skill's name, and a request for it."""
    for number in range(size):
        name, description = f"{'-'.join(language.say(2))}-{number}", language.say(35)
        header = f"name: {name}\ndescription: {' '.join(description)}"
        (folder / name).mkdir(parents=True)
        (folder / name / "SKILL.md").write_text(
            f"---\n{header}\n---\n{' '.join(language.say(500))}"
        )
    time.sleep(0.1)  # Plait reads a file again until it is a clock tick old.
    return name, " ".join(description[:10])


def time_command(box: Sandbox, expected: str, *argv: Word) -> float:
    seconds = box.run(*argv)
    require(expected in box.output(), f"{argv} printed {box.output()[:300]!r}")
    return seconds


def time_and_memory(box: Sandbox, skill: str, request: str) -> str:
    began = time.perf_counter()
    process = box.start(PLAIT, "skills", "route", request)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    require(not status and json.loads(box.output())["skill"] == skill, f"{skill} was not found")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{seconds:.2f} s, {peak / MB:.0f} MB"


def time_per_request(box: Sandbox, requests: list[str]) -> float:
    """In one process: the time of a batch, less that of its first request alone."""
    seconds = []
    for some in (requests[:1], requests):
        lines = box.write("requests", "".join(json.dumps({"request": r}) + "\n" for r in some))
        seconds.append(box.run(PLAIT, "skills", "route", "--batch", stdin=lines))
        require(box.output().count('"status"') == len(some), "a request got no answer")
    return (seconds[1] - seconds[0]) / (len(requests) - 1)


def measure(report: Report, size: int, repeats: int) -> None:
    language, label = Language(), f"{size:,} skills"
    with Sandbox() as box:
        library = box.root / ".claude/skills"
        skill, request = write_library(library, size, language)
        report.figure(f"{label}: first route, which indexes", time_and_memory(box, skill, request))
        (index,) = box.root.glob("plait-home/skills/*.sqlite")
        report.figure(f"{label}: index on disk", f"{index.stat().st_size / MB:.0f} MB")
        with (library / skill / "SKILL.md").open("a") as file:
            file.write("\nAn edit.")
        time.sleep(0.1)
        report.figure(f"{label}: route after one edit", time_and_memory(box, skill, request))
        report.figure(f"{label}: route, nothing changed", time_and_memory(box, skill, request))
        for words, count in ((10, 400), (200, 40)):
            each = time_per_request(box, [" ".join(language.say(words)) for _ in range(count)])
            report.figure(f"{label}: each {words}-word request of a batch", f"{each * 1000:.1f} ms")

        timed = partial(time_command, box)
        trials = {
            "python -c pass": partial(timed, "", sys.executable, "-c", "pass"),
            "route": partial(timed, f'"skill": "{skill}"', PLAIT, "skills", "route", request),
            "the API": partial(timed, skill, sys.executable, "-c", THROUGH_THE_API, request),
        }
        seconds = medians(trials, repeats if size <= 1000 else 3)
    bare = seconds.pop("python -c pass")
    for name, value in seconds.items():
        title = f"{label}: {name} / python -c pass"
        if (size, name) == (1000, "route"):
            report.ratio(title, value / bare, 6)
        else:
            report.figure(
                title, f"{value / bare:.2f}x", f"{value * 1000:.0f} / {bare * 1000:.0f} ms"
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 50_000])
    parser.add_argument("--repeats", type=int, default=41)
    arguments = parser.parse_args()
    report = Report("Routing; each route is a new process that checks every file for changes")
    for size in arguments.sizes:
        measure(report, size, arguments.repeats)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
