"""Gives the nodes of a hand-written graph the skills that it asks for."""

from msgspec.structs import replace

from plait.driver.staging import Snapshot
from plait.engine.records import Definition
from plait.graph.model import Graph


def with_skills(definition: Definition, graph: Graph, cwd: str, snapshot: Snapshot) -> Definition:
    nodes = [node for node in graph.by_id.values() if node.calls_agent and node.skills]
    if not nodes:
        return definition
    from plait.driver.skill_choice import Chooser
    from plait.skills import Library, Router

    with Router(Library.installed(cwd), auto_refresh=False) as router:
        router.refresh()
        chooser = Chooser(router, snapshot, graph.bind(definition.inputs))
        outfits = {
            n.id: chooser.routed(n) if n.skills == "auto" else chooser.named(n) for n in nodes
        }
    return replace(
        definition, outfits=outfits, staged=snapshot.staged, skill_folders=chooser.looked_in
    )
