"""What the user chose: the pinned skills, the mode, and whether prompts are routed."""

import json
import os
from collections.abc import Callable, Mapping

from plait.errors import PlaitError
from plait.files import replacing
from plait.home import in_home
from plait.light_typing import NamedTuple
from plait.locks import locked
from plait.text import MIB, one_line, read_bytes

EACH_PROMPT, START_ONLY = MODES = ("each-prompt", "start-only")
MOST_PINS = 16

_LONGEST_NAME = 200


class InvalidSelection(PlaitError):
    pass


class Selection(NamedTuple):
    mode: str = EACH_PROMPT
    selected: tuple[str, ...] = ()
    suggest: bool = False
    muted: tuple[str, ...] = ()
    """Skills that are never suggested."""
    projects: Mapping[str, tuple[str, ...]] = {}
    """Further pins that hold in a folder and below it."""

    def projects_around(self, cwd: str | None) -> list[str]:
        here = f"{os.path.realpath(cwd)}/" if cwd and self.projects else ""
        return [top for top in self.projects if here.startswith(os.path.join(top, ""))]

    def project_pins(self, cwd: str | None) -> tuple[str, ...]:
        names = (name for top in self.projects_around(cwd) for name in self.projects[top])
        return tuple(dict.fromkeys(names))

    def pins_in(self, cwd: str | None) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.selected, *self.project_pins(cwd))))

    def as_json(self) -> dict[str, object]:
        data = self._asdict()
        return {key: data[key] for key in data if data[key] or key not in ("muted", "projects")}


def selection_path() -> str:
    return in_home("injector.json")


def parse_selection(data: object, before: Selection | None = None) -> Selection:
    """Only `mode` and `selected` are required. Another key that is left out stays as `before`."""
    if not isinstance(data, dict):
        raise InvalidSelection('the config must be an object with "mode" and "selected"')
    given = (before or Selection())._asdict() | data
    if data.get("mode") not in MODES:
        raise InvalidSelection(f'"mode" must be {" or ".join(MODES)}')
    if not isinstance(given["suggest"], bool):
        raise InvalidSelection('"suggest" must be true or false')
    if not isinstance(given["projects"], dict):
        raise InvalidSelection('"projects" must map each folder to a list of skill names')
    selected = _names(data.get("selected"), "selected")
    projects = {top: _names(names, top) for top, names in given["projects"].items() if names}
    if (most := max(len({*selected, *names}) for names in ((), *projects.values()))) > MOST_PINS:
        raise InvalidSelection(
            f"that makes {most} pinned skills, and the limit is {MOST_PINS}; unpin some"
        )
    muted = _names(given["muted"], "muted")
    return Selection(data["mode"], selected, given["suggest"], muted, projects)


def _names(names: object, key: str) -> tuple[str, ...]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InvalidSelection(f'"{key}" must be a list of skill names')
    for name in names:
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()) or ".." in name.split("/"):
            raise not_a_name(name)
    return tuple(dict.fromkeys(names))


def not_a_name(name: str) -> InvalidSelection:
    advice = "write it as `plait skills list` shows it, such as house-style or my-plugin:review"
    return InvalidSelection(f"'{one_line(name, 60)}' is not a skill name; {advice}")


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
                file.write(json.dumps(after.as_json(), indent=2).encode() + b"\n")
    return after
