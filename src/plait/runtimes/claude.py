"""Claude Code: `claude -p`, with streamed JSON both ways."""

import json
import os
import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from plait import schemas
from plait.money import Usage, dollars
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
    version_numbers,
)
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
_NO_FUNDS = (
    r"(?i)credit balance is too low|specified (workspace )?API usage limit|spend(ing)? (cap|limit)"
)
_NO_FUNDS_TYPES = ("billing_error", "insufficient_quota", "billing_not_active")
_NO_CONNECTION = (
    r"API Error: (Connection|Unable to connect|Request timed out)|Request timed out"
    # A proxy or a Wi-Fi network's sign-in page has answered in the service's place.
    r"|API Error: API returned an empty or malformed response"
)
# How the CLI asks the model to go on with a reply that was cut off.
_GO_ON = r"Output token limit hit|Resume directly"
_UNFINISHED = ("tool_use", "pause_turn", "max_tokens")
_CUMULATIVE_COST_SINCE = (2, 1, 277)
_LONGEST_PROJECT_NAME = 200
_ANSWER_TOOL = "StructuredOutput"
_PLUGIN_GUARDS = ("disableAllHooks", "disableSkillShellExecution", "disableBundledSkills")
# `auth status` renews a token only the first time that it ever runs. This always does, and it names
# no real model, so that it could cost nothing even if the CLI did not answer it by itself.
_RENEWAL = (
    *("claude", "-p", "/cost", "--model", "none", "--no-session-persistence"),
    *("--strict-mcp-config", "--settings", '{"disableAllHooks": true}'),
)
_SUBJECT_KEYS = ("command", "file_path", "pattern", "url", "query", "skill", "description")


