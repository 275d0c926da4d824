"""Who is called, and who is billed, on the real CLIs."""

import pytest


@pytest.mark.parametrize("is_in_settings", [False, True])
def test_a_cloud_provider_is_named_once(box, api, is_in_settings):
    foundry = {
        "CLAUDE_CODE_USE_FOUNDRY": "1",
        "ANTHROPIC_FOUNDRY_BASE_URL": api.url,
        "ANTHROPIC_FOUNDRY_API_KEY": "made-up",
    }
    (box.root / ".claude").mkdir()
    box.give(".claude/settings.json", {"env": foundry if is_in_settings else {}})
    box.env |= {} if is_in_settings else foundry
    done = box.run("nodes: [{id: a, prompt: Go}, {id: b, prompt: Go}]")
    assert done.stderr.count("billed by a cloud provider (foundry)") == 1


@pytest.mark.parametrize("name", ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_a_goal_stops_unpaid_if_its_nodes_would_lose_the_planners_provider(box, api, name):
    (box.root / ".claude").mkdir()
    value = f"{api.url}/gateway" if name == "ANTHROPIC_BASE_URL" else box.env.pop(name)
    box.give(".claude/settings.json", {"env": {name: value}})
    said = box.plait("auto 'Do it'", expect=1).stderr
    assert name in said and "--accept-loaded-user-config" in said and not api.bodies()
