"""Following a run while it works."""

import os
import pty
import re

import pytest
from playwright.sync_api import expect

from plait.web.markdown import markdown
from tests.support.sandbox import wait_until
from tests.web.support import View, follow


def test_with_no_browser_the_live_view_waits_for_a_first_visit(box, page):
    box.graph("nodes: [{id: ok, type: gate}]")
    reader, writer = pty.openpty()
    said = box.plait("run g.yaml", 2, stdout=writer).stderr
    os.close(reader)
    os.close(writer)
    assert "plait serve" in box.plait("run g.yaml", 2).stdout
    assert "plait serve" in box.plait("run g.yaml --detach").stderr
    page.wait_for_timeout(3000)
    page.goto(re.search(r"Live view: (\S+)", said)[1])
    expect(page.get_by_role("button", name="Approve")).to_be_visible()


def test_items_are_told_apart_and_waits_for_a_slot_are_on_the_critical_path(box, page):
    box.give("reply", "I edited pkg/__init__.py, **carefully**.")
    graph = """
        concurrency: 1
        nodes:
          - id: each
            for_each: [src/payments/providers/stripe/refund.py, src/payments/providers/stripe/charge.py]
            run: "true"
          - id: maps
            for_each: [{repo: example/the-payments-api, n: north}, {repo: example/the-payments-api, n: south}]
            run: "true"
          - {id: a, prompt: "[[a from=reply]]"}
    """
    box.run(graph)
    page.goto(View(box, "last").at("/?node=a"))
    expect(page.locator("#reply .prose")).to_have_text("I edited pkg/__init__.py, carefully.")
    for view in ("Graph", "Nodes", "Timeline"):
        follow(page, view)
        for caption in ("refund.py", "charge.py", "north", "south"):
            expect(page.locator(f"#view-{view.lower()}")).to_contain_text(caption)
    expect(page.locator(".span.critical")).to_have_count(5)
    expect(page.locator("#view-timeline")).to_contain_text("4 attempts waited for a free slot")


def test_output_follows_its_tail_until_the_reader_scrolls_away(box, page):
    steps = "for n in 1 2 3; do seq ${n}001 ${n}100; until [ -e go$n ]; do sleep 0.1; done; done"
    box.write("steps.sh", steps)
    box.graph("nodes: [{id: a, run: sh steps.sh}]")
    box.start("run g.yaml")
    wait_until(lambda: box.has_record("AttemptStarted"))
    page.goto(View(box, "last").url)
    output = page.locator("pre.output")
    for number in (1, 2):
        expect(output).to_contain_text(f"{number}100")
        assert output.evaluate(
            "e => e.scrollTop > 0 && e.scrollHeight - e.scrollTop - e.clientHeight < 2"
        )
        if number == 2:
            output.evaluate("e => e.scrollTo(0, 40)")
        box.write(f"go{number}", "")
    expect(output).to_contain_text("3100")
    assert output.evaluate("e => e.scrollTop") == 40


@pytest.mark.parametrize(
    "name",
    [
        "__init__.py and __main__",
        "_a and b_",
        "src/*/a.py, lib/*/b.py",
        "**/*.py or **/*.js",
        "2*3*4",
        r"C:\_out\.env",
    ],
)
def test_a_name_in_a_reply_stays_as_written(name):
    assert (
        markdown(f"*See* {name}, **now**.")
        == f"<p><em>See</em> {name}, <strong>now</strong>.</p>\n"
    )


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("| a | b |\n|-|-|\n| `x || y` | it fails |", "<code>x || y</code> | it fails"),
        ("| a | b |\n|-|-|\n| x \\| y | it fails |", '<td class="left">it fails</td>'),
        ("> a | b\n> -|-\n> x | it fails", '<td class="left">it fails</td>'),
        ('Done.\n\n[1]: https://example.com "I removed a test"', "I removed a test"),
        ("It writes &lt; now.", "&amp;lt;"),
    ],
)
def test_no_part_of_a_reply_is_dropped(reply, shown):
    assert shown in markdown(reply)


def test_a_failure_in_colour_is_cut_between_its_colours(box, page):
    box.write(
        "fail.sh", r"for n in $(seq 40); do printf '\033[32m.\033[0m'; done; echo 4 failed; exit 1"
    )
    box.run("nodes: [{id: a, run: sh fail.sh}]", expect=1)
    page.goto(View(box, "last").at("/?view=report"))
    expect(page.locator("#reason")).to_have_text(f"a: exit 1: {'.' * 40}4 failed")
    expect(page.locator("#needs pre")).to_have_text(f"{'.' * 40}4 failed")
