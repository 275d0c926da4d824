"""Whatever lint says that a host ignores, the real `claude` and `codex` do ignore."""

import json
import subprocess

from plait.context import setting_facts
from tests.context.support import agent, lay_out, skill
from tests.support.mock_api import Reply


def linted(box):
    found = json.loads(box.plait("context lint --json", expect=None).stdout)["findings"]
    return {(one["path"], one["rule"]) for one in found}


def run(box, command):
    done = subprocess.run(
        f"{command} </dev/null", shell=True, cwd=box.work, env=box.env, capture_output=True
    )
    return done.returncode, (done.stdout + done.stderr).decode()


def marked(name, more=""):
    return skill(f"name: {name}\n{more}".strip(), description=f"%{name}%")


def touch(name):
    return {"type": "command", "command": f"touch ran-{name}"}


def ran(box):
    return {path.name[4:] for path in box.work.glob("ran-*")}


def test_files_that_claude_passes_over(box, api):
    ignored = {
        ".claude/skills/lower/skill.md": marked("lower"),
        ".claude/skills/flat.md": marked("flat"),
        ".claude/skills/group/deep/SKILL.md": marked("deep"),
        ".claude/skill/single/SKILL.md": marked("single"),
        ".claude/command/order.md": marked("order"),
        ".claude/agent/helper.md": marked("helper"),
        ".claude/rules/cursor.mdc": "%cursor%",
        "claude.md": "%small%",
    }
    late = ".claude/skills/late/SKILL.md"
    lay_out(box, ignored | {".claude/skills/bom/SKILL.md": "\ufeff" + marked("bom")})
    lay_out(box, {late: "<!-- owner -->\n" + marked("late", "disable-model-invocation: true")})
    box.init_git()
    assert linted(box) == {(path, "ignored-file") for path in ignored} | {
        (late, "late-front-matter")
    }
    cost = json.loads(box.plait("context cost --json").stdout)
    assert [one["name"] for one in cost["skills"]] == ["bom", "late"]
    box.sh("claude -p hi </dev/null")
    request = api.bodies()[-1]
    assert "%bom%" in request and "- late: &lt;!-- owner --&gt;" in request
    assert [text for text in ignored.values() if f"%{text.split('%')[1]}%" in request] == []


def test_what_codex_refuses_or_cuts_and_the_fixes(box, api):
    refused = {
        "bom": ("\ufeff" + marked("bom"), "wrong-encoding"),
        "late": ("<!-- owner -->\n" + marked("late"), "late-front-matter"),
        "blank": ("\n" + marked("blank"), "late-front-matter"),
        "long": (marked("long" * 17), "not-portable"),
    }
    lay_out(box, {f".agents/skills/{name}/SKILL.md": text for name, (text, _) in refused.items()})
    lay_out(box, {".agents/skills/lower/skill.md": marked("lower")})
    lay_out(box, {"AGENTS.md": "".join(f"{f'[{n}]':x<324}\n" for n in range(1, 121))})
    box.init_git()
    assert linted(box) == {
        *((f".agents/skills/{name}/SKILL.md", rule) for name, (_, rule) in refused.items()),
        (".agents/skills/lower/skill.md", "ignored-file"),
        ("AGENTS.md", "cut-instructions"),
    }
    assert "never sees lines 101 to 120" in box.plait("context lint", expect=1).stdout
    for names in ([], ["blank", "bom", "late"]):
        box.sh("codex exec hi </dev/null")
        request = api.bodies()[-1]
        assert "[101]" in request and "[102]" not in request
        assert sorted(name for name in (*refused, "lower") if f"/{name}/" in request) == names
        cost = json.loads(box.plait("context cost --host codex --json").stdout)
        assert [one["name"] for one in cost["skills"]] == names
        box.plait("context lint --fix", expect=1)


def test_skills_that_are_cut_or_out_of_reach(box, api):
    cut, lost = ".claude/skills/cut/SKILL.md", ".claude/skills/lost/SKILL.md"
    manual = "disable-model-invocation: true"
    files = {
        cut: skill(description="Sorts %kept% #include %dropped% lines"),
        lost: skill(f"{manual}\nuser-invocable: false", "%body-lost%", "%lost%"),
        ".claude/skills/manual/SKILL.md": skill(manual, "%body-manual%"),
    }
    lay_out(box, files)
    assert linted(box) == {(cut, "cut-value"), (lost, "unreachable-skill")}
    run(box, "claude -p /lost")
    box.sh("claude -p /manual </dev/null")
    sent = "".join(api.bodies())
    assert "%kept%" in sent and "%body-manual%" in sent
    assert [mark for mark in ("%dropped%", "%lost%", "%body-lost%") if mark in sent] == []


