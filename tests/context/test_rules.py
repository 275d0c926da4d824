"""Each rule has files on which it fires, and near misses on which nothing does."""

import json

import pytest

from plait.context.findings import LINT_RULES
from tests.context.support import AGENT, RULE, SKILL, agent, findings, lay_out, skill

PLUGIN = {"kit/.claude-plugin/plugin.json": '{"name": "kit"}'}
GIT = {".git/HEAD": "ref: refs/heads/main\n", ".git/objects/x": "", ".git/refs/x": ""}
NPM = {"package.json": '{"scripts": {"build": "tsc"}}'}
MAKE = {"Makefile": "all:\n\ttrue\ndocs-%:\n\ttrue\n"}
MANUAL = "disable-model-invocation: true"
SENTENCE = "Run the whole test suite before you commit."
SHOUTS = "You MUST a. NEVER b. ALWAYS c. DO NOT d. CRITICAL: e. You MUST f."


def s(*arguments, **options):
    return {SKILL: skill(*arguments, **options)}


def body(text):
    return s(body=text)


def a(*arguments, **options):
    return {AGENT: agent(*arguments, **options)}


def md(text):
    return {"CLAUDE.md": text}


def chain(hops):
    return md("@1.md") | {f"{n}.md": f"@{n + 1}.md" * (n < hops) for n in range(1, hops + 1)}


def many(count, more="", folder=".claude/skills"):
    text = skill(more, description="Use when " + "x" * 471)
    return {f"{folder}/s{n}/SKILL.md": text for n in range(count)}


def deploy(text, more=""):
    return {".claude/skills/deploy/SKILL.md": skill(more, text)}


def settings(value):
    return {".claude/settings.json": value if isinstance(value, str) else json.dumps(value)}


def hook(event="Stop", matcher="", **keys):
    entry = {"matcher": matcher, "hooks": [keys or {"type": "command", "command": "true"}]}
    return settings({"hooks": {event: [entry]}})


def market(source, **keys):
    text = json.dumps({"plugins": [{"name": "kit", "source": source, **keys}]})
    return {".claude-plugin/marketplace.json": text} | PLUGIN


