from plait.context.lint import lint
from plait.context.suppression import Choices
from plait.context.targets import find_targets

SKILL, AGENT, RULE = ".claude/skills/tidy/SKILL.md", ".claude/agents/a.md", ".claude/rules/r.md"
DESCRIPTION = "Sorts imports. Use when asked to tidy a file."


def skill(more="", body="Do the job.", description=DESCRIPTION):
    return f"---\ndescription: {description}\n{more + chr(10) if more else ''}---\n{body}\n"


def agent(more="tools: Read, Edit", body="Do the job.", name="a", description=DESCRIPTION):
    return skill(f"name: {name}\n{more}".strip(), body, description)


def lay_out(box, files):
    for name, content in files.items():
        (path := box.work / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def findings(*paths, **options):
    return lint(find_targets(paths or ["."]), Choices(), **options)
