"""Rules about files that meet in one session."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from plait.context import facts
from plait.context.claude_setup import ClaudeSetup
from plait.context.findings import Finding, finding
from plait.context.instructions import Instructions
from plait.context.lint.repeats import check_repeats
from plait.context.listing import Installed, build_listing, installed_skills, listed_text
from plait.context.page import Page, is_inside, shown, try_page
from plait.context.walking import is_claude_folder, is_plugin, is_portable, owner_of, project_of
from plait.files import markdown_in
from plait.hosts.agents import find_agents
from plait.skills.claude_settings import read_json
from plait.skills.places import host_folder
from plait.text import did_you_mean, listed


class _Collection:
    """The skills, commands and agents of one `.claude` folder or plugin, or of a loose folder."""

    def __init__(self, owner: str, pages: list[Page]) -> None:
        self.owner, self.pages = owner, pages
        self.is_installed = is_claude_folder(owner)
        manifest = read_json(f"{owner}/.claude-plugin/plugin.json")
        self.plugin = str(manifest.get("name") or os.path.basename(owner))

    @cached_property
    def setup(self) -> ClaudeSetup:
        is_project = self.is_installed and self.owner != host_folder("claude")
        return ClaudeSetup(os.path.dirname(self.owner) if is_project else os.getcwd())

    @cached_property
    def skills(self) -> dict[str, Installed]:
        return installed_skills(self.setup)[0]


def check_together(pages: list[Page]) -> Iterator[Finding]:
    collections, projects = defaultdict(list), defaultdict(list)
    for page in pages:
        if page.kind in ("skill", "command", "agent"):
            loose = os.path.dirname(page.folder)
            collections[owner_of(page.path)[0] or loose].append(page)
        elif page.kind in ("instructions", "rule"):
            projects[project_of(page.path)].append(page)
    for owner, members in collections.items():
        collection = _Collection(owner, members)
        yield from _check_shadows(collection)
        yield from _check_listing(collection)
        for page in members:
            yield from _check_preloads(collection, page) if page.kind == "agent" else ()
    linted = {page.real_path: page for page in pages}
    for project in projects:
        yield from check_repeats(list(Instructions(ClaudeSetup(project)).pages.values()), linted)


def _check_shadows(collection: _Collection) -> Iterator[Finding]:
    has_agents = collection.is_installed and any(page.kind == "agent" for page in collection.pages)
    agents = find_agents(collection.setup)[0] if has_agents else {}
    firsts: dict[tuple[bool, str], Page] = {}
    for page in sorted(collection.pages, key=lambda page: (page.kind != "skill", page.path)):
        if not (name := _name_of(page, collection.owner)):
            continue
        winner = firsts.setdefault((page.kind == "agent", name), page).path
        if page.kind == "agent" and name in agents:
            winner = agents[name].path
        elif page.kind != "agent" and collection.is_installed and name in collection.skills:
            winner = collection.skills[name].page.path
        if os.path.realpath(winner) != page.real_path:
            verb = "has it too" if is_portable(page.path) else "wins it"
            message = f"the name '{name}' is taken: {shown(winner)} {verb}"
            line = page.header.line_of("name")
            found = finding(page.path, line, "shadowed", message, "rename or remove one of the two")
            # Plugins keep a command beside its skill for older versions and other hosts.
            yield found.only_a_hint(page.kind == "command" and not collection.is_installed)


def _name_of(page: Page, owner: str) -> str:
    if page.kind == "command":
        return os.path.relpath(page.path, f"{owner}/commands")[:-3].replace("/", ":")
    if page.kind == "agent" or is_portable(page.path):
        return page.header.text("name").strip()
    is_loaded = os.path.dirname(page.folder) in (owner, f"{owner}/skills")
    return os.path.basename(page.folder) if is_loaded else ""


def _check_listing(collection: _Collection) -> Iterator[Finding]:
    sizes = {
        page: min(len(listed_text(page)), facts.LISTED_CHARS)
        for page in collection.pages
        if page.kind != "agent"
        and not (page.header.is_on("disable-model-invocation") or page.header.is_scoped())
        and not is_portable(page.path)
    }
    if not sizes:
        return
    listing = (
        build_listing(collection.setup, collection.skills) if collection.is_installed else None
    )
    total, largest = sum(sizes.values()), sorted(sizes, key=lambda page: -sizes[page])[:3]
    dropped = listing.dropped if listing else []
    if listing and dropped:
        names = listed((skill.name for skill in dropped), 5)
        effect = f"the listing holds {listing.budget:,} in all, so {names} lose theirs"
        if not any(is_inside(skill.path, os.path.realpath(collection.owner)) for skill in dropped):
            effect = effect if total > facts.SMALL_LISTING_CHARS else ""
    else:
        is_raised = listing and collection.setup.number("skillListingBudgetFraction")
        effect = f"with a 200K-token model the listing holds {facts.SMALL_LISTING_CHARS:,} in all"
        effect = effect if total > facts.SMALL_LISTING_CHARS and not is_raised else ""
    if effect:
        named = (
            f"{_name_of(page, collection.owner) or page.path} ({sizes[page]:,})" for page in largest
        )
        message = f"these {len(sizes):,} descriptions total {total:,} characters, and {effect}"
        remedy = f"make rare skills manual-only, and shorten the largest: {listed(named)}"
        line = largest[0].header.line_of("description")
        found = finding(largest[0].path, line, "listing-overflow", message, remedy)
        fits_no_model = is_plugin(collection.owner) and total > facts.LARGE_LISTING_CHARS
        yield found.only_a_hint(not (dropped or fits_no_model))


def _check_preloads(collection: _Collection, page: Page) -> Iterator[Finding]:
    if not (names := page.header.names("skills")):
        return
    known = {name: one.page for name, one in collection.skills.items()}
    known = {name.rpartition(":")[2]: found for name, found in known.items()} | known
    for path in markdown_in(f"{collection.owner}/skills") if not collection.is_installed else ():
        if path.endswith("/SKILL.md") and (own := try_page(path, "skill")):
            name = os.path.basename(own.folder)
            known |= {name: own, f"{collection.plugin}:{name}": own}
    known = {found.header.text("name"): found for found in known.values()} | known
    line = page.header.line_of("skills")
    missing = []
    for name in names:
        if (found := known.get(name)) and found.header.is_on("disable-model-invocation"):
            message = f"the skill '{name}' is manual-only, so it cannot be preloaded"
            remedy = "remove it here, or remove its 'disable-model-invocation'"
            yield finding(page.path, line, "missing-preload", message, remedy)
        # Another plugin may be installed wherever this agent is used.
        is_ours = name.rpartition(":")[0] in ("", collection.plugin, *collection.setup.plugins)
        if is_ours and not (found or name in facts.BUNDLED_SKILLS):
            missing.append(name)
    if missing:
        message = "there is no skill " + listed((f"'{name}'" for name in missing), 6)
        remedy = did_you_mean(missing[0], known, "install it, or remove it here")
        yield finding(page.path, line, "missing-preload", message, remedy)
