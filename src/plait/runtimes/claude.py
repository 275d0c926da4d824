"""Claude Code: `claude -p`, with streamed JSON both ways."""

import json
import re
from collections.abc import Iterator
from typing import Any

from plait.money import Usage, dollars
from plait.runtimes import schemas
from plait.runtimes.interface import Answer, Json, Launch, Problem, Request, Step
from plait.runtimes.resets import reset_time
from plait.runtimes.stream import (
    LongText,
    count_of,
    list_of,
    map_of,
    number_of,
    text_of,
    to_json,
    whole_text,
)
from plait.text import Span, encode, one_line

_MENTION = r'(?:^|(?<=[\s。、？！]))@(?:"[^"\n]+"|\S+)'
_USAGE_LIMIT = r"(?i)hit your [\w' -]{0,30}limit|usage limit reached"
_PLUGIN_GUARDS = ("disableAllHooks", "disableSkillShellExecution", "disableBundledSkills")
_SUBJECT_KEYS = ("command", "file_path", "pattern", "url", "query", "skill", "description")


class Claude:
    program = "claude"
    install_hint = "install it with: npm install -g @anthropic-ai/claude-code"
    login_hint = "claude auth login"
    login_check: tuple[str, ...] = ("auth", "status")

    def launch(self, request: Request, folder: str, cwd: str) -> Launch:
        ceiling, schema, budget = request.ceiling, request.output_schema, request.budget_usd
        allowed = ceiling.allowed_tools if ceiling else request.allowed_tools
        options = {
            "--permission-mode": request.permission_mode,
            "--max-budget-usd": None if budget is None else f"{budget:f}",
            "--setting-sources": ceiling.setting_sources if ceiling else None,
            "--agent": request.agent or None,
            "--model": request.model or None,
            "--effort": {"minimal": "low"}.get(request.effort, request.effort) or None,
            "--json-schema": None if schema is None else json.dumps(schemas.as_object(schema)),
            "--allowedTools": ",".join(allowed) or None,
            "--tools": ",".join(ceiling.tools) if ceiling and ceiling.tools is not None else None,
            "--disallowedTools": ",".join(ceiling.disallowed_tools if ceiling else ()) or None,
            "--resume": request.resume or None,
            "--session-id": request.session_id if request.fork or not request.resume else None,
        }
        argv = ["claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json"]
        argv.append("--verbose")
        if ceiling and ceiling.strict_mcp_config:
            argv.append("--strict-mcp-config")
        if request.fork:
            argv.append("--fork-session")
        for plugin in request.plugin_folders:
            argv += ("--plugin-dir", plugin)
        if request.plugin_folders:
            argv += ("--settings", json.dumps(dict.fromkeys(_PLUGIN_GUARDS, True)))
        for readable in request.readable_folders:
            argv += ("--add-dir", readable)
        for flag, value in options.items():
            if value is not None:
                argv += (flag, value)
        return Launch(argv, {"stdin": encode(to_json(_message(request.prompt))) + b"\n"})

    def transcript(self) -> "ClaudeTranscript":
        return ClaudeTranscript()

    def prompt_of(self, stdin: str) -> str:
        return "\n\n".join(block["text"] for block in json.loads(stdin)["message"]["content"])

    def steps(self, event: Json) -> Iterator[Step]:
        for block in _blocks(event):
            if block.get("type") == "tool_use":
                yield Step("tool", _describe_call(block.get("name"), block.get("input"), 2000))
            elif block.get("type") == "tool_result":
                content = block.get("content")
                parts = [map_of(part).get("text") for part in list_of(content)] or [content]
                text = "\n".join(map(text_of, parts))
                yield Step("error" if block.get("is_error") else "result", text)
            elif block.get("type") == "text" and event.get("type") == "assistant":
                yield Step("text", text_of(block.get("text")))


def _message(prompt: list[Span]) -> Json:
    """The CLI expands `@path` and `/name` in the last text block alone, unless it is "composed".

    So a prompt with data goes first, and a last block repeats what the author meant to expand.
    """
    texts, flags = ["".join(span.text for span in prompt)], {}
    if any(span.is_data and span.text for span in prompt):
        if expansions := _own_expansions(prompt):
            texts.append(expansions)
        else:
            flags["client_composed"] = True
    content = [{"type": "text", "text": text} for text in texts]
    return {"type": "user", **flags, "message": {"role": "user", "content": content}}


def _own_expansions(prompt: list[Span]) -> str:
    def mask(data: str) -> str:
        return data and " " * data[0].isspace() + "\0" + " " * data[-1].isspace()

    own = "".join(mask(span.text) if span.is_data else span.text for span in prompt)
    if re.match(r"\s*/[\w:.-]+(?:\s|$)", own):
        return own.replace("\0", "(the text given above)")
    return " ".join(dict.fromkeys(m for m in re.findall(_MENTION, own) if "\0" not in m))


def _blocks(event: Json) -> list[Json]:
    return [map_of(block) for block in list_of(map_of(event.get("message")).get("content"))]


def _describe_call(name: Any, arguments: Any, width: int) -> str:
    given = map_of(arguments)
    subject = next((text_of(given[key]) for key in _SUBJECT_KEYS if key in given), "")
    return f"{text_of(name)}({one_line(subject, width)})" if subject else text_of(name)


