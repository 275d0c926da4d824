"""Tells a test's file that new code may have rewritten from one that the suite writes itself."""

import posixpath
import re

from plait.proof.change import Change
from plait.proof.sides import is_by_product, is_prose, is_source

# Writing a file, starting a program, or switching on a runner's own way to update its snapshots.
_COULD_WRITE = re.compile(
    r"(?i)open|write|dump|save|creat|cop[iy]|move|rename|replace|link|trunc|append|sync|file|path"
    r"|exec|eval|spawn|process|system|command|env|argv|import|require|test"
    r"|updat|snap|record|golden|regen|bless|approve"
)
_NAMES_TESTS = re.compile(r"(?<![a-zA-Z.])tests?(?![a-z])")


def could_have_rewritten(change: Change, path: str) -> bool:
    if not change.is_test(path):
        return False
    name = re.escape(posixpath.basename(path))
    if re.search(rf"(?<![\w.-]){name}(?![\w.-])", change.edited_lines):
        return True
    if is_by_product(path):
        return bool(_NAMES_TESTS.search(change.edited_lines))
    # A change to settings or data is not in the edited lines, and could do anything.
    is_all_read = all(is_source(file) or is_prose(file) for file in change.code)
    return is_source(path) or not is_all_read or bool(_COULD_WRITE.search(change.edited_lines))
