"""`plait context cost` against what the real `claude` and `codex` send to a mock model API."""

import json
import os
import re
import sys
import time

import pytest

from tests.support.mock_api import Reply


def skill(description, body="Do the job.", **keys):
    more = "".join(f"{key.replace('__', '-')}: {value}\n" for key, value in keys.items())
    return f"---\ndescription: {description}\n{more}---\n{body}\n"


def agent(name, body, more=""):
    return f"---\nname: {name}\ndescription: {body} agent\n{more}---\n{body}\n"


def all_text(value):
    if isinstance(value, dict):
        return all_text([value.get(key) for key in ("messages", "input", "content", "text")])
    return "\n".join(map(all_text, value)) if isinstance(value, list) else value or ""


def first_request(box, api, command="claude -p", cwd=None):
    api.requests.clear()
    box.sh(f"echo hello | {command}", cwd=cwd)
    return all_text(json.loads(api.bodies()[0]))


def cost(box, flags="", cwd=None):
    return json.loads(box.plait(f"context cost --json {flags}", cwd=cwd or box.work).stdout)


def always(ledger):
    return [f for f in ledger["files"] if f["loaded"] == "always" and f["kind"] != "pinned"]


def assert_same_files(request, ledger):
    sent = re.findall(
        r"Contents of (.*?) \(.*\):\n\n((?s:.*?))\n+(?=Contents of|</system-r)", request
    )
    ours = {os.path.realpath(file["path"]): file for file in always(ledger)}
    assert sorted(ours) == sorted(os.path.realpath(path) for path, _ in sent)
    for path, text in sent:
        if (file := ours[os.path.realpath(path)])["kind"] != "memory":
            assert file["chars"] in (len(text), len(text) + 1), path
    # Claude Code takes the rules of one folder in whatever order the disk gives.
    ordered = [path for path, file in ours.items() if file["kind"] in ("instructions", "memory")]
    assert ordered == [path for path, _ in sent if path in ordered]


def listing_in(request):
    return re.search(r"with the Skill tool:\n\n(.*?\n)(?:\n|</system)", request, re.S)[1]


