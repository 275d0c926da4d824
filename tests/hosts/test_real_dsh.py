"""Plait's plugin in the real `dsh`, shown by what that sends to a mock model API."""

import http.client
import json
import re
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from plait.hosts.install.dsh import PLUGIN_SOURCE
from tests.support.mock_api import MockAPI, Reply
from tests.support.sandbox import wait_until
from tests.support.skills_user import PDF_PROMPT, lines

TOOLS = Path(__file__).parent.parent.parent / ".tools"
WHEEL = TOOLS / "dsh"

# Another plugin's skills, which are in no folder.
PROVIDER = """
export const inject = ["skills"];
export function apply(ctx) {
  const invocation = { modelInvocable: true, userInvocable: true };
  const skill = { name: "remote", description: "Far away.", invocation, source: "custom", provider: "far" };
  ctx.skills.registerProvider(() => ({
    name: "far",
    list: async () =>
      process.env.FAR === "down"
        ? { candidates: [], complete: false }
        : [{ ...skill, rank: 1, locator: 1 }],
    async get() {
      if (process.env.FAR === "broken") throw new Error("far is broken");
      return { ...skill, content: "BODY-OF-remote." };
    },
  }));
}
"""

# This wheel's web page does not boot, but the server under it does.
WEB_SERVER = """
- insert:
    - {id: web, name: "@deepseek-ai/dsh-host-webserver", config: {host: 127.0.0.1, port: 0}}
"""
PORT_TELLER = """
import { writeFileSync } from "node:fs";
export const inject = ["webServer"];
export function apply(ctx) {
  writeFileSync("port", String(ctx.webServer.port));
}
"""


class Dsh:
    def __init__(self, box, api):
        self.box, self.api, self.session = box, api, None
        self.argv = [sys.executable, str(WHEEL / "bin/dsh")]
        box.env |= {"DSH_HOME": str(box.root / ".dsh"), "DSH_TELEMETRY_DISABLED": "1"}
        self.env = box.env | {
            "PATH": "/usr/bin:/bin",
            "PYTHONPATH": str(WHEEL),
            "DEEPSEEK_API_KEY": "made-up",
            "DEEPSEEK_BASE_URL": api.url,
        }

    def run(self, *words):
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(
            [*self.argv, *words], env=self.env, cwd=self.box.work, timeout=120, **streams
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def started(self, *words):
        quiet = dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL)
        with subprocess.Popen([*self.argv, *words], env=self.env, cwd=self.box.work, **quiet) as it:
            try:
                yield
            finally:
                it.kill()

    def requests(self):
        """The system prompt and the messages of each, but for those that ask for a title."""
        bodies = (r["body"] for r in self.api.requests if (r["body"] or {}).get("tools"))
        return [json.dumps([body.get("system"), body["messages"]]) for body in bodies]

    def turn(self, prompt, *, resume=False):
        flags = ["--session-id", self.session] if resume else []
        self.session = json.loads(self.run("headless", "--json", *flags, prompt).splitlines()[0])[
            "sessionId"
        ]
        return self.requests()[-1]

    def add_plugin(self, name, source):
        path = self.box.write(f"{name}.mjs", source)
        with open(self.box.root / ".dsh/cordis.patch.yml", "a") as patch:
            patch.write(f"- insert: [{{id: {name}, name: {json.dumps(str(path))}}}]\n")


@pytest.fixture
def dsh(box):
    if not (WHEEL / "bin/dsh").exists():
        pytest.skip("DeepSeek Harness is missing: run scripts/setup dev")
    with MockAPI() as api:
        yield Dsh(box, api)


def bodies_in(request):
    return sorted(re.findall("BODY-OF-([a-z-]+)", request))


def test_each_prompt_keeps_one_exact_copy_through_resumes_and_in_a_subagent(user, box, dsh):
    user.skill("style", "BODY-OF-style. {{x}} {{ odd }} {{{\n" + lines("large", 30_000), host="dsh")
    user.choose("style")
    box.plait("install dsh")
    task = {"description": "Look", "prompt": "SUB-TASK", "run_in_background": False}
    dsh.api.script.append(Reply(tool="subagent", input=task))
    dsh.turn("MAIN-TASK")
    first = dsh.requests()[0]
    assert "{{x}} {{ odd }} {{{" in first and json.dumps(lines("large", 30_000))[1:-1] in first
    assert [bodies_in(text) for text in dsh.requests() if "MAIN-TASK" not in text] == [["style"]]
    dsh.turn("second", resume=True)
    assert bodies_in(dsh.turn("third", resume=True)) == ["style"] and user.log() == ""


