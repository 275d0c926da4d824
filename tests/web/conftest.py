import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    names = (
        "chromium",
        "chromium-browser",
        "google-chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
    )
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is missing: install it with your system's package manager")
    with sync_playwright() as playwright:
        # No name resolves, so that a fault in a page cannot reach past this machine.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[rules])


@pytest.fixture
def page(browser):
    """A test fails on a console error, a dialog, or a request to another host."""
    with browser.new_context(viewport={"width": 1360, "height": 860}) as context:
        page = context.new_page()
        page.faults = []
        page.on("console", lambda line: line.type == "error" and page.faults.append(line.text))
        page.on("pageerror", lambda error: page.faults.append(str(error)))
        page.on("dialog", lambda dialog: page.faults.append(dialog.message) or dialog.dismiss())
        page.on(
            "request",
            lambda ask: ask.url.startswith("http://127.0.0.1:") or page.faults.append(ask.url),
        )
        yield page
        assert not page.faults