class Claude:
    program = "claude"
    install_hint = "install it with: npm install -g @anthropic-ai/claude-code"
    login_hint = "claude auth login"
    login_check: tuple[str, ...] = ("auth", "status")
    attach_command: tuple[str, ...] = ("claude", "--resume")
    version_pattern = r"(\d+\.\d+\.\d+)\S* \(Claude Code\)"
    oldest = Oldest("2.1.248", "sends the model any file that another node's output names as @path")
    account_variables: tuple[str, ...] = (
        *("CLAUDE_CONFIG_DIR", "ANTHROPIC_BASE_URL"),
        *(f"CLAUDE_CODE_USE_{cloud}" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY")),
    )

    def launch(self, request: Request, folder: str, cwd: str) -> Launch:
        ceiling, schema, budget = request.ceiling, request.output_schema, request.budget_usd
        allowed = ceiling.allowed_tools if ceiling else request.allowed_tools
        effort = {"minimal": "low"}.get(request.effort, request.effort)
        options = {
            "--permission-mode": request.permission_mode,
            "--max-budget-usd": None if budget is None else f"{budget:f}",
            "--setting-sources": ceiling.setting_sources if ceiling else None,
            "--agent": request.agent or None,
            "--model": request.model or None,
            "--effort": effort or None,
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
        settings: Json = dict.fromkeys(_PLUGIN_GUARDS if request.plugin_folders else (), True)
        if effort:  # This variable beats the flag, from the shell or from the user's settings.
            settings["env"] = {"CLAUDE_CODE_EFFORT_LEVEL": effort}
        if settings:
            argv += ("--settings", json.dumps(settings))
        for readable in request.readable_folders:
            argv += ("--add-dir", readable)
        for flag, value in options.items():
            if value is not None:
                argv += (flag, value)
        return Launch(argv, {"stdin": encode(to_json(_message(request.prompt))) + b"\n"})

    def footprint(self, request: Request, cwd: str, env: Mapping[str, str]) -> Footprint:
        own = os.path.join(cwd, env.get("CLAUDE_CONFIG_DIR") or f"{home_in(env)}/.claude")
        sessions = f"{own}/projects/{_project_name(os.path.realpath(cwd))}"
        # A renewal takes locks beside the settings. A token in a variable is never renewed.
        renewal = () if env.get("CLAUDE_CODE_OAUTH_TOKEN") else _RENEWAL
        names = (request.session_id, request.resume)  # The second is from an agent's output.
        tasks = {f"{own}/tasks/{name}" for name in names if re.fullmatch(r"[\w-]+", name)}
        return Footprint((sessions, *sorted(tasks)), (own,), renewal, "CLAUDE_ENV_FILE")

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


def _project_name(cwd: str) -> str:
    """The CLI's name for a working directory. It counts in UTF-16, and hashes a long one."""
    units = [unit for (unit,) in struct.iter_unpack("<H", cwd.encode("utf-16-le", "replace"))]
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _LONGEST_PROJECT_NAME:
        return name
    number, digits = 0, ""
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:_LONGEST_PROJECT_NAME]}-{digits}"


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
        self.is_retrying = False
        self._facts = Answer()
        self._result: Json | None = None
        self._has_gone_on = False
        self._turns: int | None = None
        self._open_tasks: dict[str, Json] = {}
        self._denials: dict[str, str] = {}
        self._limit: Json = {}
        self._api_error: Json = {}
        self._last_block: Json = {}  # Of the main agent's latest reply.
        self._beginning = ""  # Of a reply that the CLI had the model continue.
        self._wants_more = False

    @property
    def is_settled(self) -> bool:
        are_commands = (task.get("task_type") == "local_bash" for task in self._open_tasks.values())
        return self._result is not None and not self._has_gone_on and all(are_commands)

    @property
    def has_background_commands(self) -> bool:
        return bool(self._open_tasks)

    @property
    def is_running_up_extra_usage(self) -> bool:
        return bool(self._limit.get("isUsingOverage")) and self._wants_more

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
            self._has_gone_on, self.is_retrying = True, False
            self._facts.spent_more |= kind == "assistant"
            self.current_tool = ""
            for block in _blocks(event):
                if block.get("type") == "tool_use":
                    self._facts.used_tools = True
                    self.current_tool = _describe_call(block.get("name"), block.get("input"), 80)
                if not event.get("parent_tool_use_id"):
                    self._feed_own_block(event, block)

    def _feed_own_block(self, event: Json, block: Json) -> None:
        if event.get("type") == "user":
            said = whole_text(self._last_block.get("text"))
            if re.search(_GO_ON, text_of(block.get("text"))):
                self._beginning += said
            elif self._last_block:
                self._beginning = ""
            self._last_block = {}
        elif event.get("is_api_error_message"):
            self._api_error = event
        elif block.get("type") in ("text", "tool_use"):
            self._last_block, self._api_error = block, {}
            self._wants_more = block["type"] == "tool_use" and block.get("name") != _ANSWER_TOOL

    def _feed_system(self, event: Json) -> None:
        subtype, task = event.get("subtype"), text_of(event.get("task_id"))
        if subtype == "init":
            self._has_gone_on, self._beginning, self._last_block = True, "", {}
            self._facts.session_id = text_of(event.get("session_id"))
            if version := version_numbers(text_of(event.get("claude_code_version"))):
                self._facts.usd_is_cumulative = version >= _CUMULATIVE_COST_SINCE
            source = text_of(event.get("apiKeySource"))
            self._facts.api_key_source = "" if source == "none" else source
        elif subtype == "api_retry":
            self.is_retrying = True
        elif subtype == "task_started":
            self._open_tasks[task] = event
        elif subtype == "task_notification":
            self._open_tasks.pop(task, None)
            self._has_gone_on = True
        elif subtype == "background_tasks_changed":
            tasks = map(map_of, list_of(event.get("tasks")))
            self._open_tasks = {text_of(entry.get("task_id")): entry for entry in tasks}

    def _feed_result(self, event: Json) -> None:
        facts = self._facts
        self._result, self._has_gone_on, facts.spent_more = event, False, False
        self.current_tool, self.is_retrying, self._wants_more = "", False, False
        for model in map_of(event.get("modelUsage")).values():
            if (provider := text_of(map_of(model).get("provider"))) not in ("", "firstParty"):
                facts.provider = provider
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
        facts.is_extra_usage = bool(self._limit.get("isUsingOverage"))
        facts.ended_tasks = [
            one_line(text_of(task.get("description")), 60) for task in self._open_tasks.values()
        ]
        if result is None:
            is_limit = re.search(_USAGE_LIMIT, stderr)
            facts.problem, facts.message = "usage_limit" if is_limit else "malformed", stderr
        else:
            facts.is_salvaged = self._salvage() is not None
            facts.problem, facts.message = self._ending(result, stderr)
        if facts.problem == "usage_limit" or facts.is_extra_usage:
            facts.limited_model = self._limited_model()
            is_rejected = self._limit.get("status") == "rejected"
            stated = number_of(self._limit.get("resetsAt")) if is_rejected else None
            facts.resets_at = stated or reset_time(facts.message, ended)
        return facts

    def _ending(self, result: Json, stderr: str) -> tuple[Problem, str]:
        text = text_of(result.get("result"))
        if self._facts.is_salvaged:
            return "", ""
        if result.get("is_error") or text_of(result.get("subtype")).startswith("error"):
            message = "; ".join(map(text_of, list_of(result.get("errors")))) or text or stderr
            kind = self._error_kind(result, message)
            # The CLI calls every 429 temporary. The service's own words are the true reason.
            said = text_of(map_of(self._api_error.get("api_error_params")).get("server_message"))
            if kind == "billing" and said and result.get("api_error_status") == 429:
                message = f"{said} ({text_of(self._api_error.get('api_error_type'))})"
            return kind, message
        if self._turns == 0:
            return "never_ran", text or stderr
        if self._facts.spent_more:
            return "malformed", stderr
        is_unfinished = result.get("stop_reason") in _UNFINISHED
        if "structured_output" not in result and (is_unfinished or not text.strip()):
            return "malformed", NO_FINAL_ANSWER
        return "", stderr

    def _salvage(self) -> Json | None:
        """The final answer that a stop at the budget keeps out of the result. It was paid for."""
        result, block = self._result or {}, self._last_block
        if result.get("subtype") != "error_max_budget_usd" or self._open_tasks:
            return None
        if block.get("name") == _ANSWER_TOOL:
            return {"structured_output": block.get("input")}
        is_final = result.get("stop_reason") == "end_turn" and text_of(block.get("text")).strip()
        return {"result": block["text"]} if is_final else None

    def _limited_model(self) -> str:
        named = map_of(self._api_error.get("api_error_params")).get("limit_model")
        window = re.fullmatch("seven_day_(opus|sonnet)", text_of(self._limit.get("rateLimitType")))
        return window[1] if window else text_of(named).lower().partition(" ")[0]

    def _error_kind(self, result: Json, message: str) -> Problem:
        stated = re.match(r"API Error: (\d{3})\b", message)
        status = count_of(result.get("api_error_status")) or (int(stated[1]) if stated else 0)
        # On paid overage the window reads "rejected" while calls go through.
        is_rejected = (
            self._limit.get("status") == "rejected"
            and status in (0, 429)
            and not self._limit.get("isUsingOverage")
        )
        kinds = (self._api_error.get("error"), self._api_error.get("api_error_type"))
        if result.get("subtype") == "error_max_budget_usd":
            return "budget"
        if result.get("subtype") == "error_max_structured_output_retries":
            return "malformed"
        if status == 402 or any(kind in _NO_FUNDS_TYPES for kind in kinds):
            return "billing"
        if is_rejected and self._limit.get("rateLimitType") == "overage":
            return "billing"
        if is_rejected and self._limit.get("resetsAt"):
            return "usage_limit"
        if status and re.search(_NO_FUNDS, message):
            return "billing"
        if re.search(_USAGE_LIMIT, message):
            return "usage_limit"
        if status == 429 or is_rejected:
            return "rate_limit"
        if status == 529:
            return "overload"
        if status == 401 or (status != 403 and re.search("Not logged in|run /login", message)):
            return "logged_out"
        is_down = "server_error" in kinds or re.match(_NO_CONNECTION, message)
        if status == 408 or status >= 500 or is_down:
            return "outage"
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
        result = self._salvage() or self._result or {}
        text = result.get("result")
        if schema is not None and "structured_output" in result:
            return to_json(schemas.unwrap(result["structured_output"], schema))
        if schema is None and isinstance(text, LongText) and not self._beginning:
            return text
        return ("" if result.get("is_error") else self._beginning) + whole_text(text)
