"""What children inherit."""

import re
import sys
from collections.abc import Collection

from plait.variables import current_environment

# Holds the job's folder. Every process of a job inherits it, however it detaches.
JOB_VARIABLE = "PLAIT_JOB"
# Holds the lane of a git task that is itself in the sandbox.
SANDBOX_VARIABLE = "PLAIT_SANDBOXED_LANE"

_API_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY")
# Inside a git hook these are set, and would point a lane's git at the user's own checkout.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def is_api_key(name: str) -> bool:
    return name.upper() in _API_KEYS


def is_key_of(runtime: str, name: str) -> bool:
    """Only that runtime's agents lose such a key. A project's tests may need it too."""
    from plait.capabilities import capabilities_of  # Too slow for the prompt hook.

    return bool(re.fullmatch(capabilities_of(runtime).api_keys, name))


def api_keys(runtimes: Collection[str] = ()) -> list[str]:
    """The names of the API-key variables that hold a value, with those of these runtimes."""
    return sorted(
        name
        for name, value in current_environment().items()
        if value and (is_api_key(name) or any(is_key_of(runtime, name) for runtime in runtimes))
    )


def child_environment(*, keep_api_keys: bool = False) -> dict[str, str]:
    return {
        name: value
        for name, value in current_environment().items()
        if name not in _GIT_LOCATIONS and (keep_api_keys or not is_api_key(name))
    }


def python_module(name: str) -> list[str]:
    """The argv that runs one of our modules. With -P, a project's files cannot shadow it."""
    return [sys.executable, "-P", "-Xutf8", "-m", name]
