"""What each runtime can do. Code asks this table, and never tests a runtime's name."""

from collections.abc import Callable
from typing import NamedTuple


class Capabilities(NamedTuple):
    reports_cost: bool = False
    holds_budget: bool = False  # It stops a call at a given number of dollars.
    needs_strict_schema: bool = False  # Each part of an `output_schema` must state a type.
    forks_sessions: bool = False
    takes_session_id: bool = False  # Plait names a session before it starts.
    takes_tool_list: bool = False  # Otherwise a planned node's ceiling is the CLI's own sandbox.
    tools: tuple[str, ...] = ()  # The names that such a list may hold, besides MCP servers'.
    reports_denials: bool = False
    has_agents: bool = False
    plan_models: tuple[str, ...] = ()  # The models that a planner may name.
    skills_folder: str = ""  # Where in a project it looks for skills.
    skills_host: str = ""  # The host whose skill folders it reads.
    loads_staged_skills: bool = False
    reports_skill_loads: bool = False
    hides_user_skills: bool = False  # It can be told to ignore the user's own skills.
    takes_effort: bool = False
    holds_ceiling: bool = False  # Its tools can be limited firmly enough for a model's own prompt.
    # Its interactive mode shares a background server, unless it is given this flag.
    standalone_flag: str = ""
    speaks_acp: bool = False
    never_asks: bool = False  # It runs its tools without asking for permission.
    api_keys: str = ""  # A pattern for the variables that it would bill, beyond the usual ones.


DEFAULT_RUNTIME = "claude"

_CLAUDE_TOOLS = (
    *("Agent", "Task", "Read", "Grep", "Glob", "Bash", "PowerShell", "Edit", "Write", "Skill"),
    *("NotebookEdit", "WebFetch", "WebSearch", "TodoWrite", "ToolSearch", "Monitor", "Artifact"),
    *("EnterWorktree", "ExitWorktree", "TaskStop", "SendMessage", "TaskCreate", "TaskGet", "LSP"),
    *("TaskList", "TaskUpdate", "CronCreate", "CronDelete", "CronList", "RemoteTrigger"),
    *("ListAgents", "ReportFindings", "AskUserQuestion", "EndConversation", "EnterPlanMode"),
    *("ExitPlanMode", "ScheduleWakeup", "TaskOutput", "WaitForMcpServers", "Workflow"),
    *("ListMcpResourcesTool", "ReadMcpResourceTool", "PushNotification", "SendUserFile"),
    *("StructuredOutput", "KillShell", "BashOutput"),
)

_ANY_API_KEY = r"\w+_API_KEY|HF_TOKEN"
# All that Plait can know of an agent that the user has named.
OWN_RUNTIME = Capabilities(takes_effort=True, speaks_acp=True, api_keys=_ANY_API_KEY)
_ASKING = OWN_RUNTIME._replace(reports_denials=True, takes_effort=False)

CAPABILITIES = {
    "claude": Capabilities(
        reports_cost=True,
        holds_budget=True,
        forks_sessions=True,
        takes_session_id=True,
        takes_tool_list=True,
        tools=_CLAUDE_TOOLS,
        reports_denials=True,
        has_agents=True,
        plan_models=("haiku", "sonnet", "opus"),
        skills_folder=".claude/skills",
        skills_host="claude",
        loads_staged_skills=True,
        reports_skill_loads=True,
        hides_user_skills=True,
        takes_effort=True,
        holds_ceiling=True,
    ),
    "codex": Capabilities(
        needs_strict_schema=True,
        forks_sessions=True,
        skills_folder=".agents/skills",
        skills_host="codex",
        standalone_flag="--no-daemon",
        takes_effort=True,
        holds_ceiling=True,
    ),
    "opencode": _ASKING._replace(reports_cost=True, forks_sessions=True, takes_effort=True),
    "gemini": _ASKING._replace(api_keys="(GEMINI|GOOGLE)_API_KEY"),
    "copilot": _ASKING._replace(api_keys="COPILOT_PROVIDER_(API_KEY(_COMMAND)?|BEARER_TOKEN)"),
    "qwen": _ASKING,
    "dsh": OWN_RUNTIME._replace(never_asks=True, api_keys="DEEPSEEK_API_KEY"),
}
# For work whose prompt or material a model wrote, and for trials.
NATIVE_RUNTIMES = tuple(name for name, can in CAPABILITIES.items() if not can.speaks_acp)


def capabilities_of(runtime: str) -> Capabilities:
    """Any other name is one of the user's own, so a run can be read without the settings."""
    return CAPABILITIES.get(runtime) or OWN_RUNTIME


def runtimes_where(test: Callable[[Capabilities], object]) -> str:
    """For a message that says which runtime to use instead."""
    return " or ".join(name for name, can in CAPABILITIES.items() if test(can))
