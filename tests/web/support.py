import json
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

GATED = """
    name: release
    nodes:
      - id: write
        prompt: |
          [[write until=go sh='echo tool-ran >>notes.txt' reply='**first** draft,second draft']]
          «{{ feedback.ok }}»
        worktree: lane
        success_check: {verify: {command: echo checked-it}}
      - {id: ok, type: gate, depends_on: [write], prompt: "Ship it?", feedback: {rerun: write, max: 2}}
      - {id: ship, depends_on: [ok], run: echo shipped}
"""


class Answer(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class View:
    """A `plait serve`, or the view at a given address."""

    def __init__(self, box, flags="", url=""):
        if not url:
            self.process = box.start(f"serve --port 0 {flags}")
        self.url = url or self.process.stdout.readline().strip()
        self.root, _, self.token = self.url.partition("/?token=")
        self.port = urlsplit(self.url).port

    def at(self, path):
        return f"{self.root}{path}{'&' if '?' in path else '?'}token={self.token}"

    def open(self, method, path, body, headers):
        given = {"X-OMG-Token": self.token} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(
            method, path, body, {name: value for name, value in given.items() if value}
        )
        return connection

    def ask(self, method, path, body=None, **headers):
        connection = self.open(method, path, body, headers)
        try:
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, **headers):
        return self.ask("GET", path, **headers)

    def events(self, path, **headers):
        """Each event of a stream, as its fields."""
        connection, event = self.open("GET", path, None, headers), {}
        try:
            for line in connection.getresponse():
                if name := (parts := line.decode().rstrip("\n").partition(": "))[0]:
                    event[name] = parts[2]
                else:
                    yield event
                    event = {}
        finally:
            connection.close()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=isinstance(name, str)).first.click()


def middle_of(locator):
    """Once it takes clicks."""
    locator.click(trial=True)
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def forgive(page, text):
    """The console errors that the test brought about."""
    page.faults[:] = [fault for fault in page.faults if text not in fault]
