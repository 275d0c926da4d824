"""A later leg gets the variables that its run began with, or is refused.

No name or value can prove that a variable is secret. So only values that plainly are not secret
are stored. Each of the others leaves a checksum, which shows that it has changed.
"""

import hmac
import json
import os
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from plait.engine.records import Environment, RunCreated
from plait.errors import PlaitError
from plait.files import sync_file
from plait.home import in_home
from plait.locks import locked
from plait.process.environment import is_api_key
from plait.text import listed

# These describe a terminal, a login session or a calling program, and not the work.
_OF_THE_SESSION = (
    r"_.*|(OLD)?PWD|(CONDA_)?SHLVL|SHELL|COLUMNS|LINES|PS\d|PROMPT(_COMMAND)?|LESS.*|MAIL|STY|TTY"
    r"|HIST(FILE|SIZE|FILESIZE|CONTROL)|MOTD_SHOWN|(COLOR)?TERM|TERMINFO.*|TERMINAL_EMULATOR"
    r"|(LS|EZA|GREP)_?COLORS?|COLORFGBG|(NO|FORCE)_COLOR|CLICOLOR.*|(WAYLAND_)?DISPLAY|XAUTHORITY"
    r"|(GIT_|MAN)?PAGER|(GIT_)?EDITOR|VISUAL|BROWSER|GIT_ASKPASS|GPG_(TTY|AGENT_INFO)|WINDOW.*"
    r"|SSH_(AUTH_SOCK|AGENT_.*|ASKPASS|CLIENT|CONNECTION|TTY)|KRB5CCNAME|SESSION_MANAGER"
    r"|SECURITYSESSIONID|LaunchInstanceID|COMMAND_MODE|INVOCATION_ID|JOURNAL_STREAM|MANAGERPID"
    r"|(SWAY|I3)SOCK|TMUX.*|ZELLIJ.*|WSL.*|NVIM.*|INSIDE_EMACS|(CHROME|ORIGINAL_XDG_CURRENT)_DESKTOP"
    r"|(TERM|LC_TERMINAL|XDG|DBUS|GNOME|KDE|KONSOLE|VTE|GTK|GDK|QT|GIO|GJS|DESKTOP|XPC|WT|ITERM"
    r"|KITTY|WEZTERM|ALACRITTY|GHOSTTY|WARP|TILIX|TERMINATOR|HYPRLAND|VSCODE|CURSOR|DIRENV|ATUIN"
    r"|STARSHIP|POSH|P9K|MCFLY|SYSTEMD|MEMORY_PRESSURE|SUDO|BASH|ZSH|PLAIT|OMG)_.*|LC_TERMINAL"
    r"|VIRTUAL_ENV_PROMPT|CONDA_PROMPT_MODIFIER|FNM_MULTISHELL_PATH|UV_RUN_RECURSION_DEPTH"
    r"|npm_(lifecycle|package|command|execpath|node_execpath|config_user_agent).*|INIT_CWD"
    r"|GITHUB_(RUN_.*|JOB|ACTION.*|OUTPUT|STATE|STEP_SUMMARY|ENV|PATH)|RUNNER_.*|CI_(JOB|RUNNER)_.*"
    r"|PYTEST_CURRENT_TEST|CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION_ID)"
)
_FOLDERS_OF_THE_USER = r"XDG_\w+_HOME"
# A login may be renewed between legs, and Plait stores nothing that is made from one.
_LOGIN = "CLAUDE_CODE_OAUTH_TOKEN"

_SWITCH = r"(?i)|0|1|true|false|yes|no|on|off"
_SECRET_NAME = r"(?i)KEY|TOKEN|SECRET|PASS|PWD|CRED|AUTH(?!OR)|PRIVATE|COOKIE|SALT|HOOK"
_SETTING_NAME = (
    r"(?i)(.*_)?(ENV|ENVIRONMENT|TARGET|STAGE|PROFILE|REGION|ZONE|MODE|LEVEL|BRANCH|VERSION|NAME"
    r"|USER|EMAIL|HOST|PORT|MODEL|NAMESPACE|CONTEXT|WORKSPACE|PROJECT)|LOGNAME|HOSTNAME|LANG.*"
    r"|LC_.*|TZ"
)
_WORD = r"([A-Za-z]{1,20}\d{0,3}[a-z]?|\d{1,5})"
_WORDS = rf"{_WORD}([ ._/@-]{_WORD}){{0,5}}"


class Restored(NamedTuple):
    variables: dict[str, str]
    notes: list[str]
    changed: Environment | None = None  # What the run keeps from now on.


class Differs(PlaitError):
    def __init__(self, message: str, names: list[str]) -> None:
        super().__init__(message)
        self.names = names