def test_what_a_subagent_does_not_get(box, api):
    def worker(name):
        hooks = {"PreToolUse": [{"matcher": "Read", "hooks": [touch(name)]}]}
        more = f"tools: Read, AskUserQuestion, EnterPlanMode\nhooks: {json.dumps(hooks)}"
        return agent(f"{more}\nbackground: false", f"%{name}%", name)

    own, theirs = "../.claude/agents/own.md", "kit/agents/theirs.md"
    lay_out(box, {own: worker("own"), theirs: worker("theirs"), "a.txt": "%read%"})
    lay_out(box, {"kit/.claude-plugin/plugin.json": '{"name": "kit"}'})
    assert linted(box) == {(theirs, "ignored-in-plugin"), (theirs, "unavailable-tool")}
    for name, kind in (("own", "own"), ("theirs", "kit:theirs")):
        task = {"subagent_type": kind, "description": "Read", "prompt": "Go"}
        api.script.append(Reply(tool="Agent", input=task, when=f"start-{name}"))
        read = {"file_path": str(box.work / "a.txt")}
        api.script.append(Reply(tool="Read", input=read, when=f"%{name}%"))
        box.sh(f"claude -p start-{name} --plugin-dir kit </dev/null")
        request = api.bodies(f"%{name}%")[-1]
        assert "%read%" in request
        assert [tool["name"] for tool in json.loads(request)["tools"]] == ["Read"]
    assert ran(box) == {"own"}


def test_hooks_and_settings_that_do_nothing(box, api):
    matchers = {"case": "bash", "rule": "Bash(echo *)", "test": 'tool == "Bash"', "plain": "Bash"}
    prompt = [
        touch("flat"),
        {"hooks": [{"command": "touch ran-untyped"}]},
        {"hooks": [{"type": "command", "comand": "touch ran-misspelt"}]},
        {"matcher": {"tools": ["Bash"]}, "hooks": [touch("object")]},
    ]
    settings = {
        "hooks": {
            "SesionStart": [{"hooks": [touch("event")]}],
            "UserPromptSubmit": prompt,
            "PreToolUse": [{"matcher": m, "hooks": [touch(name)]} for name, m in matchers.items()],
        },
        "hook": {"SessionStart": [{"hooks": [touch("key")]}]},
        "permisions": {"deny": ["Bash"]},
        "mcpServers": {"s": {"command": "touch", "args": ["ran-server"]}},
    }
    own = {"hooks": {"SessionStart": [{"hooks": [touch("file")]}]}}
    lay_out(box, {".claude/settings.local.json": json.dumps(settings, indent=1)})
    lay_out(box, {".claude/hooks.json": json.dumps(own)})
    found = json.loads(box.plait("context lint --json").stdout)["findings"]
    assert sorted(one["rule"] for one in found) == ["dead-hook"] * 9 + ["ignored-setting"] * 3
    api.script.append(Reply(tool="Bash", input={"command": "echo hi"}))
    _, said = run(box, "claude -p hi")
    assert ran(box) == {"plain"}
    assert 'Unknown hook event "SesionStart"' in said


def test_settings_that_are_dropped_whole(box, api):
    hooks = {"hooks": {"SessionStart": [{"hooks": [touch("good")]}]}}
    wrong = {key: [1] for key in setting_facts.TYPES}
    inner = dict.fromkeys([*setting_facts.PERMISSION_TYPES, "defaultMode"], "x")
    # Claude Code names ten faults of a file at most.
    first, second = dict(list(wrong.items())[:5]), dict(list(wrong.items())[5:])
    files = {
        ".claude/settings.json": json.dumps(hooks)[:-1] + ",}",
        ".claude/settings.local.json": json.dumps(hooks | first | {"permissions": inner}),
        "../.claude/settings.json": json.dumps(hooks | second),
    }
    lay_out(box, files)
    assert linted(box) == {(path, "broken-settings") for path in list(files)[:2]}
    _, said = run(box, "claude -p hi")
    assert ran(box) == set()
    assert [key for key in (*wrong, *inner) if key not in said] == []


def test_manifests_that_cannot_be_installed(box, api):
    manifests = {
        "ops": '{"name": "ops"}',
        "paths": '{"name": "paths", "skills": "./abilities"}',
        "comma": '{"name": "comma",}',
    }
    plugins = [{"name": name, "source": f"./{name}"} for name in manifests]
    plugins[0]["source"] = "./opps"
    market = json.dumps({"name": "shop", "owner": {"name": "t"}, "plugins": plugins})
    files = {f"{name}/.claude-plugin/plugin.json": text for name, text in manifests.items()}
    lay_out(box, files | {".claude-plugin/marketplace.json": market})
    assert {path.partition("/")[0] for path, _ in linted(box)} == {
        ".claude-plugin",
        "paths",
        "comma",
    }
    assert "did you mean 'ops'?" in box.plait("context lint", expect=1).stdout
    box.sh("claude plugin marketplace add ./ </dev/null")
    for command in ("install ops@shop", "validate paths", "validate comma"):
        assert run(box, f"claude plugin {command}")[0] == 1, command
