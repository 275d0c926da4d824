"""Checks context files by rules that need no judgement. Each module here holds one kind of rule.

The rules about one kind of file load only for such a file, since their patterns are slow to build.
"""

from collections.abc import Iterable, Iterator

from plait.context.findings import Finding
from plait.context.lint.header import check_header
from plait.context.lint.ignored import check_ignored
from plait.context.lint.instructions import check_instructions
from plait.context.lint.noise import folded, softened
from plait.context.lint.prose import check_prose
from plait.context.lint.stale import check_stale
from plait.context.lint.together import check_together
from plait.context.page import Page, try_page
from plait.context.repository import Repositories
from plait.context.suppression import Choices, check_comments, unsuppressed
from plait.context.targets import Targets
from plait.skills import Skill

__all__ = ["findings_for", "lint"]


def lint(
    targets: Targets,
    choices: Choices,
    *,
    portable: bool = False,
    repositories: Repositories | None = None,
) -> list[Finding]:
    """With `portable`, every skill is held to the Agent Skills specification."""
    return list(folded(_each_finding(targets, choices, repositories or Repositories(), portable)))


def _each_finding(
    targets: Targets, choices: Choices, repositories: Repositories, portable: bool = False
) -> list[Finding]:
    pages = targets.pages
    found = [*targets.unreadable, *check_together(pages), *check_stale(pages, repositories)]
    found += check_ignored(pages, targets.strays)
    for page in pages:
        found += _check(page, portable)
    for path in targets.configs:
        from plait.context.lint.configs import check_config

        found += check_config(path)
    return unsuppressed(softened(found, pages, repositories), [*pages, *targets.strays], choices)


def findings_for(skills: Iterable[Skill]) -> dict[str, list[Finding]]:
    """By each skill's name, hints included."""
    by_path = {skill.path: skill for skill in skills}
    kinds = {path: "command" if skill.is_command else "skill" for path, skill in by_path.items()}
    pages = [try_page(path, kind) for path, kind in kinds.items()]
    findings: dict[str, list[Finding]] = {skill.name: [] for skill in by_path.values()}
    for one in _each_finding(
        Targets(list(filter(None, pages))), Choices.with_settings(), Repositories()
    ):
        findings[by_path[one.path].name].append(one)
    return findings


def _check(page: Page, portable: bool) -> Iterator[Finding]:
    yield from check_header(page)
    yield from check_comments(page)
    if page.kind != "memory":
        yield from check_prose(page)
    if page.kind in ("skill", "command"):
        from plait.context.lint.placeholders import check_placeholders
        from plait.context.lint.skills import check_skill

        yield from check_skill(page, must_be_portable=portable and page.kind == "skill")
        yield from check_placeholders(page)
    elif page.kind == "agent":
        from plait.context.lint.agents import check_agent

        yield from check_agent(page)
    else:
        yield from check_instructions(page)
