"""The runtime: a job that runs Plait's client, and what that client's events come to."""

import sys
from collections.abc import Iterator, Mapping
from functools import cached_property

import msgspec

from plait.config import config_path
from plait.errors import PlaitError
from plait.money import ZERO, Usage, dollars
from plait.own_runtimes import OwnRuntime, own_runtimes
from plait.runtimes.acp.events import Order
from plait.runtimes.acp.presets import preset_of
from plait.runtimes.acp.prompts import json_in, prompt_text
from plait.runtimes.interface import Answer, Footprint, Json, Launch, Oldest, Request, Step
from plait.runtimes.resets import reset_time
from plait.runtimes.stream import LongText, count_of, map_of, number_of, text_of, whole_text
from plait.text import Span, one_line, well_formed

CLIENT = [sys.executable, "-P", "-Xutf8", "-m", "plait.executor.acp_client"]


class Acp:
    login_check: tuple[str, ...] = ()
    version_pattern = ""
    oldest = Oldest("", "")

    def __init__(self, name: str) -> None:
        self._name, self._preset = name, preset_of(name)
        self.account_variables = self._preset.account_variables

    # Only these read the settings, so an attempt can be collected whatever has become of those.
    @cached_property
    def _own(self) -> OwnRuntime | None:
        return own_runtimes().get(self._name)

    @cached_property
    def command(self) -> list[str]:
        return list((self._own and self._own.command) or self._preset.command)

    @cached_property
    def program(self) -> str:
        return self.command[0] if self.command else self._name

    @cached_property
    def install_hint(self) -> str:
        own = f"set its command under [runtimes.{self._name}] in {config_path()}"
        return own if self._own and self._own.command else self._preset.install_hint or own

    @cached_property
    def login_hint(self) -> str:
        return self._preset.login_hint or self.program

    @cached_property
    def attach_command(self) -> tuple[str, ...]:
        usual, flag = self._preset.command[1:], self._preset.attach_flag
        return (*(word for word in self.command if word not in usual), flag) if flag else ()

    def launch(self, request: Request, folder: str, cwd: str) -> Launch:
        if not self.command:
            raise PlaitError(f"unknown runtime '{self._name}'; {self.install_hint}")
        if request.ceiling:
            raise PlaitError(f"{self._name} cannot be held to a ceiling of tools")
        prompt = [Span(well_formed(span.text), span.is_data) for span in request.prompt]
        order = Order(self._name, self.command, msgspec.structs.replace(request, prompt=prompt))
        return Launch(CLIENT, {"stdin": msgspec.json.encode(order)})

    def footprint(self, request: Request, cwd: str, env: Mapping[str, str]) -> Footprint:
        writes = self._own and self._own.writes
        if writes is None and not self._preset.footprint:
            raise PlaitError(
                f"Plait does not know what {self._name} must write in a sandbox; list those "
                f"folders as 'writes' under [runtimes.{self._name}] in {config_path()}"
            )
        known = self._preset.footprint(cwd, env) if self._preset.footprint else Footprint()
        return known._replace(sessions=(*known.sessions, *(writes or ())))

    def transcript(self) -> "AcpTranscript":
        return AcpTranscript(self._preset.hides_limits)

    def prompt_of(self, stdin: str) -> str:
        request = msgspec.json.decode(stdin, type=Order).request
        return prompt_text(request) if request else ""

    def steps(self, event: Json) -> Iterator[Step]:
        kind = event.get("type")
        if kind == "text":
            yield Step("text", text_of(event.get("text")))
        elif kind == "call":
            yield Step("tool", text_of(event.get("name")))
        elif kind == "result":
            yield Step("error" if event.get("failed") else "result", text_of(event.get("text")))
        elif kind == "end" and event.get("problem"):
            yield Step("error", text_of(event.get("message")))


class AcpTranscript:
    has_background_commands = False
    is_running_up_extra_usage = False

    def __init__(self, hides_limits: bool) -> None:
        self.current_tool = ""
        self.is_retrying = self.is_settled = self._needs_stderr = False
        self._hides_limits = hides_limits
        self._model = ""
        self._facts = Answer(session_usd=ZERO)  # Until the prompt is sent, nothing is spent.
        self._reply: str | LongText = ""

    def feed(self, event: Json | None) -> None:
        event, facts = event or {}, self._facts
        kind = event.get("type")
        self.is_retrying = self._hides_limits and kind == "prompted"
        if kind == "prompted":
            facts.session_id, facts.session_usd = text_of(event.get("session")), None
            self._model = text_of(event.get("model")).lower() or "default"
        elif kind == "text":
            text = event.get("text")
            self._reply = text if isinstance(text, LongText) else text_of(text)
        elif kind == "call":
            facts.used_tools, facts.spent_more, self._reply = True, True, ""
            self.current_tool = one_line(text_of(event.get("name")), 80)
        elif kind == "result":
            self.current_tool = ""
        elif kind == "denied":
            facts.denials.append(one_line(text_of(event.get("name")), 70))
        elif kind == "note":
            facts.notes.append(text_of(event.get("text")))
        elif kind == "cost" and (usd := number_of(event.get("usd"))) is not None:
            facts.session_usd, facts.spent_more = dollars(usd), False
        elif kind == "end":
            self.is_settled, self.current_tool = True, ""
            facts.problem, facts.message = event.get("problem", ""), text_of(event.get("message"))
            self._needs_stderr = bool(event.get("see_stderr"))
            if usage := map_of(event.get("usage")):
                facts.usage = Usage(*(count_of(usage.get(n)) for n in Usage.__struct_fields__))

    def answer(self, stderr: str, ended: float) -> Answer:
        facts = self._facts
        if not self.is_settled:
            facts.message = stderr
        elif self._needs_stderr and stderr:
            facts.message, self._needs_stderr = f"{facts.message}: {stderr}", False
        elif facts.problem in ("usage_limit", "rate_limit"):
            facts.resets_at = reset_time(facts.message, ended)
        # An agent's models can each have a quota or a provider, and ACP does not say whose it is.
        if facts.problem in ("usage_limit", "billing", "logged_out"):
            facts.limited_model = self._model
        return facts

    def reply(self, schema: Json | None) -> str | LongText:
        return self._reply if schema is None else json_in(whole_text(self._reply))
