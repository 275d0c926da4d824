"""Where each host looks. Claude Code and Codex are asked themselves."""

import json
import re

import pytest

from plait.errors import PlaitError
from plait.skills import Library
from tests.skills.shelf import write_skill
from tests.support.mock_api import Reply


def mark(box, *folders, **options):
    """Skills whose descriptions say where they are."""
    for folder in folders:
        write_skill(box.root / folder, f"%%{folder}%%", **options)


def mark_file(box, *names):
    for name in names:
        path = box.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\nname: {path.stem}\ndescription: %%{name}%%\n---\nDo it.\n")


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def offered(body):
    """Each name and mark in a request's listing of skills."""
    return set(re.findall(r"- ([\w:./-]+?)(?: \([\w:-]+\))?: (%%.*?%%)", body))


def listed(skills):
    return {(skill.name, skill.description) for skill in skills if not skill.is_manual_only}


@pytest.fixture
def cwd(box):
    """A folder in a repository, which is in another folder."""
    path = box.work / "repo/app"
    path.mkdir(parents=True)
    box.sh("git init -q repo")
    return path


def test_claude_has_the_same_skills_commands_and_precedence(box, api, cwd):
    owners = ["", "work/", "work/repo/", "work/repo/app/"]
    for number, owner in enumerate(owners):
        mark(box, f"{owner}.claude/skills/own{number}", f"{owner}.claude/skills/everywhere")
        mark_file(box, f"{owner}.claude/commands/order.md", f"{owner}.claude/commands/c{number}.md")
    mark(box, "work/repo/.claude/skills/near", "work/repo/app/.claude/skills/near")
    mark(box, ".claude/skills/group/deep", ".claude/skills/own0/inner", ".agents/skills/foreign")
    mark(box, ".claude/skills/folder", name="other-name")
    mark(box, ".claude/skills/manual", header="disable-model-invocation: true\n")
    mark(box, ".claude/skills/off", ".claude/skills/quiet")
    mark_file(box, ".claude/commands/near.md", ".claude/commands/git/push.md")
    mark_file(box, ".claude/skills/loose.md")
    overrides = {"off": "off", "quiet": "user-invocable-only"}
    write_json(box.root / ".claude/settings.json", {"skillOverrides": overrides})
    box.sh("claude -p hi </dev/null", cwd)
    catalog = Library.installed(cwd, hosts=["claude"]).read()
    assert listed(catalog.skills.values()) == offered(api.bodies()[-1])
    assert catalog.skills["everywhere"].source == "user"
    assert catalog.skills["near"].description == "%%work/repo/app/.claude/skills/near%%"
    assert catalog.skills["git:push"].is_command


def test_claude_finds_nested_skills_once_it_works_there(box, api, cwd):
    below = "work/repo/app/web/.claude/skills"
    mark(box, f"{below}/nested", f"{below}/clash", "work/repo/app/.claude/skills/clash")
    (cwd / "web/page.txt").write_text("text")
    # Claude Code loads them in the background after a Read, so the session reads until it has.
    read = Reply(tool="Read", input={"file_path": str(cwd / "web/page.txt")}, repeat=True)
    api.script += [Reply(when=f"%%{below}/nested%%"), read]
    box.sh("claude -p hi --max-turns 200 </dev/null", cwd)
    for nested, body in ((False, api.bodies()[0]), (True, api.bodies()[-1])):
        skills = Library.installed(cwd, hosts=["claude"], nested=nested).read().skills
        assert listed(skills.values()) == offered(body)
    assert list(skills) == ["clash", "nested", "web:clash"]


def test_claude_has_the_same_plugins(box, api, cwd):
    names = ["on", "off", "local", "custom", "absent"]
    market = {"name": "shop", "owner": {"name": "test"}}
    market["plugins"] = [{"name": name, "source": f"./{name}"} for name in names]
    write_json(box.root / "shop/.claude-plugin/marketplace.json", market)
    for name in names:
        extra = {"skills": "./more", "commands": ["./one.md"]} if name == "custom" else {}
        write_json(box.root / f"shop/{name}/.claude-plugin/plugin.json", {"name": name, **extra})
        mark(box, f"shop/{name}/skills/usual", f"shop/{name}/more/extra")
        mark_file(box, f"shop/{name}/commands/go.md", f"shop/{name}/one.md")
    steps = [f"marketplace add {box.root}/shop", "install local@shop --scope local"]
    steps += [f"install {name}@shop" for name in ("on", "off", "custom")] + ["disable off@shop"]
    for step in steps:
        box.sh(f"claude plugin {step} </dev/null", cwd)
    mark(box, "shop/on/skills/added-later")
    for folder, plugins in ((cwd, {"on", "local", "custom"}), (box.work, {"on", "custom"})):
        box.sh("claude -p hi </dev/null", folder)
        skills = Library.installed(folder, hosts=["claude"]).read().skills
        assert listed(skills.values()) == offered(api.bodies()[-1])
        assert {name.partition(":")[0] for name in skills} == plugins


