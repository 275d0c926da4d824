"""Coming back to a night's work: finding it, reading it, and acting on it."""

import re

from playwright.sync_api import expect

from tests.proof.support import TESTS, graph_of, project
from tests.web.support import View, follow, forgive, press

NIGHT = """
    name: night
    on_fail: continue
    nodes:
      - id: each
        for_each:
          - {title: Add a greeting, does: "hi write=hi.txt"}
          - {title: Choose a port, does: "port write=port.txt reply='QUESTION: Which port?,DONE'"}
          - {title: Mend the parser, does: "parser exit=1"}
        worktree: lane
        nodes:
          - {id: write, prompt: "[[{{ item.does }}]]", may_ask: true, commit: true}
          - {id: test, depends_on: [write], run: "true"}
      - {id: all, type: merge, depends_on: [each], worktree: result}
"""


def test_a_night_is_answered_skipped_and_applied_from_its_report(box, page):
    box.graph(NIGHT)
    box.init_git()
    box.plait("run g.yaml", expect=2)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((view := View(box)).url)
    needs = [re.compile("Question.*Choose a port.*Which port"), re.compile("Failed.*Mend the pars")]
    expect(page.locator(".need")).to_have_text(needs)
    expect(page.locator(".need").last).to_be_in_viewport()
    run = f"{view.root}/run/{box.folder.name}/"
    for path in ("?view=report", "?view=review&of=each/0", "?node=each"):
        page.goto(run + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    expect(page.locator("#items .badge")).to_have_text(["verified", "asks you", "failed"])
    follow(page, "Mend the parser")
    expect(page.locator("#panel h2")).to_have_text("each/2/write")

    page.get_by_role("link", name="Report 2").press("Enter")
    expect(page.locator("#tasks h3")).to_have_text(
        ["asks you Choose a port", "failed Mend the parser", "verified Add a greeting"]
    )
    expect(page.get_by_role("link", name="Report 2")).to_be_focused()
    page.get_by_label("Answer").fill("8080, <please>")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Failed")
    assert "8080, <please>" in box.calls()[-1]["prompt"]
    press(page, "Skip each/2")
    page.locator("dialog .primary").click()
    expect(page.locator("#status")).to_have_text("Passed")

    box.write("hi.txt", "mine\n")
    press(page, "Apply to my checkout")
    expect(page.locator("#question")).to_contain_text(
        re.compile(r"hi.txt, port.txt\s+Warning: this is without each/2: Mend the parser")
    )
    page.locator("dialog .primary").click()
    expect(page.locator("#toast")).to_contain_text("overwrite your work in hi.txt")
    (box.work / "hi.txt").unlink()
    stale = view.ask("POST", f"/run/{box.folder.name}/api/apply", {"trees": ["0" * 40]})
    assert stale.status == 409 and box.sh("git status --porcelain") == ""
    press(page, "Apply each/0")
    page.locator("dialog .primary").click()
    expect(page.locator("#toast")).to_contain_text("Changed 1 file")
    assert box.sh("git status --porcelain") == "?? hi.txt"
    forgive(page, "409")


def test_apply_takes_no_work_that_came_while_the_review_was_open(box, page):
    box.graph(f"nodes: [{{id: w, worktree: w, run: cp {box.root}/text out.txt, commit: true}}]")
    box.give("text", "read\n")
    box.init_git()
    box.plait("run g.yaml")
    page.goto(View(box, "last").at("/?view=review"))
    box.give("text", "unread\n")
    box.plait("resume last --from w")
    expect(page.locator("#moved")).to_contain_text("while you were reading: out.txt.")
    press(page, "Apply to my checkout")
    expect(page.locator("#toast")).to_contain_text("the work has moved on")
    press(page, "I have read the new change")
    press(page, "Apply to my checkout")
    page.locator("dialog .primary").click()
    expect(page.locator("#toast")).to_contain_text("Changed 1 file")
    assert (box.work / "out.txt").read_text() == "unread\n"
    forgive(page, "409")


def test_a_doubt_leads_from_the_dashboard_and_stands_above_the_diff(box, page):
    project(box, work=[{"tests/test_tax.py": TESTS.replace("tax(150), 11", "tax(150), 10")}])
    box.run(graph_of(box))
    page.goto(View(box).url)
    page.locator(".need", has_text="Doubt").first.click()
    follow(page, "Review")
    doubt = page.locator(".review .doubt").first
    expect(doubt).to_contain_text("test_rounding fails as it was written")
    assert doubt.bounding_box()["y"] < page.locator(".diff").first.bounding_box()["y"]


def test_a_run_is_found_by_what_its_card_shows(box, page):
    box.write("release-notes.yaml", "inputs: [issue]\nnodes: [{id: a, run: 'true'}]")
    box.run("name: other\nnodes: [{id: a, run: 'true'}]")
    year = box.folder.name[2:4]  # Every id has it.
    for number in ("142", year):
        box.plait(f"run release-notes.yaml --input issue={number}")
    view, both = View(box), [f"work · issue: {year}", "work · issue: 142"]
    for words, found in {
        "release-notes": both,
        "issue": both,
        "issue 142": both[1:],
        "ISSUE=142": both[1:],
        year: both[:1],
        box.folder.name: both[:1],
    }.items():
        page.goto(view.at(f"/?find={words}"))
        expect(page.locator(".card > p.clip")).to_have_text(found)
