"""`plait context review`, through the real `claude` and `codex` and a mock model API."""

import json
import time

from tests.context.support import SKILL, lay_out, skill
from tests.support.mock_api import Reply, claude_usage_limit


def claim(file, line, quote, rule="filler"):
    return {
        "file": file,
        "line": line,
        "quote": quote,
        "rule": rule,
        "message": "M.",
        "remedy": "R",
    }


def answer(*claims, **options):
    return Reply(tool="StructuredOutput", input={"findings": list(claims)}, **options)


def review(box, flags="", expect=0):
    return json.loads(box.plait(f"context review --json {flags}", expect).stdout)


def test_findings_are_checked_against_the_files_and_paid_for_once(box, api):
    body = "Indent with\nspaces. See @secret.txt {{ x }}\n\n<!-- plait-ignore filler -->\nBe great."
    lay_out(
        box, {"CLAUDE.md": "Indent with tabs.", SKILL: skill(body=body), "secret.txt": "NEVER-SENT"}
    )
    claims = (
        claim(1, 40, "indent with spaces", "contradiction"),
        claim(1, 4, "words that are not there"),
        claim(2, 1, "Indent with tabs"),
        claim(1, 8, "Be great"),
    )
    api.script.append(answer(*claims))
    assert review(box, ".claude --dry-run")["calls"] == 1 and not api.requests
    assert json.loads(box.plait("context review .claude --dry-run --format json").stdout)["calls"]
    report = review(box, ".claude --strict", expect=1)
    assert [(f["path"], f["line"], f["rule"], f["severity"]) for f in report["findings"]] == [
        (SKILL, 4, "contradiction", "warning")
    ]
    assert report["discarded"] == 2 and report["cost_usd"] > 0 and report["complete"]
    request = api.bodies()[0]
    assert "5|spaces. See @secret.txt {{ x }}" in request and "NEVER-SENT" not in request
    assert request.count("Indent with tabs") == 1 and "instructions, for comparison" in request
    tools = {tool["name"] for tool in json.loads(request)["tools"]}
    assert tools - {"DeferredToolPlaceholder"} == {"StructuredOutput"}

    asked = len(api.requests)
    again = box.plait("context review .claude")
    assert again.stdout == f"{SKILL}:4: warning: M; R [contradiction]\n"
    assert len(api.requests) == asked and "Cost: $0.0000" in again.stderr
    api.script.append(answer())
    assert review(box, ".claude --again")["findings"] == [] and len(api.requests) > asked


def test_a_limit_or_a_budget_pauses_and_the_same_command_goes_on(box, api):
    for name in ("one", "two"):
        lay_out(box, {f"skills/{name}/SKILL.md": skill(body=f"Of {name}.\n" + "word " * 10_000)})
    refusal = box.plait("context review --max-calls 1", expect=1).stderr
    assert "2 calls" in refusal and not api.requests
    api.script += [
        answer(claim(1, 4, "Of one"), when="Of one"),
        claude_usage_limit(int(time.time())),
    ]
    paused = review(box, expect=2)
    assert len(paused["findings"]) == 1 and not paused["complete"]
    api.script[:] = [answer(claim(1, 4, "Of two"))]
    first_calls = len(api.bodies("Of one"))
    assert len(review(box)["findings"]) == 2 and len(api.bodies("Of one")) == first_calls

    api.requests.clear()
    api.script[:] = [answer(repeat=True)]
    assert not review(box, "--again --budget-usd 0.001", expect=2)["complete"]
    assert not api.bodies("Of two")


def test_an_unusable_answer_is_no_clean_review(box, api):
    # The reviewer ignores the user's settings, where the mock's address is.
    flags = (
        "-c model_provider=mock -c analytics.enabled=false -c features.plugins=false -c "
        f'\'model_providers.mock={{name="mock",base_url="{api.url}/v1",wire_api="responses"}}\''
    )
    real = (wrapper := box.bin / "codex").resolve()
    wrapper.unlink()
    wrapper.write_text(f'#!/bin/sh\nshift\nexec {real} exec {flags} "$@"\n')
    wrapper.chmod(0o755)
    lay_out(box, {"AGENTS.md": "Be great."})
    api.script.append(Reply("It all looks fine."))
    assert "no list of findings" in box.plait("context review --runtime codex", expect=1).stderr
    assert api.bodies()[0].count("Be great.") == 1
    api.script.append(Reply(json.dumps({"findings": [claim(1, 1, "Be great")]})))
    report = review(box, "--runtime codex")
    assert len(report["findings"]) == 1 and report["cost_unknown"]
