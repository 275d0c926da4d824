"""One attempt's conversation with an agent: open a session, set it up, and prompt it."""

import re
from collections.abc import Iterator
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from plait import __version__
from plait.money import Usage
from plait.runtimes.acp.events import Order
from plait.runtimes.acp.presets import preset_of
from plait.runtimes.acp.problems import describe_stop, problem_of_error
from plait.runtimes.acp.prompts import prompt_text
from plait.runtimes.acp.updates import Emit, Updates, usage_in
from plait.runtimes.interface import NO_FINAL_ANSWER, Json, Problem, Request
from plait.runtimes.stream import list_of, map_of, text_of, to_json
from plait.text import did_you_mean, listed

_GO_ON = "That tool call is not permitted here. Go on with the task without it."
_MOST_PROMPTS = 6


class Ended(Exception):
    def __init__(self, problem: Problem, message: str) -> None:
        self.problem, self.message = problem, message


class Session:
    """Messages stay plain data, since a field that fails the SDK's models must lose no work."""

    def __init__(self, order: Order, transport: Any, cwd: str, emit: Emit) -> None:
        self.updates: Updates | None = None  # Until the prompt, a loaded session replays its past.
        self._usage = Usage()
        self._order, self._cwd, self._emit = order, cwd, emit
        self._name, self._preset = order.runtime, preset_of(order.runtime)
        self._connection = Connection(self._handle, transport)
        self._id = ""
        self._can_load = False
        self._session_abilities: Json = {}
        self._offers: Json = {}
        self._is_cancelled = False

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        params = map_of(params)
        if method == "session/request_permission":
            if self.updates and not (self._is_cancelled or self.updates.is_over):
                return self.updates.answer(params)
            return {"outcome": {"outcome": "cancelled"}}
        if not is_notification:
            raise RequestError.method_not_found(method)
        is_own = params.get("sessionId", self._id) == self._id
        if method == "session/update" and self.updates and is_own:
            self.updates.take(map_of(params.get("update")))
        return None

    async def _ask(self, method: str, **params: Any) -> Json:
        try:
            return map_of(await self._connection.send_request(method, params))
        except RequestError as error:
            detail = error.data if isinstance(error.data, str | None) else to_json(error.data)
            message = f"{error} {detail or ''}".strip()
            raise Ended(problem_of_error(error.code, message), message) from None

    async def open(self) -> None:
        hello = await self._ask(
            "initialize",
            protocolVersion=PROTOCOL_VERSION,
            clientCapabilities={},
            clientInfo={"name": "plait", "version": __version__},
        )
        if (version := hello.get("protocolVersion", PROTOCOL_VERSION)) != PROTOCOL_VERSION:
            message = f"{self._name} speaks version {version} of ACP, not {PROTOCOL_VERSION}"
            raise Ended("never_ran", message)
        self._emit("agent", version=text_of(map_of(hello.get("agentInfo")).get("version")))
        abilities = map_of(hello.get("agentCapabilities"))
        self._can_load = bool(abilities.get("loadSession"))
        self._session_abilities = map_of(abilities.get("sessionCapabilities"))
        request = self._order.request
        if request and request.resume:
            await self._take_up(request)
        else:
            await self._begin()
        if not self._id:
            raise Ended("never_ran", f"{self._name} gave its session no id")
        if request:
            await self._configure(request)

    async def _begin(self) -> None:
        self._offers = await self._ask("session/new", cwd=self._cwd, mcpServers=[])
        self._id = text_of(self._offers.get("sessionId"))

    async def _take_up(self, request: Request) -> None:
        which = {"sessionId": request.resume, "cwd": self._cwd, "mcpServers": []}
        if request.fork:
            self._offers = await self._ask("session/fork", **which)
            self._id = text_of(self._offers.get("sessionId"))
            return
        self._id = request.resume
        failure = Ended("api_error", f"{self._name} cannot load a session")
        # Some agents offer `resume`, and then do not know the method.
        for verb in ["resume"] * ("resume" in self._session_abilities) + ["load"] * self._can_load:
            try:
                self._offers = await self._ask(f"session/{verb}", **which)
            except Ended as ended:
                failure = ended
            else:
                return
        if failure.problem != "api_error":
            await self._begin()  # If this fails too, as without a login, the old one is kept.
        raise Ended("no_session", failure.message)

    async def _configure(self, request: Request) -> None:
        modes, mode = map_of(self._offers.get("modes")), self._preset.asking_mode
        is_free = request.permission_mode == "bypassPermissions"
        if mode and modes.get("currentModeId", mode) != mode and not is_free:
            await self._ask("session/set_mode", sessionId=self._id, modeId=mode)
        if request.model and not self._preset.model_flag:
            await self._choose_model(request.model)
        if request.effort and not await self._choose("thought_level", request.effort):
            offered = listed(self._values("thought_level")) or "none"
            text = f"{self._name} has no effort '{request.effort}' here (it offers {offered})"
            self._emit("note", text=text)

    async def _choose_model(self, model: str) -> None:
        if await self._choose("model", model):
            return
        if self._offers.get("models"):
            await self._ask("session/set_model", sessionId=self._id, modelId=model)
            return
        names = list(self._values("model"))
        hint = did_you_mean(model, names, f"it has {listed(names)}" if names else "it offers none")
        raise Ended("never_ran", f"{self._name} has no model '{model}'; {hint}")

    def _option(self, category: str) -> Json:
        options = map(map_of, list_of(self._offers.get("configOptions")))
        return next((o for o in options if category in (o.get("category"), o.get("id"))), {})

    def _values(self, category: str) -> dict[str, str]:
        """By the name that a graph would give."""
        values: dict[str, str] = {}
        for entry in _leaves(self._option(category)):
            pair = re.fullmatch(r'\[".*",\s*"(.*)"\]', entry["value"])  # A provider and a model.
            values.setdefault(pair[1] if pair else entry["value"], entry["value"])
        return values

    async def _choose(self, category: str, name: str) -> bool:
        if not (value := self._values(category).get(name)):
            return False
        key = self._option(category).get("id")
        # The efforts on offer depend on the model.
        self._offers |= await self._ask(
            "session/set_config_option", sessionId=self._id, configId=key, value=value
        )
        return True

    async def prompt(self, request: Request) -> None:
        """Returns if the agent ended its turn with an answer."""
        updates = self.updates = Updates(self._name, request, self._cwd, self._emit)
        is_lasting = self._can_load or "resume" in self._session_abilities
        self._emit("prompted", session=self._id if is_lasting else "", model=request.model)
        try:
            await self._converse(prompt_text(request), updates)
        finally:
            updates.is_over = True

    async def _converse(self, text: str, updates: Updates) -> None:
        # Some agents end the turn at a denial, since a person would have more to say.
        for _ in range(_MOST_PROMPTS):
            updates.was_denied, blocks = False, [{"type": "text", "text": text}]
            result = await self._ask("session/prompt", sessionId=self._id, prompt=blocks)
            self._count(map_of(result.get("usage")))
            updates.end_message()
            if updates.error:
                raise Ended(problem_of_error(None, updates.error), updates.error)
            if (reason := text_of(result.get("stopReason"))) != "end_turn":
                raise Ended("malformed", describe_stop(reason))
            if updates.has_answer:
                return
            if not updates.was_denied or self._is_cancelled:
                break
            text = _GO_ON
        raise Ended("malformed", NO_FINAL_ANSWER)

    def _count(self, usage: Json) -> None:
        counted = usage_in(usage)
        if self._preset.tokens:
            self._usage = counted if self._preset.tokens == "session" else self._usage + counted

    async def cancel(self) -> None:
        self._is_cancelled = True
        await self._connection.send_notification("session/cancel", {"sessionId": self._id})

    @property
    def usage(self) -> Usage:
        return self._usage or (self.updates.usage if self.updates else Usage())


def _leaves(option: Json) -> Iterator[Json]:
    """Its values, which may come in groups."""
    for entry in map(map_of, list_of(option.get("options"))):
        yield from [entry] if isinstance(entry.get("value"), str) else _leaves(entry)
