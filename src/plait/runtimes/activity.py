"""What an agent was asked and what it has done so far, read from its attempt's folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from plait.runtimes.codex import command_in
from plait.runtimes.interface import Json, Runtime, Step
from plait.runtimes.stream import LongText, list_of, map_of, read_events, text_of, to_json

_MOST_CHARACTERS = 8000
_NOT_ARGUMENTS = ("id", "type", "status", "aggregated_output", "exit_code", "result", "error")


def prompt_in(folder: Path, runtime: Runtime) -> str:
    """Empty until the job has begun."""
    if (scripted := folder / "prompt").exists():
        return scripted.read_bytes().decode(errors="replace")
    if not ((folder / "stdout").exists() and (folder / "stdin").exists()):
        return ""
    return runtime.prompt_of((folder / "stdin").read_bytes().decode(errors="replace"))


class Action(Struct):
    """Something that an agent said, or a tool call with its result."""

    kind: Literal["text", "tool", "error"]
    text: str  # For a call, the tool and its subject.
    arguments: dict[str, str] = {}
    result: str | None = None  # None until the call has ended.
    has_failed: bool = False

    @property
    def tool(self) -> str:
        return self.text.partition("(")[0]

    @property
    def subject(self) -> str:
        return self.text.partition("(")[2].removesuffix(")")


class Activity:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self._stream, self._runtime = str(folder / "stdout"), runtime
        self._offset = 0
        self._actions: list[Action] = []
        self._open: dict[str, Action] = {}

    def read(self) -> list[Action]:
        for offset, event in read_events(self._stream, self._offset, final=False):
            self._offset = offset
            if "item" in (event := event or {}):
                self._take_item(event)
            elif "call" in event:
                for step in self._runtime.steps(event):
                    self._take(text_of(event["call"]), map_of(event.get("arguments")), step)
            else:
                for call, arguments, step in self._blocks(event):
                    self._take(call, arguments, step)
        return self._actions

    def _blocks(self, event: Json) -> Iterator[tuple[str, Json, Step]]:
        """A message of claude's holds several calls, whose results come in any order."""
        for block in map(map_of, list_of(map_of(event.get("message")).get("content")) or [{}]):
            call = text_of(block.get("id") or block.get("tool_use_id"))
            for step in self._runtime.steps(event | {"message": {"content": [block]}}):
                yield call, map_of(block.get("input")), step

    def _take_item(self, event: Json) -> None:
        """Codex tells of a call as one item, when it starts and again when it ends."""
        item = map_of(event["item"])
        call = text_of(item.get("id"))
        arguments = {key: value for key, value in item.items() if key not in _NOT_ARGUMENTS}
        arguments |= {"command": command_in(item)} if "command" in item else {}
        for step in self._runtime.steps(event):
            if step.kind in ("result", "error") and call not in self._open:
                for start in self._runtime.steps(event | {"type": "item.started"}):
                    self._take(call, arguments, start)
            self._take(call, arguments, step)
        if event.get("type") == "item.completed" and call in self._open:
            outcome = _shown(item.get("error") or item.get("result") or item.get("status") or "")
            has_failed = item.get("error") or item.get("status") in ("failed", "declined")
            self._take(call, {}, Step("error" if has_failed else "result", outcome))

    def _take(self, call: str, arguments: Json, step: Step) -> None:
        if step.kind == "tool":
            shown = {name: _shown(value) for name, value in arguments.items()}
            self._open[call] = Action("tool", step.text, shown)
            self._actions.append(self._open[call])
        elif step.kind != "text" and (action := self._open.pop(call, None)):
            action.result, action.has_failed = _shown(step.text), step.kind == "error"
        elif step.kind != "result" and step.text.strip():
            self._actions.append(Action(step.kind, _shown(step.text)))


def _shown(value: Any) -> str:
    text = text_of(value) if isinstance(value, str | LongText) else to_json(value)
    if len(text) <= _MOST_CHARACTERS:
        return text
    half = _MOST_CHARACTERS // 2
    return f"{text[:half]}\n[... cut ...]\n{text[-half:]}"
