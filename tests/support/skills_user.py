"""A person with skills and sessions, for the tests of `plait.hosts`."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.support.sandbox import PLAIT

FOLDERS = {"claude": ".claude/skills", "codex": ".agents/skills", "dsh": ".dsh/skills"}
TOPICS = {
    "pdf-forms": "Fill in PDF forms and flatten their fields. Use for fillable PDF documents.",
    "kubernetes-rollout": "Diagnose a stuck Kubernetes rollout: pods, probes and replica sets.",
    "sourdough": "Plan sourdough baking: starter feeding, hydration and proofing times.",
    "postgres-vacuum": "Tune Postgres autovacuum and remove table bloat.",
    "flaky-tests": "Find the cause of flaky tests: ordering, clocks and shared state.",
}
PDF_PROMPT = "fill in this fillable PDF form and flatten the fields"


def lines(tag, size, filler="lorem ipsum"):
    """About `size` characters in which every line is different."""
    width = len(f"{tag}-00000 {filler}\n")
    return "".join(f"{tag}-{number:05} {filler}\n" for number in range(size // width))


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


class User:
    def __init__(self, box):
        self.box = box

    def skill(self, name, body=None, host="claude", about=None, header=""):
        path = self.box.root / FOLDERS[host] / name / "SKILL.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        about = json.dumps(about or TOPICS.get(name) or f"About {name}.")
        body = body or f"BODY-OF-{name}."
        path.write_text(f"---\nname: {name}\ndescription: {about}\n{header}---\n{body}\n", "utf-8")
        return path

    def library(self, host="claude"):
        for name in TOPICS:
            self.skill(name, host=host)

    def delete(self, name, host="claude"):
        shutil.rmtree(self.box.root / FOLDERS[host] / name)

    def choose(self, *selected, mode="each-prompt", suggest=False):
        """Quicker than the commands, which have tests of their own."""
        self.box.home.mkdir(0o700, exist_ok=True)
        config = {"mode": mode, "selected": selected, "suggest": suggest}
        (self.box.home / "injector.json").write_text(json.dumps(config))

    def suggestions_on(self):
        """The command also builds the index, so no test races the background indexer."""
        self.box.plait("skills suggest on")

    def status(self):
        return json.loads(self.box.plait("skills status --json").stdout)

    def states(self):
        return {row["name"]: (row["state"], row["cached"]) for row in self.status()["unresolved"]}

    def log(self):
        path = self.box.home / "hook.log"
        return path.read_text() if path.exists() else ""

    def call(self, argv, stdin):
        box = self.box
        done = subprocess.run(argv, input=stdin, env=box.env, cwd=box.work, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "{}")

    def payload(self, event, **fields):
        usual = {"hook_event_name": event, "session_id": "s1", "cwd": str(self.box.work)}
        return json.dumps(usual | fields).encode()

    def hook(self, event, host="claude", part="1/1", **fields):
        return self.call([PLAIT, "hook", host, "--part", part], self.payload(event, **fields))

    def start(self, source="startup", **fields):
        return context(self.hook("SessionStart", source=source, **fields))

    def prompt(self, prompt="go on", **fields):
        return context(self.hook("UserPromptSubmit", prompt=prompt, **fields))

    def installed_hooks(self, event, host="claude", **fields):
        """Runs the hooks that `plait install` wrote, all at once as the hosts do."""
        file = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}[host]
        (group,) = json.loads((self.box.root / file).read_text())["hooks"][event]
        stdin = self.payload(event, **fields)
        with ThreadPoolExecutor(len(group["hooks"])) as pool:
            argvs = [["/bin/sh", "-c", hook["command"]] for hook in group["hooks"]]
            return [context(output) for output in pool.map(lambda a: self.call(a, stdin), argvs)]

    def files(self):
        """All under the home folder but Plait's own."""
        return {
            os.path.relpath(path, self.box.root): path.is_file() and path.read_bytes()
            for path in self.box.root.rglob("*")
            if not path.is_relative_to(self.box.home)
        }
