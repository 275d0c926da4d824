"""What the benchmarks share: a sandbox, an instant `claude`, timing, memory and the report."""

import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

Json = dict[str, Any]
Word = str | Path
Key = TypeVar("Key")

HERE = Path(__file__).resolve().parent
PLAIT = Path(sys.executable).with_name("plait")
MB = 10**6

INIT = {"type": "system", "subtype": "init", "session_id": "stub", "apiKeySource": "none"}
RESULT = {
    "type": "result",
    "subtype": "success",
    "is_error": False,
    "result": "DONE",
    "session_id": "stub",
    "total_cost_usd": 0.01,
    "num_turns": 1,
}
# Shell built-ins only, so that a call is one process.
SCRIPT = '#!/bin/sh\n[ "$1" = --version ] && exit\n'
COUNT_CALL = SCRIPT + 'echo >>"$CALLS"\n'
ANSWER = f"printf '%s\\n' '{json.dumps(INIT)}' '{json.dumps(RESULT)}'\n"


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"The benchmark is void: {problem}")


class Sandbox:
    """A project folder, a home and an environment that inherit nothing from the caller's."""

    def __init__(self, stub: str = COUNT_CALL + ANSWER) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="plait-benchmark-")).resolve()
        self.work = self.root / "work"
        self.runs = self.root / "plait-home/runs"
        self.calls = self.root / "calls"
        self.claude = self.root / "bin/claude"
        self.env = {
            "PATH": f"{self.claude.parent}:/usr/bin:/bin",
            "HOME": str(self.root),
            "TMPDIR": str(self.root / "tmp"),
            "PLAIT_HOME": str(self.runs.parent),
            "CALLS": str(self.calls),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{role}_NAME": "benchmark" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "benchmark@example.com" for role in ("AUTHOR", "COMMITTER")},
        }
        for folder in (self.work, self.claude.parent, self.root / "tmp"):
            folder.mkdir()
        self.calls.touch()
        self.claude.write_text(stub)
        self.claude.chmod(0o755)
        self._started: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._started:
            process.kill()
            process.wait()
        for orphan in self.processes():
            with suppress(psutil.Error):
                orphan.kill()
        shutil.rmtree(self.root, ignore_errors=True)

    def processes(self) -> list[psutil.Process]:
        """Orphans have lost their parent, but not the sandbox's environment."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError, SystemError):
                if (process := psutil.Process(pid)).environ().get("CALLS") == str(self.calls):
                    found.append(process)
        return found

    def count_leftovers(self) -> int:
        """A killed driver's keeper may still be on its way out, so it gets a few seconds."""
        deadline = time.monotonic() + 5
        while (left := self.processes()) and time.monotonic() < deadline:
            time.sleep(0.02)
        return len(left)

    def keep(self) -> Path:
        """Copies it to where it can be looked into later."""
        kept = Path(tempfile.mkdtemp(prefix="plait-kept-"))
        with suppress(shutil.Error):  # A socket cannot be copied.
            shutil.copytree(self.root, kept, symlinks=True, dirs_exist_ok=True)
        return kept

    def write(self, name: str, text: str) -> Path:
        path = self.work / name
        path.write_text(text, encoding="utf-8")
        return path

    def start(self, *argv: Word, stdin: Word = os.devnull) -> "subprocess.Popen[bytes]":
        """Output goes to files, so that no reader competes with what is timed."""
        with (
            open(stdin, "rb") as source,
            open(self.root / "stdout", "wb") as out,
            open(self.root / "stderr", "wb") as err,
        ):
            process = subprocess.Popen(
                argv, stdin=source, stdout=out, stderr=err, cwd=self.work, env=self.env
            )
        self._started.append(process)
        return process

    def output(self, stream: str = "stdout") -> str:
        """That of the latest command."""
        return (self.root / stream).read_text(encoding="utf-8", errors="replace")

    def finish(self, process: "subprocess.Popen[bytes]") -> None:
        if status := process.wait():
            said = self.output()[-1000:] + self.output("stderr")[-1000:]
            require(False, f"{process.args!r} ended with {status}\n{said}")

    def run(self, *argv: Word, stdin: Word = os.devnull) -> float:
        """Gives the seconds from start to exit."""
        began = time.perf_counter()
        process = self.start(*argv, stdin=stdin)
        process.wait()
        seconds = time.perf_counter() - began
        self.finish(process)
        return seconds

    def ask(self, *words: str) -> Any:
        self.run(PLAIT, *words, "--json")
        return json.loads(self.output())

    def require_calls(self, expected: int) -> None:
        """Counts the calls since the last count."""
        made = self.calls.read_bytes().count(b"\n")
        require(made == expected, f"the stub was called {made} times, not {expected}")
        self.calls.write_bytes(b"")

    def require_pass(self, calls: int) -> Json:
        """Checks the newest run, whose calls cost a cent each, and gives its details."""
        run: Json = self.ask("show", "last")
        verdicts = {run["status"], *(node["verdict"] for node in run["nodes"].values())}
        require(verdicts == {"PASS"}, f"the run's verdicts are {verdicts}")
        require(round(run["cost_usd"] * 100) == calls, f"{calls} calls cost {run['cost_usd']}")
        self.require_calls(calls)
        return run

    def time_graph(self, graph: Path, calls: int) -> float:
        seconds = self.run(PLAIT, "run", graph)
        self.require_pass(calls)
        return seconds

    def peak_megabytes(self, graph: Path) -> tuple[float, float]:
        """Runs a graph, and gives the peak resident memory of the driver and of its keeper.

        Their sum is an upper bound: the peaks need not coincide, and shared pages count twice.
        """
        process = self.start(PLAIT, "run", graph)
        driver, keeper = psutil.Process(process.pid), None
        peaks = [0, 0]
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                peaks[0] = max(peaks[0], _peak_bytes(driver))
                if keeper := keeper or next(filter(is_keeper, driver.children()), None):
                    peaks[1] = max(peaks[1], _peak_bytes(keeper))
            time.sleep(0.002)
        self.finish(process)
        require(all(peaks), "the run ended before its memory could be read")
        return peaks[0] / MB, peaks[1] / MB


