"""What an agent's error means. The protocol has a code only for a missing login."""

import re

from plait.runtimes.interface import Problem

_AUTH_REQUIRED = -32000
_STATUS = r"(?:HTTP|status(?: code)?|code|error|got|details)\W{0,4}([45]\d\d)\b"
_BY_WORDS: tuple[tuple[str, Problem], ...] = (
    (r"credit balance|insufficient.(balance|credits|funds|quota)|out of credits", "billing"),
    (r"spend(ing)? (cap|limit)|payment (required|method)", "billing"),
    (r"usage.limit|hit your [\w' -]{0,30}limit|daily (quota|limit)|no quota", "usage_limit"),
    (
        r"exhausted your|quota (is |has been )?exceeded|exceeded your [\w ]{0,30}quota",
        "usage_limit",
    ),
    (r"rate.?limit|too many requests|resource.exhausted", "rate_limit"),
    (r"overloaded|at capacity|high demand", "overload"),
    (r"unauthori[sz]ed|unauthenticated|authentication.(failed|required|error)", "logged_out"),
    (
        r"(invalid|incorrect|missing|no) [\w -]{0,12}api.key|api.key (is )?(not|missing|inv)",
        "logged_out",
    ),
    (r"token (has |is )?(expired|refresh failed)|not logged in|(log|sign) in again", "logged_out"),
    (r"server error|bad gateway|service unavailable|gateway time|timed out", "outage"),
    (r"(unable to|cannot|could not) connect|connection (error|failed|refused|reset)", "outage"),
    (r"fetch failed|socket|ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT", "outage"),
)
_BY_STATUS: dict[int, Problem] = {
    401: "logged_out",
    402: "billing",
    408: "outage",
    429: "rate_limit",
    503: "overload",
    529: "overload",
}
_STOPS = {
    "max_tokens": "the model ran out of tokens",
    "max_turn_requests": "the agent ended the turn, which took too many requests",
    "refusal": "the model refused the task",
    "cancelled": "the turn was cancelled",
}


def problem_of_error(code: object, message: str) -> Problem:
    """Some agents give the service's HTTP status as the code, and some only its words."""
    for pattern, problem in _BY_WORDS:
        if re.search(pattern, message, re.IGNORECASE):
            return problem
    # Other JSON-RPC servers use that code for any error at all.
    if code == _AUTH_REQUIRED and re.search("(?i)auth|log ?in|sign ?in|key|credential", message):
        return "logged_out"
    stated = re.search(_STATUS, message, re.IGNORECASE)
    status = (
        code if isinstance(code, int) and 400 <= code < 600 else int(stated[1] if stated else 0)
    )
    return _BY_STATUS.get(status, "outage" if status >= 500 else "api_error")


def describe_stop(reason: str) -> str:
    return f"{_STOPS.get(reason, 'the turn did not end as it should')} ({reason or 'no reason'})"
