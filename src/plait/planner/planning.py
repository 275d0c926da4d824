"""Asks for a plan, and for one correction if it is refused. Every paid plan is kept."""

import json
import os

from plait.driver.calls import Json, Question, ask, prompt_from
from plait.driver.leg import Driver
from plait.driver.prompts import fenced
from plait.driver.staging import Snapshot
from plait.engine import records as r
from plait.engine.state import RunState
from plait.files import write_file
from plait.graph.load import parse_graph
from plait.graph.outputs import answer_error
from plait.graph.problems import Source
from plait.planner import ceilings, plans
from plait.planner.plan_policy import MAX_REPEATS
from plait.planner.project import allowed_tools
from plait.text import encode, listed, one_line

_REFUSAL_BYTES = 3000

_TEXT, _COUNT = {"type": "string"}, {"type": "integer"}
_TEXTS = {"type": "array", "items": _TEXT}


def _object(required: list[str], **properties: Json) -> Json:
    return {"type": "object", "required": required, "properties": properties}


# It gives only the types. The rules are Plait's to check, so that a refusal can say what to mend.
_NODE = _object(
    ["id"],
    id=_TEXT,
    depends_on=_TEXTS,
    prompt=_TEXT,
    allowed_tools=_TEXTS,
    success_check=_object([], exit_zero={"type": "boolean"}, result_matches=_TEXT),
    retry=_object([], max=_COUNT, on=_TEXTS),
    feedback=_object([], rerun=_TEXT, max=_COUNT),
)
PLAN_SCHEMA = _object(["nodes"], name=_TEXT, nodes={"type": "array", "items": _NODE})


def make_plan(driver: Driver) -> r.Definition | r.LegFinished:
    state, folder = driver.writer.state, driver.writer.folder
    goal, correction = state.created.goal, ""
    assert goal
    for number in (1, 2):
        reply = ask(driver, f"plan-{number}", _question(state, goal, correction))
        if reply.text is None:
            return reply.ending
        plan = reply.value
        unusable = "it holds no JSON object" if plan is None else _type_error(plan)
        graph, refusals = (
            (None, [unusable]) if unusable or plan is None else _validate(plan, state, goal)
        )
        if graph:
            return _accept(driver, goal, graph)
        kept = reply.text if plan is None else json.dumps(plan, indent=2, ensure_ascii=False)
        write_file(
            folder.path / ("rejected.json" if number == 1 else "rejected-2.json"), encode(kept)
        )
        if number == 2 or unusable:
            break
        driver.record(r.PlanRefused(refusals))
        reasons = encode("\n".join(refusals))[:_REFUSAL_BYTES].decode(errors="ignore")
        correction = (
            "A first plan was refused. Write a whole new one without its faults. "
            + fenced({"reasons": reasons})
        )
    driver.record(r.PlanRefused(refusals))
    return r.LegFinished("failed", "the plan was refused")


def _type_error(plan: Json) -> str:
    return answer_error(PLAN_SCHEMA, json.dumps({"nodes": [], **plan}).encode())


def _question(state: RunState, goal: r.Goal, correction: str) -> Question:
    options, inputs = goal.options, state.definition.inputs
    progress = ""
    if goal.earlier:
        progress = "Earlier runs have done part of the goal. Plan only what remains. "
        if options.isolate:
            progress += "Their work is on the nodes' branch, not in the files that you can read. "
        progress += fenced({"what remains": goal.earlier[-1].remaining})
    check = "Nothing checks the work but the plan itself."
    if options.verify_cmd:
        check = (
            f"After each last node, the engine itself runs `{options.verify_cmd}`, and fails the "
            "node if that fails. Give those nodes the tools to mend it, and "
            '"retry": {"max": 1, "on": ["verify_failed"]}.'
        )
    prompt = prompt_from(
        "planner",
        goal=goal.text,
        inputs=listed((f"{{{{ inputs.{name} }}}}" for name in inputs), 100) or "none",
        tools=json.dumps(allowed_tools(state.created.cwd, options.allow_tools)),
        repeats=str(MAX_REPEATS),
        check=check,
        place="a worktree on a branch of its own; stay on it"
        if options.isolate
        else "this directory",
        notes="\n\n".join(filter(None, (progress, correction))),
    )
    return Question("planner", prompt, PLAN_SCHEMA, ceilings.for_planner(options.loads_user_config))


def _validate(plan: Json, state: RunState, goal: r.Goal) -> tuple[Json | None, list[str]]:
    created, inputs = state.created, state.definition.inputs
    names = {"inputs": list(inputs)} if inputs else {}
    # No fragment can be found beside this path, so a `use` in it reads no file.
    source = Source(f"{os.devnull}/plan.json", json.dumps({**names, **plan, "planned": True}))
    loaded = plans.vetted(
        parse_graph(source, created.runtime, inputs), goal.options, created.cwd, created.runtime
    )
    refusals = ["; ".join(filter(None, problem[1:3])) for problem in loaded.report.errors]
    return loaded.graph.data if loaded.graph else None, refusals


def _accept(driver: Driver, goal: r.Goal, graph: Json) -> r.Definition:
    state, path, snapshot = (
        driver.writer.state,
        driver.writer.folder.path / "graph.json",
        Snapshot(),
    )
    # After a line break, the rest of a name could pass for a line of Plait's own.
    name = one_line(graph.get("name") or goal.text, 60)
    graph = plans.with_check({"planned": True, **graph, "name": name}, goal.options)
    definition = r.Definition(
        graph, str(path), plans.save(graph, goal.options, path), state.definition.inputs
    )
    definition = plans.equip(definition, goal.options, state.created.cwd, snapshot)
    snapshot.keep(state.id)
    return definition