def is_keeper(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return "plait.process.keeper" in process.cmdline()
    return False


def _peak_bytes(process: psutil.Process) -> int:
    """Linux keeps a high-water mark. Elsewhere a spike between two samples is missed."""
    if sys.platform != "linux":
        return int(process.memory_info().rss)
    mark = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(mark[1]) * 1024 if mark else 0


def medians(trials: Mapping[Key, Callable[[], float]], repeats: int) -> dict[Key, float]:
    """The trials take turns, each round from the next one, so that drift falls on all alike."""
    names = list(trials)
    samples: dict[Key, list[float]] = {name: [] for name in names}
    for turn in range(repeats):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(trials[name]())
    return {name: statistics.median(values) for name, values in samples.items()}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


class Report:
    def __init__(self, title: str) -> None:
        self.exit_code = 0
        print(title)
        print(
            f"{_processor()}, {os.cpu_count()} cores, "
            f"{psutil.virtual_memory().total / 2**30:.0f} GiB, "
            f"{platform.system()} {platform.release()}, Python {platform.python_version()}, "
            f"load {os.getloadavg()[0]:.1f}\n",
            flush=True,
        )

    def figure(self, name: str, value: str, remark: str = "") -> None:
        print(f"{name:<48}{value:>12}   {remark}".rstrip(), flush=True)

    def target(self, name: str, value: str, target: str, is_met: bool) -> None:
        self.figure(name, value, f"target {target}: {'met' if is_met else 'missed'}")
        self.exit_code |= not is_met

    def ratio(self, name: str, value: float, most: float) -> None:
        self.target(name, f"{value:.2f}x", f"at most {most:g}x", value <= most)

    def memory(self, peaks: list[tuple[float, float]], under: float) -> None:
        driver, keeper = sorted(peaks, key=sum)[len(peaks) // 2]
        name = f"peak memory: driver {driver:.0f} + keeper {keeper:.0f}"
        total = driver + keeper
        self.target(name, f"{total:.1f} MB", f"under {under:g} MB", total < under)
