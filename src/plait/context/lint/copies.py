"""Telling a project's own skills, commands, agents and rules from those that it took a copy of."""

import os

from plait.context.lint.mentions import paths_in
from plait.context.page import Page
from plait.context.repository import Repository
from plait.context.walking import HOST_FOLDERS
from plait.skills.claude_settings import read_json, table


def is_copied(page: Page, repository: Repository) -> bool:
    """Whether another author wrote this file, so that a slip in it is theirs to mend."""
    if not (project := _project_of(page)):
        return False
    if is_locked(page) or "license" in page.header.fields:
        return True
    if any(name.upper().startswith("LICENSE") for name in os.listdir(page.folder)):
        return True
    # Most copies bear no mark. But they name no file of the project, and nobody edits them.
    named = (one.path for one in paths_in(page) if "/" in one.path.rstrip("/"))
    own = (path for path in named if not path.startswith(".") and not os.path.isabs(path))
    if any(os.path.isfile(f"{project}/{path}") for path in own):
        return False
    return repository.is_untouched(os.path.relpath(page.real_path, repository.root))


def is_locked(page: Page) -> bool:
    """Whether an installer keeps this skill, so that its next update would undo an edit."""
    if page.kind != "skill" or not (project := _project_of(page)):
        return False
    locked = table(read_json(f"{project}/skills-lock.json").get("skills"))
    return os.path.basename(page.folder) in locked


def _project_of(page: Page) -> str:
    hosted = (page.path.rpartition(f"/{name}/{page.kind}s/")[0] for name in HOST_FOLDERS)
    project = max(hosted, key=len)
    return "" if project == os.path.expanduser("~") else project
