"""Plans, verdicts and skills for the tests of `auto`."""

import shlex

TOPICS = {
    "release-notes": "Write release notes and a changelog entry from merged pull requests.",
    "sql-tuning": "Speed up slow SQL queries with indexes, by reading the query plan.",
}
FILLERS = [
    *("astronomy", "baking", "chess", "dentistry", "embroidery", "falconry", "geology", "heraldry"),
    *(
        "irrigation",
        "juggling",
        "kayaking",
        "lacquer",
        "masonry",
        "navigation",
        "origami",
        "pottery",
    ),
    *(
        "quilting",
        "rowing",
        "sailing",
        "tanning",
        "upholstery",
        "viticulture",
        "weaving",
        "xylography",
    ),
    *(
        "yodelling",
        "zoology",
        "archery",
        "beekeeping",
        "calligraphy",
        "distilling",
        "etching",
        "fencing",
    ),
    "glassblowing",
]


def node(name="a", prompt=None, tools=("Read",), **more):
    return {"id": name, "prompt": prompt or f"[[{name}]]", "allowed_tools": list(tools), **more}


def plan(*nodes, **more):
    return {"name": "planned", "nodes": list(nodes or [node()]), **more}


def goal(box, *answers, directive=""):
    """A goal for the scripted claude. The planner and the assessor give these answers in turn."""
    for number, answer in enumerate(answers):
        box.give(f"answer{number}", answer)
    files = ",".join(f"answer{number}" for number in range(len(answers)))
    return shlex.quote(f"[[goal from={files} {directive}]] Do the thing")


def write_skill(root, name, description, body=None, header=""):
    path = root / f".claude/skills/{name}/SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"---\nname: {name}\ndescription: {description}\n{header}---\n{body or f'BODY-OF-{name}'}\n"
    )
    return path


def write_library(root):
    """Thirty-five skills."""
    for name, description in TOPICS.items():
        write_skill(root, name, description)
    for topic in FILLERS:
        write_skill(root, f"{topic}-guide", f"Advice on {topic} for beginners.")


def flag(call, name):
    return call["args"][call["args"].index(name) + 1] if name in call["args"] else None
