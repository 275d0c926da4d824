"""Turns what an agent tells of its work into events, and answers its requests for permission."""

import re
import shlex
from collections.abc import Callable
from typing import Any

from plait.money import Usage
from plait.runtimes.acp.permissions import EDITING, READING, Call, is_allowed
from plait.runtimes.acp.presets import preset_of
from plait.runtimes.interface import Json, Request
from plait.runtimes.stream import count_of, list_of, map_of, number_of, text_of, to_json
from plait.text import one_line

Emit = Callable[..., None]

_ENDED = ("completed", "failed")
_TOOLS = {"execute": "Bash", "fetch": "WebFetch"}
# For an agent that gives its calls no kind.
_KIND_OF_TITLE = {"bash": "execute", "write": "edit", "edit": "edit", "read": "read"}
_PATH_KEYS = ("path", "file_path", "filePath", "filepath")


class Updates:
    """Agents send a message in chunks, and a call in parts that each add to the last."""

    def __init__(self, runtime: str, request: Request, cwd: str, emit: Emit) -> None:
        self.error = ""  # One that the agent gave as a message, with nothing after it.
        self.usage = Usage()  # From an agent that counts tokens request by request.
        self.has_answer = False
        self.was_denied = False  # Since the last prompt.
        self.is_over = False  # Nothing that comes after the turn may replace its answer.
        self._runtime, self._preset = runtime, preset_of(runtime)
        self._request, self._cwd, self._emit = request, cwd, emit
        self._chunks: list[str] = []
        self._message_id: object = None
        self._calls: dict[str, Json] = {}
        self._shown: set[str] = set()
        self._asked: set[str] = set()
        self._denied: set[str] = set()
        self._noted: set[str] = set()  # Kinds of call.
        self._is_working = False

    def take(self, update: Json) -> None:
        kind = text_of(update.get("sessionUpdate"))
        if self.is_over and kind != "usage_update":
            return
        if not self._is_working and kind.startswith(("agent_", "tool_call")):
            self._is_working = True
            self._emit("working")
        if kind == "agent_message_chunk":
            self._take_chunk(update)
        elif kind in ("tool_call", "tool_call_update"):
            self._take_call(update)
        elif kind == "usage_update":
            cost = map_of(update.get("cost"))
            if cost.get("currency") == "USD" and number_of(cost.get("amount")) is not None:
                self._emit("cost", usd=cost["amount"])

    def end_message(self) -> None:
        text, self._chunks = "".join(self._chunks), []
        if text.strip():
            self.has_answer = True
            self._emit("text", text=text)

    def _take_chunk(self, update: Json) -> None:
        text, preset = map_of(update.get("content")).get("text"), self._preset
        if usage := map_of(map_of(update.get("_meta")).get("usage")):
            self.usage += usage_in(usage)
        if not (text and isinstance(text, str)):
            return
        if preset.notice and re.fullmatch(preset.notice, text):
            return
        if map_of(update.get("_meta")).get("reset"):
            self._chunks = []  # The model's stream broke, and starts again.
        if (message_id := update.get("messageId") or self._message_id) != self._message_id:
            self.end_message()
            self._message_id = message_id
        if text.strip():
            self.error = text if preset.error and re.fullmatch(preset.error, text) else ""
        self._chunks.append(text)

    def _merged(self, update: Json, may_be_new: bool) -> tuple[str, Json]:
        key = text_of(update.get("toolCallId"))
        if may_be_new and self._calls.get(key, {}).get("status") in _ENDED:
            del self._calls[key]  # The id is used again.
            for keys in (self._shown, self._asked, self._denied):
                keys.discard(key)
        if key not in self._calls:
            self._end_preamble()
        known = self._calls.setdefault(key, {})
        # A request to leave the folder comes with the call's id, and with no kind of its own.
        is_vague = update.get("kind") == "other" and "kind" in known
        for name, value in update.items():
            if name == "rawInput":
                known[name] = map_of(known.get(name)) | map_of(value)
            elif value not in (None, "", []) and not (is_vague and name in ("kind", "title")):
                known[name] = value
        return key, known

    def _take_call(self, update: Json) -> None:
        key, known = self._merged(update, may_be_new=update.get("sessionUpdate") == "tool_call")
        if (status := update.get("status")) in ("in_progress", *_ENDED):
            self._show(key, known)
        if status in _ENDED:
            if key not in self._denied or status == "completed":
                self._emit("result", call=key, text=_output_of(known), failed=status == "failed")
            if status == "completed" and key not in self._asked:
                self._note_if_unasked(self._call(known))
            self._calls[key] = {"status": status}

    def _end_preamble(self) -> None:
        """What the model said before a call is not its answer, even if the call never starts."""
        self.end_message()
        self.has_answer, self.error = False, ""

    def _show(self, key: str, known: Json) -> None:
        if key not in self._shown:
            self._shown.add(key)
            self._end_preamble()
            name = _describe(self._call(known))
            self._emit("call", call=key, name=name, arguments=map_of(known.get("rawInput")))

    def _note_if_unasked(self, call: Call) -> None:
        is_news = call.kind in (*EDITING, *_TOOLS) and call.kind not in self._noted
        if is_news and not self._is_allowed(call):
            self._noted.add(call.kind)
            name = one_line(_describe(call), 80)
            self._emit("note", text=f"{self._runtime} did not ask before {name}")

    def _is_allowed(self, call: Call) -> bool:
        return is_allowed(call, self._request, self._cwd)

    def answer(self, asked: Json) -> Json:
        """Never "always": the agent might keep that for the user's own sessions."""
        key, known = self._merged(map_of(asked.get("toolCall")), may_be_new=True)
        self._show(key, known)
        self._asked.add(key)
        call, offered = self._call(known), map(map_of, list_of(asked.get("options")))
        options = {text_of(option.get("kind")): option.get("optionId") for option in offered}
        if not (self._is_allowed(call) and (choice := options.get("allow_once"))):
            choice, self.was_denied = options.get("reject_once"), True
            self._emit("denied", name=_describe(call))
            # Not every agent says that such a call has ended.
            self._emit("result", call=key, text="The node does not allow this.", failed=True)
            self._denied.add(key)
        outcome = {"outcome": "selected", "optionId": choice} if choice else None
        return {"outcome": outcome or {"outcome": "cancelled"}}

    def _call(self, known: Json) -> Call:
        given, title = map_of(known.get("rawInput")), text_of(known.get("title"))
        command: Any = given.get("command")
        if isinstance(command, list):
            command = shlex.join(map(str, command))
        elif not isinstance(command, str):
            command = str(known.get("title", "")) * self._preset.title_is_command
        places = [*list_of(known.get("locations")), *list_of(known.get("content"))]
        paths = [map_of(place).get("path") for place in places] + list(map(given.get, _PATH_KEYS))
        mcp = map_of(map_of(map_of(known.get("_meta")).get("gemini-cli")).get("mcp"))
        kind = text_of(known.get("kind")) or "other"
        return Call(
            _KIND_OF_TITLE.get(title, kind)
            if kind == "other" and self._preset.lacks_kinds
            else kind,
            title,
            command,
            text_of(given.get("url")),
            list(dict.fromkeys(filter(None, map(text_of, paths)))),
            f"mcp__{mcp.get('server_name')}__{mcp.get('tool_name')}" if mcp else "",
        )


def usage_in(usage: Json) -> Usage:
    names = ("inputTokens", "cachedReadTokens", "outputTokens", "thoughtTokens")
    return Usage(*(count_of(usage.get(name)) for name in names))


def _describe(call: Call) -> str:
    subject = call.command if call.kind == "execute" else call.url or ", ".join(call.paths)
    if call.kind not in (*_TOOLS, *READING, *EDITING) or call.mcp_name:
        return call.mcp_name or one_line(call.title, 200) or "a tool"
    return f"{_TOOLS.get(call.kind, call.kind.title())}({one_line(subject or call.title, 2000)})"


def _output_of(known: Json) -> str:
    parts = (map_of(map_of(part).get("content")) for part in list_of(known.get("content")))
    text, raw = (
        "\n".join(filter(None, (text_of(p.get("text")) for p in parts))),
        known.get("rawOutput"),
    )
    return text or text_of(raw if isinstance(raw, str) or not raw else to_json(raw))