# The files that fire, then the near misses.
CASES = {
    "unreadable": ([md("a\0b"), md("x" * (4 << 20) + "x")], [md("")]),
    "wrong-encoding": (
        [md("Hi".encode("utf-16")), md("café".encode("cp1252"))],
        [{SKILL: "\ufeff" + skill(body="café").replace("\n", "\r\n")}],
    ),
    "broken-front-matter": (
        [
            s(description="Use when: asked"),
            s(description='"Tidy" it when "asked"'),
            {SKILL: "---\ndescription: Use when asked\nbody"},
            {SKILL: "---\n- a list\n---\n"},
            s("metadata: " + "[" * 100_000),
            {RULE: "---\npaths:\n  - **/*.ts\n---\nx"},
            a("tools: [Read\n  x: y: z"),
        ],
        [
            s(description='"Use when: asked"'),
            s("argument-hint: [file] [mode]"),
            s(description=">\n  Use when: asked"),
            {RULE: "---\n\nA rule under a line."},
        ],
    ),
    "bad-value": (
        [
            *map(
                s, ("effort: extreme", "context: forked", "user-invocable: maybe", "model: sonet")
            ),
            s(description="[when, asked]"),
            *(a(f"tools: Edit\n{key}") for key in ("maxTurns: 0", "isolation: box", "hooks: x")),
        ],
        [
            *map(s, ("effort: xhigh", "shell: powershell", "model: claude-opus-4-1", "model:")),
            a("tools: [Edit]\npermissionMode: manual\nmaxTurns: 20\nmodel: fable"),
        ],
    ),
    "bad-glob": (
        [{RULE: "---\npaths: 'a/[b'\n---\nx"}, s(f"paths: 'x{'{a,b}' * 30}'")],
        [{RULE: "---\npaths: 'app/\\[id/*.{ts,tsx}, [ab]/**'\n---\nx"}],
    ),
    "dead-link": (
        [
            body("See [the form](forms.md#top)."),
            md("Read [it][1].\n\n[1]: docs/gone.md"),
            md("See [it](/docs/gone.md).") | {"docs/a.txt": ""},
            md("See [it](/GONE.md)."),
            body("See [one](one.md).\nSee [two](two.md)."),
        ],
        [
            md("[a](/docs/a.txt) [b](/docs/start/) [c](/blog/a.md) [d](//x.y/z.md) [e](/logo.png)")
            | {"docs/a.txt": ""},
            body("See [it](a%20b.py#top).") | {".claude/skills/tidy/a b.py": ""},
            body("From [the top](docs/a.txt).") | {"docs/a.txt": ""},
            body("[a](https://x.y/z.md) [b](#top) [c](url) [d](path/to/x.md) `[e](no.md)`"),
            body("1. Write:\n   ````\n   ```\n   [a](no.md)\n   ````\n\nOr:\n\n    [a](no.md)"),
        ],
    ),
    "dead-import": (
        [
            md("See @notes.md: it is gone"),
            md("@docs/a.md") | {"docs/a.md": "@docs/b.md", "docs/b.md": "x"},
            md("@schema.prisma") | {"schema.prisma": "x"},
        ],
        [
            md("See @notes.md: it is there") | {"notes.md": "x"},
            md("Ask @alice, me@x.md, @types/node, @pytest.mark.slow, `@a.md`\n\n```\n@b.md\n```"),
            md("@mine.md") | GIT | {".gitignore": "mine.md"},
        ],
    ),
    "import-cycle": (
        [md("@a.md") | {"a.md": "@CLAUDE.md"}],
        [md("@a.md @b.md") | {"a.md": "@b.md", "b.md": "x"}],
    ),
    "import-too-deep": ([chain(5)], [chain(4)]),
    "unreachable-skill": (
        [s(f"{MANUAL}\nuser-invocable: false")],
        [s(MANUAL), s("user-invocable: false")],
    ),
    "skipped-agent": (
        [{AGENT: skill()}, a(name="a:b"), a(name="-a"), {AGENT: "Just text"}],
        [
            {".claude/agents/README.md": "Ours."},
            PLUGIN | {"kit/agents/a.md": skill("tools: Edit")},
            {".claude/agents/forms/bug.md": "---\nname: Bug\nabout: A fault\n---\nx"},
        ],
    ),
    "missing-preload": (
        [
            a("tools: Edit\nskills: [tidi]") | s(),
            a("tools: Edit\nskills: tidy") | s(MANUAL),
            PLUGIN | {"kit/agents/a.md": agent("tools: Edit\nskills: [kit:gone]")},
        ],
        [
            a("tools: Edit\nskills: [tidy, simplify, elsewhere:thing]") | s(),
            a("tools: Edit\nskills: [tidy]") | {f"../{SKILL}": skill()},
        ],
    ),
    "misspelt-key": (
        [s("allowed_tools: Read"), s("when-to-use: x"), {RULE: "---\nglobs: a/*\n---\nx"}],
        [s("version: 1.0\nwhen_to_use: x"), a("tools: Edit\nomitClaudeMd: true")],
    ),
    "cut-value": (
        [s(description="Use when asked about #include lines")],
        [s(description="Use when writing C# # for now"), s(description="'Use when #1 fails'")],
    ),
    "not-portable": (
        [
            *map(
                s, ("name: Tidy Up", "name: other", "name: ti--dy", f"compatibility: {'x' * 501}")
            ),
            s(description="Use when " + "x" * 1016),
            {".agents/skills/tidy/SKILL.md": skill()},
        ],
        [s("name: tidy"), s(), s(description="Use when " + "x" * 1015)],
    ),
    "shadowed": (
        [
            s() | {f"../{SKILL}": skill()},
            s() | {".claude/commands/tidy.md": "x"},
            a() | {".claude/agents/b.md": agent()},
        ],
        [
            s()
            | {".claude/commands/git/tidy.md": "x", ".claude/agents/tidy.md": agent(name="tidy")},
            s() | PLUGIN | {"kit/skills/tidy/SKILL.md": skill()},
        ],
    ),
    "no-description": (
        [{SKILL: "# Tidy"}],
        [{SKILL: f"---\n{MANUAL}\n---\nx"}, {".claude/commands/tidy.md": "Tidy the file."}],
    ),
    "long-description": ([s("when_to_use: " + "x" * 1489)], [s("when_to_use: " + "x" * 1488)]),
    "listing-overflow": (
        [many(25), many(25, folder="skills")],
        [many(16), many(25, MANUAL)],
    ),
    "long-body": (
        [body("x\n" * 501), body("word " * 4010)],
        [body("x\n" * 500), a(body="word\n" * 6000)],
    ),
    "risky-invocation": (
        [deploy("Run `git push`."), s(description="Deploy the application to production")],
        [
            deploy("Run `git push`.", MANUAL),
            deploy("Ask the user, then `git push`."),
            body("A guide may show `git push`."),
        ],
    ),
    "needs-fork": ([s("agent: Explore"), s("background: true")], [s("agent: Plan\ncontext: fork")]),
    "unknown-placeholder": (
        [
            *map(body, ("${CLAUDE_SKILL_ROOT}", "${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_SKILL_DIR/x")),
            *map(body, ("Fix $ARGUMENT", "Review ${selection}")),
        ],
        [
            body("${CLAUDE_SKILL_DIR} $ARGUMENTS[0] ${CLAUDE_CONFIG_DIR} $ARGS `${selection}`"),
            PLUGIN | {"kit/skills/a/SKILL.md": skill(body="${CLAUDE_PLUGIN_ROOT}")},
        ],
    ),
    "unused-argument": (
        [s("arguments: [file, mode]", "Tidy $file, $modest")],
        [s("arguments: file mode", "$file $mode"), s("arguments: file", "$ARGUMENTS")],
    ),
    "accidental-placeholder": (
        [body("It costs $2 each."), body("```\nawk '{print $1}'\n```")],
        [body("Fix $0 in $1 for $1,000, $0.50, $25 each or \\$2 each.")],
    ),
    "glued-command": (
        [body("BRANCH=!`git branch`")],
        [body("Branch: !`git branch`. Mend `#REF!`, `x=!`, `y`. Done!`z`")],
    ),
    "unknown-tool": (
        [a("tools: Edit, bash"), a("tools: Bash, MultiEdit"), a("disallowedTools: Wrte")],
        [a("tools: Edit, MultiEdit, Bash(git add, git rm), mcp__db__query")],
    ),
    "tool-conflict": (
        [a("tools: Edit, Bash(ls)\ndisallowedTools: Bash")],
        [a("tools: Bash\ndisallowedTools: Bash(rm *)")],
    ),
    "unavailable-tool": (
        [a(f"tools: Edit, {tool}") for tool in ("AskUserQuestion", "CronList", "Agent(a, b)")],
        [
            a("tools: Edit, Agent, ExitPlanMode\npermissionMode: plan"),
            a("tools: AskUserQuestion, Agent(a)") | {".claude/settings.json": '{"agent": "a"}'},
            a("tools: Agent(b)", description="Leads the work. Run as main thread."),
            a("tools: Agent(b)") | {"README.md": "Start with `claude --agent a`."},
        ],
    ),
    "ignored-in-plugin": (
        [PLUGIN | {"kit/agents/a.md": agent("tools: Edit\npermissionMode: plan")}],
        [PLUGIN | a("tools: Edit\npermissionMode: plan")],
    ),
    "long-instructions": (
        [md("x\n" * 100 + "@a.md") | {"a.md": "y\n" * 100}, {"AGENTS.md": "x\n" * 201}],
        [md("x\n" * 200 + "<!--\nfree\n-->\n")],
    ),
    "unread-agents-md": (
        [
            md("Ours") | {"AGENTS.md": "Theirs"},
            {".claude/CLAUDE.md": "Ours", "AGENTS.md": "Theirs"},
        ],
        [
            md("@a.md") | {"a.md": "@AGENTS.md", "AGENTS.md": "Theirs"},
            md("Same") | {"AGENTS.md": "Same"},
            md("Ours") | {"AGENTS.md": "Read CLAUDE.md"},
        ],
    ),
    "local-not-ignored": (
        [GIT | {"CLAUDE.local.md": "x"}],
        [GIT | {"CLAUDE.local.md": "x", ".gitignore": "*.local.md"}, {"CLAUDE.local.md": "x"}],
    ),
    "long-memory": (
        [{"memory/MEMORY.md": "x\n" * 201}, {"memory/MEMORY.md": ("x" * 300 + "\n") * 90}],
        [{"memory/MEMORY.md": "x\n" * 200}],
    ),
    "repeated-text": (
        [
            md(f"First. {SENTENCE}")
            | {RULE: "- Run the whole **test suite**\n  before you commit"},
            md(SENTENCE) | {"../.claude/CLAUDE.md": SENTENCE},
        ],
        [
            md(SENTENCE) | body(SENTENCE),
            md(f"Be brief.\n```\n{SENTENCE}\n```") | {RULE: f"Be brief. {SENTENCE}"},
            {f".claude/rules/{n}.md": f"---\npaths: {n}/*\n---\n{SENTENCE}" for n in "ab"},
        ],
    ),
    "coaching": (
        [md("Think step by step."), body("- Always double-check your work before responding.")],
        [
            md('Avoid "Think step by step".\n\n> Take a deep breath.\n\n`Think hard.`'),
            body("Write a step-by-step guide. Double-check your output against the schema."),
        ],
    ),
    "reveal-reasoning": (
        [
            a(body="Show your chain of thought."),
            md("Be brief, and reveal your internal reasoning."),
        ],
        [md("Explain your reasoning. Never reveal your internal reasoning.")],
    ),
    "shouting": (
        [md(SHOUTS)],
        [md(SHOUTS + " calm" * 700), md(f"```\n{SHOUTS}\n```"), md(f"As in RFC 2119: {SHOUTS}")],
    ),
    "bad-suppression": (
        [md("<!-- plait-ignore shooting -->")],
        [md("<!-- plait-ignore shouting, filler -- a reason -->\n`<!-- plait-ignore RULE -->`")],
    ),
    "late-front-matter": (
        [
            {SKILL: "<!-- owner: platform -->\n" + skill(MANUAL)},
            {AGENT: "# Title\n\n" + agent()},
            {".agents/skills/tidy/SKILL.md": "\n" + skill("name: tidy")},
        ],
        [{SKILL: "\n" + skill()}, {".claude/commands/c.md": f"Write:\n\n```\n{skill()}```\n"}],
    ),
    "broken-settings": (
        [
            settings('{"model": "opus",}'),
            settings('{\n// ours\n"model": "opus"}'),
            settings({"permissions": {"deny": "Bash"}}),
            settings({"permissions": {"defaultMode": "yolo"}}),
            {".mcp.json": "[]"},
        ],
        [settings(""), settings("\ufeff{}"), {".vscode/settings.json": "{,}"}],
    ),
    "broken-manifest": (
        [
            market("./kitt"),
            market("./kit", skills=["./skills/gone"]),
            {"kit/.claude-plugin/plugin.json": '{"name": "kit", "skills": "./abilities"}'},
            {"kit/.claude-plugin/plugin.json": '{"name": "kit",}'},
        ],
        [market("./kit"), market({"source": "github", "repo": "a/b"})],
    ),
    "ignored-setting": (
        [
            settings({"hook": {}}),
            settings({"permisions": {"deny": ["Bash"]}}),
            settings({"permissions": {"denied": ["Bash"]}}),
            settings({"mcpServers": {}}),
        ],
        [settings({"$schema": "x", "_note": "x", "permissions": {"deny": ["Bash"]}})],
    ),
    "dead-hook": (
        [
            hook("SesionStart"),
            settings({"hooks": {"onSave": [{}], "onQuit": [{}]}}),
            hook(type="command", comand="true"),
            hook(command="true"),
            hook("PreToolUse", "Bash(git commit*)"),
            hook("PreToolUse", "edit|write"),
            hook(type="command", command='bash "$CLAUDE_PROJECT_DIR"/.claude/gone.sh'),
            settings({"hooks": {"Stop": [{"type": "command", "command": "true"}]}}),
            {".claude/hooks.json": '{"hooks": {"Stop": []}}'},
            market("./") | {"hooks/hooks.json": '{"hooks": {"BeforeAgent": [{}]}}'},
        ],
        [
            market("./kit") | {"hooks/hooks.json": '{"hooks": {"BeforeAgent": [{}]}}'},
            hook("PreToolUse", "Edit|MultiEdit|mcp__.*"),
            hook("PreToolUse", "Bash(.*)"),
            hook("SessionStart", "startup"),
            hook(type="command", command="./a.sh x") | {"a.sh": ""},
            hook(type="command", command="./gone.sh || true"),
        ],
    ),
    "ignored-file": (
        [
            {".claude/skills/tidy/skill.md": skill()},
            {".agents/skills/tidy/skill.md": skill("name: tidy")},
            {".claude/skills/tidy.md": skill()},
            {
                ".claude/skills/group/a/SKILL.md": skill(),
                ".claude/skills/group/b/SKILL.md": skill(),
            },
            {".claude/command/c.md": "Do it."},
            {".claude/rules/r.mdc": "Do it."},
            GIT | {"claude.md": "Do it."},
        ],
        [
            {".claude/skills/README.md": "Ours.", "docs/skill.md": "", "docs/agents.md": ""},
            body("Follow ../shared.md.") | {".claude/skills/shared.md": "Be brief."},
            s() | {".claude/skills/tidy/parts/a/SKILL.md": skill()},
        ],
    ),
    "cut-instructions": (
        [
            {"AGENTS.md": ("x" * 324 + "\n") * 120},
            GIT | {"AGENTS.md": "x" * 20_000, "api/AGENTS.md": "y" * 20_000},
        ],
        [
            {"AGENTS.md": "x" * 32_768},
            s() | {".claude/skills/tidy/AGENTS.md": "x" * 39_000},
            {"skills/a/SKILL.md": skill(), "skills/a/AGENTS.md": "x" * 39_000},
            {"AGENTS.md": "x" * 39_000, ".codex/config.toml": "project_doc_max_bytes = 65536"},
        ],
    ),
    "missing-command": (
        [
            md("Check with `npm run e2e`.") | NPM,
            md("```sh\nmake all && make fmt\n```") | MAKE,
            md("Run `just fmt`.") | {"justfile": "all:\n  true\n"},
            body("Run `pnpm test:unit`.") | NPM,
            md("```sh\n# Test\necho 'a # b' && npm run e2e  # slow\n```") | NPM,
        ],
        [
            md("Run `npm run build`, `make all`, `make docs-html` and `yarn tsc`.") | NPM | MAKE,
            md("Run `npm run e2e` in web.")
            | NPM
            | {"web/package.json": '{"scripts": {"e2e": ""}}'},
            md("Please make sure. Use a script, e.g. `npm run e2e`.") | NPM | MAKE,
            md("Run `make fmt`.") | {"Makefile": "include $(TOP)/rules.mk\nall:\n"},
            body("Run `npm run e2e`, or `cargo test`.") | NPM,
            body('Add `"e2e": "playwright test"`. Then run `npm run e2e`.') | NPM,
            md("```sh\ngit clone $DEMO && cd demo\nnpm run e2e\n```") | NPM,
            md("Run `npm run e2e` and `make fmt`."),
            md("Run `make all/docs-html`.") | MAKE,
            md("```sh\n# npm run dev / python main.py\nls  # or npm run e2e\n```") | NPM,
        ],
    ),
    "missing-file": (
        [
            body("```\npython ${CLAUDE_SKILL_DIR}/tools/expiry.py\n```"),
            body("Read `references/codes.md` first."),
            body("Run `scripts/b.py`.") | {".claude/skills/tidy/scripts/a.py": ""},
            PLUGIN | {"kit/commands/c.md": skill(body="Run ${CLAUDE_PLUGIN_ROOT}/bin/go.sh")},
        ],
        [
            body("Run ${CLAUDE_SKILL_DIR}/a.py > ${CLAUDE_SKILL_DIR}/log.txt")
            | {".claude/skills/tidy/a.py": ""},
            body("Run the project's `scripts/test.sh`, and read `references/<topic>.md`."),
        ],
    ),
    "long-agent-description": ([a(description="x" * 1001)], [a(description="x" * 1000)]),
    "unguided-memory": (
        [a("tools: Edit\nmemory: user")],
        [a("tools: Edit\nmemory: user", "Save each flaky test's name.")],
    ),
    "main-agent-preloads": (
        [a("initialPrompt: Go\nskills: tidy") | s()],
        [a("tools: Edit\nskills: tidy") | s()],
    ),
    "outside-import": (
        [md("@../x.md") | {"../x.md": "x"}, md("@~/mine.md")],
        [{"CLAUDE.local.md": "@../x.md", "../x.md": "x"}],
    ),
}


