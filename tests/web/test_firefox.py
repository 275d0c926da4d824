"""The main path in Firefox, which Playwright drives as it is, over WebDriver BiDi."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.support import GATED, View, follow, press

NAMES = ("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")
# No name resolves, so that the browser cannot reach past this machine.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}


@pytest.fixture
def page(box):
    if not (program := next(filter(None, map(shutil.which, NAMES)), None)):
        pytest.skip("Firefox is missing: install it with your system's package manager")
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox", executable_path=program, firefox_user_prefs=OFFLINE, env=box.env
        )
        page, faults = browser.new_page(), []
        page.on("pageerror", faults.append)
        yield page
        browser.close()
        assert not faults


def test_a_gate_is_found_read_sent_back_and_approved(box, page):
    box.graph(GATED)
    box.init_git()
    box.give("go")
    box.plait("run g.yaml", expect=2)
    page.goto(View(box).url)
    follow(page, re.compile("Ship it"))
    expect(page.locator(".diff .added")).to_have_text(["+tool-ran"])
    page.get_by_label("Note").fill("once more")
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("once more")
    press(page, "Reject")
    expect(page.locator(".diff .added")).to_have_count(2)
    press(page, "Approve")
    expect(page.locator("#status")).to_have_text("Passed")
    follow(page, "Graph")
    follow(page, re.compile("^write: "))
    expect(page.locator("#reply")).to_contain_text("second draft")
