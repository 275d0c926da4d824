"""Checks a folder of skills. An error is something broken; a warning may be intended."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from plait.errors import PlaitError
from plait.skills.description import understand
from plait.skills.registry import REGISTRY, SCHEMA_VERSION, SKILL_FOLDERS, Root
from plait.skills.skill import Loaded
from plait.skills.terms import terms_of
from plait.text import MIB, counted, decode, did_you_mean, listed, read_bytes, read_text

_INSTALL_PATH = re.compile(
    r"(?:~|\$HOME|\$\{HOME\}|(?<![\w.])/(?:home|Users)/[\w.-]+|(?<![\w.])/root|(?<![\w/]))"
    r"/?\.(?:claude|codex|agents|dsh|cursor)/(?:skills|plugins)/[\w.-]+[\w./-]*"
    r"|(?<![\w.:/])/(?:home|Users|mnt|opt|root)/(?:[\w.-]+/){0,8}skills/[\w./-]+"
    r"|\b[A-Z]:\\(?:[\w .-]+\\){0,8}skills\\[\w.\\-]+"
)
_LOOKALIKE = 0.6  # Two skills would be confused if their descriptions share this much.
_MOST_LOOKALIKES = 5


class Validation(NamedTuple):
    errors: list[str]
    warnings: list[str]
    skills_checked: int
    commands_registered: int


def validate(root: Root) -> Validation:
    errors, warnings = list(root.skipped), list[str]()
    paths = {loaded.skill.name: loaded.skill.path for loaded in root.skills}
    errors += (f"{path} has the same name as {winner}" for path, winner in root.clashes)
    for loaded in root.skills:
        errors += loaded.manifest_faults
        if loaded.manifest and loaded.manifest.name not in ("", loaded.skill.name):
            errors.append(
                f"{loaded.found.manifest}: the name '{loaded.manifest.name}' must be its folder's,"
                f" '{loaded.skill.name}'"
            )
        warnings += _doubts_about(loaded, paths)
    if drafts := [s.skill.name for s in root.skills if s.manifest and s.manifest.needs_review]:
        warnings.append(
            f"{counted(len(drafts), 'drafted manifest')} to review: {listed(drafts)};"
            " edit each, then set _bootstrap.needs_review to false"
        )
    if not root.skills:
        folders = ", ".join(SKILL_FOLDERS)
        warnings.append(f"there is no skill in {folders}; see `plait context new --help`")
    # A copy of a skill for another host is no rival of it.
    named = list({loaded.skill.name: loaded for loaded in root.skills}.values())
    warnings += (*_shared_phrases(named), *_lookalikes(named))
    if (root.path / REGISTRY).exists():
        errors += (
            f"{REGISTRY} {fault}; run `plait skills sync`" for fault in _registry_faults(root)
        )
    return Validation(
        [error.replace(f"{root.path}/", "") for error in errors],
        [warning.removeprefix(f"{root.path}/") for warning in warnings],
        len(root.skills),
        sum(len(loaded.skill.commands) for loaded in root.skills),
    )


def _doubts_about(loaded: Loaded, names: dict[str, str]) -> Iterator[str]:
    skill, document, manifest = loaded.skill, loaded.document, loaded.manifest
    yield from document.problems
    if not document.text_of("description") and not (manifest and manifest.description):
        yield f"{skill.path}: it has no description, so little but its name can match"
    if loaded.found.manifest and not manifest and not loaded.manifest_faults:
        yield f"{loaded.found.manifest}: this is another tool's manifest, and is ignored"
    for rival in manifest.phrases["conflicts_with"] if manifest else ():
        if rival not in names:
            hint = did_you_mean(rival, names, "remove it")
            yield f"{loaded.found.manifest}: conflicts_with names no skill '{rival}'; {hint}"
    for path in filter(None, (skill.path, manifest and loaded.found.manifest)):
        text = decode(read_bytes(path, MIB)).text
        if found := _INSTALL_PATH.search(text):
            line = text.count("\n", 0, found.start()) + 1
            yield (
                f"{path}:{line}: the install path {found[0].rstrip('.')} is hard-coded;"
                " write it relative to the skill's folder"
            )


def _registry_faults(root: Root) -> Iterator[str]:
    try:
        stored = json.loads(read_text(root.path / REGISTRY, 256 * MIB))
        if (version := stored["schema_version"]) != SCHEMA_VERSION:
            yield f"has schema version {version}, and this Plait writes version {SCHEMA_VERSION}"
            return
        old = {entry["name"]: dict(entry) for entry in stored["skills"]}
    except (PlaitError, ValueError, KeyError, TypeError, RecursionError):
        yield "is damaged"
        return
    new = {entry["name"]: entry for entry in root.registry()["skills"]}
    changes = {
        "added": new.keys() - old.keys(),
        "removed": old.keys() - new.keys(),
        # Skill Router's own registries have no `path`.
        "changed": {name for name in new.keys() & old.keys() if new[name] | old[name] != new[name]},
    }
    if parts := [f"{how}: {listed(sorted(map(str, who)))}" for how, who in changes.items() if who]:
        yield f"is stale ({'; '.join(parts)})"


def _shared_phrases(skills: list[Loaded]) -> Iterator[str]:
    owners: defaultdict[frozenset[str], dict[str, str]] = defaultdict(dict)
    for loaded in skills:
        if manifest := loaded.manifest:
            intents = [phrase for phrases in manifest.intents.values() for phrase in phrases]
            for phrase in (*manifest.phrases["aliases"], *manifest.phrases["use_when"], *intents):
                owners[frozenset(terms_of(phrase))][loaded.skill.name] = phrase
    for terms, claims in owners.items():
        if terms and len(claims) > 1:
            phrase = next(iter(claims.values()))
            yield f"{listed(claims)} would be confused: each claims '{phrase}'; keep it in one"


def _lookalikes(skills: list[Loaded]) -> Iterator[str]:
    said = [set(terms_of(understand(loaded.skill.description).purpose)) for loaded in skills]
    users = Counter(term for terms in said for term in terms)
    earlier: defaultdict[str, list[int]] = defaultdict(list)
    for number, terms in enumerate(said):
        # Two sets that overlap this much must share one of their rarest few terms.
        rarest = sorted(terms, key=lambda term: (users[term], term))
        rarest = rarest[: int(len(terms) * (1 - _LOOKALIKE)) + 1]
        others = sorted({other for term in rarest for other in earlier[term][-200:]})
        alike = [
            skills[other].skill.name
            for other in others
            if len(terms & said[other]) >= _LOOKALIKE * len(terms | said[other])
        ]
        if alike:
            yield (
                f"{skills[number].skill.name} would be confused with"
                f" {listed(alike, _MOST_LOOKALIKES)}: their descriptions are nearly the same;"
                " say what sets each apart"
            )
        for term in rarest:
            earlier[term].append(number)
