"""Example requests: in a manifest, added by the user, or written by the real `claude`."""

import json

from tests.support.mock_api import Reply

MISSED = "the report page takes ages to load"


def ask(box, line, expect=0):
    return json.loads(box.plait(f"skills examples --root . --json {line}", expect).stdout)


def written(*entries):
    skills = [{"skill": number, "examples": texts} for number, texts in entries]
    return Reply(tool="StructuredOutput", input={"skills": skills})


def test_a_manifest_may_hold_only_examples(stocked):
    assert stocked.route(MISSED).status == "no_match"
    stocked.add(
        "sql-tuning", "Speed up slow SQL queries.", examples=["this page takes ages to load"]
    )
    assert stocked.route(MISSED).skill == "sql-tuning" and stocked.read().notes == []


def test_a_missed_request_can_be_added_and_outlasts_an_edit(box, stocked):
    with stocked.router() as router:
        assert router.route(MISSED).skill is None
        shown = ask(box, f"sql-tuning --add '{MISSED}'")
        assert shown == {"skills": [{"name": "sql-tuning", "examples": [MISSED]}]}
        assert router.route(MISSED).skill == "sql-tuning"
        stocked.add("sql-tuning", "Tune queries.")
        assert router.route(MISSED).skill == "sql-tuning"
        ask(box, f"sql-tuning --remove '{MISSED}'")
        assert router.route(MISSED).skill is None


def test_a_damaged_file_is_named_and_never_overwritten(box, stocked):
    ask(box, "pdf --add staple")
    (path := box.home / "examples.json").write_text('{"added": {"pdf": "staple"}}')
    assert "list of requests" in box.plait("skills examples pdf --root . --add x", 1).stderr
    assert path.read_text() == '{"added": {"pdf": "staple"}}'
    done = box.plait("skills route 'merge PDFs' --root .")
    assert json.loads(done.stdout)["skill"] == "pdf" and "examples.json" in done.stderr


def test_the_agent_writes_examples_once_for_each_content(box, api, shelf):
    box.write("secret.txt", "NEVER-SENT")
    file = shelf.add("sql-tuning", "Speed up slow SQL.", f"See @{box.work}/secret.txt {{{{ x }}}}")
    shelf.add("pdf", "Merge PDF documents.")
    before = file.read_bytes()
    assert ask(box, "--write --dry-run")["calls"] == 1 and not api.requests

    api.script.append(written((2, [MISSED, *"abcdef"]), (7, ["made up"])))
    report = ask(box, "--write", 1)
    assert (report["skills"], report["written"]) == (2, 1) and report["cost_usd"] > 0
    assert report["run_id"] in box.plait("runs list").stdout
    request = api.bodies()[0]
    assert "{{ x }}" in request and "NEVER-SENT" not in request and '"name":"Bash"' not in request
    assert shelf.route(MISSED).skill == "sql-tuning"
    assert len(ask(box, "sql-tuning")["skills"][0]["examples"]) == 5
    assert file.read_bytes() == before and list(file.parent.iterdir()) == [file]

    assert ask(box, "--write --dry-run")["skills"] == 1
    assert ask(box, "sql-tuning --write")["calls"] == 0
    shelf.add("sql-tuning", "Something else now.")
    assert shelf.route(MISSED).skill is None and ask(box, "--write --dry-run")["skills"] == 2


def test_a_run_that_paused_is_resumed_and_no_call_is_paid_twice(box, api, shelf):
    for number in range(21):
        shelf.add(f"skill{number:02}", f"Topic {number}.")
    assert "--max-calls 2" in box.plait("skills examples --root . --write --max-calls 1", 1).stderr
    box.settings("max_concurrency = 1\n")
    api.script += [written(*((n, ["first"]) for n in range(1, 21))), written((1, ["second"]))]
    paused = ask(box, "--write --budget-usd 0.000001", 2)
    same = box.plait("skills examples --root . --write --budget-usd 0.000001", 2)
    assert "With --budget-usd 0." in same.stderr
    done = ask(box, "--write --budget-usd 5")
    assert (done["run_id"], paused["written"] + done["written"]) == (paused["run_id"], 21)
