"""Calls to a model that belong to no run, such as a chat's turns and a review's."""

from collections.abc import Callable
from functools import partial

from plait.app.events import Listener
from plait.app.observing import driver_for
from plait.app.preflight import note_removed_keys
from plait.driver.leg import Driver
from plait.runs.writer import RunWriter
from plait.settings import load_settings


def call_drivers(listener: Listener, *, use_api_key: bool) -> Callable[[RunWriter], Driver]:
    """Gives what makes the driver for each call."""
    settings = load_settings()
    keeps_keys = settings.use_api_key or use_api_key
    note_removed_keys(listener, keeps_keys)
    return partial(
        driver_for, settings=settings, listener=listener, keeps_keys=keeps_keys, is_call=True
    )
