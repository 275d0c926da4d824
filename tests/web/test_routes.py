"""The routes that scripts use, and who may use them."""

import os
import pty
import re
import shlex
import sys
from itertools import islice

import pytest

from tests.cli.test_moving_over import old_run
from tests.support.sandbox import wait_until
from tests.support.stored import restore_run
from tests.support.stored_sandbox import restore_sandbox
from tests.web.support import View

ASKING = """
    name: secret-name
    nodes:
      - {id: a, prompt: "[[a reply=secret-reply]]"}
      - {id: ok, type: gate, depends_on: [a], feedback: {rerun: a, max: 1}}
      - {id: b, depends_on: [ok], prompt: "[[b until=go sh=true]]"}
"""


def test_nothing_is_read_or_done_without_the_token(box):
    box.run(ASKING, expect=2)
    view, run = View(box), f"/run/{box.folder.name}"
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{64}", view.url)
    reads = [
        "/",
        "/skills",
        "/api/cards",
        "/api/cards/events",
        "/skill-injector/api",
        f"{run}/",
        "/nowhere",
    ]
    reads += (
        f"{run}/api/{name}?node=a" for name in ("graph", "events", "result", "transcript", "file")
    )
    strangers = [
        ({"X_OMG_Token": ""}, 401),
        ({"X_OMG_Token": "é"}, 403),
        ({"Host": "example.invalid"}, 403),
    ]
    strangers += [({"Origin": "http://127.0.0.1:1"}, 403), ({"Origin": "null"}, 403)]
    for headers, status in strangers:
        answers = [
            view.get(path, Accept=kind, **headers) for path in reads for kind in ("", "text/html")
        ]
        answers.append(view.ask("POST", f"{run}/api/gate/approve", {"node": "ok"}, **headers))
        assert {answer.status for answer in answers} == {status}
        assert not any("secret" in answer.text or view.token in answer.text for answer in answers)

    first = view.get(f"/?token={view.token}", X_OMG_Token="")
    cookie = {"Cookie": first.headers["set-cookie"].partition(";")[0], "X_OMG_Token": ""}
    assert (
        "HttpOnly" in first.headers["set-cookie"]
        and view.token not in first.headers["set-cookie"] + first.text
    )
    assert "default-src 'none'" in first.headers["content-security-policy"]
    assert first.headers["x-frame-options"] == "DENY"
    assert view.get(f"{run}/api/result?node=a", **cookie).text == "secret-reply"
    assert view.ask("POST", f"{run}/api/gate/approve", {"node": "ok"}, **cookie).status == 401
    assert box.show()["status"] == "PAUSED"


def test_no_id_or_link_reaches_outside_the_run(box):
    box.run(ASKING, expect=2)
    box.give("outside", "not-for-the-view")
    view, run = View(box), f"/run/{box.folder.name}"
    paths = [
        "/run/../api/graph",
        "/run/%2e%2e/api/graph",
        "/run/%00/",
        "/static/../access.py",
        "/run/" + "x" * 900 + "/",
    ]
    paths += (
        f"{run}/api/result?node=../../../outside",
        f"{run}/api/file?node=a&name=../../../../../outside",
    )
    assert [view.get(path).status for path in paths] == [404] * len(paths)
    (box.folder / "a.out").unlink()
    (box.folder / "a.out").symlink_to(box.root / "outside")
    assert view.get(f"{run}/api/result?node=a").status == 204
    assert "not-for-the-view" not in view.get(f"{run}/?node=ok").text


def test_the_routes_keep_their_shapes_and_a_leg_outlives_the_server(box):
    box.run(ASKING, expect=2)
    view = View(box, "last")
    assert view.get("/api/graph").json == {
        "run_id": box.folder.name,
        "available": True,
        "name": "secret-name",
        "nodes": [
            {"id": "a", "type": "claude-run"},
            {"id": "ok", "type": "gate", "depends_on": ["a"]},
            {"id": "b", "type": "claude-run", "depends_on": ["ok"]},
        ],
    }
    (card,) = view.get("/api/cards").json
    assert (card["state"], card["cost_usd"]) == ("paused", 0.01)
    assert card["counts"] == {"total": 3, "passed": 1, "failed": 0, "running": 0, "pending": 2}
    assert [node["state"] for node in card["nodes"]] == ["passed", "gate-paused", "pending"]
    assert [view.get(f"/api/result?node={node}").status for node in "abz"] == [200, 204, 404]
    bodies = [
        "{",
        {},
        {"node": "ok", "note": "x" * 70_000},
        {"node": "a"},
        {"node": "ok", "times_asked": 7},
    ]
    assert [view.ask("POST", "/api/gate/approve", body).status for body in bodies] == [
        400,
        400,
        400,
        409,
        409,
    ]

    cards = view.events("/api/cards/events")
    assert [event["event"] for event in islice(cards, 2)] == ["card", "cards_ready"]
    assert view.ask("POST", "/api/gate/approve", {"node": "ok"}).status == 202
    assert any('"state": "running"' in event["data"] for event in cards)
    cards.close()
    wait_until(lambda: "Bash" in view.get("/api/transcript?node=b").text)
    assert view.get("/api/transcript?node=b").json == {
        "node": "b",
        "entries": [{"type": "tool_use", "name": "Bash"}],
    }
    view.process.kill()
    box.give("go")
    wait_until(lambda: box.show()["status"] == "PASS")


