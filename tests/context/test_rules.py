"""Each rule has files on which it fires, and near misses on which nothing does."""

import pytest

from plait.context.findings import LINT_RULES
from tests.context.support import AGENT, RULE, SKILL, agent, findings, lay_out, skill

PLUGIN = {"kit/.claude-plugin/plugin.json": '{"name": "kit"}'}
GIT = {".git/HEAD": "ref: refs/heads/main\n", ".git/objects/x": "", ".git/refs/x": ""}
MANUAL = "disable-model-invocation: true"
SENTENCE = "Run the whole test suite before you commit."
SHOUTS = "You MUST a. NEVER b. ALWAYS c. DO NOT d. CRITICAL: e. You MUST f."
TREE = "```\n" + "├── folder\n" * 10 + "```"
REFERENCE = ".claude/skills/tidy/references/"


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


def shelf(count, more="", folder=".claude/skills"):
    text = skill(more, description="Use when " + "x" * 471)
    return {f"{folder}/s{n}/SKILL.md": text for n in range(count)}


def deploy(text, more=""):
    return {".claude/skills/deploy/SKILL.md": skill(more, text)}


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
        [body("See [the form](forms.md#top)."), md("Read [it][1].\n\n[1]: docs/gone.md")],
        [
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
        [{".claude/agents/README.md": "Ours."}, PLUGIN | {"kit/agents/a.md": skill("tools: Edit")}],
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
        [shelf(25), shelf(25, folder="skills")],
        [shelf(16), shelf(25, MANUAL)],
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
    "unknown-key": ([s("author: x")], [s("metadata: {author: x}")]),
    "no-trigger": (
        [
            s(description="Helps with documents"),
            s(description="Best practices for the billing service"),
            s(description="word " * 101 + "Use when asked"),
        ],
        [
            s(description="Redact names from the PDFs"),
            s(description="A guide to tidiness. Use PROACTIVELY for imports"),
            s(description="Reference for writing migrations"),
            s(description="整理导入语句"),
        ],
    ),
    "unlinked-file": (
        [s() | {f"{REFERENCE}a.md": "x"}],
        [
            s() | {f"{REFERENCE}README.md": "x"},
            body("Pick from references/.") | {f"{REFERENCE}a.md": "x"},
        ],
    ),
    "deep-reference": (
        [body("Read a.md") | {f"{REFERENCE}a.md": "Read b.md", f"{REFERENCE}b.md": "x"}],
        [body("Read a.md or b.md") | {f"{REFERENCE}a.md": "Read b.md", f"{REFERENCE}b.md": "x"}],
    ),
    "bare-reference": (
        [body("- [references/a.md](references/a.md)") | {f"{REFERENCE}a.md": "x"}],
        [body("- [references/a.md](references/a.md) for forms") | {f"{REFERENCE}a.md": "x"}],
    ),
    "no-tools-list": ([a("")], [a("disallowedTools: Write")]),
    "costly-reader": ([a("tools: Read, Grep")], [a("tools: Read, Grep\nmodel: haiku")]),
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
    "directory-tree": ([md(TREE)], [md(TREE.replace("├── folder\n", "", 1)), body(TREE)]),
    "many-examples": (
        [body("### Example\n\nInput: a\n\n" * 3), body("<example>a</example>\n" * 3)],
        [body("### Example\n\nInput: a\n\n" * 2), body("### Example\n\n```\nf(x)\n```\n" * 5)],
    ),
}


def each(side):
    return [
        pytest.param(rule, files, id=f"{rule}-{number}")
        for rule, sides in CASES.items()
        for number, files in enumerate(sides[side])
    ]


def test_every_rule_has_both():
    assert CASES.keys() == LINT_RULES.keys() and all(all(sides) for sides in CASES.values())


@pytest.mark.parametrize(("rule", "files"), each(0))
def test_it_fires(here, rule, files):
    lay_out(here, files)
    (found,) = findings()
    assert found.rule == rule and found.remedy and found.line >= 1


@pytest.mark.parametrize(("rule", "files"), each(1))
def test_a_near_miss_does_not(here, rule, files):
    lay_out(here, files)
    assert findings() == []
