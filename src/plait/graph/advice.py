"""Warnings about graphs that run, but perhaps not as their author means."""

import posixpath
import re

from plait.graph.check_advice import advise_on_check
from plait.graph.draft import Draft
from plait.graph.fragments import LOOKS_LIKE_WITH
from plait.graph.model import Node, display_id
from plait.graph.placeholders import ESCAPE, TOKEN, tokens
from plait.graph.topology import loop_bodies, reachable, sort
from plait.graph.tree import locate
from plait.text import did_you_mean, one_line

_LOOKS_LIKE_A_TOKEN = r"(?i)\{\{\s*(?:input|artifact|feedback|output|lane)s?\b[^{}]*\}\}"
# The pattern is slow to compile, and cannot match without one of these.
_VERDICT_WORDS = ("reply", "respon", "answer", "exactly", " word")
_DICTATES_A_VERDICT = (
    r"(?i)\b(?:(?:reply|respond|answer) with (?:exactly|only)|(?:reply|respond|answer) exactly"
    r"|(?:start|begin|end) your (?:reply|answer|response) with"
    r"|your (?:reply|answer|response) must (?:start|begin|end|be exactly)"
    r"|exactly one of|the (?:single|bare|one) word)\b"
)


def advise(draft: Draft) -> None:
    if (draft.graph.data.get("budget_usd") or 0) < 0:
        place = locate(draft.tree, "budget_usd")
        draft.report.warn(place, "a negative budget means no budget", "give a positive amount")
    for node in draft.graph.by_id.values():
        _advise_on_tokens(draft, node)
        _advise_on_checks(draft, node)
        advise_on_check(draft, node)
        if node.kind == "agent":
            _advise_on_agent(draft, node)
        if node.calls_agent:
            _advise_on_tools(draft, node)
        if node.on_conflict == "resolve":
            _advise_on_resolver(draft, node)
        if node.id in draft.bodies:
            _advise_on_loop(draft, node)


def _advise_on_tokens(draft: Draft, node: Node) -> None:
    for path, template in node.templates():
        if "{{" not in template or "{{" not in (rest := TOKEN.sub("", template)):
            continue
        place = draft.place(node, *path)
        for written in re.findall(_LOOKS_LIKE_A_TOKEN, rest):
            hint = "the forms are {{ inputs.NAME }}, {{ artifacts.NODE | inline }} and so on"
            message = f"{one_line(written, 60)} is not a placeholder, so it stays as written"
            draft.warn(node, place.of(written), message, f"{hint}; {ESCAPE} gives literal braces")
        for written in re.findall(LOOKS_LIKE_WITH, rest):
            message = f"{one_line(written, 60)} is outside a fragment, so it stays as written"
            draft.warn(node, place.of(written), message, "use {{ inputs.NAME }}")


def _advise_on_checks(draft: Draft, node: Node) -> None:
    if node.retry.max and not node.retry.on:
        hint = "list the causes, such as on: [nonzero_exit, verify_failed]"
        draft.warn(node, draft.place(node, "retry"), "'retry' without 'on' never retries", hint)
    elif node.retry.on and "max" not in node.data["retry"]:
        draft.warn(
            node, draft.place(node, "retry"), "'retry' without 'max' never retries", "add it"
        )
    verify = node.check.verify
    if verify and node.worktree and verify.cwd and not posixpath.isabs(verify.cwd):
        place = draft.place(node, "success_check", "verify", "cwd")
        if "lanes." not in verify.cwd:
            hint = f"write {{{{ lanes.{node.worktree}.path }}}}/DIR to check the lane"
            draft.warn(node, place, "the check's 'cwd' is outside the node's lane", hint)


