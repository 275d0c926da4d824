"""Who may do a node's next attempt. Its own choice is number 0, and its fallbacks follow."""

from plait.engine.holds import Demand, hold_on
from plait.engine.nodes import NodeState
from plait.engine.records import AttemptStarted
from plait.engine.state import RunState


def choices_of(state: RunState, node: NodeState) -> dict[int, Demand]:
    """Best first. The attempt goes to the first that is not held."""
    if not node.node.fallback:
        return {0: state.demand(node, node.node)}
    demands = dict(enumerate(state.demand(node, choice) for choice in node.node.choices))
    numbers = list(demands)
    if forked := attempt_to_fork(state, node):
        numbers = [number for number in numbers if demands[number].runtime == forked.runtime] or [0]
    # Work that can go on in its own session stays there.
    own = node.worked_by.fallback if node.unfinished and node.worked_by else None
    numbers.sort(key=lambda number: (number in node.passed_over, number != own))
    return {number: demands[number] for number in numbers}


def can_fall_back(state: RunState, node: NodeState) -> bool:
    """Whether a choice is free that has not failed the node yet."""
    tried = (*node.passed_over, node.attempts[-1].started.fallback)
    others = (demand for number, demand in choices_of(state, node).items() if number not in tried)
    return any(not hold_on(demand, state.holds.values()) for demand in others)


def attempt_to_fork(state: RunState, node: NodeState) -> AttemptStarted | None:
    """The parent's, if the node is to start from that one's session."""
    if not node.node.forks_session or node.retries or node.rejected:
        return None
    attempt = state.parents(node)[0].current
    return attempt.started if attempt else None
