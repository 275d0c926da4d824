"""A decision is about what the page showed, and nothing that was typed is lost."""

import re

from playwright.sync_api import expect

from tests.support.sandbox import wait_until
from tests.web.support import View, follow, forgive, middle_of, press

LANE = """
    nodes:
      - {id: w, worktree: w, run: sh make.sh}
      - {id: ok, type: gate, depends_on: [w], feedback: {rerun: w, max: 2}}
      - {id: save, depends_on: [ok], worktree: w, run: git add -A && git commit -qm work}
"""


def at_gate(box, page, script, path="/?view=review&node=ok"):
    box.write("make.sh", script)
    box.graph(LANE)
    box.init_git()
    box.plait("run g.yaml", expect=2)
    page.goto((view := View(box, "last")).at(path))
    return view


def files(page):
    return page.locator("#files > a")


def test_files_that_came_later_are_not_approved_and_the_diff_outlives_the_branch(box, page):
    view = at_gate(box, page, "echo good >seen.txt", "/")
    page.get_by_label("Note").fill("fine by me")
    (box.folder / "worktrees/w/late.txt").write_text("unread\n")
    expect(page.locator("#moved")).to_contain_text("while you were reading: late.txt.")
    press(page, "Approve")
    expect(page.locator("#toast")).to_contain_text("nothing was decided")
    assert not box.has_record("GateDecided")
    expect(page.locator(".diff .added")).to_have_text(["+unread", "+good"])
    expect(page.get_by_label("Note")).to_have_value("fine by me")
    press(page, "I have read the new change")
    press(page, "Approve")
    expect(page.locator("#status")).to_have_text("Passed")
    forgive(page, "409")

    box.sh(f"git branch -D plait/{box.folder.name}/w && git gc -q --prune=now")
    for path, lines in (
        ("/?node=w&tab=changes", ["+good"]),
        ("/?node=ok", ["+unread", "+good"]),
        ("/?view=review", ["+unread", "+good"]),
    ):
        page.goto(view.at(path))
        expect(page.locator(".diff .added")).to_have_text(lines)


def test_a_change_that_the_page_has_not_heard_of_is_refused_too(box, page):
    at_gate(box, page, "echo good >seen.txt")
    page.route(re.compile(r"/\?"), lambda route: route.fulfill(status=304))
    (box.folder / "worktrees/w/seen.txt").write_text("bad\n")
    press(page, "Approve")
    expect(page.locator("#toast")).to_contain_text("the files in w have changed")
    assert not box.has_record("GateDecided")
    forgive(page, "409")


def test_every_file_is_listed_and_only_large_or_generated_ones_are_folded(box, page):
    box.write("old.py", "".join(f"line_{n} = {n}\n" for n in range(20)))
    box.write("gone.txt", "bye\n")
    script = r"""
        seq 200000 >a-lock.json; seq 600 >big.txt; printf '\0\1' >blob.bin; rm gone.txt
        mv old.py new.py; sed -i.bak 's/line_9 = 9/line_9 = 90/' new.py; rm new.py.bak
        echo '* -diff' >.gitattributes; printf 'a\033]0;hidden\007\n' >'zebra <é>.py'
    """
    at_gate(box, page, script)
    expect(files(page)).to_have_text(
        [
            ".gitattributes+1 −0",
            "a-lock.json+200,000 −0",
            "big.txt+600 −0",
            "blob.binbinary",
            "gone.txt+0 −1",
            "new.py+1 −1",
            "zebra <é>.py+1 −0",
        ]
    )
    added = page.locator(".diff .added")
    expect(added).to_have_text(["+* -diff", "+line_9 = 90", r"+a\x1b]0;hidden\x07"])
    expect(added.nth(1)).to_have_attribute("data-new", "10")
    expect(added.nth(1).locator("mark")).to_have_text("0")
    follow(page, "Show big.txt")
    expect(added).to_have_count(603)
    follow(page, "Show a-lock.json")
    with page.expect_popup() as whole:
        follow(page, "Open the whole patch")
    assert page.request.get(whole.value.url).text().endswith("+199999\n+200000\n")


def test_what_a_diff_would_hide_is_named(box, page):
    script = r"""
        echo secret >key.pem; echo fine >fine.txt; git add -A; git commit -qm work; rm key.pem
        printf 'ad\342\200\213min\n' >users.txt
    """
    at_gate(box, page, script)
    expect(page.locator(".diff .added")).to_have_text(["+fine", r"+ad\u200bmin"])
    warning = page.locator(".evidence .banner", has_text="The commits in lane w")
    expect(warning.locator("code")).to_have_text("key.pem")
    assert "hold another version of key.pem" in box.plait("show last").stdout
    box.sh("git commit -qa --amend --no-edit", cwd=box.folder / "worktrees/w")
    expect(warning).to_have_count(0)


