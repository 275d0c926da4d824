"""Codex: `codex exec --json`, with the prompt on stdin."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from plait import schemas
from plait.errors import PlaitError
from plait.money import Usage
from plait.runtimes.interface import (
    NO_FINAL_ANSWER,
    Answer,
    Footprint,
    Json,
    Launch,
    Oldest,
    Problem,
    Request,
    Step,
    home_in,
)
from plait.runtimes.resets import reset_time
from plait.runtimes.stream import (
    LongText,
    count_of,
    list_of,
    map_of,
    text_of,
    to_json,
    whole_text,
)
from plait.text import Span, encode, one_line

_SANDBOXES = {"plan": "read-only", "bypassPermissions": "danger-full-access"}
_ISOLATION = (
    *("--ignore-user-config", "--ignore-rules"),
    *("--config", "project_doc_max_bytes=0", "--config", "mcp_servers={}"),
)
_SKILL_NAME = r"\$([A-Za-z0-9_:-]{1,130})"
_SKILL_LINK = r"\[\$[A-Za-z0-9_:-]+\]\s*\(\s*(?:skill://)?(/[^)\0\n]{1,1000}?)\s*\)"
_MAX_ARGUMENT_BYTES = 100_000
_PROBLEMS: tuple[tuple[str, Problem], ...] = (
    (r"(?i)out of credits|spend cap|quota exceeded|upgrade to Plus:|status:? 402", "billing"),
    (r"(?i)hit your [\w' -]{0,30}limit|usage.limit.reached", "usage_limit"),
    (r"(?i)status:? 429|rate limit (reached|exceeded)", "rate_limit"),
    (r"(?i)status:? (503|529)|at capacity|overloaded|high demand", "overload"),
    (r"(?i)status:? 401|not logged in|(log|sign) in again", "logged_out"),
    (
        r"(?i)status:? (5\d\d|408)|^(stream disconnected|connection failed|request timed out)",
        "outage",
    ),
    (r"(?i)^error while reading the server response", "outage"),
)
_LIMITED_MODEL = r"usage limit for (\S+?)\. "
# Their highest effort is `xhigh`.
_MODELS_WITHOUT_MAX = r"o\d|gpt-4|gpt-5(\.[0-5])?(-|$)"


class Codex:
    program = "codex"
    install_hint = "install it with: npm install -g @openai/codex"
    login_hint = "codex login"
    login_check: tuple[str, ...] = ("login", "status")
    attach_command: tuple[str, ...] = ("codex", "resume")
    version_pattern = r"codex-cli (\d+\.\d+\.\d+)"
    oldest = Oldest("0.148.0", "cannot fork a session")
    account_variables: tuple[str, ...] = ("CODEX_HOME", "OPENAI_BASE_URL")

    def launch(self, request: Request, folder: str, cwd: str) -> Launch:
        files = {"stdin": encode("".join(span.text for span in request.prompt))}
        argv = ["codex", "exec", "--json", "--color", "never", "--skip-git-repo-check"]
        argv += ("--sandbox", _SANDBOXES.get(request.permission_mode, "workspace-write"))
        argv += ("--config", 'approval_policy="never"')
        if request.ceiling and request.ceiling.setting_sources == "":
            argv += _ISOLATION
            argv += (word for one in request.provider_settings for word in ("--config", one))
        argv += _without_skills_named_in_data(request.prompt)
        if request.model:
            argv += ("--model", request.model)
        if request.effort:
            effort = nearest_effort(request.effort, request.model)
            argv += ("--config", f'model_reasoning_effort="{effort}"')
        if request.output_schema is not None:
            schema = schemas.strict(schemas.as_object(request.output_schema))
            files["schema.json"] = json.dumps(schema).encode()
            argv += ("--output-schema", f"{folder}/schema.json")
        if request.resume:
            # A resumed thread would go back to its first directory.
            argv += ("--cd", cwd, "fork" if request.fork else "resume", request.resume)
        return Launch([*argv, "-"], files)

    def footprint(self, request: Request, cwd: str, env: Mapping[str, str]) -> Footprint:
        """The CLI itself stays outside its sandbox, so its sessions need nothing."""
        from plait.runtimes.codex_sandbox import within

        own = os.path.join(cwd, env.get("CODEX_HOME") or f"{home_in(env)}/.codex")
        return Footprint(settings=(own,), own_sandbox=partial(within, home=own))

    def transcript(self) -> "CodexTranscript":
        return CodexTranscript()

    def prompt_of(self, stdin: str) -> str:
        return stdin

    def steps(self, event: Json) -> Iterator[Step]:
        item = map_of(event.get("item"))
        call = _describe_call(item, 2000)
        if event.get("type") == "turn.failed":
            yield Step("error", text_of(map_of(event.get("error")).get("message")))
        elif event.get("type") == "item.started" and item.get("type") == "command_execution":
            yield Step("tool", call)
        elif event.get("type") == "item.completed":
            if item.get("type") == "agent_message":
                yield Step("text", text_of(item.get("text")))
            elif item.get("type") == "command_execution":
                output = text_of(item.get("aggregated_output"))
                yield Step("error" if item.get("exit_code") else "result", output)
            elif call:
                yield Step("tool", call)


def nearest_effort(effort: str, model: str) -> str:
    highest = "xhigh" if re.match(_MODELS_WITHOUT_MAX, model) else "max"
    return {"minimal": "low", "max": highest}.get(effort, effort)


def _without_skills_named_in_data(prompt: list[Span]) -> tuple[str, ...]:
    """`$name` and `[$name](path)` inline a skill from anywhere in a prompt, and have no escape."""
    if not any(span.is_data for span in prompt):
        return ()
    whole = "".join(span.text for span in prompt)
    own = " ".join(span.text for span in prompt if not span.is_data)
    rules = [
        f"{{{key}={json.dumps(value, ensure_ascii=False)},enabled=false}}"
        for key, pattern in (("name", _SKILL_NAME), ("path", _SKILL_LINK))
        for value in sorted(set(re.findall(pattern, whole)) - set(re.findall(pattern, own)))
    ]
    setting = f"skills.config=[{','.join(rules)}]"
    if len(encode(setting)) > _MAX_ARGUMENT_BYTES:
        raise PlaitError(
            "the prompt quotes too many $names to keep codex from taking them for skills; "
            "pass a path instead: {{ artifacts.NODE }}"
        )
    return ("--config", setting) if rules else ()


def command_in(item: Json) -> str:
    """As the model wrote it. Codex reports it quoted, as an argument of the user's shell."""
    command = text_of(item.get("command"))
    if wrapped := re.fullmatch(r"\S*sh -l?c (.+)", command, re.DOTALL):
        with suppress(ValueError):
            (command,) = shlex.split(wrapped[1])
    return command


