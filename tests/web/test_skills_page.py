"""The Skills page gives the answers that the commands give."""

import json
import re

from playwright.sync_api import expect

from tests.support.skills_user import PDF_PROMPT, User, lines
from tests.web.support import View, follow, forgive, middle_of


def test_a_pin_costs_what_the_command_says_once_a_host_is_wired(box, page):
    user = User(box)
    user.skill("large", lines("large", 8500))
    user.choose("large")
    page.goto(View(box).at("/skills"))
    expect(page.locator("#unwired")).to_contain_text("pins and suggestions do nothing")
    box.plait("install claude")
    expect(page.locator("#unwired")).to_have_count(0)
    cost = json.loads(box.plait("context cost --json").stdout)
    (pinned,) = (file["chars"] for file in cost["files"] if file["kind"] == "pinned")
    chart = page.locator("#figures figure", has_text="Tokens in every session")
    expect(chart.locator(".right")).to_have_text(re.compile(r"2,\d\d\d"))
    shown = int(chart.locator(".right").inner_text().replace(",", ""))
    assert abs(shown - (pinned + cost["skills"][0]["listed_chars"]) / 4) < 1


def test_a_double_click_removes_one_pin_and_a_failed_save_is_undone(box, page):
    user = User(box)
    user.library()
    user.choose("pdf-forms", "sourdough", "flaky-tests")
    page.goto((view := View(box)).at("/skills"))
    spot = middle_of(page.get_by_role("button", name="Remove pdf-forms"))
    # The page's clock stands still, so the second click is prompt however slow the machine is.
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
    page.mouse.click(*spot)
    expect(page.locator("#pin-pdf-forms")).to_have_count(0)
    assert (
        page.evaluate("([x, y]) => document.elementFromPoint(x, y).ariaLabel", spot)
        == "Remove sourdough"
    )
    page.mouse.click(*spot)
    page.clock.resume()
    with page.expect_response(re.compile("api/config")):
        page.get_by_label("once, at the start").click()
    assert user.status()["selected"] == ["sourdough", "flaky-tests"]

    view.process.kill()
    page.get_by_label("Suggest a skill").click()
    expect(page.locator("#toast")).to_contain_text("did not answer")
    expect(page.get_by_label("Suggest a skill")).not_to_be_checked()
    forgive(page, "net::ERR_")


def test_the_router_has_the_commands_library_and_thresholds(box, page):
    User(box).library()
    about = "Rotate the billing gateway's webhook signing secrets."
    box.write(
        "services/api/.claude/skills/hooks/SKILL.md", f"---\ndescription: {about}\n---\nGo.\n"
    )
    box.init_git()
    page.goto(View(box).at("/skills"))
    expect(page.locator("#skill-hooks")).to_be_visible()
    expect(page.locator("#skill-hooks button")).to_have_count(0)  # A pin would not find it.
    page.locator("#request").fill(about)
    answer, suggestion = page.locator("#answer > p").first, page.locator("#suggestion")
    expect(answer).to_contain_text("Matched hooks")
    page.locator("#request").fill(PDF_PROMPT)
    expect(suggestion).to_contain_text("give the agent pdf-forms")
    box.settings("[router]\nsuggest = 0.99\n")
    expect(suggestion).to_contain_text("only name pdf-forms")
    expect(answer).to_contain_text("Matched pdf-forms")
    box.settings("[router]\nfloor = 0.99\nmatch = 0.99\n")
    expect(answer).to_contain_text("No match")
    assert json.loads(box.plait(["skills", "route", PDF_PROMPT]).stdout)["status"] == "no_match"


def test_unused_skills_are_listed_and_an_open_page_learns_of_a_use(box, page):
    user = User(box)
    for name in ("idle", "notes"):
        user.skill(name)
    page.goto(View(box).at("/skills"))
    follow(page, "Unused 2")
    expect(page.locator("#figures")).to_contain_text(re.compile(r"Read \d+s ago"))
    box.run("nodes: [{id: a, prompt: '[[a]]', skills: [notes]}]")
    expect(page.locator("#library tbody a")).to_have_text(["idle"], timeout=90_000)


def test_every_trial_can_be_seen_with_its_cost(box, page):
    User(box).skill("notes")
    box.init_git()
    box.plait("skills eval notes --runs 1 --yes --task '[[t write=done]]' --check 'test -f done'")
    journal = (box.folder / "journal.jsonl").read_bytes()
    for number in range(6):
        (folder := box.home / f"runs/2020{number:02}").mkdir()
        (folder / "journal.jsonl").write_bytes(journal)
    page.goto(View(box).at("/skills"))
    follow(page, "Show 1 older trial")
    expect(page.locator("#trials .total")).to_have_text(["In all, 2 agent calls for $0.02."] * 7)
    expect(page.locator("#trials .means").first).to_contain_text("$0.01 · 15 tokens")
