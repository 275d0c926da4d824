"""How each known agent is started, and where it departs from what the protocol suggests."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from plait.runtimes.acp.footprints import gemini_footprint, link_gemini_settings, opencode_footprint
from plait.runtimes.interface import Footprint, Request


def _no_variables(request: Request, env: Mapping[str, str]) -> dict[str, str]:
    return {}


class Preset(NamedTuple):
    command: tuple[str, ...] = ()
    install_hint: str = ""
    login_hint: str = ""  # By default, the program itself.
    attach_flag: str = ""
    model_flag: str = ""  # Without one, the model is chosen in the session.
    folder_flag: str = ""  # Lets it read one more folder.
    variables: Callable[[Request, Mapping[str, str]], dict[str, str]] = _no_variables
    account_variables: tuple[str, ...] = ()
    footprint: Callable[[str, Mapping[str, str]], Footprint] | None = None
    prepare: Callable[[Mapping[str, str]], None] | None = None  # In the job, before it starts.
    asking_mode: str = ""  # The user's default mode may approve everything.
    title_is_command: bool = False  # Other agents let the model write a call's title.
    lacks_kinds: bool = False  # A call's title is its tool's name, and all there is to go by.
    # What the tokens in the answer to a prompt count. Empty if that is of no use.
    tokens: Literal["turn", "session", ""] = "turn"
    # Patterns for a whole chunk of a message that is the agent's own, and not the model's.
    notice: str = ""
    error: str = ""
    hides_limits: bool = False  # At a limit it tries again for ever, and says nothing.


def _opencode_variables(request: Request, env: Mapping[str, str]) -> dict[str, str]:
    """It asks for nothing unless told to. Where the node allows a tool, the user's rules stay."""
    if request.permission_mode == "bypassPermissions":
        rules = dict.fromkeys(("external_directory", "doom_loop"), "allow")
    else:
        allowed = set() if request.permission_mode == "plan" else set(request.allowed_tools)
        names = {"bash": "Bash", "edit": "Edit", "webfetch": "WebFetch", "websearch": "WebSearch"}
        rules = {own: "ask" for own, name in names.items() if name not in allowed}
        rules["task"] = "deny"  # A subagent's questions are never passed on, so it would hang.
    with suppress(ValueError, TypeError):
        rules = json.loads(env.get("OPENCODE_PERMISSION", "")) | rules
    return {"OPENCODE_PERMISSION": json.dumps(rules)}


PRESETS = {
    "opencode": Preset(
        ("opencode", "acp"),
        "install it with: npm install -g opencode-ai",
        "opencode auth login",
        attach_flag="--session",
        variables=_opencode_variables,
        account_variables=("XDG_DATA_HOME", "OPENCODE_CONFIG"),
        footprint=opencode_footprint,
        tokens="",
    ),
    "gemini": Preset(
        ("gemini", "--acp"),
        "install it with: npm install -g @google/gemini-cli",
        attach_flag="--resume",
        model_flag="--model",
        folder_flag="--include-directories",
        account_variables=("GEMINI_CLI_HOME", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT"),
        footprint=gemini_footprint,
        prepare=link_gemini_settings,
        asking_mode="default",
        title_is_command=True,
        notice=r"\[MODE_UPDATE\] \w+",
    ),
    "copilot": Preset(
        ("copilot", "--acp"),
        "install it with: npm install -g @github/copilot",
        "copilot login",
        attach_flag="--resume",
        model_flag="--model",
        folder_flag="--add-dir",
        account_variables=("COPILOT_HOME", "COPILOT_PROVIDER_BASE_URL"),
        tokens="session",
        notice=r"(?s)(Info|Warning): .+",
        error=r"(?s)Error: .+",
    ),
    "qwen": Preset(
        ("qwen", "--acp"),
        "install it with: npm install -g @qwen-code/qwen-code",
        attach_flag="--resume",
        model_flag="--model",
        folder_flag="--include-directories",
        account_variables=("OPENAI_BASE_URL",),
        asking_mode="default",
        hides_limits=True,
    ),
    "dsh": Preset(
        ("dsh", "--profile", "acp"),
        "install it with: pip install deepseek-harness-runtime-bin",
        account_variables=("DSH_HOME", "DEEPSEEK_BASE_URL"),
        lacks_kinds=True,
    ),
}


def preset_of(runtime: str) -> Preset:
    return PRESETS.get(runtime) or Preset()