def capture(created: RunCreated, shell: Mapping[str, str], *, keeps_keys: bool) -> Environment:
    values: dict[str, str] = {}
    checksums: dict[str, str] = {}
    named = _named_in(created)
    for name, value in shell.items():
        if name == _LOGIN or is_api_key(name):
            checksums |= {name: ""} if value and (keeps_keys or name == _LOGIN) else {}
        elif _is_tracked(name, named):
            if _is_no_secret(name, value):
                values[name] = value
            else:
                checksums[name] = _checksum(name, value)
    return Environment(values, checksums)


def restore(
    created: RunCreated,
    kept: Environment | None,
    shell: Mapping[str, str],
    *,
    taken: Collection[str] = (),
    takes_new: bool = False,
    keeps_keys: bool = False,
) -> Restored:
    """The `taken` variables are from now on as the shell has them, and so may new ones be.

    `keeps_keys` says whether the run was started to keep API keys, so that a new one would count.
    """
    if kept is None:  # The run is older than this record.
        return Restored(dict(shell), [])
    named, known = _named_in(created), kept.values | kept.checksums
    if unknown := [name for name in taken if name not in shell and name not in known]:
        raise PlaitError(f"--take-env: neither this shell nor the run has {listed(unknown)}")
    new = [name for name in shell if name not in known and name != _LOGIN]
    new = [name for name in new if (keeps_keys if is_api_key(name) else _is_tracked(name, named))]
    taken = {*taken, *(new if takes_new else ())}
    now = capture(created, {n: shell[n] for n in taken if n in shell}, keeps_keys=True)
    values = _without(kept.values, taken) | now.values
    checksums = _without(kept.checksums, taken) | now.checksums
    _require_same(created, checksums, shell)

    left_out = [name for name in new if name not in taken]
    variables = _without(shell, left_out) | values
    if "PATH" in values and "PATH" in shell:  # A program that was missing may be installed now.
        folders = f"{values['PATH']}:{shell['PATH']}".split(":")
        variables["PATH"] = ":".join(dict.fromkeys(folders))
    put_back = [name for name in values if shell.get(name) != values[name] and name != "PATH"]
    notes = [
        f"{listed(sorted(names), 6)}: {what}; --take-env NAME uses this shell's"
        for names, what in (
            (put_back, "set as when the run began"),
            (left_out, "left out, as when the run began"),
        )
        if names
    ]
    notes += [f"{listed(sorted(new), 6)}: new, and kept from now on"] * bool(takes_new and new)
    changed = Environment(values, checksums)
    return Restored(variables, notes, None if changed == kept else changed)


def _require_same(created: RunCreated, checksums: dict[str, str], shell: Mapping[str, str]) -> None:
    lacking = sorted(name for name in checksums if not shell.get(name))
    other = sorted(
        name
        for name, checksum in checksums.items()
        if checksum and shell.get(name) and checksum != _checksum(name, shell[name])
    )
    faults = [f"lacks {listed(lacking, 50)}"] * bool(lacking)
    faults += [f"has another value for {listed(other, 50)}"] * bool(other)
    if faults:
        raise Differs(
            f"run {created.run_id} began in another environment: this one {' and '.join(faults)}. "
            "Plait stores no value that may be secret, so resume from a shell that has the same",
            [*lacking, *other],
        )


def _without(variables: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}


def _named_in(created: RunCreated) -> set[str]:
    """The variables that the graph's own text reads."""
    text = json.dumps([created.definition.graph, created.definition.inputs])
    names = set(re.findall(r"\$\{?([A-Za-z]\w*)", text))
    return {name for name in names if not re.fullmatch(r"(OLD)?PWD|PLAIT_.*|OMG_HOME", name)}


def _is_tracked(name: str, named: set[str]) -> bool:
    if not (name.isascii() and name.isidentifier()):
        return False
    is_wanted = name in named or re.fullmatch(_FOLDERS_OF_THE_USER, name)
    return bool(is_wanted or not re.fullmatch(_OF_THE_SESSION, name))


def _is_no_secret(name: str, value: str) -> bool:
    if not value.isprintable():
        return False
    if re.fullmatch(_SWITCH, value) or (os.path.isabs(value) and os.path.exists(value)):
        return True
    if re.search(_SECRET_NAME, name):
        return False
    if name.endswith("PATH"):
        return name == "PATH" or any(map(os.path.exists, value.split(":")))
    if os.path.isabs(value):
        return (parent := os.path.dirname(value)) != "/" and os.path.isdir(parent)
    return bool(re.fullmatch(_SETTING_NAME, name) and re.fullmatch(_WORDS, value))


def _checksum(name: str, value: str) -> str:
    """Sixteen bits notice a change. The key is in no run's folder, so a journal tells nothing."""
    return hmac.digest(_key(in_home("checksum.key")), os.fsencode(f"{name}={value}"), "sha256")[
        :2
    ].hex()


@cache
def _key(path: str) -> bytes:
    with locked(path), open(path, "r+b") as file:
        if not (key := file.read()):
            file.write(key := os.urandom(32))
            file.flush()
            sync_file(file.fileno())
    return key
