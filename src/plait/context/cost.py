"""What a session in a folder loads. It only reads, and runs no hook."""

import os

from plait.context import facts
from plait.context.claude_setup import ClaudeSetup
from plait.context.instructions import Instructions
from plait.context.ledger import AgentCost, Entry, Ledger, Listing, Skipped, chars_of
from plait.context.listing import Installed, build_listing, installed_skills
from plait.context.output_styles import output_style
from plait.context.page import trimmed
from plait.hosts import messages
from plait.hosts.agents import Agent, find_agents
from plait.hosts.disk import library_for, refresh
from plait.hosts.packing import HOOKS_PER_EVENT, HookTexts
from plait.hosts.pins import copies_of
from plait.hosts.selection import EACH_PROMPT, load_selection
from plait.hosts.sessions import new_session
from plait.text import one_line


def session_cost(cwd: str = ".", host: str = "claude", *, model: str = "") -> Ledger:
    """`model` stands in for the one in the settings; it decides the listing's budget."""
    return _claude_cost(cwd, model) if host == "claude" else _codex_cost(cwd)


def _claude_cost(cwd: str, model: str) -> Ledger:
    setup = ClaudeSetup(cwd)
    instructions = Instructions(setup)
    instructions.add_subfolders()
    installed, skipped_skills = installed_skills(setup)
    listing = build_listing(setup, installed, model)
    agents, skipped_agents = find_agents(setup)
    pinned, reminder, uncounted = _injected("claude", setup.cwd, list(setup.hooks()))
    shared = chars_of(e for e in instructions.entries if e.loaded == "always")
    style, unknown_style = output_style(setup)
    files = [*instructions.entries, *style, *pinned, *_skill_files(listing, pinned)]
    costs = []
    for name, agent in agents.items():
        body = len(trimmed(agent.body))
        files.append(Entry(agent.path, "per-spawn", body, "agent", agent.source, name))
        spawn = body + _preloaded_chars(agent, installed) + chars_of(pinned)
        spawn += 0 if agent.header.is_on("omitClaudeMd") else shared
        costs.append(AgentCost(name, agent.path, agent.source, len(agent.line), spawn))
    return Ledger(
        "claude",
        setup.cwd,
        sorted(files, key=lambda entry: entry.loaded),
        listing,
        costs,
        [*instructions.skipped, *skipped_skills, *map(Skipped._make, skipped_agents.items())],
        uncounted + unknown_style + _servers(setup.mcp_servers()),
        reminder,
        _claude_headings(instructions.entries) + facts.CLAUDE_STYLE_CHARS * len(style),
    )


def _claude_headings(instructions: list[Entry]) -> int:
    sizes = [facts.CLAUDE_HEADING_CHARS + len(e.path) for e in instructions if e.loaded == "always"]
    return facts.CLAUDE_PREAMBLE_CHARS + sum(sizes) if sizes else 0


def _codex_cost(cwd: str) -> Ledger:
    from plait.context.codex import CodexSetup

    setup = CodexSetup(cwd)
    instructions, listing = setup.instructions(), setup.listing()
    pinned, reminder, uncounted = _injected("codex", setup.cwd, setup.hooks())
    files = [*setup.developer_instructions(), *instructions, *pinned]
    files += _skill_files(listing, pinned)
    uncounted += _servers(setup.mcp_servers())
    headings = sum(facts.CODEX_ROOT_CHARS + len(root) for root in setup.skill_roots)
    headings += (facts.CODEX_HEADING_CHARS + len(setup.cwd)) * bool(instructions)
    skipped = setup.skipped
    return Ledger("codex", setup.cwd, files, listing, [], skipped, uncounted, reminder, headings)


def _servers(names: list[str]) -> list[str]:
    return [f"the tools of the MCP servers {', '.join(names)}"] if names else []


def _skill_files(listing: Listing, pinned: list[Entry]) -> list[Entry]:
    given = {entry.path for entry in pinned}
    return [
        Entry(skill.path, "on-demand", skill.body_chars, kind, skill.source, skill.name)
        for skill in listing.skills
        for kind in ["skill" if os.path.basename(skill.path).lower() == "skill.md" else "command"]
        if skill.path not in given
    ]


def _preloaded_chars(agent: Agent, installed: dict[str, Installed]) -> int:
    names = agent.header.names("skills")
    found = (installed.get(name) or installed.get(f"{agent.plugin}:{name}") for name in names)
    return sum(len(one.page.sent) for one in found if one)


def _injected(
    host: str, cwd: str, hooks: list[tuple[str, str]]
) -> tuple[list[Entry], int, list[str]]:
    """The pinned skills, the size of each prompt's reminder, and what cannot be counted."""
    others = [hook for hook in hooks if f" -m plait hook {host} " not in hook[1]]
    uncounted = [f"what the {event} hook `{one_line(line, 70)}` prints" for event, line in others]
    if len(others) == len(hooks):
        return [], 0, uncounted
    selection, _ = load_selection()
    if selection.suggest:
        uncounted.append("the skills that Plait suggests, which depend on the prompts")
    session, library = new_session(cwd), library_for(host, cwd)
    refresh(session, selection.pins_in(cwd), library, force=True)
    if not (copies := copies_of(session)):
        return [], 0, uncounted
    whole, _ = HookTexts(host, HOOKS_PER_EVENT).add_pinned(copies)
    entries = []
    for copy in copies:
        text = messages.pinned(copy) if copy in whole else messages.pinned_by_path(copy)
        source = next(p.source for p in library.places if copy.path.startswith(p.path))
        entries.append(Entry(copy.path, "always", len(text), "pinned", source, "pinned by Plait"))
    reminder = messages.reminder(copy.name for copy in copies) * (selection.mode == EACH_PROMPT)
    return entries, len(reminder), uncounted
