"""How long `plait context lint` takes over a library of real skills, and how long agnix does.

The folder holds skills.jsonl.gz, as for routing_accuracy.py. Those skills lack their other files,
so dead links are looked for but not reported.
"""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path

from harness import PLAIT, Report, Sandbox, medians, require
from routing_accuracy import read_rows


def write_skills(rows: Path, library: Path) -> None:
    for skill in read_rows(rows):
        name, description = skill["name"], json.dumps(skill["description"], ensure_ascii=False)
        text = f"---\nname: {name}\ndescription: {description}\n---\n{skill.get('body', '')}"
        (library / name).mkdir(parents=True)
        (library / name / "SKILL.md").write_text(text, encoding="utf-8")


def time_plait(box: Sandbox, skills: int) -> float:
    seconds = box.run(PLAIT, "context", "lint", "--ignore", "dead-link", "--hints", "--json")
    require(json.loads(box.output())["files"] == skills, "Plait did not read every skill")
    return seconds


def time_agnix(box: Sandbox, program: str, skills: int) -> float:
    began = time.perf_counter()
    box.start(program, "--target", "claude-code", "--format", "json", ".").wait()
    seconds = time.perf_counter() - began
    require(json.loads(box.output())["files_checked"] >= skills, "agnix did not read every skill")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--agnix", default=shutil.which("agnix"), help="its program, if not on PATH"
    )
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    with Sandbox() as box:
        write_skills(arguments.folder / "skills.jsonl.gz", library := box.work / ".claude/skills")
        skills = len(list(library.iterdir()))
        report = Report(f"Linting {skills:,} skills")
        trials = {
            "python -c pass": lambda: box.run(sys.executable, "-c", "pass"),
            "plait context lint": lambda: time_plait(box, skills),
        }
        if arguments.agnix:
            trials["agnix"] = lambda: time_agnix(box, arguments.agnix, skills)
        time_plait(box, skills)  # So that every module is compiled.
        seconds = medians(trials, arguments.repeats)
    for name, median in seconds.items():
        report.figure(name, f"{median * 1000:,.0f} ms")
    ratio = seconds["plait context lint"] / seconds["python -c pass"]
    report.ratio("plait context lint / python -c pass", ratio, 150)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