def _describe_call(item: Json, width: int) -> str:
    kind = text_of(item.get("type"))
    if kind in ("", "agent_message", "reasoning", "error", "todo_list"):
        return ""
    paths = ", ".join(
        text_of(map_of(change).get("path")) for change in list_of(item.get("changes"))
    )
    subject = command_in(item) or text_of(item.get("tool") or item.get("query")) or paths
    return f"{'shell' if kind == 'command_execution' else kind}({one_line(subject, width)})"


class CodexTranscript:
    has_background_commands = False
    is_running_up_extra_usage = False

    def __init__(self) -> None:
        self.current_tool = ""
        self.is_retrying = False
        self._has_begun = False
        self._open_calls: set[str] = set()
        self._facts = Answer(usage_is_cumulative=True)
        self._reply: str | LongText | None = None
        self._ending = ""
        self._is_garbled = False

    @property
    def is_settled(self) -> bool:
        return bool(self._ending)

    def feed(self, event: Json | None) -> None:
        if event is None:
            # Before the turn and after it, a wrapper script may print lines of its own.
            self._is_garbled |= self._has_begun and not self._ending
            return
        kind, item, facts = event.get("type"), map_of(event.get("item")), self._facts
        self._has_begun = True
        self.is_retrying = kind == "error" and "Reconnecting" in text_of(event.get("message"))
        if kind == "thread.started":
            facts.session_id = text_of(event.get("thread_id"))
        elif kind == "turn.started":
            self._ending = ""
        elif kind == "turn.completed":
            usage = map_of(event.get("usage"))
            facts.usage = Usage(*(count_of(usage.get(name)) for name in Usage.__struct_fields__))
            self._ending = "completed"
        elif kind == "turn.failed":
            facts.message = text_of(map_of(event.get("error")).get("message"))
            self._ending = "failed"
        elif kind == "item.completed" and item.get("type") == "agent_message":
            text = item.get("text")
            self._reply = text if isinstance(text, LongText) else text_of(text)
        elif call := _describe_call(item, 80):
            facts.used_tools = True
            self.current_tool = "" if kind == "item.completed" else call
            # What the model said before a call is not its answer. A call may end after that.
            if not (name := text_of(item.get("id"))) or name not in self._open_calls:
                self._reply = None
            self._open_calls.add(name)

    def answer(self, stderr: str, ended: float) -> Answer:
        facts = self._facts
        if self._ending == "failed":
            known = (kind for pattern, kind in _PROBLEMS if re.search(pattern, facts.message))
            facts.problem = next(known, "api_error")
            if facts.problem == "usage_limit":
                facts.resets_at = reset_time(facts.message, ended)
                model = re.search(_LIMITED_MODEL, facts.message)
                facts.limited_model = model[1].lower() if model else ""
        elif self._ending and facts.session_id and not self._is_garbled:
            has_answer = text_of(self._reply).strip()
            facts.problem, facts.message = (
                ("", "") if has_answer else ("malformed", NO_FINAL_ANSWER)
            )
        else:
            facts.problem = "no_session" if "no rollout found" in stderr else "malformed"
            facts.message = "a line of its output is not JSON" if self._is_garbled else stderr
        return facts

    def reply(self, schema: Json | None) -> str | LongText:
        if schema is None:
            return self._reply or ""
        text = whole_text(self._reply)
        try:
            value = schemas.unwrap(json.loads(text), schema)
            return to_json(schemas.without_strict_nulls(value, schema))
        except (ValueError, RecursionError):
            return text
