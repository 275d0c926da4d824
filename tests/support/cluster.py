"""A real Temporal server on loopback, and workers that share nothing but it and a git remote."""

import json
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.sandbox import Sandbox, wait_until

TEMPORAL = shutil.which(Path(__file__).parents[2] / ".tools/temporal/bin/temporal") or shutil.which(
    "temporal"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, root):
        self.port, self._root = free_port(), root
        self.address = f"127.0.0.1:{self.port}"

    def start(self, *, is_stored=True):
        flags = ["--db-filename", self._root / "temporal.db"] * is_stored
        argv = [
            TEMPORAL,
            "server",
            "start-dev",
            "--headless",
            "--ip",
            "127.0.0.1",
            "--port",
            str(self.port),
            *flags,
        ]
        with open(log := self._root / "temporal.log", "w") as output:
            self.process = subprocess.Popen(
                argv, env={"HOME": str(self._root)}, stdout=output, stderr=output
            )
        wait_until(
            lambda: f":{self.port}" in log.read_text() or self.process.poll() is not None, 60
        )
        assert self.process.poll() is None, log.read_text()

    def ask(self, *words):
        argv = [TEMPORAL, *words, "--address", self.address, "--output", "json"]
        return json.loads(
            subprocess.run(
                argv, env={"HOME": str(self._root)}, capture_output=True, check=True
            ).stdout
        )

    def kill(self):
        self.process.kill()
        self.process.wait()


class Machine(Sandbox):
    """A worker's. Its stub counts calls by itself, and finds `until` files in its own root."""

    def __init__(self, root, remote, address, flags):
        root.mkdir()
        super().__init__(root)
        self.sh(f"git clone -q {remote} .")
        self._line = f"worker --temporal {address} --json {flags}"

    def launch(self):
        with open(self.root / "worker.log", "a") as log:
            self.process = self.start(self._line, stderr=log)

    def wait_ready(self):
        self.name = json.loads(self.process.stdout.readline() or self.said())["worker"]

    def said(self):
        return (self.root / "worker.log").read_text()

    def crash(self):
        """As in a power cut: the worker, its keeper and its agents."""
        for process in sorted(self.processes(), key=lambda process: process.create_time()):
            with suppress(psutil.Error):
                process.kill()


class Cluster:
    def __init__(self, box):
        self.box, self.server, self.machines = box, Server(box.root), []
        self.remote = box.root / "remote.git"
        self.flags = f"--temporal {self.server.address} --git-remote origin"
        box.write("README", "shared\n")
        box.write(".gitignore", "g.yaml\nbuilt\n")
        box.init_git()
        box.sh(f"git clone -q --bare . {self.remote} && git remote add origin {self.remote}")
        (box.bin / "claude").unlink()

    def workers(self, *flags, launch=True):
        # A space in every path, since a worker's paths go into commands.
        roots = [self.box.root / f"machine {len(self.machines) + n}" for n in range(len(flags))]
        new = [
            Machine(root, self.remote, self.server.address, own)
            for root, own in zip(roots, flags, strict=True)
        ]
        self.machines += new
        if launch:
            for step in (Machine.launch, Machine.wait_ready):
                for machine in new:
                    step(machine)
        return new

    def give(self, name, content=""):
        for machine in self.machines:
            machine.give(name, content)

    def calls(self, tag=None):
        return [call for machine in self.machines for call in machine.calls(tag)]

    def machine_with(self, tag):
        return wait_until(
            lambda: next((machine for machine in self.machines if machine.calls(tag)), None), 60
        )

    def close(self):
        for machine in self.machines:
            print((machine.root / "worker.log").exists() and machine.said())
            machine.close()
        if hasattr(self.server, "process"):
            self.server.kill()