@pytest.mark.parametrize("sample", ["paused-lanes", "abandoned-lane", "between-cycles"])
def test_every_view_of_an_older_run_opens(box, sample):
    restore_sandbox(box, "format-1", sample)
    restore_run(box, "format-1", "finished")
    old_run(box, gate={"paused_at": "ok", "decisions": {"ok": "pause"}})
    view = View(box)
    cards = view.get("/api/cards").json
    assert len(cards) >= 3 and view.get("/").status == 200
    for card in cards:
        queries = [f"view={name}" for name in ("report", "nodes", "timeline", "cost", "review")]
        for name in (node["id"] for node in card.get("nodes", ())):
            queries += (f"node={name}&tab=changes", f"view=review&node={name}&since=note")
            queries.append(f"view=review&of={name}")
        for query in queries:
            answer = view.get(f"/run/{card['run_id']}/?{query}")
            assert answer.status == 200, (card["run_id"], query, answer.text)


def test_stop_ends_a_run_whose_driver_is_gone(box):
    box.graph("nodes: [{id: a, prompt: '[[a until=go]]'}]")
    leg = box.start("run g.yaml")
    wait_until(box.calls)
    leg.kill()
    leg.wait()
    view = View(box, "last")
    answer = view.ask("POST", "/api/stop")
    assert (answer.status, answer.json) == (202, {"ok": True, "run_id": box.folder.name})
    assert box.show()["status"] == "FAIL" and "Stopped" in view.get("/").text


def test_a_stream_goes_on_from_where_it_was_cut(box):
    box.run(ASKING, expect=2)
    view, lines = View(box, "last"), (box.folder / "events.jsonl").read_text().splitlines()
    first = list(islice(view.events("/api/events"), 2))
    rest = islice(view.events("/api/events", Last_Event_ID=first[-1]["id"]), len(lines) - 2)
    assert [event["data"] for event in [*first, *rest]] == lines


def test_a_node_cannot_decide_a_gate_even_with_the_token(box):
    view = View(box)
    box.write(
        "approve.py",
        f"""
        import http.client, os
        link = http.client.HTTPConnection("127.0.0.1", {view.port})
        run = max(name for name in os.listdir("{box.home}/runs") if name[0].isdigit())
        link.request("POST", f"/run/{{run}}/api/gate/approve", '{{"node": "ok"}}', {{"X-OMG-Token": "{view.token}"}})
        print(link.getresponse().status)
        """,
    )
    box.run(
        f"nodes: [{{id: ok, type: gate}}, {{id: a, run: {shlex.quote(sys.executable)} approve.py}}]",
        expect=2,
    )
    assert box.artifact("a").strip() == "403"


def test_an_unchanged_page_is_not_sent_again(box):
    box.run(ASKING, expect=2)
    view = View(box, "last")
    version = view.get("/?node=a").headers["etag"]
    assert view.get("/?node=a", If_None_Match=version).status == 304
    box.plait("resume last --reject ok", expect=2)
    assert view.get("/?node=a", If_None_Match=version).status == 200


def test_the_injectors_routes(box):
    view = View(box)
    saved = view.ask(
        "PUT", "/skill-injector/api/config", {"mode": "start-only", "selected": ["gone"]}
    )
    assert (saved.json["selected"], saved.json["missing"]) == (["gone"], ["gone"])
    assert view.ask("PUT", "/skill-injector/api/config", {"mode": "never"}).status == 400
    assert view.get("/skill-injector/api").json["mode"] == "start-only"


def test_a_busy_port_is_named(box):
    port = View(box).port
    assert f"port {port} is in use" in box.plait(f"serve --port {port}", expect=1).stderr


def test_a_leg_on_a_terminal_opens_a_view_with_a_ticket_that_works_once(box):
    browser = box.write(
        "browser", f'#!/bin/sh\necho "$1" >{box.root}/part && mv {box.root}/part {box.root}/opened'
    )
    browser.chmod(0o755)
    box.env["BROWSER"] = str(browser)
    box.graph(ASKING)
    reader, writer = pty.openpty()
    assert "Live view" not in box.plait("run g.yaml --no-web", 2, stdout=writer).stderr
    assert "Live view" not in box.plait("run g.yaml", 2).stderr
    view = View(
        box, url=re.search(r"Live view: (\S+)", box.plait("run g.yaml", 2, stdout=writer).stderr)[1]
    )
    os.close(reader)
    os.close(writer)
    wait_until((box.root / "opened").exists)
    ticket = (box.root / "opened").read_text().strip().removeprefix(view.root)
    assert view.token not in ticket
    assert [view.get(ticket, X_OMG_Token="").status for _ in range(2)] == [303, 403]
    assert view.get("/api/graph").json["run_id"] == box.folder.name
