"""How the web view bears many runs, idleness and a large run. Needs Chromium and `.[dev]`."""

import argparse
import shutil
import sys
import time
from functools import partial
from urllib.request import urlopen

import psutil
from harness import PLAIT, Report, Sandbox, medians, require
from playwright.sync_api import Page, expect, sync_playwright
from run_list import fill


class View:
    def __init__(self, box: Sandbox) -> None:
        self.process = psutil.Process(box.start(PLAIT, "serve", "--port", "0").pid)
        while not box.output().endswith("\n"):
            time.sleep(0.01)
        self.url = box.output().strip()

    def first_page(self, *, is_whole: bool = True) -> float:
        began = time.perf_counter()
        with urlopen(self.url) as response:
            text = response.read().decode()
        seconds = time.perf_counter() - began
        self.is_reading = "Still reading" in text
        require(text.count('class="card ') == 24, "the page does not have its 24 cards")
        require(not (is_whole and self.is_reading), "the page does not count every run")
        return seconds

    def idle_share(self, page: Page, seconds: float) -> float:
        """Of one core, in percent, with the dashboard open."""
        page.goto(self.url)
        before = sum(self.process.cpu_times()[:2])
        page.wait_for_timeout(seconds * 1000)
        return 100 * (sum(self.process.cpu_times()[:2]) - before) / seconds


def first_ever_page(box: Sandbox) -> float:
    """From a new server that has no index to go on."""
    shutil.rmtree(box.runs.parent / "cache", ignore_errors=True)
    view = View(box)
    urlopen(view.url.partition("?")[0] + "static/icon.svg").close()
    seconds = view.first_page(is_whole=False)
    view.process.kill()
    return seconds


def large_run(report: Report, page: Page, nodes: int) -> None:
    width = 10
    lines = (
        f"  - {{id: n{n}, prompt: Go., depends_on: [{f'n{n - width}' * (n >= width)}]}}\n"
        for n in range(nodes)
    )
    with Sandbox() as box:
        box.time_graph(box.write("g.yaml", "nodes:\n" + "".join(lines)), nodes)
        url = View(box).url.replace("/?", f"/run/{max(box.runs.iterdir()).name}/?")

        def load() -> float:
            began = time.perf_counter()
            page.goto(url)
            require(page.locator(".tile").count() == nodes, "not every node is drawn")
            return time.perf_counter() - began

        def choose() -> float:
            began = time.perf_counter()
            page.locator("#tile-n5 a").dispatch_event("click")
            expect(page.locator("#panel h2")).to_have_text("n5")
            return time.perf_counter() - began

        for name, seconds in medians({"load": load, "open a node": choose}, 1).items():
            report.figure(f"{nodes:,} nodes: {name}", f"{seconds:.2f} s")
        frame = page.evaluate("""async () => {
            const [canvas, began] = [document.querySelector("#canvas"), performance.now()];
            for (let step = 0; step < 120; step++) {
                canvas.dispatchEvent(new WheelEvent("wheel", {deltaY: 20, bubbles: true}));
                await new Promise(requestAnimationFrame);
            }
            return (performance.now() - began) / 120;
        }""")
        report.figure(f"{nodes:,} nodes: panning", f"{1000 / frame:.0f} frames/s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--few", type=int, default=100)
    parser.add_argument("--many", type=int, default=10_000)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--idle-seconds", type=float, default=65, help="a sweep comes each minute")
    options = parser.parse_args()
    few, many = options.few, options.many
    report = Report("The web view")

    with Sandbox() as small, Sandbox() as large, sync_playwright() as playwright:
        boxes = {few: small, many: large}
        for count, box in boxes.items():
            fill(box, count)
        cold = medians({n: partial(first_ever_page, box) for n, box in boxes.items()}, 5)
        views = {count: View(box) for count, box in boxes.items()}
        for view in views.values():
            while view.first_page(is_whole=False) and view.is_reading:
                time.sleep(2)
        warm = medians({count: view.first_page for count, view in views.items()}, 51)
        for name, times in (("a new server's first page", cold), ("the first page again", warm)):
            report.figure(name, f"{times[few] * 1e3:.1f} ms", f"at {few:,} runs")
            report.ratio(f"  at {many:,} runs", times[many] / times[few], 2)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        share = views[many].idle_share(page, options.idle_seconds)
        report.target(f"idle at {many:,} runs, of a core", f"{share:.2f}%", "under 2%", share < 2)
        large_run(report, page, options.nodes)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
