"""Who a call goes to. One that leaves out the user's settings must not thereby go elsewhere."""

import json
import re
from contextlib import suppress
from typing import Any

from plait.capabilities import capabilities_of
from plait.errors import PlaitError
from plait.process.commands import run_command
from plait.process.environment import child_environment
from plait.runtimes import RUNTIMES
from plait.runtimes.codex import nearest_effort
from plait.text import listed

_CLOUDS = r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_AWS|ANTHROPIC_GOOGLE_CLOUD)"
_ENDPOINTS = rf"{_CLOUDS}|CLAUDE_CODE_USE_GATEWAY|ANTHROPIC_BASE_URL"
_LOGINS = r"ANTHROPIC_API_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN|apiKeyHelper"
# These can hold a credential, and Plait forwards none.
_SECRET_FIELDS = ("experimental_bearer_token", "http_headers")
_WAY_OUT = "--accept-loaded-user-config, which loads all your settings"


def billing_note(runtime: str, provider: str) -> str:
    return f"{runtime} is billed by a cloud provider ({provider}), not to a subscription"


def cloud_in_environment(runtime: str) -> str:
    """The cloud provider that variables choose, as the CLI calls it; empty if they choose none."""
    for name, value in child_environment().items() if _host(runtime) == "claude" else ():
        if (cloud := re.fullmatch(_CLOUDS, name)) and value.lower() in ("1", "true", "yes", "on"):
            first, *rest = cloud[1].lower().split("_")
            return first + "".join(map(str.title, rest))
    return ""


def needs_user_settings(runtime: str) -> bool:
    """Whether they say who is called, in a way that cannot be passed on."""
    if _host(runtime) == "codex":
        return bool(_codex_secrets())
    return bool(_claude_choices(f"{_ENDPOINTS}|{_LOGINS}"))


def require_same_provider(runtime: str, *, keeps_keys: bool) -> None:
    """For a goal, before its plan is paid for. The planner loads the user's settings."""
    lead = "planned nodes do not load {}, so they would lack {} and {}"
    if _host(runtime) == "codex":
        if secrets := _codex_secrets():
            problem = lead.format(_codex_path(), listed(secrets), "could not use your provider")
            raise PlaitError(f"{problem}. Use env_key or env_http_headers there, or {_WAY_OUT}")
        return
    if endpoints := _claude_choices(_ENDPOINTS):
        names, effect = endpoints + _claude_choices(_LOGINS), "go to another provider"
    elif (names := _claude_choices(_LOGINS)) and not _has_other_login(runtime, keeps_keys):
        effect = "not be logged in"
    else:
        return
    raise PlaitError(
        f"{lead.format(_claude_path(), listed(names), effect)}. Export the provider's variables "
        f"in this shell (a key or token also needs --use-api-key), or give {_WAY_OUT}"
    )


def provider_settings(runtime: str) -> tuple[str, ...]:
    """Each `key=value` that sends codex where the user's own settings do."""
    if _host(runtime) != "codex":
        return ()
    config = _codex_config()
    chosen = {k: v for k, v in config.items() if k in ("model_provider", "openai_base_url")}
    if chosen and "model" in config:
        chosen["model"] = config["model"]  # A provider has its own names for models.
    if own := {k: v for k, v in _codex_provider(config).items() if k not in _SECRET_FIELDS}:
        chosen["model_providers"] = {config["model_provider"]: own}
    return tuple(f"{key}={_as_toml(value)}" for key, value in chosen.items())


def effort_for_default_model(runtime: str, effort: str) -> str:
    """The user's settings may name a model that lacks it, and codex would send it anyway."""
    if not effort or _host(runtime) != "codex":
        return effort
    return nearest_effort(effort, str(_codex_config().get("model", "")))


def _host(runtime: str) -> str:
    return capabilities_of(runtime).skills_host


def _claude_path() -> str:
    # `plait.skills` is slow to import, and most runs read no settings.
    from plait.skills.places import host_folder

    return f"{host_folder('claude')}/settings.json"


def _claude_choices(pattern: str) -> list[str]:
    """The names that the user's settings set, and the shell does not set alike."""
    from plait.skills.claude_settings import read_json, table

    settings, shell = read_json(_claude_path()), child_environment(keep_api_keys=True)
    chosen = table(settings.get("env")) | {"apiKeyHelper": settings.get("apiKeyHelper")}
    return [
        name
        for name, value in chosen.items()
        if re.fullmatch(pattern, name) and value not in (None, "", "0", 0, shell.get(name))
    ]


def _has_other_login(runtime: str, keeps_keys: bool) -> bool:
    cli = RUNTIMES[runtime]
    argv = [cli.program, "--setting-sources=", *cli.login_check]
    return not run_command(argv, env=child_environment(keep_api_keys=keeps_keys)).exit_code


def _codex_path() -> str:
    from plait.skills.places import host_folder

    return f"{host_folder('codex')}/config.toml"


def _codex_config() -> dict[str, Any]:
    from plait.skills.hosts import read_codex_config

    with suppress(PlaitError):  # codex itself says what is wrong with it.
        return read_codex_config(_codex_path())
    return {}


def _codex_provider(config: dict[str, Any]) -> dict[str, Any]:
    from plait.skills.claude_settings import table

    return table(table(config.get("model_providers")).get(str(config.get("model_provider"))))


def _codex_secrets() -> list[str]:
    provider = _codex_provider(_codex_config())
    return [field for field in _SECRET_FIELDS if field in provider]


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_toml(k)}={_as_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)
