import os
from argparse import Namespace
from collections import Counter
from typing import Any

from plait.cli.arguments import Parser
from plait.cli.output import err, out, out_json, out_table
from plait.cli.skills import chosen_library, library_flags
from plait.errors import EXIT_DONE
from plait.skills import Catalog, Library, Skill
from plait.text import counted, one_line

EXAMPLES = """
plait skills list
plait skills list --host codex
plait skills list --skills-dir ./skills --json
"""


def configure(parser: Parser) -> None:
    library_flags(parser)
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    library = chosen_library(arguments)
    catalog = library.read()
    folders = _folders(library, catalog)
    if arguments.json:
        skills = [skill._asdict() for skill in catalog.skills.values()]
        shadowed = [
            {**skill._asdict(), "shadowed_by": catalog.skills[skill.name].path}
            for skill in catalog.shadowed
        ]
        out_json(
            {"skills": skills, "shadowed": shadowed, "folders": folders, "notes": catalog.notes}
        )
        return EXIT_DONE
    if catalog.skills:
        heading = ["SKILL", "SOURCE", "BYTES", "DESCRIPTION"]
        out_table([heading, *map(_row, catalog.skills.values())], coloured=2)
        out("")
    if catalog.shadowed:
        rows = [
            [skill.name, skill.path, catalog.skills[skill.name].path] for skill in catalog.shadowed
        ]
        out_table([["SHADOWED", "AT", "BY"], *rows], coloured=1)
        out("")
    rows = [
        [f["path"], f["source"], str(f["skills"]) if f["exists"] else "no folder"] for f in folders
    ]
    out_table([["LOOKED IN", "SOURCE", "FOUND"], *rows], coloured=2)
    out("", f"{counted(len(catalog.skills), 'skill')}, {len(catalog.shadowed):,} shadowed")
    err(*(f"note: {one_line(note, 1000)}" for note in catalog.notes))
    return EXIT_DONE


def _row(skill: Skill) -> list[str]:
    source = f"{skill.host} {skill.source}{' command' * skill.is_command}"
    commands = f" [commands: {', '.join(skill.commands)}]" if skill.commands else ""
    about = "[manual] " * skill.is_manual_only + one_line(skill.description, 60) + commands
    return [skill.name, source, f"{skill.size:,}", about]


def _folders(library: Library, catalog: Catalog) -> list[dict[str, Any]]:
    labels: dict[str, dict[str, None]] = {}
    for place in library.places:
        labels.setdefault(place.path, {})[place.label] = None
    counts: Counter[str] = Counter()
    for skill in (*catalog.skills.values(), *catalog.shadowed):
        path = skill.path
        while path not in labels and path != "/":
            path = os.path.dirname(path)
        counts[path] += 1
    return [
        {
            "path": path,
            "source": ", ".join(names),
            "exists": os.path.exists(path),
            "skills": counts[path],
        }
        for path, names in labels.items()
    ]