def each(side):
    return [
        pytest.param(rule, files, id=f"{rule}-{number}")
        for rule, sides in CASES.items()
        for number, files in enumerate(sides[side])
    ]


def test_every_rule_has_both():
    assert LINT_RULES.keys() - CASES.keys() == {"stale-path"}  # See test_stale.py.
    assert all(all(sides) for sides in CASES.values())


@pytest.mark.parametrize(("rule", "files"), each(0))
def test_it_fires(here, rule, files):
    lay_out(here, files)
    (found,) = findings()
    assert found.rule == rule and found.remedy and found.line >= 1


@pytest.mark.parametrize(("rule", "files"), each(1))
def test_a_near_miss_does_not(here, rule, files):
    lay_out(here, files)
    assert findings() == []


DEAD = "See [it](docs/gone.md)."
OWN = {".claude/skills/tidy/references/a.md": ""}
LOCK = {"skills-lock.json": '{"skills": {"tidy": {}}}'}
AWK = "```sh\nawk '{print $1}'\n```"
UNBUNDLED = skill(body="Read `references/b.md`.")


@pytest.mark.parametrize(
    ("files", "severity"),
    [
        ({"api/CLAUDE.md": DEAD}, "error"),
        ({"tests/e2e/CLAUDE.md": DEAD}, "error"),
        ({".claude/skills/examples/SKILL.md": skill(body=DEAD)}, "error"),
        ({"templates/web/CLAUDE.md": DEAD}, "hint"),
        ({"templates/web/.claude/settings.json": "{,}"}, "error"),
        ({"tests/init/.claude/settings.json": "{,}"}, "hint"),
        ({".claude/agents/_agent.template.md": skill()}, "hint"),
        (body("Read `references/b.md`.") | OWN, "warning"),
        (body("Read `references/b.md`.") | OWN | LOCK, "hint"),
        (s("license: MIT", "Read `references/b.md`.") | OWN, "hint"),
        (body("Read `references/b.md` and `references/c.md`.") | LOCK, "warning"),
        (body("Run ${CLAUDE_PLUGIN_ROOT}/references/a.md") | OWN, "warning"),
        ({"docs/templates/AGENTS.md": "x" * 39_000}, "hint"),
        (md("Stop if [the flag](./STOP) exists."), "hint"),
        (md("Before you write code, read [it](docs/gone.md)."), "error"),
        (md(f"```markdown\n```sh\nls\n```\n{DEAD}\n```"), "hint"),
        (md(f"````markdown\n```sh\nls\n```\n````\n{DEAD}"), "error"),
        (md(f"Run `cp a.txt docs/gone.md`. {DEAD}"), "hint"),
        ({RULE: f"---\nlicense: MIT\n---\n{DEAD}"}, "hint"),
        ({SKILL: "\n"}, "hint"),
        (md("") | {"AGENTS.md": "Theirs"}, "warning"),
        ({".claude/agents/.github/a.md": skill()}, "hint"),
        ({".claude/agents/team/a.md": skill()}, "error"),
        ({".gemini/skills/tidy/SKILL.md": "# Tidy"}, "hint"),
        (settings({"mcpServers": {}}), "hint"),
        (settings({"mcpServers": {"db": {}}}), "warning"),
        (md("word " * 9000), "hint"),
        (deploy("Run `git push`."), "hint"),
        (md("Show your chain of thought."), "hint"),
        (body("Review ${selection}"), "warning"),
        (body("Review ${selection}") | {".claude/skills/tidy/LICENSE.txt": ""}, "hint"),
        (body("Run ${CLAUDE_SKILL_DIR}/tools/a.py") | LOCK, "warning"),
        ({".cursor/skills/tidy/SKILL.md": skill("agent: Plan")}, "hint"),
        ({SKILL: "# Tidy"} | md("To sort imports, read .claude/skills/tidy/SKILL.md."), "hint"),
        ({SKILL: "# Tidy"} | md("Keep it tidy."), "warning"),
        (body("A plugin's hook starts with ${CLAUDE_PLUGIN_ROOT}."), "hint"),
        (a("tools: Agent(b)", description="Reports to the main agent."), "warning"),
        (a("tools: Agent(b)") | {"README.md": "Run `claude --agent a-2`."}, "warning"),
        (body(f"$ARGUMENTS\n{AWK}"), "warning"),
        (s("argument-hint: FILE", AWK), "warning"),
        (s("argument-hint: [file]", AWK), "warning"),
        (s('argument-hint: ""', f"$ARGUMENTS\n{AWK}"), "hint"),
        ({".claude/commands/c.md": skill(body=AWK)}, "hint"),
        ({".claude/commands/c.md": skill(body=f"Fix $0.\n{AWK}")}, "warning"),
        (a("tools: Glob, ls"), "hint"),
        (a("tools: Bash, LS"), "hint"),
        (a("tools: Read, read"), "hint"),
        (a("tools: Read, ls"), "warning"),
        (a("tools: Glob, ls, bash"), "warning"),
        (a("tools: Write\ndisallowedTools: write"), "warning"),
        (GIT | {".claude/tidy/SKILL.md": UNBUNDLED}, "hint"),
        (GIT | {SKILL: UNBUNDLED}, "warning"),
        (settings({"defaultMode": "default"}), "hint"),
        (settings({"defaultMode": "plan"}), "warning"),
        (settings({"defaultMode": "default", "permissions": {"defaultMode": "plan"}}), "warning"),
        (GIT | s() | {"bot/skills/b/SKILL.md": "# B"}, "hint"),
        (GIT | {"bot/skills/b/SKILL.md": "# B"}, "warning"),
        (GIT | s() | {"skills/b/SKILL.md": "# B"}, "warning"),
        (GIT | s() | {"bot/.claude/skills/b/SKILL.md": "# B"}, "warning"),
        (GIT | s() | PLUGIN | {"kit/skills/b/SKILL.md": "# B"}, "warning"),
        (GIT | {"old/app/.claude/skills/b.md": skill()}, "warning"),
        (GIT | PLUGIN | {"kit/tidy/SKILL.md": UNBUNDLED}, "warning"),
    ],
)
def test_what_is_not_this_projects_to_mend_is_a_hint(here, files, severity):
    lay_out(here, files)
    assert [one.severity for one in findings()] == [severity]


