"""The versions of a skill that a trial compares, read whole before anything runs."""

import hashlib
import json
import os
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import NamedTuple

from plait.driver.skill_choice import MAX_STAGED_BYTES
from plait.driver.skill_files import bundled_files
from plait.errors import PlaitError
from plait.process.git import GitError, commit_of, git, repository_root
from plait.skills import Skill
from plait.skills.document import Document
from plait.skills.places import Place
from plait.skills.scanning import Found
from plait.skills.skill import load
from plait.text import did_you_mean
from plait.trials.cases import FOLDER


class Version(NamedTuple):
    label: str
    skill: Skill
    document: Document
    files: dict[str, bytes]
    """Those that it bundles, without the trial's own."""

    @property
    def sha256(self) -> str:
        hashes = {path: hashlib.sha256(content).hexdigest() for path, content in self.files.items()}
        whole = json.dumps([self.document.header, self.document.body, hashes])
        return hashlib.sha256(whole.encode()).hexdigest()


def find_skill(wanted: str, installed: Mapping[str, Skill]) -> Skill:
    """By its name, or by the path of its folder or file."""
    if skill := installed.get(wanted) or _at_path(wanted):
        return skill
    hint = did_you_mean(wanted, installed, "`plait skills list` shows those that there are")
    raise PlaitError(f"'{wanted}' is neither a skill's name nor the path of one; {hint}")


def read_version(skill: Skill, cases_path: str, label: str = "") -> Version:
    document, files, size = skill.read(), {}, 0
    label = label or skill.path
    if not document.body.strip():
        raise PlaitError(f"{label} has no instructions, so there is nothing to try")
    own = os.path.relpath(cases_path or "/", os.path.realpath(skill.folder or "/"))
    for path, content in bundled_files(skill):
        if path != own and not path.startswith(f"{FOLDER}/"):
            files[path] = content
            if (size := size + len(content)) > MAX_STAGED_BYTES:
                raise PlaitError(f"the files of {label} are over the limit of 64 MiB")
    return Version(label, skill, document, files)


def other_version(
    wanted: str, skill: Skill, installed: Mapping[str, Skill], cases_path: str
) -> Version:
    """Another skill, a path, or `skill` as it was at a git ref."""
    if other := installed.get(wanted) or _at_path(wanted):
        return read_version(other, cases_path)
    folder, name = os.path.split(os.path.realpath(skill.path))
    root = repository_root(folder)
    if not (root and not wanted.startswith("-") and (commit := commit_of(root, wanted))):
        where = f"a commit of {root}" if root else f"a git ref, as {folder} is in no repository"
        raise PlaitError(f"--against '{wanted}' is not a skill's name, the path of one, or {where}")
    inside = os.path.relpath(folder, root)
    with TemporaryDirectory() as scratch:
        copy, aside = f"{os.path.realpath(scratch)}/copy", {"GIT_INDEX_FILE": f"{scratch}/index"}
        try:
            git(root, "read-tree", f"{commit}:{'' if inside == '.' else inside}", env=aside)
            git(root, "checkout-index", "--all", f"--prefix={copy}/", env=aside)
            if not os.path.isfile(f"{copy}/{name}"):
                raise GitError
        except GitError:
            raise PlaitError(f"{root} has no {inside}/{name} at '{wanted}'") from None
        old_cases = cases_path and os.path.join(copy, os.path.relpath(cases_path, folder))
        return read_version(_loaded(f"{copy}/{name}"), old_cases, f"{wanted} ({commit[:12]})")


def _at_path(given: str) -> Skill | None:
    path = os.path.abspath(os.path.expanduser(given))
    path = os.path.join(path, "SKILL.md") if os.path.isdir(path) else path
    return _loaded(path) if given and os.path.isfile(path) else None


def _loaded(path: str) -> Skill:
    folder, file = os.path.split(path)
    name = os.path.basename(folder) if file.lower() == "skill.md" else os.path.splitext(file)[0]
    return load(Found(Place(folder, "given"), name, path)).skill
