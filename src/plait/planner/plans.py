"""From a planner's text to a definition that is safe to run, and saved plans."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from plait.driver.skill_choice import Chooser
from plait.driver.staging import AGENTS_PLUGIN, Snapshot
from plait.engine.records import Definition, Json, Outfit, PlanOptions
from plait.errors import PlaitError
from plait.files import make_folder, replacing
from plait.graph.load import Loaded
from plait.graph.model import Graph
from plait.planner import ceilings
from plait.planner.agents import agent_for, mappable_agents, staged
from plait.planner.plan_policy import Rights, vet
from plait.planner.project import allowed_tools
from plait.runs.trust import trust_folder
from plait.settings import load_settings
from plait.skills import Library, Router
from plait.text import parse_duration

LANE = "goal"


def vetted(loaded: Loaded, options: PlanOptions, cwd: str, runtime: str) -> Loaded:
    if loaded.draft:
        vet(
            loaded.draft.tree,
            Rights(allowed_tools(cwd, options.allow_tools), runtime),
            loaded.report,
        )
    return loaded._replace(graph=None) if loaded.report.errors else loaded


def check_timeout(timeout: str | None) -> str:
    if timeout is not None and not 0 < (parse_duration(timeout) or 0) <= 600:
        raise PlaitError(f"--verify-timeout must be a duration of up to 10m, not '{timeout}'")
    return timeout or "10m"


def with_check(graph: Json, options: PlanOptions) -> Json:
    """Puts the user's command on every node that no other depends on."""
    if not options.verify_cmd:
        return graph
    verify = {"verify": {"command": options.verify_cmd, "timeout": options.verify_timeout}}
    parents = {parent for node in graph["nodes"] for parent in node.get("depends_on", ())}
    nodes = [
        node
        if node["id"] in parents
        else node | {"success_check": node.get("success_check", {}) | verify}
        for node in graph["nodes"]
    ]
    return graph | {"nodes": nodes}


def _receipt(digest: str) -> Path:
    return trust_folder("plans") / f"{digest}.json"


def save(graph: Json, options: PlanOptions, path: Path) -> str:
    """Also notes, outside the run, that exactly this file has these options. Gives its hash."""
    content = json.dumps(graph, indent=2, ensure_ascii=False).encode() + b"\n"
    digest = hashlib.sha256(content).hexdigest()
    make_folder(_receipt(digest).parent)
    for target, data in ((_receipt(digest), msgspec.json.encode(options)), (path, content)):
        with replacing(target, sync=True) as file:
            file.write(data)
    return digest


def is_as_saved(digest: str) -> bool:
    return _receipt(digest).is_file()


def options_for(digest: str) -> PlanOptions:
    """Those that the plan was made with; the defaults if it has been edited since."""
    if is_as_saved(digest):
        return msgspec.json.decode(_receipt(digest).read_bytes(), type=PlanOptions)
    return PlanOptions(allow_tools=load_settings().allow_tools)


def equip(definition: Definition, options: PlanOptions, cwd: str, snapshot: Snapshot) -> Definition:
    """Gives each node of an accepted plan its ceiling, agent and skills."""
    lane = {"worktree": LANE} if options.isolate else {}
    nodes = [_proved(ceilings.confine(node)) | lane for node in definition.graph["nodes"]]
    graph = Graph(definition.graph | {"nodes": nodes})
    mapped = _agents(graph, options, cwd, snapshot)
    skills, folders = _skills(graph, options, cwd, snapshot, definition.inputs, mapped)
    outfits = {}
    for node in graph.nodes:
        outfit, (agent, agent_path) = skills[node.id], mapped.get(node.id, ("", ""))
        ceiling = ceilings.for_node(
            node.allowed_tools,
            loads_user_config=options.loads_user_config,
            has_library=outfit.has_library,
        )
        outfits[node.id] = replace(outfit, ceiling=ceiling, agent=agent, agent_path=agent_path)
    equipment = {"outfits": outfits, "staged": snapshot.staged, "skill_folders": folders}
    return replace(definition, graph=graph.data, options=options, **equipment)


def _proved(node: Json) -> Json:
    return node | {"prove": True} if node.get("success_check", {}).get("verify") else node


def _agents(
    graph: Graph, options: PlanOptions, cwd: str, snapshot: Snapshot
) -> dict[str, tuple[str, str]]:
    agents, mapped = mappable_agents(cwd, options) if options.maps_agents else [], {}
    for node in graph.nodes:
        if node.can.has_agents and (agent := agent_for(node, agents, options.declined_agents)):
            snapshot.stage_plugin(AGENTS_PLUGIN, "agents")
            snapshot.stage(f"{AGENTS_PLUGIN}/agents/{agent.name}.md", staged(agent))
            mapped[node.id] = (agent.name, agent.path)
    return mapped


def _skills(
    graph: Graph,
    options: PlanOptions,
    cwd: str,
    snapshot: Snapshot,
    inputs: Mapping[str, str],
    mapped: Mapping[str, object],
) -> tuple[dict[str, Outfit], list[str]]:
    if options.skills == "off":
        return dict.fromkeys(graph.by_id, Outfit(skill_note="skills are off")), []
    sources = ["managed", "user", "plugin"] + ["project"] * options.project_skills
    with Router(Library.installed(cwd, sources=sources), auto_refresh=False) as router:
        router.refresh()
        chooser = Chooser(router, snapshot, inputs)
        if options.skills == "route":
            return {
                n.id: chooser.routed(n, by_planner=True) for n in graph.nodes
            }, chooser.looked_in
        library, own = chooser.whole_library(), Outfit(skill_note="it runs as an agent")
        return {n.id: own if n.id in mapped else library for n in graph.nodes}, chooser.looked_in