PROJECT = {
    "../.claude/CLAUDE.md": "Mine, with @~/notes.md",
    "../notes.md": "A user's import may be anywhere.",
    "../.claude/rules/mine.md": "A user's rule.",
    "../outside.md": "Never loaded.",
    "CLAUDE.md": """
        # Café
        <!-- free -->

        See @docs/a.md, **@docs/with\\ space.md#part** and @../outside.md or @data.foo.
        Not `@docs/no.md`, (@docs/no.md) or me@docs/no.md.

        ```
        @docs/no.md
        ```
        """,
    "docs/a.md": "Hop one: @b.md",
    "docs/b.md": "Hop two: @c.md and @../CLAUDE.md",
    "docs/c.md": "Hop three: @d.md",
    "docs/d.md": "Hop four: @e.md",
    "docs/e.md": "Hop five.",
    "docs/no.md": "Never loaded.",
    "docs/with space.md": "Spaced.",
    "docs/of-rule.md": "Loads although its rule waits.",
    "data.foo": "Never loaded.",
    "AGENTS.md": "Passed over.",
    "CLAUDE.local.md": "Local.",
    ".claude/CLAUDE.md": "Dotted.",
    ".claude/rules/plain.md": "Plain.",
    ".claude/rules/empty.md": "<!-- nothing -->",
    ".claude/rules/excluded.md": "Excluded.",
    ".claude/rules/deep/globs.md": "---\nglobs: '*.py'\n---\nNot scoped after all.",
    ".claude/rules/broken.md": "---\npaths:\n  - **/*.ts\n---\nNor this.",
    ".claude/rules/scoped.md": "---\npaths: **/*.ts\n---\nScoped. @../../docs/of-rule.md",
    ".claude/settings.json": '{"claudeMdExcludes": ["**/rules/{excluded,other}.md"]}',
    "api/CLAUDE.md": "Nested, with @../docs/no.md",
    "api/.claude/rules/nested.md": "A nested rule.",
    "api/.claude/skills/nested/SKILL.md": skill("Below the working folder"),
    "../.claude/skills/twin/SKILL.md": skill("The user's twin wins"),
    ".claude/skills/twin/SKILL.md": skill("The project's twin loses " * 30),
    ".claude/skills/alias/SKILL.md": skill("Use: this", name="other", when_to_use="At times"),
    ".claude/skills/manual/SKILL.md": skill("Hidden " * 90, disable__model__invocation="true"),
    ".claude/skills/scoped/SKILL.md": skill("Later " * 90, paths="src/**"),
    ".claude/skills/long/SKILL.md": skill("word " * 400),
    ".claude/skills/broken/SKILL.md": skill('"a" b "c"', "# The first line"),
    ".claude/skills/simplify/SKILL.md": skill("In place of a bundled one"),
    ".claude/commands/git/tidy.md": "Tidy the branch.",
    "../.claude/agents/twin.md": agent("twin", "Losing"),
    ".claude/agents/twin.md": agent("twin", "Winning", "tools: Read, Grep\nskills: [alias]\n"),
    ".claude/agents/nameless.md": skill("Skipped"),
    "../market/.claude-plugin/marketplace.json": json.dumps(
        {"name": "m", "owner": {"name": "t"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    ),
    "../market/kit/.claude-plugin/plugin.json": '{"name": "kit"}',
    "../market/kit/skills/twin/SKILL.md": skill("A plugin's twin has its own name"),
    "../market/kit/commands/bare.md": "Not listed, since it has no description.",
    "../market/kit/agents/team/helper.md": "No front matter.",
    "../market/kit/hooks/hooks.json": json.dumps(
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo hi"}]}]}}
    ),
}


def test_a_whole_project(box, api):
    for name, text in PROJECT.items():
        box.write(name, text)
    slug = re.sub("[^A-Za-z0-9]", "-", str(box.work))
    box.write(f"../.claude/projects/{slug}/memory/MEMORY.md", "- a note\n" * 250)
    box.init_git()
    box.sh(f"claude plugin marketplace add {box.root}/market && claude plugin install kit@m")
    box.plait("install claude")
    box.plait("skills pin manual")
    spawn = {
        "subagent_type": "twin",
        "description": "d",
        "prompt": "Go",
        "run_in_background": False,
    }
    api.script.append(Reply(tool="Agent", input=spawn))
    request, ledger = first_request(box, api), cost(box)

    assert_same_files(request, ledger)
    assert len(always(ledger)) == 16 and request.count("> - a note") == 200
    assert always(ledger)[-1]["chars"] == len("- a note\n") * 200
    assert ledger["listing"]["chars"] == len(listing_in(request))
    listed = [skill["name"] for skill in ledger["skills"] if skill["listed_chars"]]
    assert listed == re.findall(r"^- ([\w:]+?)(?:: | \()", listing_in(request), re.M)[: len(listed)]
    lines = re.findall(r"^- (?:twin|kit:team:helper): .*\(Tools.*\n", request, re.M)
    assert sorted(map(len, lines)) == sorted(agent["listed_chars"] for agent in ledger["agents"])

    (pinned,) = (file for file in ledger["files"] if file["kind"] == "pinned")
    assert pinned["chars"] == len(re.search(r"\[Plait\] Pin.*?</skill_content>", request, re.S)[0])
    assert ledger["prompt_chars"] == len(re.search(r"\[Plait\] Keep.*", request)[0])
    assert ledger["uncounted"] == ["what the SessionStart hook `echo hi` prints"]

    spawned = next(body for body in api.bodies("Winning") if "Winning agent" not in body)
    assert all(
        text in spawned for text in ("Dotted.", "- a note", "skills/alias", "[Plait] Pinned")
    )
    shared = sum(file["chars"] for file in always(ledger)) + pinned["chars"]
    assert ledger["agents"][0]["spawn_chars"] == shared + len("Winning\nDo the job.\n")

    later = {
        os.path.relpath(f["path"], box.work) for f in ledger["files"] if f not in always(ledger)
    }
    assert {"api/CLAUDE.md", "api/.claude/rules/nested.md", ".claude/rules/scoped.md"} < later
    assert {os.path.relpath(file["path"], box.work) for file in ledger["skipped"]} == {
        *("docs/e.md", "../outside.md", "data.foo", "AGENTS.md", ".claude/rules/excluded.md"),
        *(
            ".claude/skills/twin/SKILL.md",
            "../.claude/agents/twin.md",
            ".claude/agents/nameless.md",
        ),
    }

    box.sh("git worktree add -q .claude/worktrees/lane")
    for folder in (box.work / "api", box.work / ".claude/worktrees/lane"):
        assert_same_files(first_request(box, api, cwd=folder), cost(box, cwd=folder))


def test_agents_md_stands_in_for_claude_md(box, api):
    for name in ("AGENTS.md", ".claude/AGENTS.md", "../.claude/CLAUDE.md", "below/AGENTS.md"):
        box.write(name, f"This is {name}")
    ledger = cost(box)
    assert_same_files(first_request(box, api), ledger)
    assert len(always(ledger)) == 3


def test_a_full_listing_drops_the_least_used_descriptions(box, api):
    for number in range(90):
        box.write(
            f".claude/skills/s{number:02}/SKILL.md", skill("x" * (20 if number == 88 else 300))
        )
    usage = {"s89": {"usageCount": 3, "lastUsedAt": int(time.time() * 1000)}}
    box.write("../.claude.json", json.dumps({"skillUsage": usage}))
    for model in ("sonnet", "claude-sonnet-4-5"):
        sent = listing_in(first_request(box, api, f"claude -p --model {model}"))
        listing = cost(box, f"--model {model}")["listing"]
        assert listing["dropped"] == re.findall(r"^- (s\d+)$", sent, re.M)
        assert listing["chars"] == len(sent) and "s87" in listing["dropped"]
        assert "s89" not in listing["dropped"]


def test_codex(box, api):
    box.write("../.codex/AGENTS.md", "MARK of the user")
    box.write("CLAUDE.md", "MARK for another host")
    box.write("AGENTS.md", "MARK of the root " + "x" * 32_700)
    box.write("api/AGENTS.md", "MARK that is overridden")
    box.write("api/AGENTS.override.md", "MARK that is cut " + "y" * 100)
    for name in ("../.agents/skills/twin", ".agents/skills/twin", ".codex/skills/group/quiet"):
        box.write(f"{name}/SKILL.md", skill("A job", name=os.path.basename(name)))
    policy = "policy:\n  allow_implicit_invocation: false\n"
    box.write(".codex/skills/group/quiet/agents/openai.yaml", policy)
    box.init_git()
    request = first_request(box, api, "codex exec -", box.work / "api")
    ledger = cost(box, "--host codex", box.work / "api")
    assert [file["chars"] for file in always(ledger)] == list(
        map(len, re.findall("MARK.*", request))
    )
    assert ledger["listing"]["chars"] == len("".join(re.findall(r"- .*\(file: .*\n", request)))


def test_an_output_style_is_counted_and_the_users_servers_are_named(box, api):
    box.write("../.claude/output-styles/mentor.md", "The user's style loses.")
    box.write(".claude/output-styles/a.md", "---\nname: mentor\n---\n" + "Explain why.\n" * 300)
    box.write(".claude/settings.json", '{"outputStyle": "mentor"}')
    box.init_git()
    request, ledger = first_request(box, api), cost(box)
    (style,) = always(ledger)
    assert style["chars"] == len(re.search(r"Style: mentor\n((?:Explain why.\n)+)", request)[1])
    box.sh("claude mcp add --scope user tracker -- true && claude mcp add --scope local db -- true")
    box.write(".claude/settings.json", '{"outputStyle": "Explanatory"}')
    assert cost(box)["uncounted"] == [
        "the output style 'Explanatory', which is built in or is not installed",
        "the tools of the MCP servers tracker, db",
    ]


def allow_codex_plugins(box, api):
    config = box.root / ".codex/config.toml"
    config.write_text(config.read_text().replace("plugins = false", ""))
    # With plugins on, Codex looks for its own marketplace. This keeps that on loopback.
    box.env |= {"HTTPS_PROXY": api.url, "NO_PROXY": "127.0.0.1"}
    return config


def add_codex_plugin(box):
    plugins = [{"name": "ops", "source": {"source": "local", "path": "./ops"}}]
    box.write(
        "../shop/.agents/plugins/marketplace.json", json.dumps({"name": "shop", "plugins": plugins})
    )
    box.write("../shop/ops/.codex-plugin/plugin.json", '{"name": "ops", "version": "1.2.0"}')
    box.write("../shop/ops/skills/rotate-keys/SKILL.md", skill("A job", name="rotate-keys"))
    box.sh("codex plugin marketplace add ../shop && codex plugin add ops@shop")


def test_codex_plugins(box, api):
    config = allow_codex_plugins(box, api)
    box.init_git()
    add_codex_plugin(box)
    request, ledger = first_request(box, api, "codex exec -"), cost(box, "--host codex")
    assert [one["name"] for one in ledger["skills"]] == ["ops:rotate-keys"]
    assert ledger["listing"]["chars"] == len("".join(re.findall(r"- .*\(file: .*\n", request)))
    config.write_text(config.read_text().replace("enabled = true", "enabled = false"))
    assert cost(box, "--host codex")["skills"] == []


SERVER = """
    import json, sys
    tool = {"name": "find_ticket", "description": "Finds a ticket.", "inputSchema": {"type": "object"}}
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tracker", "version": "1"}}
    about |= {"protocolVersion": "2025-06-18", "instructions": "Tickets live here."}
    for call in map(json.loads, sys.stdin):
        if "id" in call:
            result = about if call["method"] == "initialize" else {"tools": [tool]}
            print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
"""


def strings_in(value):
    if isinstance(value, dict | list):
        return "".join(map(strings_in, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_total_grows_as_the_whole_request_does(box, api, host):
    def sizes():
        first_request(box, api, {"claude": "claude -p", "codex": "codex exec -"}[host])
        ledger = cost(box, f"--host {host}")
        return len(strings_in(json.loads(api.bodies()[0]))), ledger["totals"]["always"]["chars"]

    config = allow_codex_plugins(box, api) if host == "codex" else None
    if config:
        config.write_text(f'{config.read_text()}[projects."{box.work}"]\ntrust_level = "trusted"\n')
    box.write(".gitignore", "*")
    box.sh("git init -q && git commit -q --allow-empty -m start")
    before = sizes()
    box.write("AGENTS.md", "Keep functions short, and test each.\n" * 150)
    for number in range(12):
        box.write(f".claude/rules/r{number}.md", "Name each constant.\n" * 15)
        for folder in (".claude", ".agents"):
            box.write(
                f"{folder}/skills/s{number}/SKILL.md", skill("A job. " * 25, name=f"s{number}")
            )
    box.write(".claude/output-styles/mentor.md", "Explain why.\n" * 292)
    box.write(".claude/settings.json", '{"outputStyle": "mentor"}')
    box.write(".codex/config.toml", f'developer_instructions = "{"Explain why. " * 292}"')
    server = f"{sys.executable} {box.write('../server.py', SERVER)}"
    box.sh(f"{host} mcp add {'' if config else '--scope user'} tracker -- {server}")
    if config:
        add_codex_plugin(box)
    sent, counted = (now - then for now, then in zip(sizes(), before, strict=True))
    print(f"{host}: the request grew by {sent:,} characters, and the total by {counted:,}")
    assert counted == pytest.approx(sent, rel=0.05) and counted > 9000
    assert config or api.bodies("tracker")  # Codex leaves the server out of its first request.
    assert cost(box, f"--host {host}")["uncounted"] == ["the tools of the MCP servers tracker"]
