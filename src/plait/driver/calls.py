"""One question to a model. It is a run of one node, so it too survives crashes and limits."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from string import Template
from typing import Any, NamedTuple

from msgspec.structs import replace

from plait.driver.leg import Driver
from plait.driver.starting import describe_run
from plait.engine import records as r
from plait.engine.decide import bound_reached
from plait.engine.nodes import Phase
from plait.engine.reopening import next_leg
from plait.engine.state import RunState
from plait.errors import PlaitError
from plait.files import read_excerpt
from plait.graph.model import Graph
from plait.money import FREE
from plait.resources import RESOURCES
from plait.runs.catalog import trusted_records
from plait.runs.folder import RunFolder
from plait.runs.inbox import Message
from plait.runs.lock import try_lock
from plait.runs.writer import RunWriter, create_run
from plait.text import MIB, encode

Json = dict[str, Any]


class Question(NamedTuple):
    role: str
    prompt: str
    schema: Json
    ceiling: Json


class Reply(NamedTuple):
    text: str | None  # None if there is no answer; the state says why.
    state: RunState

    @property
    def value(self) -> Json | None:
        """The JSON object in the text, whatever prose stands around it."""
        text = self.text or ""
        try:
            found = json.loads(text[text.find("{") : text.rfind("}") + 1])
            return dict(_without_nulls(json.loads(encode(json.dumps(found, ensure_ascii=False)))))
        except (ValueError, TypeError, RecursionError):
            return None

    @property
    def ending(self) -> r.LegFinished:
        """How the leg that asked must end, if there is no answer."""
        finished, (node,) = self.state.finished, self.state.nodes.values()
        assert finished
        return r.LegFinished(finished.outcome, finished.detail or f"the {node.id}: {node.detail}")


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    return [_without_nulls(child) for child in value] if isinstance(value, list) else value


def prompt_from(name: str, **values: str) -> str:
    return (
        Template((RESOURCES / f"prompts/{name}.md").read_text("utf-8")).substitute(values).strip()
    )


def create_call(folder: RunFolder, question: Question, runtime: str, cwd: str) -> None:
    node = {"id": question.role, "prompt": "{{ inputs.prompt }}", "permission_mode": "plan"}
    graph = Graph({"nodes": [node | {"runtime": runtime, "output_schema": question.schema}]})
    outfits = {question.role: r.Outfit(question.ceiling)}
    definition = r.Definition(
        graph.data, "", "", {"prompt": question.prompt}, r.PlanOptions(), outfits
    )
    created = describe_run(
        graph, definition, cwd, runtime=runtime, continue_on_fail=False, flags={}
    )
    created.run_id = folder.id
    writer, lock = create_run(created, folder)
    with lock:
        writer.close()


def finish_call(
    folder: RunFolder,
    limits: r.Limits,
    driver_for: Callable[[RunWriter], Driver],
    messages: Sequence[Message] = (),
) -> Reply:
    """An answer that was paid for is given again for free, even a useless one."""
    if not (lock := try_lock(folder.lock)):
        raise PlaitError(f"another process is using {folder.path}")
    with (
        lock,
        closing(RunWriter(folder, *trusted_records(folder, needs_checksum=True))) as writer,
    ):
        state = writer.state
        if not (state.finished and _answer(writer) is not None):
            driver = driver_for(writer)
            driver.begin(next_leg(state, limits, retry_failed=bool(state.finished)), messages)
            driver.record(driver.drive())
        return Reply(_answer(writer), state)


def _answer(writer: RunWriter) -> str | None:
    (node,) = writer.state.nodes.values()
    work = node.current and node.current.work
    has_answer = node.phase is Phase.PASSED or (
        node.cause == "output_error" and work and work.output_error
    )
    return (
        read_excerpt(writer.folder.reply(node.current), MIB)
        if has_answer and node.current
        else None
    )


def ask(
    driver: Driver, name: str, question: Question | None, messages: Sequence[Message] = ()
) -> Reply:
    """Asks on behalf of a run, within its bounds, and books the cost to it."""
    state, folder = driver.writer.state, driver.writer.folder.call(name)
    if question and not folder.path.exists():
        create_call(folder, question, state.created.runtime, state.created.cwd)
    # The call counts its own earlier legs itself.
    whole, booked = state.limits, state.planner_calls.get(name) or r.CallFinished(name, FREE, 0)
    spent, calls = state.spent_usd - booked.cost.usd, state.calls - booked.calls
    limits = replace(
        whole,
        concurrency=1,
        budget_usd=None if whole.budget_usd is None else whole.budget_usd - spent,
        max_calls=None if whole.max_calls is None else whole.max_calls - calls,
    )
    driver.record(r.CallStarted(name))
    reply = finish_call(folder, limits, driver.for_call, messages)
    driver.record(r.CallFinished(name, reply.state.cost, reply.state.calls))
    if reply.text is None and reply.ending.outcome == "paused" and bound_reached(state):
        reply.state.finished = r.LegFinished("paused", bound_reached(state))
    # So that the run's own status says why it cannot go on.
    for hold in reply.state.holds.values() if reply.text is None else ():
        driver.writer.append(hold)
    if reply.state.is_stopping:
        driver.writer.append(r.StopRequested())
    return reply
