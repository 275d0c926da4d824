"""What children inherit."""

import os
import sys

# Holds the job's folder. Every process of a job inherits it, however it detaches.
JOB_VARIABLE = "PLAIT_JOB"

_API_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY")
# Inside a git hook these are set, and would point a lane's git at the user's own checkout.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def api_keys() -> list[str]:
    """The names of the API-key variables that hold a value."""
    return sorted(name for name in os.environ if name.upper() in _API_KEYS and os.environ[name])


def child_environment(*, keep_api_keys: bool = False) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name not in _GIT_LOCATIONS and (keep_api_keys or name.upper() not in _API_KEYS)
    }


def python_module(name: str) -> list[str]:
    """The argv that runs one of our modules. With -P, a project's files cannot shadow it."""
    return [sys.executable, "-P", "-Xutf8", "-m", name]
