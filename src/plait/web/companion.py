"""The web view that `run`, `auto` and `resume` open for their own run.

It is a separate process, so that it can neither slow the run down nor crash it.
"""

import json
import socket
import sys
import threading
import time

from plait.process.companions import (
    browser_command,
    open_browser,
    start_companion,
)
from plait.process.environment import python_module
from plait.web.address import Address, listen

# A browser lets a hidden tab ask only once a minute.
_UNWATCHED_SECONDS = 150
_BROWSER_START_SECONDS = 30


def start_beside(run_id: str) -> str:
    """Gives the view's address."""
    with listen(0) as listener:
        address = Address.of(listener)
        secret = json.dumps(address).encode() + b"\n"
        start_companion([*python_module("plait.web.companion"), run_id], secret, listener.fileno())
    open_browser(address.url_for_browser)
    return address.url


def main() -> None:
    from plait.web.server import Server

    server = Server(Address(*json.loads(sys.stdin.readline())), sys.argv[1])
    first_visit_by = time.monotonic() + _BROWSER_START_SECONDS * bool(browser_command())

    def is_wanted() -> bool:
        """A leg ends just when its gate asks, so an open page keeps the view alive."""
        seen = server.site.last_seen
        return time.monotonic() < (seen + _UNWATCHED_SECONDS if seen else first_visit_by)

    def end_after_leg() -> None:
        sys.stdin.read()
        while is_wanted():
            time.sleep(1)
        server.should_exit = True

    threading.Thread(target=end_after_leg, daemon=True).start()
    with socket.socket(proto=socket.IPPROTO_TCP, fileno=int(sys.argv[2])) as listener:
        listener.set_inheritable(False)
        server.serve_on(listener)


if __name__ == "__main__":
    main()