def _advise_on_agent(draft: Draft, node: Node) -> None:
    check, place = node.check, draft.place
    is_judged = check.result_matches or node.output_schema is not None
    may_dictate = any(word in node.prompt.lower() for word in _VERDICT_WORDS)
    if may_dictate and not is_judged and (phrase := re.search(_DICTATES_A_VERDICT, node.prompt)):
        message = f"the prompt asks for a verdict ('{phrase[0]}') that nothing checks"
        hint = "add 'success_check.result_matches'"
        draft.warn(node, place(node, "prompt").of(phrase[0]), message, hint)
    if check.result_matches and not check.exit_zero and not check.verify:
        message = "'result_matches' without 'exit_zero' leaves the exit code unchecked"
        draft.warn(node, place(node, "success_check"), message, "add 'exit_zero: true'")
    is_covered = "allowed_tools" in node.data or check.verify or check.no_denials
    is_covered = is_covered or node.id in draft.misread
    if node.can.reports_denials and not is_covered and node.permission_mode != "bypassPermissions":
        message = "has no 'allowed_tools' and no 'verify', so it can pass with its tools denied"
        hint = "list its tools, or write 'allowed_tools: []' if it needs none"
        draft.warn(node, place(node, "id"), message, hint)
    if (node.data.get("budget_usd") or 0) < 0:
        hint = "give a positive amount"
        draft.warn(node, place(node, "budget_usd"), "a negative budget means no budget", hint)
    for choice in {(choice.runtime, choice.effort): choice for choice in node.choices}.values():
        _advise_on_runtime(draft, choice)
    if node.fallback:
        _advise_on_fallback(draft, node)
    if node.output_schema is not None and node.data.get("may_ask"):
        message = "an answer in an 'output_schema' has no last line, so 'may_ask' has no effect"
        draft.warn(node, place(node, "output_schema"), message, "set 'may_ask: false' here")
    if node.forks_session:
        if any((p.cwd, p.worktree) != (node.cwd, node.worktree) for p in draft.parents(node)):
            message = "continues a session that worked in another directory"
            hint = "give it its parent's 'cwd' and 'worktree'"
            draft.warn(node, place(node, "handoff"), message, hint)
        if node.retry.max:
            message = "a retry starts a new session, without the parent's history"
            draft.warn(node, place(node, "retry"), message, "make the prompt stand alone")


def _advise_on_fallback(draft: Draft, node: Node) -> None:
    """A node that could only read must not gain the right to write unawares."""
    may_write = any(
        re.search(r"\b(Edit|Write)\b|\bBash(?!\()", rule) for rule in node.allowed_tools
    )
    is_held_to_list = node.permission_mode in ("dontAsk", "manual") and node.can.reports_denials
    if may_write or not is_held_to_list:
        return
    for one in node.choices:
        if "allowed_tools" in node.data and not (one.can.takes_tool_list or one.can.speaks_acp):
            message = f"its fallback {one.runtime} takes no 'allowed_tools', and so may edit files"
            hint = "add 'permission_mode: plan', or write 'fallback: []'"
            draft.warn(node, draft.place(node, "fallback"), message, hint)
            return


def _advise_on_runtime(draft: Draft, node: Node) -> None:
    """On the keys that its runtime cannot honour in full."""

    def warn(fact: str, hint: str, *path: str) -> None:
        draft.warn(node, draft.place(node, *path), f"{node.runtime} {fact}", hint)

    can, mode = node.can, node.permission_mode
    if node.budget_usd and not can.holds_budget:
        fact = "reports no cost, so 'budget_usd' cannot hold"
        if can.reports_cost:
            fact = "cannot stop at a budget, so 'budget_usd' only fails a call that has passed it"
        warn(fact, "bound the run with 'max_calls'", "budget_usd")
    if node.effort and not can.takes_effort:
        warn("takes no 'effort'", "remove it", "effort")
    may_ask = can.speaks_acp and not can.never_asks
    if node.check.no_denials and not can.reports_denials:
        fact = "does not report denials, so 'no_denials' cannot fail"
        if may_ask:
            fact = "decides when to ask for permission, and 'no_denials' counts only those times"
        warn(fact, "use 'verify'", "success_check", "no_denials")
    if mode == "plan" and may_ask and not can.reports_denials:
        fact = "decides when to ask for permission, and 'plan' holds only if it does"
        warn(fact, "give it a lane of its own", "permission_mode")
    if can.never_asks and "allowed_tools" in node.data and mode != "bypassPermissions":
        fact = "never asks for permission, so 'allowed_tools' limits nothing"
        warn(fact, "remove it", "allowed_tools")
    if mode == "auto" and may_ask:
        warn("has no 'auto' mode, so it gets 'acceptEdits'", "write that", "permission_mode")


