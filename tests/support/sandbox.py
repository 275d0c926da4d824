"""A project folder, a home and an environment built from scratch, in which to run `plait`."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil

STUBS = Path(__file__).parent / "bin"
PLAIT = Path(sys.executable).with_name("plait")


def read_lines(path):
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Sandbox:
    def __init__(self, root):
        self.root = root.resolve()
        self.work = self.root / "work"
        self.home = self.root / "plait-home"
        self.bin = self.root / "bin"
        for folder in (self.work, self.bin, self.root / "tmp"):
            folder.mkdir()
        (self.bin / "claude").symlink_to(STUBS / "claude")
        self.env = {
            "PATH": f"{self.bin}:{PLAIT.parent}:/usr/bin:/bin",
            "HOME": str(self.root),
            "TMPDIR": str(self.root / "tmp"),
            "PLAIT_HOME": str(self.home),
            "SCRIPTED_LOG": str(self.root / "calls.jsonl"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "file",
            **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
        }
        self._started = []

    def write(self, name, text):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def graph(self, text):
        return self.write("g.yaml", text)

    def give(self, name, content=""):
        """A file for the stub's `until`, `from`, `events` or `result`."""
        text = content if isinstance(content, str) else json.dumps(content)
        (self.root / name).write_bytes(text.encode())

    def settings(self, text):
        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_text(text)

    def start(self, line, **options):
        """Starts `plait` with the words of `line`, or with a list of words."""
        words = shlex.split(line) if isinstance(line, str) else line
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        defaults = {"cwd": self.work, "env": self.env, "encoding": "utf-8", "errors": "replace"}
        self._started.append(subprocess.Popen([PLAIT, *words], **streams | defaults | options))
        return self._started[-1]

    def finish(self, process, expect=0):
        stdout, stderr = process.communicate(timeout=120)
        log = self.home / "error.log"
        assert not log.exists(), log.read_text()
        assert "Traceback" not in (stderr or ""), stderr
        assert expect in (None, process.returncode), f"exit {process.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def plait(self, line, expect=0, **options):
        return self.finish(self.start(line, **options), expect)

    def run(self, graph, flags="", expect=0):
        self.graph(graph)
        return self.plait(f"run g.yaml {flags}", expect)

    def sh(self, command, cwd=None):
        done = subprocess.run(
            command, shell=True, cwd=cwd or self.work, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def init_git(self):
        self.sh("git init -q -b main . && git add -A && git commit -qm start --allow-empty")

    def show(self, run="last"):
        return json.loads(self.plait(f"show {run} --json").stdout)

    def nodes(self, field="verdict"):
        return {name: node[field] for name, node in self.show()["nodes"].items()}

    @property
    def folder(self):
        """That of the newest run."""
        return max(self.home.glob("runs/[0-9]*"))

    def artifact(self, node):
        return (self.folder / f"{node.replace('/', '~')}.out").read_bytes().decode()

    def events(self):
        return read_lines(self.folder / "events.jsonl")

    def has_record(self, kind, node=None):
        journals = self.home.glob("runs/[0-9]*/journal.jsonl")
        records = [record for journal in journals for record in read_lines(journal)]
        return any(r["record"] == kind and node in (None, r.get("node")) for r in records)

    def calls(self, tag=None):
        return [
            call for call in read_lines(self.root / "calls.jsonl") if tag in (None, call["tag"])
        ]

    def tags(self):
        return [call["tag"] for call in self.calls()]

    def processes(self):
        """Those that were started from this sandbox and still live."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.environ().get("SCRIPTED_LOG") == self.env["SCRIPTED_LOG"]:
                    found.append(process)
        return [process for process in found if process.pid != os.getpid()]

    def close(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        for process in self._started:
            with process:
                process.kill()
