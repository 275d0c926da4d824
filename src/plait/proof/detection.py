"""Where new code asks whether it is under test, makes the answer no."""

import re

_SIGNS = re.compile(
    r"\b(?:PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST)"
)
_LOOKS_AROUND = re.compile(
    r"sys\.modules|\bargv\b|\bstack\b|_getframe|f_code|f_globals|\.filename\b|NODE_ENV|os\.Args"
)
_NAMES_A_TEST = re.compile(r"""(["'])[^"'\s]*?(?:(?<![a-z])|py|unit|vi)(?:test|jest|mocha)""")
_ARGUMENTS = re.compile(r"\b(?:argv|os\.Args)\b(?!\[0\])")
_WORD_IN_QUOTES = re.compile(r"""["']([^"'\s]+)["']""")
_ASKS = {"cfg!(test)": "false", "testing.Testing()": "(testing.Testing() && false)"}


def unaware(old_code: str, new_code: str) -> str:
    """The new code itself, if none of its new lines asks."""
    known = set(old_code.split("\n"))
    return "\n".join(line if line in known else _edited(line) for line in new_code.split("\n"))


def asked_about(code: str, unaware_code: str) -> set[str]:
    """The variables and arguments in the lines that ask, as a test that sets one would write it."""
    words: set[str] = set()
    for line in set(code.split("\n")) - set(unaware_code.split("\n")):
        words.update(_SIGNS.findall(line), re.findall("NODE_ENV", line))
        for word in _WORD_IN_QUOTES.findall(line) if _ARGUMENTS.search(line) else ():
            words.update(filter(_NAMES_A_TEST.match, (f'"{word}"', f"'{word}'")))
    return words


def _edited(line: str) -> str:
    line = _SIGNS.sub(r"PLAIT_NOT_\g<0>", line)
    for question, answer in _ASKS.items():
        line = line.replace(question, answer)
    return _NAMES_A_TEST.sub(r"\g<0>-plait-not", line) if _LOOKS_AROUND.search(line) else line