def test_start_only_gives_each_once_and_a_deleted_skill_is_unknown(user, box, dsh):
    for name in ("style", "gone", "typed"):
        user.skill(name, f"BODY-OF-{name}. {{{{x}}}}", host="dsh")
    user.choose("gone", "style", "typed", mode="start-only")
    box.plait("install dsh")
    first = dsh.turn("/typed now")
    assert bodies_in(first) == ["gone", "style", "typed"] and first.count("{{x}}") == 3
    for record in box.home.glob("sessions/*.json"):
        record.unlink()
    dsh.turn("second", resume=True)
    assert bodies_in(dsh.turn("third", resume=True)) == ["gone", "style", "typed"]
    user.delete("gone", host="dsh")
    user.library(host="dsh")
    user.suggestions_on()
    assert bodies_in(dsh.turn(PDF_PROMPT)) == ["pdf-forms", "style", "typed"]
    assert user.states() == {"gone": ("unknown", False)}


def test_another_provider_s_skill_is_served_and_outlasts_its_failures(user, box, dsh):
    user.choose("remote")
    box.plait("install dsh")
    dsh.add_plugin("far", PROVIDER)
    assert bodies_in(dsh.turn("first")) == ["remote"]
    for failure, state in (("broken", "load-failed"), ("down", "unavailable")):
        dsh.env["FAR"] = failure
        assert bodies_in(dsh.turn(failure, resume=True)) == ["remote"]
        (record,) = (json.loads(path.read_text()) for path in box.home.glob("sessions/*.json"))
        assert record["unresolved"]["remote"][0] == state and "remote" in record["copies"]


def test_a_session_goes_on_when_plait_is_gone(user, box, dsh):
    user.skill("style", host="dsh")
    user.choose("style")
    box.plait("install dsh")
    patch = box.root / ".dsh/cordis.patch.yml"
    patch.write_text(patch.read_text().replace(sys.executable, "/removed/python"))
    assert bodies_in(dsh.turn("go")) == []


def test_the_routes_follow_the_live_catalogue_and_check_who_asks(user, box, dsh):
    user.skill("style", host="dsh")
    user.skill("gone", host="dsh")
    user.choose("gone", "remote")
    box.plait("install dsh")
    with open(box.root / ".dsh/cordis.patch.yml", "a") as patch:
        patch.write(WEB_SERVER)
    dsh.add_plugin("far", PROVIDER)
    dsh.add_plugin("teller", PORT_TELLER)
    dsh.api.script.append(Reply(delay=300, repeat=True))

    def ask(method="GET", path="", body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(method, f"/skill-injector/api{path}", body, headers)
            response = connection.getresponse()
            assert response.getheader("cache-control") == "no-store"
            return response.status, json.load(response)

    with dsh.started("headless", "wait"):
        wait_until(dsh.requests, 90)
        port = int((box.work / "port").read_text())
        status, snapshot = ask()
        assert (status, snapshot["missing"], snapshot["canRemove"]) == (200, [], True)
        assert {"gone", "remote", "style"} <= {skill["name"] for skill in snapshot["available"]}
        user.delete("gone", host="dsh")
        wait_until(lambda: [row["state"] for row in ask()[1]["unresolved"]] == ["unknown"])

        config = json.dumps({"mode": "start-only", "selected": ["style", "remote"]})
        refused = [
            ask("PUT", "/config", config, Origin="http://elsewhere.example"),
            ask("PUT", "/config", config, Host="elsewhere.example"),
            ask("POST", "/config", config),
            ask("PUT", "/config", "{"),
            ask("PUT", "/config", config.replace("style", "Bad Name")),
        ]
        assert [status for status, _ in refused] == [403, 403, 405, 400, 400]
        assert all(body["ok"] is False and body["error"] for _, body in refused)
        assert ask()[1]["selected"] == ["gone", "remote"]
        saved = ask("PUT", "/config", config, Origin=f"http://127.0.0.1:{port}")
        assert saved == ask() and (saved[1]["mode"], saved[1]["missing"]) == ("start-only", [])
    assert user.status()["selected"] == ["style", "remote"]


def test_dsh_plugin_add_takes_the_package(user, box, dsh):
    user.skill("style", host="dsh")
    user.choose("style")
    if not ((pnpm := TOOLS / "node_modules/.bin/pnpm").exists() and (node := shutil.which("node"))):
        pytest.skip("pnpm is missing: install Node.js and npm, then run scripts/setup dev")
    (box.bin / "pnpm").symlink_to(pnpm.resolve())
    (box.bin / "node").symlink_to(node)
    dsh.env |= {"PATH": box.env["PATH"], "npm_config_update_notifier": "false"}
    package = shutil.copytree(PLUGIN_SOURCE, box.root / "package")
    dsh.run("plugin", "--profile", "headless", "add", "--offline", str(package))
    assert bodies_in(dsh.turn("go")) == ["style"]
