"""The web view that `run`, `auto` and `resume` open for their own run.

It is a separate process, so that it can neither slow the run down nor crash it.
"""

import json
import socket
import sys
import threading
import time

from plait.process.companions import open_browser, start_companion
from plait.process.environment import python_module
from plait.web.address import Address, listen

# A browser lets a hidden tab ask only once a minute.
_UNWATCHED_SECONDS = 180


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

    def end_after_leg() -> None:
        """A leg ends just when its gate asks, so a person needs time to open the page."""
        sys.stdin.read()
        ended = time.monotonic()
        while time.monotonic() < max(ended, server.site.last_seen) + _UNWATCHED_SECONDS:
            time.sleep(1)
        server.should_exit = True

    threading.Thread(target=end_after_leg, daemon=True).start()
    with socket.socket(proto=socket.IPPROTO_TCP, fileno=int(sys.argv[2])) as listener:
        listener.set_inheritable(False)
        server.serve_on(listener)


if __name__ == "__main__":
    main()
