"""Shares out a run's budget. What is spent and what is promised never add up to more than it."""

from decimal import ROUND_DOWN, Decimal
from itertools import islice

from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.money import ZERO

_GRAIN = Decimal("0.000001")


def share_of(
    state: RunState, node: NodeState, own: Decimal | None, has_company: bool
) -> Decimal | None:
    """What the node's next attempt may spend; None if it should wait for the agents at work.

    `has_company` says whether any other node can move before this one ends.
    """
    assert state.limits.budget_usd is not None
    promised = [a.started.budget_usd for a in state.working_agents() if a.started.budget_usd]
    free = state.limits.budget_usd - state.spent_usd - sum(promised, ZERO)
    # The CLI drops the tool call that passes a share, so a small one buys nothing.
    need = max(state.dearest_call, 2 * node.carried_usd)
    if own is not None:
        wanted, need = own, min(own, need)
    else:
        slots = state.limits.concurrency - len(promised)
        takers = 1 + _others_to_come(state, node, slots - 1) if has_company else 1
        wanted = max(need, (free / takers).quantize(_GRAIN, ROUND_DOWN)) or free
    if free <= 0 or (promised and free < need):
        return None
    return min(wanted, free).normalize()


def _others_to_come(state: RunState, node: NodeState, most: int) -> int:
    others = (
        other
        for other in reversed(state.nodes.values())  # Those that are over are mostly first.
        if not (other.is_settled or other.is_retired or other is node)
        and ((other.node.kind == "fan-out" and other.items is None) or _may_spend(state, other))
    )
    found = list(islice(others, most))
    return most if any(other.node.kind == "fan-out" for other in found) else len(found)


def _may_spend(state: RunState, node: NodeState) -> bool:
    is_agent = node.node.calls_agent and any(c.can.holds_budget for c in node.node.choices)
    return is_agent and node.id not in state.running
