"""The agents and skills that a run's nodes were given, in words."""

from collections.abc import Iterator

from plait.engine.records import Definition, Outfit
from plait.graph.model import display_id
from plait.text import listed


def describe_outfit(outfit: Outfit) -> Iterator[str]:
    if outfit.agent:
        yield f"agent: {outfit.agent} ({outfit.agent_path})"
    for skill in outfit.skills:
        facts = f"{skill.size:,} bytes, about {skill.tokens:,} tokens, sha256 {skill.sha256[:12]}"
        yield f"skill: {skill.name}, {skill.reason}"
        yield f"       {skill.source} {skill.path}; {facts}"
    if outfit.skill_note:
        label = "skills" if outfit.skills or outfit.has_library else "no skill"
        yield f"{label}: {outfit.skill_note}"


def describe_skills(definition: Definition) -> Iterator[str]:
    for node_id, outfit in definition.outfits.items():
        if lines := list(describe_outfit(outfit)):
            yield from (display_id(node_id), *(f"  {line}" for line in lines))
    yield from describe_folders(definition)


def describe_folders(definition: Definition) -> Iterator[str]:
    if definition.skill_folders:
        yield f"Skills were looked for in {listed(definition.skill_folders, 100)}"
