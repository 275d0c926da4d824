"""The list of skills that Claude Code puts in every session, and what it drops to fit."""

import re
import time
from typing import NamedTuple

from plait.context import facts
from plait.context.claude_setup import ClaudeSetup
from plait.context.ledger import Listing, SkillCost, Skipped
from plait.context.page import Page, shown, try_page
from plait.skills import Library, Skill
from plait.skills.claude_settings import Json, table

_FIRST_LINE_CHARS = 100
_WEEK_MS = 7 * 86_400_000
_OLDER_MODEL = re.compile(r"claude-3|(?:opus|sonnet|haiku)-4(?:-[0-6])?(?:-\d{8}|[@\[]|-v\d|$)")


class Installed(NamedTuple):
    skill: Skill
    page: Page
    is_nested: bool
    """It lies below the working folder, and is found when a file there is read."""


def installed_skills(setup: ClaudeSetup) -> tuple[dict[str, Installed], list[Skipped]]:
    """By name, in the listing's order."""
    found: dict[str, Installed] = {}
    skipped, notes = [], list[str]()
    for loaded, is_shadowed in Library.installed(setup.cwd, hosts=["claude"]).load_all(notes):
        skill = loaded.skill
        if not is_shadowed:
            if page := try_page(skill.path, "command" if skill.is_command else "skill"):
                found[skill.name] = Installed(skill, page, bool(loaded.found.place.subfolder))
        elif winner := found.get(skill.name):
            reason = f"shadowed by {shown(winner.skill.path, setup.cwd)}"
            skipped.append(Skipped(skill.path, reason))
    return found, skipped + skipped_from(notes)


def skipped_from(notes: list[str]) -> list[Skipped]:
    """The library's notes, each of which starts with a path or with `cannot read` and a path."""
    pairs = (re.match(r"(?:cannot read )?(.*?)(?:: | (?=is |has ))(.*)", note) for note in notes)
    return [Skipped(pair[1], pair[2]) for pair in pairs if pair]


def listed_text(page: Page) -> str:
    """Before it is cut to length."""
    description = page.header.text("description").strip()
    if not description:
        line = re.sub(r"^#+\s+", "", page.body.strip().partition("\n")[0].strip())
        is_long = len(line) > _FIRST_LINE_CHARS
        description = line[: _FIRST_LINE_CHARS - 3] + "..." if is_long else line
    return " - ".join(filter(None, (description, page.header.text("when_to_use"))))


def budget_for(setup: ClaudeSetup, model: str = "") -> int:
    if (chosen := setup.variable("SLASH_COMMAND_TOOL_CHAR_BUDGET")).isdecimal() and int(chosen):
        return int(chosen)
    model = model or setup.variable("ANTHROPIC_MODEL") or str(setup.setting("model") or "")
    is_older = bool(_OLDER_MODEL.search(model))
    window = 200_000 if is_older and "[1m]" not in model else 1_000_000
    fraction = setup.number("skillListingBudgetFraction") or facts.LISTING_FRACTION
    return int(window * (4 if is_older else 3) * fraction)


def build_listing(setup: ClaudeSetup, installed: dict[str, Installed], model: str = "") -> Listing:
    overrides = setup.merged("skillOverrides")
    longest = int(setup.number("skillListingMaxDescChars") or facts.LISTED_CHARS)
    costs = {name: _cost(one, overrides, longest, installed) for name, one in installed.items()}
    bundled, budget = _bundled(setup, installed), budget_for(setup, model)
    lines = {name: cost.listed_chars for name, cost in costs.items()} | bundled
    rivals = [name for name, cost in costs.items() if cost.state == "listed"]
    rivals += (name for name in facts.BUNDLED_COMMANDS if name in bundled)
    needs = {name: lines[name] - _name_chars(name) for name in rivals}
    room = budget + 1 - sum(lines.values()) + sum(needs.values())  # The last line has no end.
    if room < sum(needs.values()):
        rivals.sort(key=lambda name: -_recent_use(setup, name))
    for name in rivals:
        if needs[name] <= room:
            room -= needs[name]
        elif name in bundled:
            bundled[name] = _name_chars(name)
        else:
            costs[name] = costs[name]._replace(state="dropped", listed_chars=_name_chars(name))
    return Listing(list(costs.values()), sum(bundled.values()), budget)


def _name_chars(name: str) -> int:
    return len(f"- {name}\n")


def _cost(one: Installed, overrides: Json, longest: int, taken: dict[str, Installed]) -> SkillCost:
    skill, header, is_plugin = one.skill, one.page.header, one.skill.source == "plugin"
    alias = "" if skill.is_command else header.text("name")
    alias = f"{skill.name.partition(':')[0]}:{alias}" if alias and is_plugin else alias
    label = (
        f"{skill.name} ({alias})"
        if re.fullmatch(r"\S+", alias) and alias not in taken
        else skill.name
    )
    chars = len(f"- {label}: {listed_text(one.page)[:longest]}\n")
    if skill.is_manual_only:
        state, chars = "manual", 0
    elif one.is_nested or (header.is_scoped() and not skill.is_command):
        state, chars = "scoped", 0
    elif is_plugin and not (header.text("description") or header.text("when_to_use")):
        state, chars = "unlisted", 0
    elif overrides.get(skill.name) == "name-only" and not is_plugin:
        state, chars = "name-only", _name_chars(skill.name)
    else:
        state = "listed"
    return SkillCost(skill.name, skill.path, skill.source, state, chars, chars, len(one.page.sent))


def _bundled(setup: ClaudeSetup, installed: dict[str, Installed]) -> dict[str, int]:
    are_off = setup.setting("disableBundledSkills") is True
    overrides = setup.merged("skillOverrides")
    gone = {*installed, *(n for n, to in overrides.items() if to in ("off", "user-invocable-only"))}
    return {
        name: _name_chars(name) if overrides.get(name) == "name-only" else chars + 1
        for name, chars in facts.BUNDLED_SKILLS.items()
        if name not in gone and (not are_off or name in facts.UNREMOVABLE_SKILLS)
    }


def _recent_use(setup: ClaudeSetup, name: str) -> float:
    """Uses count for half after each week, and never for less than a tenth."""
    usage = table(setup.state.skill_usage.get(name))
    count, last = usage.get("usageCount"), usage.get("lastUsedAt")
    if not (isinstance(count, int | float) and isinstance(last, int | float)):
        return 0
    return float(count * max(0.5 ** max(0, (time.time() * 1000 - last) / _WEEK_MS), 0.1))
