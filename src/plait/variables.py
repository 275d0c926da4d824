"""The environment variables of the run that this thread is working for."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

# A library cannot change `os.environ`: the program around it, and other runs, share that.
_of_run: ContextVar[Mapping[str, str] | None] = ContextVar("environment", default=None)


@contextmanager
def using_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Children that this thread and its tasks start get these, in place of the process's own."""
    token = _of_run.set(variables)
    try:
        yield
    finally:
        _of_run.reset(token)


def current_environment() -> Mapping[str, str]:
    variables = _of_run.get()
    return os.environ if variables is None else variables
