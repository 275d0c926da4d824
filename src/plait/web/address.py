"""A view's address, and the secrets that give access to it. No secret is written to a file."""

import errno
import os
import socket
from typing import NamedTuple, Self

from plait.errors import PlaitError

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    # asyncio turns off Nagle's delay only for a socket that names its protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((LOOPBACK, port))
        listener.listen()
    except OSError as error:
        listener.close()
        busy = "is in use, perhaps by another `plait serve`"
        why = busy if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise PlaitError(f"port {port} {why}; give --port another, or 0 for any free one") from None
    return listener


class Address(NamedTuple):
    port: int
    token: str
    # Works once. A browser is started with this, since anyone can read a process's arguments.
    ticket: str

    @classmethod
    def of(cls, listener: socket.socket) -> Self:
        return cls(listener.getsockname()[1], os.urandom(32).hex(), os.urandom(32).hex())

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/?token={self.token}"

    @property
    def url_for_browser(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/?token={self.ticket}"
