"""The user's settings: `config.toml` in Plait's home. Nothing in a project can change them."""

from typing import Annotated

import msgspec

from plait.errors import PlaitError
from plait.home import home
from plait.text import MIB, did_you_mean, read_text


class Settings(msgspec.Struct, frozen=True):
    max_concurrency: Annotated[int, msgspec.Meta(ge=1)] = 10
    use_api_key: bool = False
    notify: str = ""


def load_settings() -> Settings:
    path = home() / "config.toml"
    if not path.exists():
        return Settings()
    import tomllib

    try:
        data = tomllib.loads(read_text(path, MIB))
        for key in data:
            if key not in (known := Settings.__struct_fields__):
                hint = did_you_mean(key, known, f"the settings are {', '.join(known)}")
                raise PlaitError(f"{path}: unknown setting '{key}'; {hint}")
        return msgspec.convert(data, Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise PlaitError(f"{path}: {error}") from None