def _advise_on_tools(draft: Draft, node: Node) -> None:
    for rule in node.allowed_tools if node.can.tools else ():
        for name in re.findall(r"[^\s,]+", re.sub(r"(?s)\(.*\)", "", rule)):
            if name not in node.can.tools and not name.startswith("mcp__") and "*" not in name:
                hint = did_you_mean(name.capitalize(), node.can.tools, "it allows nothing")
                message = f"{node.runtime} has no tool '{one_line(name, 60)}'"
                draft.warn(node, draft.place(node, "allowed_tools"), message, hint)


def _advise_on_resolver(draft: Draft, node: Node) -> None:
    def is_check(other: Node) -> bool:
        is_there = other.worktree == node.worktree and (other.run or other.check.verify)
        return bool(is_there) and (other is node or draft.ancestry.precedes(node.id, other.id))

    if not any(map(is_check, draft.graph.by_id.values())):
        hint = "give the merge a 'verify', or follow it with a 'run' node in its lane"
        draft.warn(
            node, draft.place(node, "on_conflict"), "nothing checks the resolver's work", hint
        )


def _quotes(node: Node, declarer: Node) -> bool:
    texts = (template for _, template in node.templates())
    if any(t[1:3] == ("feedback", declarer.id) for text in texts for t in tokens(text)):
        return True
    return any(_quotes(member, declarer) for member in (node.fan_out.nodes if node.fan_out else ()))


def _advise_on_loop(draft: Draft, node: Node) -> None:
    assert node.feedback
    by_id, body, target = draft.graph.by_id, draft.bodies[node.id], node.feedback.rerun
    place = draft.place(node, "feedback")
    # A person may know better. A planner is asked to mend a loop that would only burn money.
    say = draft.error if draft.graph.is_planned else draft.warn
    if not any(_quotes(by_id[member], node) for member in body if member != node.id):
        hint = f"put {{{{ feedback.{_short(node.id)} }}}} in the prompt of '{_short(target)}'"
        say(node, place, "the nodes that it reruns never see its feedback", hint)
    for parent in draft.parents(node):
        is_covered = parent.id in body or parent.loop == node.loop or parent.kind == "gate"
        if not is_covered and not draft.ancestry.precedes(parent.id, target):
            message = f"judges '{display_id(parent.id)}' too, which its loop never reruns"
            better = _covering_target(draft, node, {target, parent.id})
            hint = f"rerun '{_short(better)}'" if better else "give both a common ancestor to rerun"
            (say if better else draft.warn)(node, place, message, hint)


def _short(node_id: str) -> str:
    return node_id.rpartition("/")[2]


def _covering_target(draft: Draft, node: Node, needed: set[str]) -> str:
    """The target with the smallest valid body that holds all of `needed`."""
    by_id, edges = draft.graph.by_id, draft.edges
    common = set.intersection(*(reachable(edges, [member]) for member in needed))
    nearest = [candidate for candidate in sort(edges)[0] if candidate in common][-20:]
    valid = []
    for candidate in nearest:
        inner = set(loop_bodies(edges, {node.id: candidate}).get(node.id, ())) - {node.id}
        outside = (other for other in by_id if other not in inner and other != node.id)
        if not any(
            by_id[member].kind == "gate" or by_id[member].loop not in ("", node.loop)
            for member in inner
        ) and not any(inner.intersection(edges[other]) for other in outside):
            valid.append((len(inner), candidate))
    return min(valid)[1] if valid else ""
