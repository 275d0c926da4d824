"""The pages, as a person uses them."""

import json
import re

from playwright.sync_api import expect

from tests.support.mock_api import Reply
from tests.support.sandbox import wait_until
from tests.support.skills_user import PDF_PROMPT, User
from tests.web.support import GATED, View, follow, forgive, press

HOSTILE = """# Title
<script>alert(1)</script> <img src=x onerror=alert(2)> <style>*{display:none}</style>
[click](javascript:alert(3)) [data](data:text/html,x) [act](/api/stop) [fine](https://example.invalid/)
![pixel](https://example.invalid/p.png) </div></main><form action=/api/stop><button>Approve</button></form>
{{ 7 + 7 }} \x1b[31mred\x1b[0m \u202eevil
"""


def test_a_run_is_followed_sent_back_and_approved(box, page):
    box.graph(GATED)
    box.init_git()
    page.goto(View(box).url)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    assert "token" not in page.url
    leg = box.start("run g.yaml")
    page.locator("#group-live").get_by_role("link", name="release").click()
    page.get_by_role("link", name=re.compile("^write: running")).click()
    page.locator("#actions summary").click()
    expect(page.locator("#actions pre")).to_have_text("echo tool-ran >>notes.txt")
    box.give("go")
    expect(page.locator("#reply strong")).to_have_text("first")
    expect(page.locator("#verdict")).to_contain_text("Plait ran a command itself")
    expect(page.locator(".job-check pre")).to_have_text(["echo checked-it", "checked-it"])
    expect(page.locator("#actions pre")).to_be_visible()
    box.finish(leg, 2)

    page.get_by_role("link", name="Review ok").click()
    expect(page.locator(".diff .added")).to_have_text(["+tool-ran"])
    page.get_by_label("Note").fill("--shorter, please")
    press(page, "Reject")
    expect(page.locator("#decision-ok-2")).to_be_visible()
    expect(page.locator("#parent-write .prose")).to_have_text("second draft")
    expect(page.get_by_label("Note")).to_be_empty()
    assert "--shorter, please" in box.calls("write")[1]["saw"][0]
    press(page, "Approve")
    expect(page.locator("#status")).to_have_text("Passed")
    expect(page.locator("#decisions")).to_contain_text("--shorter, please")

    follow(page, "Graph")
    expect(page.locator(".arc text")).to_have_text("1/2")
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".span.critical")).to_have_count(5)
    page.get_by_role("link", name=re.compile("^write. Attempt 2")).click()
    page.reload()
    assert page.locator("#prompt pre").text_content() == box.calls("write")[1]["prompt"]
    page.get_by_role("link", name="Cost").click()
    expect(page.get_by_role("row", name="write")).to_contain_text("$0.02")
    page.go_back()
    expect(page.locator(".timeline")).to_be_visible()


def test_hostile_text_is_shown_as_text(box, page):
    box.give("reply", HOSTILE)
    call = {"type": "tool_use", "id": "1", "name": "<b>x</b>", "input": {"<i>": HOSTILE}}
    box.give("events", {"type": "assistant", "message": {"content": [call]}})
    box.write("hostile.md", HOSTILE)
    box.init_git()
    User(box).skill("odd", HOSTILE, about="<img src=x onerror=alert(4)>")
    graph = """
        name: "<img src=x onerror=alert(5)>"
        nodes:
          - id: a
            prompt: "[[a from=reply events=events sh='cp hostile.md copy.md']] </pre><script>alert(6)</script>"
            success_check: {verify: {command: cat hostile.md}}
          - {id: fan, depends_on: [a], for_each: ["<script>alert(7)</script>"], run: "true"}
          - {id: ok, type: gate, depends_on: [a], prompt: "{{ artifacts.a | inline }}"}
    """
    box.run(graph, expect=2)
    view, run = View(box), f"/run/{box.folder.name}/"
    for path in (
        "/",
        "/skills?skill=odd&request=<script>alert(8)</script>",
        run,
        f"{run}?view=report",
        f"{run}?view=review&node=ok",
        f"{run}?node=a",
    ):
        page.goto(view.at(path))
        expect(page.locator("main")).to_contain_text("<img src=x onerror=alert")
        assert not page.locator("main :is(script, img, style, i, .prose form)").count()
    reply = page.locator("#reply")
    for text in (
        "<script>alert(1)</script>",
        "[click](javascript:alert(3))",
        "![pixel]",
        "{{ 7 + 7 }} red \\u202eevil",
    ):
        expect(reply).to_contain_text(text)
    assert [link.get_attribute("href") for link in reply.locator("a").all()] == [
        "https://example.invalid/"
    ]


