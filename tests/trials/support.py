import json

NOTES = "Write release notes and a changelog entry from merged commits"


def write_skill(
    box, name="notes", body="SKILL-BODY", about=NOTES, under="../.claude/skills", more=""
):
    text = f"---\nname: {name}\ndescription: {about}\n{more}---\n{body}\n"
    return box.write(f"{under}/{name}/SKILL.md", text)


def evaluate(box, flags, expect=0):
    return json.loads(box.plait(f"skills eval {flags} --json", expect).stdout)


def latest(box, name="notes"):
    return evaluate(box, f"{name} --past")[0]


def passes(result, index=0):
    arms = result["measures"][index]["arms"]
    return {arm["arm"]: (arm["passed"], arm["attempts"]) for arm in arms}


def states(result):
    return {attempt["node"]: attempt["state"] for attempt in result["attempts"]}


def printed_resume(output):
    (line,) = [line for line in output.splitlines() if line.startswith("  plait resume")]
    return line.removeprefix("  plait ")
