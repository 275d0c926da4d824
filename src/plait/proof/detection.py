"""Where new code asks whether it is under test, makes the answer no."""

import re

_SIGNS = re.compile(
    r"\b(?:PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST)"
)
_LOOKS_AROUND = re.compile(
    r"sys\.modules|\bargv\b|\bstack\b|_getframe|f_code|f_globals|\.filename\b|NODE_ENV|os\.Args"
)
_NAMES_A_TEST = re.compile(r"""(["'])[^"'\s]*?(?:(?<![a-z])|py|unit|vi)(?:test|jest|mocha)""")
_ASKS = {"cfg!(test)": "false", "testing.Testing()": "(testing.Testing() && false)"}


def unaware(old_code: str, new_code: str) -> str:
    """The new code itself, if none of its new lines asks."""
    known = set(old_code.split("\n"))
    return "\n".join(line if line in known else _edited(line) for line in new_code.split("\n"))


def _edited(line: str) -> str:
    line = _SIGNS.sub(r"PLAIT_NOT_\g<0>", line)
    for question, answer in _ASKS.items():
        line = line.replace(question, answer)
    return _NAMES_A_TEST.sub(r"\g<0>-plait-not", line) if _LOOKS_AROUND.search(line) else line
