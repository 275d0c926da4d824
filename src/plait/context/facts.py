"""What Claude Code 2.1.358, Codex 0.177.3 and the Agent Skills specification allow, as data."""

from plait.capabilities import CAPABILITIES
from plait.text import MIB


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


CLAUDE_VERSION = "2.1.358"

MOST_FILE_BYTES = 4 * MIB
MOST_HOPS = 4
ADVISED_LINES = 200
MEMORY_LINES, MEMORY_CHARS = 200, 25_000
BODY_LINES, BODY_TOKENS = 500, 5000
LISTED_CHARS = 1536
PORTABLE_CHARS = {"name": 64, "description": 1024, "compatibility": 500}
# Claude Code itself warns of instructions past this size.
LARGE_INSTRUCTION_CHARS = 40_000
MOST_GLOBS = 1000
CODEX_PROJECT_BYTES = 32 * 1024

# What a host writes around its users' text, apart from the path that it names there.
CLAUDE_PREAMBLE_CHARS, CLAUDE_HEADING_CHARS, CLAUDE_STYLE_CHARS = 230, 66, 155
CODEX_HEADING_CHARS, CODEX_ROOT_CHARS = 62, 12

LISTING_FRACTION = 0.01
SMALL_LISTING_CHARS, LARGE_LISTING_CHARS = 8000, 30_000

# The length of each one's line in the listing. All but the commands keep their descriptions.
BUNDLED_SKILLS = {
    "dataviz": 1447,
    "update-config": 707,
    "keybindings-help": 248,
    "code-review": 1075,
    "simplify": 188,
    "fewer-permission-prompts": 191,
    "loop": 344,
    "schedule": 463,
    "claude-api": 1186,
    "workflow-authoring": 252,
    "run": 368,
    "plugin-authoring": 275,
    "init": 67,
    "security-review": 90,
}
BUNDLED_COMMANDS = ("init", "security-review")
UNREMOVABLE_SKILLS = ("plugin-authoring",)
BUILT_IN_AGENTS = words("claude claude-code-guide Explore general-purpose Plan statusline-setup")

IMPORTABLE_EXTENSIONS = words("""
    md txt text json yaml yml toml xml csv html htm css scss sass less js ts tsx jsx mjs cjs mts cts
    py pyi pyw rb erb rake go rs java kt kts scala c cpp cc cxx h hpp hxx cs swift sh bash zsh fish
    ps1 bat cmd env ini cfg conf config properties sql graphql gql proto vue svelte astro ejs hbs
    pug jade php pl pm lua r dart ex exs erl hrl clj cljs cljc edn hs lhs elm ml mli f f90 f95 for
    cmake make makefile gradle sbt rst adoc asciidoc org tex latex lock log diff patch
""")

SKILL_KEYS = words("""
    name description license compatibility metadata allowed-tools when_to_use argument-hint
    arguments disable-model-invocation user-invocable disallowed-tools model effort context agent
    background hooks paths shell version
""")
AGENT_KEYS = words("""
    name description tools disallowedTools model effort permissionMode maxTurns skills mcpServers
    hooks memory background isolation initialPrompt color omitClaudeMd autoCompactWindow
    experimental
""")
RULE_KEYS = ("paths", "description")
IGNORED_IN_PLUGINS = ("hooks", "mcpServers", "permissionMode")

SWITCHES = words("disable-model-invocation user-invocable background omitClaudeMd")
CHOICES = {
    "effort": words("low medium high xhigh max"),
    "context": words("fork inline"),
    "shell": words("bash powershell"),
    "permissionMode": words("default acceptEdits auto dontAsk bypassPermissions plan manual"),
    "memory": words("user project local"),
    "isolation": words("worktree remote"),
}
MODEL_ALIASES = words("sonnet opus haiku fable inherit default best opusplan")

PLACEHOLDERS = words("CLAUDE_SESSION_ID CLAUDE_EFFORT CLAUDE_SKILL_DIR CLAUDE_PROJECT_DIR")
PLUGIN_PLACEHOLDERS = words("CLAUDE_PLUGIN_ROOT CLAUDE_PLUGIN_DATA")

TOOLS = CAPABILITIES["claude"].tools
FOREGROUND_TOOLS = words("""
    TaskCreate TaskGet TaskList TaskUpdate CronCreate CronDelete CronList RemoteTrigger LSP
    ListAgents ReportFindings
""")
MAIN_AGENT_TOOLS = words("""
    AskUserQuestion EndConversation EnterPlanMode ExitPlanMode ScheduleWakeup TaskOutput
    WaitForMcpServers Workflow
""")
RETIRED_TOOLS = {
    "MultiEdit": "Edit",
    "KillBash": "Bash",
    "LS": "Glob",
    "NotebookRead": "Read",
    "TodoRead": "TodoWrite",
    "SlashCommand": "Skill",
}