def test_stop_resume_retry_and_rerun(box, page):
    box.graph(
        "nodes: [{id: a, prompt: '[[a until=go]]'}, {id: b, depends_on: [a], prompt: '[[b exit=1,0]]'}]"
    )
    leg = box.start("run g.yaml")
    wait_until(box.calls)
    view = View(box, "last")
    page.goto(view.url)
    press(page, "Stop")
    page.locator("dialog .primary").click()
    expect(page.locator("#status")).to_have_text("Stopped")
    box.finish(leg, 1)
    box.give("go")
    press(page, "Resume")
    expect(page.locator("#status")).to_have_text("Failed")
    press(page, "Retry failed")
    expect(page.locator("#status")).to_have_text("Passed")
    before = len(box.calls())
    press(page, "Rerun from here")
    expect(page.locator("#question")).to_have_text("Runs again, and is paid for again: b Kept: a")
    page.keyboard.press("Escape")
    press(page, "Rerun from here")
    page.locator("dialog .primary").click()
    expect(page.get_by_role("link", name="3: passed")).to_be_visible()
    assert box.tags()[before:] == ["b"]


def test_a_spent_budget_is_raised(box, page):
    graph = "nodes: [{id: a, prompt: '[[a]]'}, {id: b, depends_on: [a], prompt: '[[b]]'}]"
    box.run(graph, "--max-calls 1", expect=2)
    page.goto(View(box, "last").url)
    page.get_by_label("New total of calls").fill("2")
    press(page, "Raise and resume")
    expect(page.locator("#status")).to_have_text("Passed")


def test_a_page_that_was_cut_off_catches_up_and_keeps_a_note(box, page):
    graph = """
        nodes:
          - {id: ok, type: gate}
          - {id: a, prompt: "[[a until=go]]"}
    """
    box.graph(graph)
    leg = box.start("run g.yaml")
    wait_until(box.calls)
    page.goto(View(box, "last").url)
    page.get_by_label("Note").fill("half a thought")
    page.context.set_offline(True)
    expect(page.locator("#link")).to_contain_text("Not connected")
    box.give("go")
    box.finish(leg, 2)
    page.context.set_offline(False)
    expect(page.get_by_role("link", name=re.compile("^a: exit-only"))).to_have_count(1)
    expect(page.locator("#link")).to_be_empty()
    expect(page.get_by_label("Note")).to_have_value("half a thought")
    expect(page.get_by_label("Note")).to_be_focused()
    forgive(page, "ERR_INTERNET_DISCONNECTED")


def test_the_graph_by_keyboard_in_the_dark_and_on_a_phone(box, page):
    box.run("nodes: [{id: fan, for_each: [x, y, z], run: 'echo {{ item }}'}]")
    view = View(box, "last")
    page.goto(view.url)
    tile = page.get_by_role("link", name=re.compile(r"^fan\/1"))
    before = tile.bounding_box()
    page.locator("#canvas").press("+")
    zoomed = tile.bounding_box()
    page.keyboard.press("ArrowLeft")
    assert zoomed["width"] > before["width"] * 1.2 and tile.bounding_box()["x"] > zoomed["x"] + 50
    tile.focus()
    page.keyboard.press("Enter")
    expect(page.locator(".job-command pre").last).to_have_text("y")
    page.get_by_role("link", name="Collapse fan").focus()
    page.keyboard.press("Enter")
    expect(tile).to_have_count(0)

    press(page, "Switch between light and dark")
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("/runs", "/skills", "/", "/?view=nodes", "/?view=timeline", "/?view=cost"):
        page.goto(view.root + path)
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 23)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_the_dashboard_searches_filters_and_pages(box, page):
    box.run("name: doomed\nnodes: [{id: a, run: 'false'}]", expect=1)
    box.run("name: asking\nnodes: [{id: a, type: gate}]", expect=2)
    box.run("name: fine\nnodes: [{id: a, prompt: '[[a cost=0.25]]'}]")
    journal = (box.folder / "journal.jsonl").read_bytes()
    for number in range(30):
        (folder := box.home / f"runs/2020{number:02}").mkdir()
        (folder / "journal.jsonl").write_bytes(journal if number else b"damaged\n")
    page.goto(View(box).url)
    expect(page.locator("main h2")).to_have_text(["Needs you 2", "Settled 31"])
    expect(page.locator(".figures")).to_contain_text("Today$7.50")
    page.get_by_text("Each day").press("Enter")
    expect(page.locator(".days dd")).to_have_text(["$7.50"], use_inner_text=True)
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".card")).to_have_count(7)
    page.keyboard.press("/")
    page.keyboard.type("DOOM")
    expect(page.locator(".card h3")).to_have_text(["doomed"])
    page.get_by_role("searchbox").clear()
    expect(page).not_to_have_url(re.compile("find"))
    page.get_by_role("link", name="Unreadable 1").click()
    expect(page.locator(".card")).to_contain_text(["damaged"])


