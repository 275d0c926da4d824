"""The skills in an ordered list of places, and which of them wins each name."""

import os
from collections.abc import Collection, Container, Iterable, Iterator

from plait.errors import PlaitError
from plait.light_typing import NamedTuple, Self
from plait.skills.hosts import claude_places, codex_places, dsh_places
from plait.skills.places import ANY_DEPTH, HOSTS, Place
from plait.skills.scanning import Found, Scan
from plait.skills.skill import Loaded, Skill, load

Folder = str | os.PathLike[str]


class Catalog(NamedTuple):
    skills: dict[str, Skill]
    """The skill that each name stands for, sorted by name."""
    shadowed: list[Skill]
    """Those that lose their name to one in `skills`."""
    notes: list[str]
    """What was skipped or only partly understood, and why."""


class Library(NamedTuple):
    """Says where to look. It reads no skill until it is asked to."""

    places: tuple[Place, ...]
    """The strongest first."""

    @classmethod
    def installed(
        cls,
        cwd: Folder = ".",
        *,
        hosts: Iterable[str] = HOSTS,
        sources: Collection[str] = ("managed", "user", "project", "plugin"),
        nested: bool = True,
    ) -> Self:
        """What these hosts find when started in `cwd`. An earlier host wins a clash of names.

        Without `nested`, the folders below `cwd` are not searched for `.claude/skills`.
        Without the source `project`, the project's settings can switch nothing on.
        """
        folder, has_project = os.path.realpath(cwd), "project" in sources
        by_host = {
            "claude": claude_places(
                folder, nested=nested and has_project, trusts_project=has_project
            ),
            "codex": codex_places(folder),
            "dsh": dsh_places(folder),
        }
        places: list[Place] = []
        for host in hosts:
            if host not in by_host:
                raise PlaitError(f"unknown host '{host}'; the hosts are {', '.join(HOSTS)}")
            places += (place for place in by_host[host] if place.source in sources)
        return cls(tuple(places))

    @classmethod
    def of(cls, *folders: Folder) -> Self:
        """Only the skills in these folders, at any depth. An earlier folder wins a clash."""
        paths = dict.fromkeys(os.path.abspath(os.path.expanduser(folder)) for folder in folders)
        return cls(tuple(Place(path, "given", depth=ANY_DEPTH) for path in paths))

    def read(self) -> Catalog:
        """Reads every skill. `Router.skill` and `Router.skills` answer from the index instead."""
        skills, shadowed, notes = {}, [], list[str]()
        for loaded, is_shadowed in self.load_all(notes):
            if is_shadowed:
                shadowed.append(loaded.skill)
            else:
                skills[loaded.skill.name] = loaded.skill
            notes += (*loaded.document.problems, *loaded.manifest_faults)
        return Catalog(dict(sorted(skills.items())), shadowed, list(dict.fromkeys(notes)))

    def load_all(self, skipped: list[str]) -> Iterator[tuple[Loaded, bool]]:
        """Each skill in full and whether it is shadowed. `skipped` is told of the other files."""
        scan, names = Scan(self.places), set[str]()
        skipped += scan.notes
        for found in distinct(scan.found):
            try:
                loaded = load(found)
            except PlaitError as error:
                skipped.append(str(error))
                continue
            name = free_name(loaded.skill.name, found, names)
            if name:
                names.add(name)
                loaded = loaded._replace(skill=loaded.skill._replace(name=name))
            yield loaded, not name


def distinct(files: Iterable[Found]) -> Iterable[Found]:
    """Hosts share some folders; a file counts once, by the rules of the first."""
    first: dict[str, Found] = {}
    for found in files:
        first.setdefault(found.path, found)
    return first.values()


def free_name(name: str, found: Found, taken: Container[str]) -> str | None:
    """What a skill is called once the stronger ones have their names; None if it is shadowed."""
    if name in taken and found.place.subfolder:
        name = f"{found.place.subfolder}:{name}"
    return None if name in taken else name
