"""Rules about one agent."""

import os
import re
from collections.abc import Iterator

from plait.context import facts
from plait.context.claude_setup import ClaudeSetup
from plait.context.findings import Finding, Fix, finding
from plait.context.lint.ignored import late_header
from plait.context.lint.spelling import nearest
from plait.context.page import Page, try_page
from plait.context.walking import INSTRUCTION_FILES, is_plugin, owner_of
from plait.hosts.agents import why_skipped
from plait.skills.claude_settings import read_json
from plait.text import listed

_LONGEST_DESCRIPTION = 1000
_AS_MAIN = re.compile(
    r"(?:^|[.;:,] )(?:must |always )?(?:runs?|use|start|launch)(?: it| this(?: agent)?)?(?: only)?"
    r" as (?:the |a )?main[- ](?:thread|agent|session)",
    re.I,
)


def check_agent(page: Page) -> Iterator[Finding]:
    header, owner = page.header, owner_of(page.path)[0]
    in_plugin = bool(owner) and is_plugin(owner)
    if header.is_lost or late_header(page):
        return
    if not in_plugin and (reason := why_skipped(header)):
        # Notes and shared text are often kept among agents, and were never meant to be one.
        # Front matter with none of an agent's own keys is for some other program.
        is_meant = any(key in facts.AGENT_KEYS and key != "name" for key in header.fields)
        if is_meant or list(header.fields) == ["name"] or not _is_a_note(page):
            message = f"Claude Code skips this agent: {reason}"
            remedy = "give it a plain 'name' and a 'description' in its front matter"
            yield finding(page.path, header.line_of("name"), "skipped-agent", message, remedy)
        return
    for key in facts.IGNORED_IN_PLUGINS if in_plugin else ():
        if field := header.fields.get(key):
            fix = Fix(page.path, field.line, field.last_line - field.line + 1, (), is_removal=True)
            message = f"'{key}' has no effect in a plugin's agent"
            remedy = "remove it, or keep the agent in .claude/agents"
            yield finding(page.path, field.line, "ignored-in-plugin", message, remedy, fix)
    # A plugin chooses its main agent in a settings.json of its own.
    settings = ClaudeSetup(os.path.dirname(owner) if owner else page.folder)
    chosen = (
        read_json(f"{owner}/settings.json").get("agent") if in_plugin else settings.setting("agent")
    )
    is_main = "initialPrompt" in header.fields or chosen == header.text("name")
    yield from _check_tools(page)
    unavailable = [] if is_main else list(_check_subagent_tools(page))
    if unavailable and not _is_said_to_be_main(page, owner):
        yield from unavailable
    yield from _hints(page, is_main)


def _is_said_to_be_main(page: Page, owner: str) -> bool:
    """By its description, or by a command that starts it, here or in the project's guides."""
    if _AS_MAIN.search(page.header.text("description")):
        return True
    command = re.compile(rf"--agent[ =](?:[\w-]+:)?{re.escape(page.header.text('name'))}(?![\w-])")
    folders = (owner, os.path.dirname(owner)) if owner else ()
    paths = (f"{folder}/{name}" for folder in folders for name in (*INSTRUCTION_FILES, "README.md"))
    guides = (try_page(path, "import") for path in paths if os.path.isfile(path))
    return any(one and command.search(one.text) for one in (page, *guides))


def _is_a_note(page: Page) -> bool:
    name = os.path.basename(page.path)[:-3]
    is_nested = os.path.basename(page.folder) != "agents"
    return is_nested or name.isupper() or name.lower() == "readme" or name.startswith("_")


def _check_tools(page: Page) -> Iterator[Finding]:
    header = page.header
    allowed, denied = header.names("tools"), header.names("disallowedTools")
    for key, rules in (("tools", allowed), ("disallowedTools", denied)):
        unknown = {}
        for name in dict.fromkeys(rule.partition("(")[0] for rule in rules):
            is_retired = name in facts.RETIRED_TOOLS
            is_harmless = is_retired and (key != "tools" or facts.RETIRED_TOOLS[name] in allowed)
            if not (name in (*facts.TOOLS, "*") or name.startswith("mcp__") or is_harmless):
                unknown[name] = _meant_by(name)
        if unknown:
            names = listed((f"'{name}'" for name in unknown), 6)
            meant = listed(dict.fromkeys(f"'{name}'" for name in unknown.values() if name))
            remedy = f"did you mean {meant}?" if meant else "an MCP tool is mcp__SERVER__TOOL"
            message = f"Claude Code has no tool {names}"
            found = finding(page.path, header.line_of(key), "unknown-tool", message, remedy)
            # Nothing is lost if the list also has each tool that was meant. Bash can do as LS did.
            yield found.only_a_hint(
                all(
                    tool in rules or (name.upper() == "LS" and "Bash" in rules)
                    for name, tool in unknown.items()
                )
            )
    if both := [rule for rule in allowed if rule in denied or rule.partition("(")[0] in denied]:
        effect = "this agent has no tool left" if both == allowed else "the denial wins"
        message = f"{listed(both)}: both allowed and denied, so {effect}"
        line = header.line_of("disallowedTools")
        yield finding(page.path, line, "tool-conflict", message, "keep each in one list")


def _meant_by(name: str) -> str:
    close = nearest(name, (*facts.TOOLS, *facts.RETIRED_TOOLS))
    return facts.RETIRED_TOOLS.get(close, close)


def _check_subagent_tools(page: Page) -> Iterator[Finding]:
    header = page.header
    rules, line = header.names("tools"), header.line_of("tools")
    never = [rule for rule in rules if rule in facts.MAIN_AGENT_TOOLS]
    if header.text("permissionMode") == "plan":
        never = [rule for rule in never if rule != "ExitPlanMode"]
    if never:
        remedy = "remove it, and have the agent report back instead"
        message = f"a subagent never gets {listed(never)}"
        # The others come with a list of all tools, and the agent does not count on them.
        is_mild = "AskUserQuestion" not in never
        yield finding(page.path, line, "unavailable-tool", message, remedy).only_a_hint(is_mild)
    lost = [rule for rule in rules if rule in facts.FOREGROUND_TOOLS]
    if lost and not header.is_off("background"):
        message = f"a subagent in the background, as is usual, does not get {listed(lost)}"
        remedy = "write the agent to do without"
        yield finding(page.path, line, "unavailable-tool", message, remedy).only_a_hint()
    if any(re.match(r"(?:Agent|Task)\(.", rule) for rule in rules):
        message = "a subagent ignores the list in Agent(...), and may start any agent"
        remedy = "write 'Agent', or say in the description to run it as the main agent"
        yield finding(page.path, line, "unavailable-tool", message, remedy)


def _hints(page: Page, is_main: bool) -> Iterator[Finding]:
    header = page.header

    def hint(key: str, rule: str, message: str, remedy: str) -> Finding:
        return finding(page.path, header.line_of(key), rule, message, remedy)

    if (size := len(header.text("description"))) > _LONGEST_DESCRIPTION:
        message = f"every session pays for these {size:,} characters"
        remedy = "keep when to use the agent and what to pass to it"
        yield hint("description", "long-agent-description", message, remedy)
    if header.text("memory") and not re.search(r"(?i)memor|remember|\bsave|\brecord", page.body):
        message = "this agent has a memory, but is not told what to keep in it"
        yield hint("memory", "unguided-memory", message, "say what is worth saving")
    if is_main and header.names("skills"):
        message = "'skills' are not preloaded when this runs as the main agent"
        yield hint("skills", "main-agent-preloads", message, "tell it in the body to invoke them")