def test_a_target_that_is_only_phony_does_nothing(here):
    makefile = {"Makefile": ".PHONY: all \\\n\tbuild\nall:\n"}
    lay_out(here, md("Run `make build`.\nRun `make fmt`.") | makefile)
    assert [one.message for one in findings()] == [
        "`make build` does nothing, since Makefile has it only in .PHONY",
        "`make fmt` fails, since Makefile has no target 'fmt'",
    ]


def test_of_a_skill_that_does_not_load_only_that_is_a_warning(here):
    lay_out(here, {".claude/skills/group/a/SKILL.md": skill(body=DEAD)})
    found = {one.rule: one.severity for one in findings()}
    assert found == {"ignored-file": "warning", "dead-link": "hint"}


def test_of_an_agent_that_is_skipped_only_that_is_an_error(here):
    lay_out(here, {AGENT: skill("allowed-tools: Read")})
    found = {one.rule: one.severity for one in findings()}
    assert found == {"skipped-agent": "error", "misspelt-key": "hint"}


@pytest.mark.parametrize(
    ("line", "remedies"),
    [
        ("mode: agent", []),
        ("mode: read-only", []),
        ("contexts: billing", []),
        ("mode: opus", ["write 'model'"]),
        ("Model: claude-opus-4-1", ["write 'model'"]),
        ("contexts: fork", ["write 'context'"]),
    ],
)
def test_a_key_is_suggested_only_if_the_value_suits_it(here, line, remedies):
    lay_out(here, s(line))
    assert [one.remedy for one in findings()] == remedies


