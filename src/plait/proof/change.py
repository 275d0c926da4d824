"""An agent's work, split into its two sides."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from plait.proof.sides import holds_tests

Kind = Literal[
    "baseline", "clean", "old-tests", "old-code", "wrong-tests", "unaware", "canary", "hidden"
]


class Change(NamedTuple):
    """A file that is on both sides is in both lists."""

    code: list[str]
    tests: list[str]
    removed: frozenset[str] = frozenset()
    # The text of the test side's files, before and after.
    old_texts: Mapping[str, str] = {}
    new_texts: Mapping[str, str] = {}
    adds_first_tests: bool = False  # The project had none, or not those that the command names.
    # Old tests, made to expect wrong values. Empty unless the new code could defeat assertions.
    wrong_texts: Mapping[str, str] = {}
    # New code that asks whether it is under test, made to find that it is not.
    unaware_texts: Mapping[str, str] = {}
    is_inert: bool = False  # On the code side, only comments and prose changed.
    edited_lines: str = ""  # What the code side's source files gained and lost.
    is_test: Callable[[str], bool] = holds_tests  # Also for a file that did not change.
    # The variables and arguments that new code asks about, and the old tests that name one.
    asked_about: frozenset[str] = frozenset()
    setting_texts: Mapping[str, str] = {}
