"""The tool limits of each kind of call whose prompt, or whose material, a model wrote."""

from typing import Any

from plait.capabilities import capabilities_of
from plait.driver.providers import needs_user_settings

Json = dict[str, Any]

DENY = (
    *("Bash", "Edit", "Write", "MultiEdit", "NotebookEdit"),
    *("WebFetch", "WebSearch", "Task", "Agent"),
)
_ISOLATED = {"setting_sources": "", "strict_mcp_config": True}
_READING = ("Read", "Glob", "Grep")


def for_assessor(runtime: str) -> Json:
    """It has no tools, and loads the user's own settings only if they say who is called."""
    own = {"setting_sources": "user"} if needs_user_settings(runtime) else {}
    return {"tools": [], "disallowed_tools": [*DENY, *_READING], **_ISOLATED, **own}


def for_planner(loads_user_config: bool) -> Json:
    """It may only read: plan mode alone lets it make a worktree, and offers workflows and cron.

    A project's hooks and servers would run with it, so they are left out.
    """
    own = {} if loads_user_config else {"setting_sources": "user", "strict_mcp_config": True}
    return {"tools": list(_READING), "disallowed_tools": list(DENY), **own}


def for_node(allowed: tuple[str, ...], *, loads_user_config: bool, has_library: bool) -> Json:
    names = list(dict.fromkeys(rule.partition("(")[0] for rule in allowed))
    return {
        "allowed_tools": list(allowed),
        "tools": names + ["Skill"] * has_library,
        "disallowed_tools": [name for name in DENY if name not in names],
        **({} if loads_user_config else _ISOLATED),
    }


def confine(node: Json) -> Json:
    """Under claude, every mode but dontAsk can let a command through that is not on the list."""
    tools = node["allowed_tools"]
    if not capabilities_of(node["runtime"]).takes_tool_list or "permission_mode" not in node:
        return node
    if node["permission_mode"] == "plan":
        if not any(tool.startswith("Bash") for tool in tools):
            return node
        tools = [tool for tool in tools if tool not in ("Edit", "Write")]
    return node | {"permission_mode": "dontAsk", "allowed_tools": tools}