def test_codex_has_the_same_skills(box, api, cwd):
    for number, owner in enumerate(["", "work/", "work/repo/", "work/repo/app/"]):
        for kind in ("codex", "agents", "claude"):
            mark(box, f"{owner}.{kind}/skills/{kind}{number}", f"{owner}.{kind}/skills/everywhere")
    mark(box, ".agents/skills/group/deep", ".codex/skills/codex0/inner", ".agents/skills/.hidden")
    mark(box, ".agents/skills/off")
    mark(box, ".agents/skills/folder", name="other-name")
    mark_file(box, ".agents/skills/loose.md")
    with (box.root / ".codex/config.toml").open("a") as file:
        file.write('[[skills.config]]\nname = "off"\nenabled = false\n')
    box.sh("codex exec --disable omit_skill_descriptions hi </dev/null", cwd)
    catalog = Library.installed(cwd, hosts=["codex"]).read()
    # Codex lists every skill of one name. Plait needs one, and takes the nearest.
    assert listed([*catalog.skills.values(), *catalog.shadowed]) == offered(api.bodies()[-1])
    assert catalog.skills["everywhere"].description == "%%work/repo/app/.codex/skills/everywhere%%"


def test_deepseek_harness_takes_the_first_of_its_four_folders(box, cwd, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(box.root / "dsh"))
    folders = [f"{o}/skills" for o in ("work/repo/.dsh", "work/repo/.agents", "dsh", ".agents")]
    mark(box, *(f"{folder}/same" for folder in folders), "dsh/skills/group/deep")
    mark_file(box, "dsh/skills/loose.md")
    (box.root / "dsh/skills/README.md").write_text("No front matter.")
    catalog = Library.installed(cwd, hosts=["dsh"]).read()
    assert list(catalog.skills) == ["loose", "same"]
    order = [skill.description for skill in (catalog.skills["same"], *catalog.shadowed)]
    assert order == [f"%%{folder}/same%%" for folder in folders]


def test_an_empty_git_folder_ends_the_search_as_it_does_for_the_hosts(box, api, cwd):
    (cwd / ".git").mkdir()
    runs = {"claude": "claude -p", "codex": "codex exec --disable omit_skill_descriptions"}
    for (host, command), kind in zip(runs.items(), (".claude", ".agents"), strict=True):
        mark(box, f"work/repo/{kind}/skills/outer", f"work/repo/app/{kind}/skills/inner")
        box.sh(f"{command} hi </dev/null", cwd)
        skills = Library.installed(cwd, hosts=[host]).read().skills
        assert listed(skills.values()) == offered(api.bodies()[-1]) and list(skills) == ["inner"]


def test_a_project_that_is_no_source_can_switch_things_off_but_not_on(box, cwd):
    plugins = {"declined": False, "dropped": True, "unasked": None, "for-here": None}
    mark(box, *(f"cache/{name}/skills/x" for name in plugins), ".claude/skills/off")
    installs = {f"{name}@shop": [{"installPath": f"{box.root}/cache/{name}"}] for name in plugins}
    installs["for-here@shop"][0]["projectPath"] = str(cwd)
    write_json(box.root / ".claude/plugins/installed_plugins.json", {"plugins": installs})
    for owner, enabled, state in (
        (box.root, {f"{name}@shop": on for name, on in plugins.items() if on is not None}, "off"),
        (cwd, {f"{name}@shop": not on for name, on in plugins.items()}, "on"),
    ):
        settings = {"enabledPlugins": enabled, "skillOverrides": {"off": state}}
        write_json(owner / ".claude/settings.json", settings)
    everything = ["declined:x", "for-here:x", "off", "unasked:x"]
    assert list(Library.installed(cwd).read().skills) == everything
    assert list(Library.installed(cwd, sources=["user", "plugin"]).read().skills) == ["for-here:x"]


def test_all_hosts_together(box, cwd, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(box.root / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(box.root / "codex"))
    mark(box, "claude_managed/.claude/skills/same", "claude/skills/same", "codex/skills/same")
    mark(box, ".agents/skills/shared", "work/repo/.claude/skills/project", ".claude/skills/unused")
    catalog = Library.installed(cwd).read()
    assert list(catalog.skills) == ["project", "same", "shared"]
    order = [(skill.host, skill.source) for skill in (catalog.skills["same"], *catalog.shadowed)]
    assert order == [("claude", "managed"), ("claude", "user"), ("codex", "user")]
    assert list(Library.installed(cwd, sources=["user"]).read().skills) == ["same", "shared"]
    with pytest.raises(PlaitError, match="unknown host 'vim'"):
        Library.installed(hosts=["vim"])


def test_a_plugin_counts_only_if_installed_and_enabled(box):
    keys = {name: f"{name}@shop" for name in ("both", "installed", "enabled")}
    mark(box, *(f"cache/{name}/skills/x" for name in keys))
    installs = {keys[n]: [{"installPath": f"{box.root}/cache/{n}"}] for n in ("both", "installed")}
    write_json(box.root / ".claude/plugins/installed_plugins.json", {"plugins": installs})
    enabled = {keys["both"]: True, keys["enabled"]: True}
    write_json(box.root / ".claude/settings.json", {"enabledPlugins": enabled})
    assert list(Library.installed().read().skills) == ["both:x"]


@pytest.mark.parametrize("text", ["{", "[]", '{"enabledPlugins": 1, "skillOverrides": []}'])
def test_broken_settings_hide_no_skill(box, text):
    mark(box, ".claude/skills/one", ".codex/skills/two")
    (box.root / ".claude/settings.json").write_text(text)
    (box.root / ".codex/config.toml").write_text("skills = " + text)
    assert list(Library.installed().read().skills) == ["one", "two"]
