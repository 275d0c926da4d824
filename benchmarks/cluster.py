"""What more workers gain, and what an attempt costs on a cluster. Needs `scripts/setup dev`."""

import argparse
import os
import shutil
import socket
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from harness import ANSWER, COUNT_CALL, HERE, PLAIT, Report, Sandbox, require

SLOTS = 2
TEMPORAL = shutil.which(HERE.parent / ".tools/temporal/bin/temporal") or shutil.which("temporal")


def wait_for(box: Sandbox, text: str) -> None:
    deadline = time.monotonic() + 60
    while text not in box.output():
        require(time.monotonic() < deadline, f"it never said '{text}': {box.output('stderr')}")
        time.sleep(0.05)


@contextmanager
def cluster(driver: Sandbox, workers: int) -> Iterator[str]:
    """A server and workers of its own, each with a home and a clone. Gives the address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    with ExitStack() as stack:
        server = stack.enter_context(Sandbox())
        server.start(TEMPORAL, "server", "start-dev", "--headless", "--port", port)
        wait_for(server, f":{port}")
        for _ in range(workers):
            box = stack.enter_context(Sandbox(driver.claude.read_text()))
            box.env["CALLS"] = driver.env["CALLS"]
            box.run("git", "clone", "-q", driver.work, ".")
            box.start(PLAIT, "worker", "--temporal", f"127.0.0.1:{port}", "--slots", str(SLOTS))
            wait_for(box, "is ready")
        yield f"127.0.0.1:{port}"


def timed(box: Sandbox, nodes: int, *flags: str, is_chain: bool = False) -> float:
    lines = (
        f"  - {{id: n{n}, prompt: Go., depends_on: [{f'n{n - 1}' * (is_chain and n > 0)}]}}\n"
        for n in range(nodes)
    )
    seconds = box.run(PLAIT, "run", box.write("g.yaml", "nodes:\n" + "".join(lines)), *flags)
    box.require_pass(nodes)
    return seconds


def project(stub: str) -> Sandbox:
    box = Sandbox(stub)
    box.write(".gitignore", "g.yaml\n")
    box.run("sh", "-c", "git init -q && git add -A && git commit -qm start")
    return box


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=48)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    require(TEMPORAL, "Temporal's CLI is not installed")
    nodes, repeats = options.nodes, range(options.repeats)
    report = Report(
        f"{nodes} nodes of 2 s on workers of {SLOTS} slots, all on {os.cpu_count()} cores; "
        f"medians of {options.repeats}"
    )

    times = {}
    with project(f"{COUNT_CALL}sleep 2\n{ANSWER}") as box:
        for workers in (1, 4):
            with cluster(box, workers) as address:
                runs = [timed(box, nodes, "--temporal", address) for _ in repeats]
            times[workers] = statistics.median(runs)
            report.figure(f"workers: {workers}", f"{times[workers]:.1f} s")
    gain = times[1] / times[4]
    report.target("four workers against one", f"{gain:.2f}x", "at least 3.2x", gain >= 3.2)

    with project(COUNT_CALL + ANSWER) as box, cluster(box, 1) as address:
        for name, flags in (("here", ()), ("on a worker", ("--temporal", address))):
            gaps = [
                timed(box, nodes + 1, *flags, is_chain=True) - timed(box, 1, *flags)
                for _ in repeats
            ]
            each = 1000 * statistics.median(gaps) / nodes
            report.figure(f"one more instant attempt, {name}", f"{each:.0f} ms")
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