def test_after_a_rejection_only_the_answer_to_it_can_be_read(box, page):
    at_gate(box, page, "if [ -e one ]; then echo 2 >two; else echo 1 >one; fi")
    page.get_by_label("Note").fill("add two")
    press(page, "Reject")
    expect(files(page)).to_have_text(["one+1 −0", "two+1 −0"])
    follow(page, "Since my last note")
    expect(files(page)).to_have_text(["two+1 −0"])
    expect(page.locator("#decisions")).to_contain_text("add two")
    page.get_by_label("Note").fill("never sent")
    box.plait("resume last --reject ok", expect=2)
    expect(page.locator("[data-unsent]")).to_contain_text("never sent")
    expect(page.get_by_label("Note")).to_be_empty()
    press(page, "Approve")
    expect(page.locator("#status")).to_have_text("Passed")


def test_a_second_click_decides_no_other_gate(box, page):
    box.run("nodes: [{id: one, type: gate}, {id: two, type: gate}]", expect=2)
    page.goto(View(box, "last").url)
    spot = middle_of(page.get_by_role("button", name="Approve"))
    page.mouse.click(*spot)
    expect(page.locator("#decisions")).to_contain_text("Approved")
    expect(page.locator("#reason")).to_contain_text("Gate two waits")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    page.mouse.click(*spot)
    box.plait("wait last", expect=2)
    assert box.nodes() == {"one": "PASS", "two": None}


def test_a_note_outlasts_a_failure_a_link_and_a_reload(box, page):
    graph = """
        nodes:
          - {id: first, run: "true"}
          - {id: ok, type: gate, depends_on: [first]}
          - {id: other, prompt: "[[other until=go exit=1]]"}
    """
    box.graph(graph)
    leg = box.start("run g.yaml")
    wait_until(lambda: box.calls() and box.has_record("GateReached"))
    page.goto(View(box, "last").url)
    note = page.get_by_label("Note")
    note.fill("half a thought")
    box.give("go")
    box.finish(leg, 1)
    expect(page.locator("#status")).to_have_text("Failed")
    expect(note).to_be_focused()
    # The halt has swept the gate aside, and it still asks.
    expect(page.locator("#reason")).to_contain_text("Gate ok waits for your decision. other:")
    expect(page.locator("#panel .badge").first).to_have_text("needs you")
    page.locator("#parent-first").get_by_role("link").click()
    expect(page.locator("#panel h2")).to_have_text("first")
    page.go_back()
    expect(note).to_have_value("half a thought")
    page.reload()
    expect(note).to_have_value("half a thought")


def test_a_decision_on_a_stopped_run_first_says_what_it_would_start(box, page):
    box.graph("nodes: [{id: ok, type: gate}, {id: busy, prompt: '[[busy until=go]]'}]")
    leg = box.start("run g.yaml")
    wait_until(box.calls)
    page.goto(View(box, "last").url)
    press(page, "Stop")
    page.locator("dialog .primary").click()
    expect(page.locator("#status")).to_have_text("Stopped")
    box.finish(leg, 1)
    press(page, "Reject")
    expect(page.locator("#question")).to_have_text(re.compile("was stopped.* paid for: busy"))
    press(page, "Cancel")
    assert not box.has_record("GateDecided") and box.tags() == ["busy"]


def test_a_new_budget_is_a_total_above_the_spend(box, page):
    graph = "nodes: [{id: a, prompt: '[[a cost=1]]'}, {id: b, depends_on: [a], prompt: '[[b]]'}]"
    box.run(graph, "--budget-usd 1", expect=2)
    page.goto(View(box, "last").url)
    budget = page.get_by_label("New total budget")
    expect(budget).to_have_value("2.00")
    for amount in ("0.5", "1"):
        budget.fill(amount)
        with page.expect_response(re.compile("api/resume")):
            press(page, "Raise and resume")
        expect(page.locator("#toast")).to_contain_text("above the $1.00 spent")
    page.reload()
    expect(page.locator(".facts")).to_contain_text("$1.00 of $1.00")
    press(page, "Raise and resume")
    expect(page.locator("#status")).to_have_text("Passed")
    forgive(page, "409")


def test_the_banner_the_panel_and_a_rerun_agree_about_failures(box, page):
    graph = """
        on_fail: continue
        concurrency: 1
        nodes:
          - {id: a, run: "true"}
          - {id: x, run: exit 3}
          - {id: y, depends_on: [a], run: exit 4}
          - {id: b, run: "true"}
          - {id: after, depends_on: [x], run: "true"}
    """
    box.run(graph, expect=1)
    page.goto(View(box, "last").url)
    expect(page.locator("#reason")).to_contain_text("x: exit 3")
    expect(page.locator("#panel h2")).to_have_text("x")
    follow(page, re.compile("^b: "))
    expect(page.locator("#panel h2")).to_have_text("b")
    press(page, "Rerun from here")
    expect(page.locator("#question")).to_have_text("Runs again, and is paid for again: b Kept: a")


def test_checks_from_before_a_merge_do_not_pass_for_checks_of_it(box, page):
    graph = """
        nodes:
          - {id: w, worktree: w, run: touch new && git add new && git commit -qm new}
          - {id: all, type: merge, depends_on: [w], worktree: result}
          - {id: ok, type: gate, depends_on: [all]}
    """
    box.graph(graph)
    box.init_git()
    box.plait("run g.yaml", expect=2)
    page.goto(View(box, "last").url)
    expect(page.locator(".evidence")).to_contain_text("No check has run in lane result itself")
