"""The main path in Firefox, through its own WebDriver: Playwright cannot drive an ESR build."""

import json
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from tests.support.sandbox import wait_until
from tests.web.support import GATED, View

NAMES = ("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")
# No name resolves, so that the browser cannot reach past this machine.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "marionette.port": 0,
}
PATIENCE = 120


class Refused(Exception):
    pass


class Firefox:
    """A client of Marionette, whose messages are `LENGTH:JSON`."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.ask("NewSession")

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise Refused(error["message"])
        return result.get("value")

    def on(self, selector, command, **parameters):
        """Waits for an element that takes the command."""

        def attempt():
            with suppress(Refused):
                found = self.ask("FindElement", using="css selector", value=selector)
                return [self.ask(command, id=next(iter(found.values())), **parameters)]

        return wait_until(attempt, PATIENCE)[0]

    def click(self, selector):
        self.on(f"{selector}:not([aria-disabled], [inert] *)", "ElementClick")

    def wait_for(self, selector, text):
        wait_until(lambda: text in self.on(selector, "GetElementText"), PATIENCE)


@pytest.fixture
def firefox(box):
    if not (program := next(filter(None, map(shutil.which, NAMES)), None)):
        pytest.skip("Firefox is missing: install it with your system's package manager")
    (profile := box.root / "profile").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    argv = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(argv, env=box.env) as process:
        try:
            file = profile / "MarionetteActivePort"
            port = wait_until(lambda: file.exists() and file.read_text(), PATIENCE)
            with (
                socket.create_connection(("127.0.0.1", int(port)), PATIENCE) as link,
                link.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.kill()


def test_a_gate_is_found_read_sent_back_and_approved(box, firefox):
    box.graph(GATED)
    box.init_git()
    box.give("go")
    box.plait("run g.yaml", expect=2)
    firefox.ask("Navigate", url=View(box).url)
    firefox.click(".need")
    firefox.wait_for(".diff .added", "+tool-ran")
    firefox.on("textarea", "ElementSendKeys", text="once more")
    firefox.ask("Refresh")
    assert firefox.on("textarea", "GetElementProperty", name="value") == "once more"
    firefox.click(".decision .danger")
    firefox.wait_for("#files", "+2")
    assert "once more" in box.calls("write")[1]["prompt"]
    firefox.click(".decision .primary")
    firefox.wait_for("#status", "Passed")
    firefox.click("#views a:nth-child(2)")
    firefox.click("#tile-write rect")
    firefox.wait_for("#reply", "second draft")
