"""Which known name a misspelt one stands for."""

import difflib
import re
from collections.abc import Iterable


def nearest(word: str, known: Iterable[str]) -> str:
    """Empty unless one is very close. Case, hyphens and underscores make no difference."""
    by_letters = {re.sub("[-_]", "", name).lower(): name for name in known}
    close = difflib.get_close_matches(re.sub("[-_ ]", "", word[:50]).lower(), by_letters, 1, 0.85)
    return by_letters[close[0]] if close else ""
