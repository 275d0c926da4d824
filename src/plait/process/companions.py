"""The processes around a web view: its server, the browser, and whoever is calling it."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress

from plait.process.background import start_in_background
from plait.process.environment import JOB_VARIABLE


def start_companion(argv: list[str], secret: bytes, descriptor: int) -> None:
    """It finds the secret on its stdin, which stays open for as long as this process lives.

    Arguments and variables would not do: any process of the user's can read those.
    Its last argument is the number of the descriptor that it is handed.
    """
    reader, writer = os.pipe()
    os.write(writer, secret)
    try:
        start_in_background([*argv, str(descriptor)], stdin=reader, keep=(descriptor,))
    finally:
        os.close(reader)


def browser_command() -> list[str]:
    """Empty if there is no screen. `webbrowser` would then put a text browser over our output."""
    choices = os.environ.get("BROWSER", "").split(os.pathsep)
    if sys.platform == "darwin":
        choices.append("open")
    if os.environ.get("WSL_DISTRO_NAME"):
        choices.append("wslview")
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        choices.append("xdg-open")
    for choice in choices:
        with suppress(ValueError):
            words = [choice] if shutil.which(choice) else shlex.split(choice)
            if words and (program := shutil.which(words[0])):
                return [program, *words[1:]]
    return []


def open_browser(url: str) -> None:
    if words := browser_command():
        argv = [word.replace("%s", url) for word in words]
        with suppress(OSError):  # The address has been printed too.
            start_in_background([*argv, url] if argv == words else argv)


def is_called_from_job(port: int, counts: Callable[[str], bool]) -> bool:
    """Whether a connection from this local port belongs to a job whose folder `counts`."""
    import psutil

    from plait.process.tree import UNREADABLE

    inside: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(*UNREADABLE):
            if process not in inside and counts(process.environ().get(JOB_VARIABLE, "")):
                inside |= {process, *process.children(recursive=True)}
    for process in inside:
        with suppress(psutil.Error, OSError):
            if any(link.laddr.port == port for link in process.net_connections("tcp")):
                return True
    return False
