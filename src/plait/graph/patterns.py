"""Users' regular expressions: RE2, so that no reply can make a match slow."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmap import mmap


@lru_cache(maxsize=256)
def _compile(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern.encode(), options)


def pattern_error(pattern: str) -> str:
    import re2

    try:
        _compile(pattern)
    except re2.error as error:
        reason = error.args[0]
        return reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)
    return ""


def matches(pattern: str, text: "bytes | mmap") -> bool:
    return _compile(pattern).search(text) is not None
