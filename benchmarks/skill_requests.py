"""How large a planned node's request is under each `--skills` mode: the real claude, a mock API.

Run `scripts/setup dev` first, for the pinned CLI.
"""

import json
import random
import sys

from harness import HERE, PLAIT, Report, Sandbox, require

sys.path.insert(0, str(HERE.parent))
from tests.support.mock_api import MockAPI, Reply

CLAUDE = HERE.parent / ".tools/node_modules/.bin/claude"
TASK = "Write the release notes and a changelog entry"
PLAN = {"name": "p", "nodes": [{"id": "a", "prompt": TASK, "allowed_tools": ["Read", "Edit"]}]}
DESCRIPTION_CHARACTERS, BODY_CHARACTERS = 250, 4000


def write_skills(box: Sandbox, count: int) -> None:
    rng = random.Random(count)

    def words(characters: int) -> str:
        made_up = ("".join(rng.choices("bdfgklmnprstaeiou", k=7)) for _ in range(characters // 8))
        return " ".join(made_up)

    for number in range(count):
        name, lead = ("release-notes", TASK) if number == 0 else (f"skill-{number}", "")
        description = f"{lead} {words(DESCRIPTION_CHARACTERS - len(lead))}"
        path = box.root / f".claude/skills/{name}/SKILL.md"
        path.parent.mkdir(parents=True)
        path.write_text(
            f"---\nname: {name}\ndescription: {description}\n---\n{words(BODY_CHARACTERS)}"
        )


def request_size(box: Sandbox, mode: str) -> int:
    with MockAPI([Reply(tool="StructuredOutput", input=PLAN)]) as api:
        box.env["ANTHROPIC_BASE_URL"] = api.url
        box.run(PLAIT, "auto", "A goal", "--skills", mode)
        skills = box.ask("show", "last")["nodes"]["a"]["skills"]
        require(skills == ["release-notes"] * (mode == "route"), f"{mode} gave {skills}")
        body = api.requests[-1]["body"]
        return len(
            json.dumps([body["system"], body["tools"], body["messages"]], ensure_ascii=False)
        )


def main() -> int:
    require(CLAUDE.exists(), "the pinned claude is missing; run scripts/setup dev")
    report = Report("Characters in a planned node's first request")
    for count in (35, 500):
        with Sandbox() as box:
            box.claude.unlink()
            box.claude.symlink_to(CLAUDE.resolve())
            box.env |= {
                "CLAUDE_CODE_OAUTH_TOKEN": "made-up",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            }
            write_skills(box, count)
            sizes = {mode: request_size(box, mode) for mode in ("off", "route", "activate")}
        for mode, size in sizes.items():
            report.figure(f"{count} skills, {mode}", f"{size:,}", f"+{size - sizes['off']:,}")
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
