"""What every agent CLI is asked, and what it answers."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from plait.money import Usage
from plait.runtimes.stream import LongText
from plait.text import Span

Json = dict[str, Any]

NO_FINAL_ANSWER = "the model ended its turn without a final answer"

Problem = Literal[
    "",
    "malformed",  # No final answer in its output.
    "never_ran",  # The prompt did not reach the model.
    "error",  # The CLI says that the work failed.
    "api_error",  # The service or the CLI itself failed, which says nothing of the work.
    "budget",
    "usage_limit",
    "rate_limit",
    "overload",
    "outage",  # A server's error, or a connection that failed.
    "billing",  # Out of credits, or at a spend cap. Only a person can mend that.
    "logged_out",
    "no_session",
    "program_missing",
]


class ToolCeiling(Struct, frozen=True):
    """Limits on a node whose prompt a model wrote."""

    allowed_tools: list[str] = []
    disallowed_tools: list[str] = []
    tools: list[str] | None = None
    setting_sources: str | None = None
    strict_mcp_config: bool = False


class Request(Struct, frozen=True, tag=True):
    prompt: list[Span]
    session_id: str  # For a new or forked session, where the CLI lets us choose.
    resume: str = ""
    fork: bool = False
    permission_mode: str = "dontAsk"
    allowed_tools: tuple[str, ...] = ()
    agent: str = ""
    model: str = ""
    effort: str = ""
    budget_usd: Decimal | None = None
    output_schema: Json | None = None
    ceiling: ToolCeiling | None = None
    plugin_folders: tuple[str, ...] = ()
    readable_folders: tuple[str, ...] = ()
    provider_settings: tuple[str, ...] = ()  # Of the user's settings, where a ceiling drops those.


class Bounds(NamedTuple):
    """For a CLI that confines its own commands. The longest path that matches decides."""

    write: list[str]
    closed: list[str]  # These can only be read.
    unreadable: list[str]
    search_path: str  # The PATH for its commands, which is not the CLI's own.


class Footprint(NamedTuple):
    """What a CLI needs of the disk in a sandbox. Its paths are absolute."""

    # Where its sessions go. Each is made if it is missing, and all below it can be written, so it
    # must hold no settings, hooks or plugins.
    sessions: tuple[str, ...] = ()
    # The folders that do hold those. A node whose `cwd` would open one to it is refused.
    settings: tuple[str, ...] = ()
    # A command that renews its login. It is run outside the sandbox, every few minutes.
    renew_login: tuple[str, ...] = ()
    # A variable that names a script for its shell to read before each command. That sets PATH
    # again, for a CLI that falls back on a login shell when it cannot write beside its settings.
    shell_script_variable: str = ""
    # If its own sandbox is to take the place of ours: changes its argv to keep to these bounds.
    own_sandbox: Callable[[list[str], Bounds], list[str]] | None = None
    variables: tuple[tuple[str, str], ...] = ()  # Names and values that it needs only there.


def home_in(env: Mapping[str, str]) -> str:
    return env.get("HOME") or os.path.expanduser("~")


class Launch(NamedTuple):
    argv: list[str]
    files: dict[str, bytes]  # For the job's folder; `stdin` is one of them.


class Answer(Struct):
    problem: Problem = "malformed"
    message: str = ""
    session_id: str = ""
    # Each of these counts the session's whole history if it is cumulative, or else this call.
    session_usd: Decimal | None = None
    usd_is_cumulative: bool = True
    usage: Usage | None = None
    usage_is_cumulative: bool = False
    spent_more: bool = False  # It went on working after it last reported its cost.
    used_tools: bool = False
    denials: list[str] = []
    resets_at: float | None = None
    window_used: float | None = None
    window_resets_at: float | None = None
    api_key_source: str = ""
    provider: str = ""  # The cloud provider that bills the call, if one does.
    limited_model: str = ""  # The one model that its limit covers, in lower case.
    is_extra_usage: bool = False  # The plan's usage is used up, and calls are charged.
    # The CLI stopped at its budget, but the reply that passed it was the final answer.
    is_salvaged: bool = False
    ended_tasks: list[str] = []  # Background commands that were still running after its answer.
    notes: list[str] = []  # What the node asked for and the agent did not honour.


class Step(NamedTuple):
    """One readable thing that an agent did."""

    kind: Literal["text", "tool", "result", "error"]
    text: str


class Transcript(Protocol):
    """Folds a CLI's events, in order. An event is None for a line that is not a JSON object."""

    current_tool: str

    @property
    def is_settled(self) -> bool:
        """It has given its answer. Only background commands may still be open."""

    @property
    def has_background_commands(self) -> bool: ...

    @property
    def is_retrying(self) -> bool:
        """Its last request failed, and the CLI is trying it again."""

    @property
    def is_running_up_extra_usage(self) -> bool:
        """Calls are charged as extra usage, and the model's last reply asks for more."""

    def feed(self, event: Json | None) -> None: ...

    def answer(self, stderr: str, ended: float) -> Answer: ...

    def reply(self, schema: Json | None) -> str | LongText: ...


@lru_cache
def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)))


class Oldest(NamedTuple):
    """The oldest version of a CLI on which Plait's promises hold."""

    version: str
    fault: str  # What earlier ones do.


class Runtime(Protocol):
    login_check: tuple[str, ...]
    version_pattern: str  # Empty if any version will do.
    oldest: Oldest
    account_variables: tuple[str, ...]  # Those that choose whose usage a call counts against.

    @property
    def program(self) -> str: ...

    @property
    def install_hint(self) -> str: ...

    @property
    def login_hint(self) -> str: ...

    @property
    def attach_command(self) -> tuple[str, ...]:
        """With a session's id, it opens that for a person. Empty if the CLI cannot."""

    def launch(self, request: Request, folder: str, cwd: str) -> Launch:
        """Raises `PlaitError` for a request that this CLI cannot be given safely."""

    def footprint(self, request: Request, cwd: str, env: Mapping[str, str]) -> Footprint:
        """`env` is the job's. Raises `PlaitError` if this CLI cannot work in a sandbox."""

    def transcript(self) -> Transcript: ...

    def prompt_of(self, stdin: str) -> str: ...

    def steps(self, event: Json) -> Iterator[Step]: ...