class ClaudeTranscript:
    def __init__(self) -> None:
        self.current_tool = ""
        self._facts = Answer()
        self._result: Json | None = None
        self._has_gone_on = False
        self._turns: int | None = None
        self._open_tasks: set[str] = set()
        self._denials: dict[str, str] = {}
        self._limit: Json = {}

    @property
    def is_settled(self) -> bool:
        return self._result is not None and not self._has_gone_on and not self._open_tasks

    def feed(self, event: Json | None) -> None:
        if event is None:
            return
        kind = event.get("type")
        if kind == "result":
            self._feed_result(event)
        elif kind == "system":
            self._feed_system(event)
        elif kind == "rate_limit_event":
            self._limit = map_of(event.get("rate_limit_info"))
        elif kind in ("assistant", "user"):
            self._has_gone_on = True
            self._facts.spent_more |= kind == "assistant"
            self.current_tool = ""
            for block in _blocks(event):
                if block.get("type") == "tool_use":
                    self._facts.used_tools = True
                    self.current_tool = _describe_call(block.get("name"), block.get("input"), 80)

    def _feed_system(self, event: Json) -> None:
        subtype, task = event.get("subtype"), text_of(event.get("task_id"))
        if subtype == "init":
            self._has_gone_on = True
            self._facts.session_id = text_of(event.get("session_id"))
            source = text_of(event.get("apiKeySource"))
            self._facts.api_key_source = "" if source == "none" else source
        elif subtype == "task_started":
            self._open_tasks.add(task)
        elif subtype == "task_notification":
            self._open_tasks.discard(task)
            self._has_gone_on = True
        elif subtype == "background_tasks_changed":
            tasks = list_of(event.get("tasks"))
            self._open_tasks = {text_of(map_of(entry).get("task_id")) for entry in tasks}

    def _feed_result(self, event: Json) -> None:
        facts = self._facts
        self._result, self._has_gone_on, facts.spent_more = event, False, False
        self.current_tool = ""
        facts.session_id = text_of(event.get("session_id")) or facts.session_id
        if (cost := number_of(event.get("total_cost_usd"))) is not None:
            facts.session_usd = dollars(cost)
        if number_of(event.get("num_turns")) is not None:
            self._turns = (self._turns or 0) + count_of(event["num_turns"])
        usage = map_of(event.get("usage"))
        cached = count_of(usage.get("cache_read_input_tokens"))
        fresh = count_of(usage.get("input_tokens")) + count_of(
            usage.get("cache_creation_input_tokens")
        )
        tokens = Usage(fresh + cached, cached, count_of(usage.get("output_tokens")))
        facts.usage = facts.usage + tokens if facts.usage else tokens
        for denial in map(map_of, list_of(event.get("permission_denials"))):
            call = _describe_call(denial.get("tool_name"), denial.get("tool_input"), 60)
            self._denials[text_of(denial.get("tool_use_id")) or call] = call or "a tool"

    def answer(self, stderr: str, ended: float) -> Answer:
        facts, result = self._facts, self._result
        facts.denials = list(self._denials.values())
        windows = [self._limit, *map(map_of, map_of(self._limit.get("unifiedWindows")).values())]
        for window in windows:
            used = number_of(window.get("utilization"))
            if used is not None and used >= (facts.window_used or 0):
                facts.window_used, facts.window_resets_at = used, number_of(window.get("resetsAt"))
        if result is None:
            facts.message = stderr
            is_limit = re.search(_USAGE_LIMIT, stderr)
            facts.problem = "usage_limit" if is_limit else "malformed"
        else:
            errors = "; ".join(map(text_of, list_of(result.get("errors"))))
            is_error = result.get("is_error") or text_of(result.get("subtype")).startswith("error")
            facts.message = errors or (text_of(result.get("result")) if is_error else "") or stderr
            facts.problem = self._error_kind(result, facts.message) if is_error else ""
            if not is_error and self._turns == 0:
                facts.problem, facts.message = "never_ran", text_of(result.get("result")) or stderr
            elif not is_error and facts.spent_more:
                facts.problem = "malformed"
        if facts.problem == "usage_limit":
            is_rejected = self._limit.get("status") == "rejected"
            stated = number_of(self._limit.get("resetsAt")) if is_rejected else None
            facts.resets_at = stated or reset_time(facts.message, ended)
        return facts

    def _error_kind(self, result: Json, message: str) -> Problem:
        stated = re.match(r"API Error: (\d{3})\b", message)
        status = count_of(result.get("api_error_status")) or (stated and int(stated[1]))
        is_rejected = self._limit.get("status") == "rejected" and status in (None, 429)
        if result.get("subtype") == "error_max_budget_usd":
            return "budget"
        if result.get("subtype") == "error_max_structured_output_retries":
            return "malformed"
        # On paid overage the window reads "rejected" while calls go through.
        if is_rejected and self._limit.get("resetsAt") and not self._limit.get("isUsingOverage"):
            return "usage_limit"
        if re.search(_USAGE_LIMIT, message):
            return "usage_limit"
        if status == 429 or (is_rejected and not self._limit.get("isUsingOverage")):
            return "rate_limit"
        if status == 529:
            return "overload"
        if status == 401 or (status != 403 and re.search("Not logged in|run /login", message)):
            return "logged_out"
        if message.startswith("No conversation found"):
            return "no_session"
        is_about_the_work = result.get("subtype") == "error_max_turns" or (
            result.get("terminal_reason") in (None, "completed")
            and result.get("subtype") != "error_during_execution"
            and not result.get("errors")
            and not (status or message.startswith("API Error"))
        )
        return "error" if is_about_the_work else "api_error"

    def reply(self, schema: Json | None) -> str | LongText:
        result = self._result or {}
        text = result.get("result")
        if schema is None:
            return text if isinstance(text, LongText) else text_of(text)
        if "structured_output" in result:
            return to_json(schemas.unwrap(result["structured_output"], schema))
        return whole_text(text)
