"""From a graph file to what a run stores, with its skills and, for a plan, its ceiling."""

from collections.abc import Iterator

from plait.driver.node_skills import with_skills
from plait.driver.staging import Snapshot
from plait.driver.starting import define
from plait.engine.records import Definition, Outfit
from plait.graph.model import Graph, display_id
from plait.text import listed


def prepare(
    graph: Graph, path: str, inputs: dict[str, str], cwd: str
) -> tuple[Definition, Snapshot]:
    definition, snapshot = define(graph, path, inputs, cwd), Snapshot()
    if not graph.is_planned:
        return with_skills(definition, graph, cwd, snapshot), snapshot
    from plait.planner import plans

    return plans.equip(definition, plans.options_for(definition.sha256), cwd, snapshot), snapshot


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