def test_a_file_in_another_case_is_named_once(here):
    links = md("See [it](docs/GUIDE.md).\n@docs/GUIDE.md") | body("[It](../../../docs/GUIDE.md)")
    lay_out(here, GIT | links | {"docs/Guide.md": "Text"})
    fact = "docs/GUIDE.md exists only in another case, as Guide.md"
    assert [one.message for one in findings()] == [
        f"{fact} (and so in CLAUDE.md:1)",
        f"@docs/GUIDE.md loads nothing on Linux: {fact}",
    ]


def test_a_nested_copy_of_an_ignored_file_is_a_hint(here):
    lay_out(here, GIT | {f"{top}.claude/skills/b.md": skill() for top in ("", "old/app/")})
    assert [one.severity for one in findings()] == ["warning", "hint"]
    assert [one.severity for one in findings("old")] == ["warning"]


def test_a_habit_is_one_warning(here):
    lay_out(here, {f".claude/skills/{name}/SKILL.md": f"# {name}" for name in "ab"})
    assert [one.severity for one in findings()] == ["warning", "warning"]
    lay_out(here, {".claude/skills/c/SKILL.md": "# c"})
    found = findings()
    assert [one.severity for one in found] == ["warning", "hint", "hint"]
    assert found[0].message.endswith("(and 2 more like it, which --hints lists)")


@pytest.mark.parametrize("link", ["docs/AGENTS.md", "AGENT.md"])
def test_a_file_is_not_suggested_for_its_own_link(here, link):
    lay_out(here, {"AGENTS.md": f"See [it]({link})."})
    assert [one.remedy for one in findings()] == ["mend or remove the mention"]


def test_a_copied_fault_is_reported_once(here):
    lay_out(here, {f"{name}/CLAUDE.md": DEAD for name in "abc"})
    here.write("a/CLAUDE.md", f"{DEAD} <!-- plait-ignore -->")
    ((path, *_, message, _, _),) = findings()
    assert path.endswith("b/CLAUDE.md") and message.endswith("(and so in c/CLAUDE.md)")