def test_skills_are_routed_pinned_and_mended(box, page):
    user = User(box)
    user.library()
    user.choose("lost")
    page.goto(View(box).at("/skills"))
    page.locator("#request").fill(PDF_PROMPT)
    expect(page.locator("#answer > p").first).to_contain_text("Matched pdf-forms shares")
    press(page, "Pin sourdough")
    expect(page.locator("#pin-sourdough")).to_be_visible()
    page.get_by_label("once, at the start").click()
    wait_until(lambda: user.status()["mode"] == "start-only")
    assert user.status()["selected"] == ["lost", "sourdough"]
    assert "BODY-OF-sourdough" in user.start()
    expect(page.locator("#pin-lost .badge")).to_be_visible()
    user.skill("lost")
    press(page, "Retry lost")
    expect(page.locator("#pin-lost .badge")).to_have_count(0)
    press(page, "Remove lost")
    expect(page.locator("#pin-lost")).to_have_count(0)
    assert user.status()["selected"] == ["sourdough"]


def test_skills_have_charts_of_cost_use_findings_and_trials(box, page):
    User(box).skill("notes", "x" * 3973 + " Read [this](missing.md).")
    box.init_git()
    box.plait("skills eval notes --runs 2 --yes --task '[[t write=done]]' --check 'test -f done'")
    box.run("nodes: [{id: a, prompt: '[[a]]', skills: [notes]}]")
    page.goto(View(box).at("/skills"))
    chart = page.locator("#figures figure").filter
    expect(chart(has_text="Tokens in each use")).to_contain_text(re.compile(r"notes\s+1,0\d\d"))
    expect(chart(has_text="Uses on record")).to_contain_text(re.compile(r"notes\s+1\s"))
    expect(page.locator("#trials")).to_contain_text("no evidence")
    expect(page.locator("#trials .interval")).to_have_count(2)
    chart(has_text="Lint findings").get_by_role("link").click()
    expect(page.locator("#opened")).to_contain_text("dead-link")


def test_the_real_clis_calls_show_with_their_results(box, api, page):
    command = "echo 'one'-\"$((1+1))\""
    api.script += [
        Reply(tool="Bash", input={"command": "echo one-2"}, when="for-claude"),
        Reply(tool="Write", input={"file_path": "x", "content": "y"}, when="for-claude"),
        Reply(
            tool="exec",
            input=f"text(await tools.exec_command({json.dumps({'cmd': command})}))",
            when="for-codex",
        ),
    ]
    graph = """
        nodes:
          - {id: claude, prompt: for-claude, allowed_tools: ["Bash(echo *)"]}
          - {id: codex, prompt: for-codex, runtime: codex}
    """
    box.run(graph)
    view = View(box, "last")
    for node in ("codex", "claude"):
        page.goto(view.at(f"/?node={node}"))
        expect(page.locator("#prompt pre")).to_have_text(f"for-{node}")
        expect(page.locator(".call").first.locator("pre").last).to_have_text("one-2")
        if node == "codex":
            expect(page.locator(".call summary code")).to_have_text(command)
            expect(page.locator(".call pre").first).to_have_text(command)
    expect(page.locator("#denials")).to_contain_text("Write")
