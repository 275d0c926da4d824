"""How long a prompt waits for Plait's hook with suggestions on, against the bare interpreter."""

import argparse
import itertools
import json
import random
import shlex
import sys
import time
from functools import partial

from harness import PLAIT, Report, Sandbox, Word, medians, require

WANTED = "Fill in PDF forms and flatten their fields. Use for fillable PDF documents."
FIRING = "fill in this fillable PDF form and flatten the fields"
# A request's own words are in many skills too, so that there are candidates to rank.
QUIET = "the upload handler returns 500 on large files since the last deploy, can you find out why"


def write_skills(box: Sandbox, count: int) -> None:
    """Invented words, as unevenly used as those of a language."""
    chance = random.Random(1)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(chance.choices(syllables, k=3)) for _ in range(20_000)]
    words[100:100] = f"{QUIET} fill form fields".split()
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def prose(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    skills = {f"{chance.choice(words[200:])}-{n}": prose(35) for n in range(count - 2)}
    for name, about in (skills | {"pdf-forms": WANTED, "style": prose(35)}).items():
        (folder := box.root / ".claude/skills" / name).mkdir(parents=True)
        text = f"---\nname: {name}\ndescription: {about}\n---\n{prose(500)}\n"
        (folder / "SKILL.md").write_text(text)


def installed_commands(box: Sandbox) -> list[str]:
    settings = json.loads((box.root / ".claude/settings.json").read_text())
    return [hook["command"] for hook in settings["hooks"]["UserPromptSubmit"][0]["hooks"]]


def time_prompt(box: Sandbox, prompt: str, *argv: Word) -> float:
    """In a session that has its pinned skill already, and has had no suggestion yet."""
    record = box.runs.parent / "sessions/claude-timed.json"
    before = record.read_bytes()
    seconds = box.run(*argv, stdin=write_event(box, "UserPromptSubmit", prompt))
    said = box.output()
    require("Keep following" in said and not box.output("stderr"), f"{argv} printed {said!r}")
    require(("<skill_content" in said) == (prompt == FIRING), f"'{prompt}' drew {said[:300]!r}")
    record.write_bytes(before)
    return seconds


def write_event(box: Sandbox, name: str, prompt: str = "") -> Word:
    event = {"hook_event_name": name, "session_id": "timed", "cwd": str(box.work), "prompt": prompt}
    return box.write("../event.json", json.dumps(event))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=101)
    parser.add_argument("--skills", type=int, default=1000)
    arguments = parser.parse_args()
    title = f"The prompt hook with {arguments.skills:,} skills, one pinned"
    report = Report(f"{title}; medians of {arguments.repeats}")

    with Sandbox() as box:
        write_skills(box, arguments.skills)
        time.sleep(2)  # Files younger than a tick of the file system's clock are always read again.
        for line in ("install claude", "skills pin style", "skills suggest on"):
            box.run(PLAIT, *line.split())
        box.run(PLAIT, "hook", "claude", stdin=write_event(box, "SessionStart"))
        (first,) = installed_commands(box)
        timed = partial(time_prompt, box)
        hooks = {
            "installed hook, no suggestion": partial(timed, QUIET, *shlex.split(first)),
            "installed hook, a suggestion": partial(timed, FIRING, *shlex.split(first)),
            "plait hook claude, no suggestion": partial(timed, QUIET, PLAIT, "hook", "claude"),
        }
        trials = {
            "python -c pass": partial(box.run, sys.executable, "-c", "pass"),
            **hooks,
        }
        medians(trials, 1)  # The warm-up, which writes bytecode.
        seconds = medians(trials, arguments.repeats)
        box.require_calls(0)

        (box.root / ".claude/skills/style/SKILL.md").write_text("A long rule.\n" * 2500)
        box.run(PLAIT, "skills", "pin", "style")  # This adds the hooks that it now needs.
        commands = installed_commands(box)
        together = " ".join(f"({line}) <../event.json &" for line in commands) + " wait"

        def all_hooks() -> float:
            seconds = box.run("/bin/sh", "-c", together)
            require("Keep following" in box.output(), "the large skill was never given")
            return seconds

        large = {"python": trials["python -c pass"], "all": all_hooks}
        write_event(box, "UserPromptSubmit", QUIET)
        box.run("/bin/sh", "-c", together)  # This one gives the skill.
        require('part="4/4"' in box.output().replace("\\", ""), "the large skill was not whole")
        with_large = medians(large, arguments.repeats // 4 + 1)

    for name, value in seconds.items():
        report.figure(name, f"{value * 1000:.1f} ms")
    for name in hooks:
        report.ratio(f"{name} / python", seconds[name] / seconds["python -c pass"], 3)
    ratio = with_large["all"] / with_large["python"]
    report.ratio(f"all {len(commands)} hooks, a 32 KB skill pinned / python", ratio, 5)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
