"""Patterns such as `src/**/*.{ts,tsx}`."""

import re

from plait.context.facts import MOST_GLOBS


def fault_of(glob: str) -> str:
    import bracex

    bare = re.sub(r"\\.", "x", glob)
    if "[" in re.sub(r"\[[^\]]+\]", "", bare):
        return "has a [ that is never closed"
    if bare.count("{") != bare.count("}"):
        return "has unbalanced braces"
    try:
        bracex.expand(glob, limit=MOST_GLOBS)
    except (bracex.ExpansionLimitException, RecursionError):
        return f"expands to over {MOST_GLOBS:,} patterns"
    return ""


def matches(glob: str, path: str) -> bool:
    from wcmatch.glob import BRACE, DOTGLOB, GLOBSTAR, globmatch

    flags = GLOBSTAR | BRACE | DOTGLOB
    return not fault_of(glob) and globmatch(path, glob, flags=flags, limit=MOST_GLOBS)
