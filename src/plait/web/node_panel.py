"""The panel for one node: its prompt, what it did, and the evidence for its verdict."""

import time
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request

from plait.driver import gates
from plait.driver.diffs import Diff, diff_of
from plait.engine.nodes import Attempt, NodeState, Phase
from plait.engine.proofs import doubted
from plait.money import total
from plait.runs import proof_report
from plait.runs.accounts import real
from plait.web import evidence
from plait.web.diagram import item_text
from plait.web.pages import Context, number_in
from plait.web.timeline import outcome_in
from plait.web.watching import Watched

_DEEDS = 60
_MOST_PARENTS = 10
_MOST_ITEMS = 200
_GATE_BYTES = 6000
_LOG_BYTES = 20_000


def _attempt_number(request: Request, node: NodeState) -> int:
    number = number_in(request, "attempt", 0)
    return number if 1 <= number <= len(node.attempts) else len(node.attempts)


def _beat(watched: Watched) -> object:
    """Nothing tells of a change in a working tree, so it is looked at again now and then."""
    state = watched.run.state
    return state.attempts_numbered, len(state.running), time.time() // (5 if state.running else 20)


def version(request: Request, watched: Watched, node: NodeState) -> list[object]:
    """What the panel shows that the journal does not tell of."""
    facts: list[object] = []
    if gates.can_decide(node) or request.query_params.get("tab") == "changes":
        facts.append(_beat(watched))
    if node.id in watched.run.state.running:
        for path in evidence.files_of(watched.run.folder, node.attempts[-1]).values():
            with suppress(OSError):
                facts.append(path.stat().st_size)
    return facts


def build(request: Request, watched: Watched, node: NodeState) -> Context:
    state, number = watched.run.state, _attempt_number(request, node)
    is_changes = request.query_params.get("tab") == "changes"
    attempt = node.attempts[number - 1] if number and not is_changes else None
    members = list(node.with_members())
    return {
        "outfit": state.outfit(node),
        "item": item_text(node.item) if node.group else "",
        "cost": real(state, total(a.cost for m in members for a in m.attempts if a.work)),
        "number": number,
        "outcomes": [outcome_in(watched, each) for each in node.attempts],
        "attempt": attempt and _attempt(request, watched, node, attempt),
        "askings": [asking for asking in watched.askings.get(node.id, ()) if asking.decision],
        "gate": _gate(watched, node) if gates.can_decide(node) else None,
        "has_changes": bool(node.attempts and (node.node.worktree or state.created.repository)),
        "diff": _diff(watched, node.node.worktree) if is_changes else None,
        "exits": [(item_text(e.item), e) for e in state.exits(node)[:_MOST_ITEMS]]
        if node.items
        else [],
        "parents": state.parents(node)[:_MOST_PARENTS],
        "can_rerun": not (watched.is_live or node.is_retired)
        and bool(node.attempts or node.verdict),
    }


def _diff(watched: Watched, lane: str) -> Diff:
    run = watched.run
    return watched.keep(
        ("diff", lane), _beat(watched), lambda: diff_of(run.state, run.folder, lane)
    )


def _attempt(request: Request, watched: Watched, node: NodeState, attempt: Attempt) -> Context:
    folder = watched.run.folder
    prompt, reply = evidence.prompt_of(folder, attempt), evidence.reply_of(folder, node, attempt)
    actions = list(enumerate(evidence.actions_of(watched, attempt)))
    if actions and actions[-1][1].kind == "text" and actions[-1][1].text[:1000] == reply[:1000]:
        actions.pop()
    wanted = number_in(request, "steps", 0) or _DEEDS
    files = evidence.files_of(folder, attempt)
    log = folder.experiment
    is_agent = attempt.started.kind == "agent"
    return {
        "record": attempt,
        "cost": real(watched.run.state, attempt.cost),
        "prompt": prompt[: evidence.MOST_BYTES],
        "is_prompt_cut": len(prompt) > evidence.MOST_BYTES,
        "reply": reply,
        "actions": actions[-wanted:],
        "earlier": max(0, len(actions) - wanted),
        "calls": sum(action.kind == "tool" for _, action in actions),
        "commands": evidence.commands_of(folder, attempt),
        "experiments": [
            (row, evidence.text_in(folder, Path(log(row.started.number), "stdout"), _LOG_BYTES))
            for row in proof_report.rows(watched.run.state, node, attempt)
        ],
        "stderr": evidence.text_in(folder, files["stderr"], _GATE_BYTES) if is_agent else "",
        "files": [name for name, path in files.items() if _has_content(path)],
    }


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _gate(watched: Watched, gate: NodeState) -> Context:
    state, folder = watched.run.state, watched.run.folder
    briefing = watched.keep(
        ("gate", gate.id),
        (gate.times_asked, _beat(watched)),
        lambda: gates.brief(state, folder, gate),
    )
    parents = [
        (
            parent,
            evidence.text_in(folder, folder.artifact(parent.id), _GATE_BYTES)
            if parent.phase is Phase.PASSED and parent.node.kind not in ("command", "merge")
            else "",
            evidence.commands_of(folder, parent.current, _GATE_BYTES) if parent.current else [],
        )
        for parent in state.parents(gate)[:_MOST_PARENTS]
    ]
    feedback = gate.node.feedback
    return {
        "prompt": briefing.prompt,
        "doubts": doubted(state)[:_MOST_PARENTS],
        "parents": parents,
        "more_parents": len(briefing.parents) - len(parents),
        "trees": [(tree, _diff(watched, tree.lane)) for tree in briefing.trees],
        "goes_back": bool(feedback and gate.rounds_used < feedback.max),
    }
