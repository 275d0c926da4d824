"""The panel for one node: its prompt, what it did, and the evidence for its verdict."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from starlette.requests import Request

from plait.app.reports import sandbox_notes_of
from plait.app.skipping import is_stuck
from plait.engine.items import Item, items_of
from plait.engine.nodes import Attempt, NodeState, Phase
from plait.graph.outputs import as_text
from plait.money import total
from plait.runs import proof_report
from plait.runs.accounts import real, who_worked
from plait.web import evidence
from plait.web.captions import Captions
from plait.web.pages import Context, number_in
from plait.web.timeline import outcome_in
from plait.web.watching import Watched

_DEEDS = 60
_MOST_PARENTS = 10
_MOST_ITEMS = 200
_STDERR_BYTES = 6000
_LOG_BYTES = 20_000


def _attempt_number(request: Request, node: NodeState) -> int:
    number = number_in(request, "attempt", 0)
    return number if 1 <= number <= len(node.attempts) else len(node.attempts)


def version(watched: Watched, node: NodeState) -> list[int]:
    """What the panel shows that the journal does not tell of."""
    facts = []
    if node.id in watched.run.state.running:
        for path in evidence.files_of(watched.run.folder, node.attempts[-1]).values():
            with suppress(OSError):
                facts.append(path.stat().st_size)
    return facts


def build(request: Request, watched: Watched, node: NodeState) -> Context:
    state, number = watched.run.state, _attempt_number(request, node)
    is_changes = request.query_params.get("tab") == "changes"
    attempt = node.attempts[number - 1] if number and not is_changes else None
    members, caption_of = list(node.with_members()), Captions(60)
    return {
        "outfit": state.outfit(node),
        "item": as_text(node.item) if node.group else "",
        "cost": real(state, total(a.cost for m in members for a in m.attempts if a.work)),
        "who": who_worked(node, node.attempts),
        "number": number,
        "outcomes": [outcome_in(watched, each) for each in node.attempts],
        "attempt": attempt and _attempt(request, watched, node, attempt),
        "has_changes": bool(node.attempts and (node.node.worktree or state.created.repository)),
        "exits": [
            (caption_of(item.members[0]), _telling(item))
            for item in islice(items_of(node), _MOST_ITEMS)
        ],
        "parents": state.parents(node)[:_MOST_PARENTS],
        "can_rerun": not (watched.is_live or node.is_retired)
        and bool(node.attempts or node.verdict),
    }


def _telling(item: Item) -> NodeState:
    """The node that says most about how an item stands: the first in trouble, or else its last."""

    def urgency(node: NodeState) -> tuple[bool, ...]:
        needs_person = is_stuck(node) or node.is_asking or bool(node.failed_with)
        return needs_person, node.phase is Phase.ACTIVE, bool(node.doubts)

    first = max(item.nodes, key=urgency)
    return first if any(urgency(first)) else item.members[-1]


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
        "sandbox_notes": sandbox_notes_of(attempt),
        "actions": actions[-wanted:],
        "earlier": max(0, len(actions) - wanted),
        "calls": sum(action.kind == "tool" for _, action in actions),
        "commands": evidence.commands_of(folder, attempt),
        "experiments": [
            (row, evidence.text_in(folder, Path(log(row.started.number), "stdout"), _LOG_BYTES))
            for row in proof_report.rows(watched.run.state, node, attempt)
        ],
        "stderr": evidence.text_in(folder, files["stderr"], _STDERR_BYTES) if is_agent else "",
        "files": [name for name, path in files.items() if _has_content(path)],
    }


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
