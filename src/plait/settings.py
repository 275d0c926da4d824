"""The user's settings: `config.toml` in Plait's home. Nothing in a project can change them."""

from typing import Annotated, Any

import msgspec

from plait.config import config_path, read_config
from plait.errors import PlaitError
from plait.text import did_you_mean


class Settings(msgspec.Struct, frozen=True):
    max_concurrency: Annotated[int, msgspec.Meta(ge=1)] = 10
    use_api_key: bool = False
    allow_extra_usage: bool = False
    keep_awake: bool = True
    sandbox: bool = False
    sandbox_write: list[Annotated[str, msgspec.Meta(pattern=r"\A(/|~/)[^\x00]*\Z")]] = []
    notify: str = ""
    allow_tools: list[str] = []
    temporal: str = ""
    git_remote: str = ""
    worker_timeout_seconds: Annotated[float, msgspec.Meta(ge=3, le=86400)] = 60
    router: dict[str, float] = {}
    """`plait.skills` reads and checks this table itself, to start quickly."""
    context: dict[str, Any] = {}
    """`plait.context` does the same with this one."""
    runtimes: dict[str, Any] = {}
    """`plait.own_runtimes` checks this one."""


def load_settings() -> Settings:
    data = read_config()
    for key in data:
        if key not in (known := Settings.__struct_fields__):
            hint = did_you_mean(key, known, f"the settings are {', '.join(known)}")
            raise PlaitError(f"{config_path()}: unknown setting '{key}'; {hint}")
    try:
        return msgspec.convert(data, Settings)
    except msgspec.ValidationError as error:
        raise PlaitError(f"{config_path()}: {error}") from None
