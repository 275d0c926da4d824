"""Patterns such as `src/**/*.{ts,tsx}`."""

import re
from functools import lru_cache

from plait.context.facts import MOST_GLOBS

_BRACES = re.compile(r"\{([^{}]*)\}")
_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def fault_of(glob: str) -> str:
    bare = re.sub(r"\\.", "x", glob)
    if "[" in re.sub(r"\[[^\]]+\]", "", bare):
        return "has a [ that is never closed"
    if bare.count("{") != bare.count("}"):
        return "has unbalanced braces"
    if len(_expanded(glob)) > MOST_GLOBS:
        return f"expands to over {MOST_GLOBS:,} patterns"
    return ""


def matches(glob: str, path: str) -> bool:
    pattern = _compiled(glob)
    return bool(pattern and pattern.fullmatch(path))


def _expanded(glob: str) -> list[str]:
    """It stops just past the limit."""
    done, waiting = list[str](), [glob]
    while waiting and len(done) <= MOST_GLOBS:
        if braces := _BRACES.search(glob := waiting.pop()):
            before, after = glob[: braces.start()], glob[braces.end() :]
            waiting += (before + choice + after for choice in braces[1].split(","))
        else:
            done.append(glob)
    return done


@lru_cache(maxsize=256)
def _compiled(glob: str) -> re.Pattern[str] | None:
    def translate(part: re.Match[str]) -> str:
        if part[0].startswith("[") and len(part[0]) > 1:
            return "[" + re.sub(r"^!", "^", re.sub(r"[\[\\&~|]", r"\\\g<0>", part[0][1:-1])) + "]"
        return _PARTS.get(part[0]) or re.escape(part[0])

    pieces = r"\*\*/?|\[[^\]]+\]|."
    try:
        return re.compile("|".join(re.sub(pieces, translate, one) for one in _expanded(glob)))
    except re.error:
        return None
