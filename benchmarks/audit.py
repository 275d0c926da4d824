"""Peak memory and time of `plait skills audit`, on a little and on a great deal of transcript."""

import argparse
import json
import random
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from harness import MB, PLAIT, Json, Report, Sandbox, require

SKILLS = [f"skill-{number}" for number in range(100)]
ABOUT = "Convert, check and publish the {0} records of a project. Use it for any {0} export."
LISTING = {
    "type": "skill_listing",
    "content": "\n".join(f"- {name}: {ABOUT.format(name)}" for name in SKILLS),
    "names": SKILLS,
}
CODE = 'def handle(request):\n    return {"user": request.user, "note": "café 🧵"}\n'


def turn(chance: random.Random, uses: Counter[str]) -> Iterator[Json]:
    """The kinds of row that Claude Code writes for one prompt."""
    prompt = f"Fix the failing test in module {chance.randrange(10**6)}, then explain the cause"
    yield {"type": "user", "message": {"role": "user", "content": prompt}}
    yield {"type": "api-request-blob", "content": CODE * 40}
    for _ in range(3):
        call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "cat x"}}
        yield {"type": "assistant", "message": {"role": "assistant", "content": [call]}}
        text = CODE * chance.randrange(1, 60)
        result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": text}
        message = {"role": "user", "content": [result]}
        yield {"type": "user", "message": message, "toolUseResult": {"stdout": text}}
    if chance.random() < 0.3:
        uses[name := chance.choice(SKILLS[:60])] += 1
        result = {"type": "tool_result", "tool_use_id": "toolu_2", "content": "Launching skill"}
        outcome = {"success": True, "commandName": name}
        yield {"type": "user", "message": {"content": [result]}, "toolUseResult": outcome}


def write_session(
    path: Path, size: int, image: int, chance: random.Random, uses: Counter[str]
) -> int:
    at = datetime.fromtimestamp(time.time() - chance.uniform(0, 30 * 86400), UTC).isoformat()

    def write(row: Json) -> None:
        whole = row | {"uuid": str(uuid.uuid4()), "timestamp": at, "cwd": "/project"}
        file.write(json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")

    with path.open("wb") as file:
        write({"type": "attachment", "attachment": LISTING})
        if image:
            pasted = [{"type": "image", "source": {"data": "A" * image}}]
            write({"type": "user", "message": {"role": "user", "content": pasted}})
        while file.tell() < size:
            for row in turn(chance, uses):
                write(row)
        return file.tell()


def grow(folder: Path, size: int, chance: random.Random, uses: Counter[str]) -> None:
    """A quarter is one session, with a tenth of that in a single line. The rest are small."""
    folder.mkdir(parents=True)
    size -= write_session(folder / "long.jsonl", size // 4, size // 40, chance, uses)
    while size > 0:
        size -= write_session(folder / f"{uuid.uuid4()}.jsonl", 300_000, 0, chance, uses)


# A child's peak starts at its parent's size, so the parent that asks must be small.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
"""
PARSE = """
import glob, json, sys
for path in glob.glob(sys.argv[1] + "/*/*.jsonl"):
    for line in open(path, "rb"):
        json.loads(line)
"""


def measure(box: Sandbox, uses: Counter[str]) -> tuple[float, float, Json]:
    seconds = box.run(sys.executable, "-c", PEAK, PLAIT, "skills", "audit", "--json")
    audit = json.loads(box.output())
    found = {skill["name"]: skill["uses"] for skill in audit["skills"] if skill["uses"]}
    require(found == uses, "the uses that it found are not those that were written")
    return int(box.output("stderr")) / MB, seconds, audit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    size = parser.parse_args().megabytes * MB
    report = Report(f"An audit of {size // MB:,} MB of transcripts, with {len(SKILLS)} skills")

    with Sandbox() as box:
        chance, uses, projects = random.Random(1), Counter[str](), box.root / ".claude/projects"
        for name in SKILLS:
            (folder := box.root / ".claude/skills" / name).mkdir(parents=True)
            (folder / "SKILL.md").write_text(f"---\ndescription: {ABOUT.format(name)}\n---\nDo it.")
        grow(projects / "small", size // 10, chance, uses)
        measure(box, uses)  # The warm-up, which writes bytecode and the index.
        small, _, _ = measure(box, uses)
        grow(projects / "large", size - size // 10, chance, uses)
        large, seconds, audit = measure(box, uses)
        parsing = box.run(sys.executable, "-c", PARSE, projects)

    read = f"{audit['sessions']:,} sessions, {audit['prompts']:,} prompts, {uses.total():,} uses"
    report.figure("read", f"{audit['bytes'] / MB:,.0f} MB", read)
    report.figure("peak memory, for a tenth of it", f"{small:.1f} MB")
    report.figure("peak memory, for all of it", f"{large:.1f} MB")
    report.ratio("memory for ten times the data", large / small, 1.2)
    report.figure("time", f"{seconds:.1f} s", f"{seconds / parsing:.2f}x that of parsing each line")
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
