"""Whether a skill is chosen among the others: by the router, or by a model."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from plait.capabilities import Capabilities
from plait.driver.skill_files import folder_name, with_header
from plait.files import make_folder, replacing
from plait.home import home
from plait.skills import Answer, Library, Router, Skill
from plait.skills.document import Document
from plait.text import encode
from plait.trials.cases import Cases
from plait.trials.design import Routed
from plait.trials.versions import Version

# The choice has been made by the time a model reads this, and the skill's work would cost more.
_STAND_IN = "Reply with the one word LOADED, and do nothing else."


def route_prompts(
    arm: str, versions: Mapping[str, Version], library: Library, cases: Cases
) -> Iterator[Routed]:
    """The arm's version takes the skill's name, and competes with no other version of it."""
    version, subject = versions[arm], versions["with"].skill
    wanted = [(p, True) for p in cases.should_fire] + [(p, False) for p in cases.should_not_fire]
    if version.skill != subject or subject.source == "given":
        library = Library(
            (*Library.of(_cached_copy(version, subject.name)).places, *library.places)
        )

    def takes_part(skill: Skill) -> bool:
        return skill.name == subject.name or _is_rival(skill, versions)

    with Router(library, auto_refresh=False) as router:
        router.refresh()
        for prompt, should_fire in wanted:
            answer = router.route(prompt, allow=takes_part)
            fired = subject.name in answer.skills
            yield Routed(arm, prompt, should_fire, fired, _describe(answer))


def _describe(answer: Answer) -> str:
    if answer.status == "ambiguous":
        return f"ambiguous: {', '.join(ranked.skill for ranked in answer.candidates)}"
    return ", ".join(answer.skills) or "no match"


def _cached_copy(version: Version, name: str) -> Path:
    """Beside the indexes, and as disposable. One version always has one path, and so one index."""
    root = home() / "skills" / "versions" / version.sha256[:16] / name.replace("/", "-")
    header = json.dumps(version.document.header, ensure_ascii=False)
    files = {"SKILL.md": encode(f"---\n{header}\n---\n{version.document.body}")}
    if manifest := version.files.get("manifest.json"):
        files["manifest.json"] = manifest
    _write(root, files)
    return root


def _is_rival(skill: Skill, versions: Mapping[str, Version]) -> bool:
    on_trial = [os.path.realpath(version.skill.path) for version in versions.values()]
    return not skill.is_manual_only and os.path.realpath(skill.path) not in on_trial


def write_listing(
    can: Capabilities,
    project: Path,
    arm: str,
    versions: Mapping[str, Version],
    installed: Iterable[Skill],
) -> None:
    """A project in which the runtime lists the user's skills, with the arm's version among them."""
    version, subject = versions[arm], versions["with"].skill
    files: dict[str, bytes] = {}
    for skill in installed:
        if skill.host == can.skills_host and _is_rival(skill, versions):
            files |= _stand_in(skill, skill.description, skill.read())
    files |= _stand_in(subject, version.skill.description, version.document)
    _write(project / can.skills_folder, files)


def _stand_in(skill: Skill, description: str, document: Document) -> dict[str, bytes]:
    fields = {"description": description, "when_to_use": document.text_of("when_to_use")}
    return {f"{folder_name(skill)}/SKILL.md": with_header(fields, _STAND_IN)}


def _write(root: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        make_folder((root / name).parent)
        with replacing(root / name) as file:
            file.write(content)
