"""Showing a plan and a goal's cycles, and the flags that `auto` and `chat` share."""

from collections.abc import Iterator

from plait.capabilities import (
    capabilities_of,
)
from plait.cli.arguments import Parser
from plait.cli.definitions import describe_folders, describe_outfit
from plait.cli.output import indented
from plait.engine.records import Definition
from plait.engine.state import RunState
from plait.graph.model import Graph, Node
from plait.invocation import command
from plait.planner.assessing import goal_cost
from plait.planner.goals import is_reached
from plait.planner.project import other_checkouts
from plait.text import counted, listed, one_line


def add_plan_flags(parser: Parser) -> None:
    add = parser.add_argument
    parser.runtime()
    add("--allow-tool", metavar="RULE", action="append", default=[], help="one more tool for plans")
    parser.switch("--isolate", help="work in a worktree lane, and leave a branch")
    add("--skills", choices=("route", "activate", "off"), help="how nodes get skills (route)")
    parser.switch("--no-skill-activation", "--no-skill-mapping", help="the same as --skills off")
    parser.switch("--project-skills", help="let the project's own skills reach the nodes")
    parser.switch("--no-agent-mapping", help="run no node as one of your agents")
    add("--no-agent", metavar="NAME", action="append", default=[], help="never run as this agent")
    parser.switch("--project-agents", help="use the project's agents too; they win")


def describe_plan(
    state: RunState, definition: Definition, *, in_full: bool = False
) -> Iterator[str]:
    graph, options = Graph(definition.graph), definition.options
    assert options
    cost = state.planner_cost("plan").describe()
    yield f'Plan "{graph.name}": {counted(len(graph.nodes), "node")}, planned for {cost}'
    for node in graph.nodes:
        yield f"  {node.id}" + (f", after {listed(node.depends_on)}" if node.depends_on else "")
        yield from indented(node.prompt if in_full else one_line(node.prompt, 200), "    | ")
        lines = [*_node_facts(node), *describe_outfit(definition.outfits[node.id])]
        yield from (f"    {line}" for line in lines)
    if not capabilities_of(state.created.runtime).takes_tool_list:
        yield f"Ceiling: {state.created.runtime}'s sandbox, which takes no list of tools"
    elif options.loads_user_config:
        yield "Ceiling: the tools above, widened by your settings and the project's, which load"
    else:
        yield "Ceiling: only the tools above; no settings, hooks or MCP servers load"
    if not options.verify_cmd:
        yield "No build evidence: nothing but the agents' own word checks this work"
    yield from describe_folders(definition)
    for root in other_checkouts(" ".join(node.prompt for node in graph.nodes), state.created.cwd):
        yield f"warning: the plan mentions another git checkout, {root}"
    yield f"Saved as {definition.path}"


def _node_facts(node: Node) -> Iterator[str]:
    yield f"tools: {', '.join(node.allowed_tools)}"
    if node.model:
        yield f"model: {node.model}"
    if node.check.result_matches:
        yield f"its reply must match: {one_line(node.check.result_matches, 1000)}"
    if node.check.verify:
        yield f"verified by: {node.check.verify.command}"
    if node.feedback:
        times = counted(node.feedback.max, "time")
        yield f"a failure goes back to {node.feedback.rerun}, {times} at most"


def how_to_run(state: RunState, definition: Definition) -> list[str]:
    inputs = [word for pair in definition.inputs.items() for word in ("--input", "=".join(pair))]
    return ["To run it, under the same ceiling:", f"  {command('run', definition.path, *inputs)}"]


def describe_cycles(state: RunState) -> Iterator[str]:
    goal, verdict, finished = state.created.goal, state.assessment, state.finished
    assert goal and finished
    yield ""
    cycles = [(c.run_id, c.outcome, c.cost, f"remaining: {c.remaining}") for c in goal.earlier]
    said = (
        "not assessed"
        if not verdict
        else "met"
        if verdict.goal_met
        else f"remaining: {verdict.remaining}"
    )
    for number, (run_id, outcome, cost, words) in enumerate(
        [*cycles, (state.id, finished.outcome, state.cost, said)], 1
    ):
        yield f"Cycle {number}: run {run_id} {outcome}, {cost.describe()}; {one_line(words, 300)}"
    spent = f"{goal_cost(state).describe()} in all"
    if is_reached(state):
        yield f"GOAL MET ({spent})" + (
            f": {verdict.evidence}" if verdict and verdict.evidence else ""
        )
    else:
        reason = (verdict and verdict.why_last) or finished.detail or f"the run {finished.outcome}"
        yield f"GOAL NOT MET ({spent}): {reason}"
