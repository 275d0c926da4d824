"""What the user chose: the pinned skills, the mode, and whether prompts are routed."""

import json
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from plait.errors import PlaitError
from plait.files import replacing
from plait.home import in_home
from plait.locks import locked
from plait.text import MIB, one_line, read_bytes

EACH_PROMPT, START_ONLY = MODES = ("each-prompt", "start-only")
MOST_PINS = 16

_NAME = "[a-z0-9]+(?:[-:][a-z0-9]+)*"
_LONGEST_NAME = 200


class InvalidSelection(PlaitError):
    pass


class Selection(NamedTuple):
    mode: str = EACH_PROMPT
    selected: tuple[str, ...] = ()
    suggest: bool = False


def selection_path() -> str:
    return in_home("injector.json")


def parse_selection(data: object, *, suggest: bool = False) -> Selection:
    """`suggest` stands in for that key, which may be left out."""
    if not isinstance(data, dict):
        raise InvalidSelection('the config must be an object with "mode" and "selected"')
    mode, names, wanted = data.get("mode"), data.get("selected"), data.get("suggest", suggest)
    if mode not in MODES:
        raise InvalidSelection(f'"mode" must be {" or ".join(MODES)}')
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InvalidSelection('"selected" must be a list of skill names')
    if not isinstance(wanted, bool):
        raise InvalidSelection('"suggest" must be true or false')
    for name in names:
        if len(name) > _LONGEST_NAME or not re.fullmatch(_NAME, name):
            raise InvalidSelection(
                f"'{one_line(name, 60)}' is not a skill name; those are lower-case words joined by"
                " hyphens, such as house-style or my-plugin:review"
            )
    if len(distinct := tuple(dict.fromkeys(names))) > MOST_PINS:
        raise InvalidSelection(
            f"that makes {len(distinct)} pinned skills, and the limit is {MOST_PINS}; unpin some"
        )
    return Selection(mode, distinct, wanted)


def load_selection() -> tuple[Selection, str]:
    """The selection, and if the stored one is invalid and the default stands in, why."""
    if not os.path.exists(path := selection_path()):
        return Selection(), ""
    try:
        return parse_selection(json.loads(read_bytes(path, MIB))), ""
    except (InvalidSelection, ValueError, RecursionError) as error:
        return Selection(), f"{path} is invalid: {error}"
    except PlaitError as error:
        return Selection(), str(error)


def change_selection(change: Callable[[Selection], Selection]) -> Selection:
    """An invalid file may be a person's slip, so it is kept beside the new one."""
    with locked(in_home("injector.lock")):
        before, problem = load_selection()
        after = parse_selection(change(before)._asdict())
        path = os.path.realpath(selection_path())
        if problem:
            os.replace(path, f"{path}.invalid")
        if problem or after != before:
            with replacing(path, sync=True) as file:
                file.write(json.dumps(after._asdict(), indent=2).encode() + b"\n")
    return after
