"""What a session loads, and when."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Loaded = Literal["always", "on-demand", "per-spawn"]


class Entry(NamedTuple):
    path: str
    loaded: Loaded
    chars: int
    kind: str
    """instructions, rule, import, memory, output-style, pinned, skill, command or agent."""
    source: str
    """managed, user, project or plugin."""
    note: str = ""


class Skipped(NamedTuple):
    path: str
    reason: str


class SkillCost(NamedTuple):
    name: str
    path: str
    source: str
    state: str
    """listed, dropped (the listing has room only for its name), name-only, manual, scoped or
    unlisted."""
    listed_chars: int
    """Its line in the listing, which every session pays for."""
    full_chars: int
    """That line if nothing is dropped."""
    body_chars: int
    """Paid for when it is invoked."""


class Listing(NamedTuple):
    skills: list[SkillCost]
    bundled_chars: int = 0
    """The lines of the host's own skills."""
    budget: int | None = None

    @property
    def chars(self) -> int:
        return self.bundled_chars + sum(skill.listed_chars for skill in self.skills)

    @property
    def dropped(self) -> list[SkillCost]:
        return [skill for skill in self.skills if skill.state == "dropped"]


class AgentCost(NamedTuple):
    name: str
    path: str
    source: str
    listed_chars: int
    """Its line in the list of agents, which every session pays for."""
    spawn_chars: int
    """Its body, the skills that it preloads, the instruction files and the pinned skills."""


class Ledger(NamedTuple):
    host: str
    cwd: str
    files: list[Entry]
    """Those that always load come first, in the order of the request."""
    listing: Listing
    agents: list[AgentCost]
    skipped: list[Skipped]
    """Files that are there but do not load."""
    uncounted: list[str]
    """Sources of text whose size only running them would show."""
    prompt_chars: int = 0
    """What Plait adds to every prompt."""
    heading_chars: int = 0
    """What the host writes around the text that always loads."""

    @property
    def skills(self) -> list[SkillCost]:
        return self.listing.skills

    @property
    def agent_listing_chars(self) -> int:
        return sum(agent.listed_chars for agent in self.agents)

    def entries(self, loaded: Loaded) -> list[Entry]:
        return [entry for entry in self.files if entry.loaded == loaded]

    def chars(self, loaded: Loaded) -> int:
        listings = self.listing.chars + self.agent_listing_chars + self.prompt_chars
        extra = listings + self.heading_chars if loaded == "always" else 0
        return chars_of(self.entries(loaded)) + extra


def chars_of(entries: Iterable[Entry]) -> int:
    return sum(entry.chars for entry in entries)
