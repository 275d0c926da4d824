"""Chooses each node's skills when a run begins. Trusted code does this, and says why."""

import re
from collections.abc import Mapping

from plait.driver.skill_files import bundled_files, defused, folder_name
from plait.driver.staging import SKILLS_PLUGIN, Snapshot
from plait.engine.records import Outfit, SkillChoice
from plait.errors import PlaitError
from plait.graph.model import Node, display_id
from plait.graph.placeholders import Piece, fill
from plait.skills import Router, Skill
from plait.skills.request import Request
from plait.skills.skill import needs_invoking
from plait.text import MIB, did_you_mean, encode, listed, tokens_in, well_formed

MAX_ROUTED_BYTES = 64 * 1024
MAX_STAGED_BYTES = 64 * MIB

_CUE_BEFORE = r"(?:\b(?:use|using|apply|invoke|load|follow|skills?)\W+(?:the\s+)?|[`'\"])$"


def _can_be_offered(skill: Skill) -> bool:
    """Plait's own skills would have a node start runs of its own."""
    return not (skill.is_manual_only or skill.is_command or skill.name.startswith("plait:"))


def _check_routed(skill: Skill) -> None:
    if not (document := skill.read()).body.strip():
        raise PlaitError("it holds no instructions")
    if needs_invoking(document):
        raise PlaitError("it takes arguments, runs commands or forks, so it must be invoked")
    if (size := len(encode(document.body))) > MAX_ROUTED_BYTES:
        raise PlaitError(f"its {size:,} bytes are over 64 KiB")


class Chooser:
    def __init__(self, router: Router, snapshot: Snapshot, inputs: Mapping[str, str]) -> None:
        self._router = router
        self._snapshot = snapshot
        self._inputs = inputs
        self._folders: dict[str, str] = {}

    @property
    def looked_in(self) -> list[str]:
        return list(dict.fromkeys(place.path for place in self._router.library.places))

    def named(self, node: Node) -> Outfit:
        choices = []
        for name in node.skills:
            if not (skill := self._router.skill(name)):
                names = (known.name for known in self._router.skills())
                hint = did_you_mean(name, names, "`plait skills list` shows those that there are")
                raise PlaitError(
                    f"node '{display_id(node.id)}': there is no skill '{name}'; {hint}"
                )
            choices.append(self._take(skill, "named in the graph"))
        return Outfit(skills=choices)

    def routed(self, node: Node, *, by_planner: bool = False) -> Outfit:
        """Only the author's words and the user's inputs count, never what a node will say."""
        pieces = fill(
            node.prompt, lambda t: Piece(self._inputs.get(t.name, "") * (t.kind == "inputs"))
        )
        request = "".join(piece.text for piece in pieces)
        if by_planner:
            request = self._without_names(request)
        answer = self._router.suggest(request, allow=_can_be_offered)
        if answer.status == "ambiguous":
            names = [candidate.skill for candidate in answer.candidates]
            doubt = "ambiguous between" if len(names) > 1 else "too little points to"
            return Outfit(skill_note=f"{doubt} {listed(names)}")
        if answer.status != "matched":
            return Outfit(skill_note=f"no match: {answer.reason}")
        choices, notes = [], []
        for job in answer.plan:
            if not (skill := self._router.skill(job.skill)):
                continue
            # Nobody asked for this skill, so its faults must not cost a run, or a paid plan.
            try:
                _check_routed(skill)
                choices.append(self._take(skill, f"routed at {job.confidence:.2f}: {job.reason}"))
            except PlaitError as error:
                notes.append(f"{skill.name} is skipped: {error}")
        return Outfit(skills=choices, skill_note="; ".join(notes))

    def _without_names(self, request: str) -> str:
        """A planner that names a skill gains nothing: just its description's words still count."""
        request = re.sub(r"(?<![\w.])[/$][\w:-]+(?![\w/.-])", " ", request)
        words = set(re.findall(r"[^\W_]+", request.lower()))
        for skill in self._router.skills():
            for name in dict.fromkeys((skill.name, skill.name.rpartition(":")[2])):
                parts = re.findall(r"[^\W_]+", name.lower())
                if parts and words.issuperset(parts):
                    request = _mask(request, parts, skill.description.lower())
        # What still reads as a call could be an alias or a command from a manifest.
        for word, _, is_call in Request(request, with_code=False).mentions.values():
            if is_call and "/" not in word[1:]:
                request = re.sub(rf"(?i)(?<![\w-]){re.escape(word)}(?![\w-])", "…", request)
        return request

    def _take(self, skill: Skill, reason: str) -> SkillChoice:
        body = encode(skill.read().body.strip("\n"))
        if skill.name not in self._folders:
            folder, size = f"skills/{len(self._folders) + 1}-{folder_name(skill)}", 0
            files = []
            for file in bundled_files(skill):
                if (size := size + len(file[1])) > MAX_STAGED_BYTES:
                    raise PlaitError(
                        f"the files of skill '{skill.name}' are over the limit of 64 MiB"
                    )
                files.append(file)
            for path, content in files:
                self._snapshot.stage(f"{folder}/{path}", content)
            self._folders[skill.name] = folder if files else ""
        digest, tokens = self._snapshot.hold(body), tokens_in(len(body))
        path, folder = well_formed(skill.path), self._folders[skill.name]
        return SkillChoice(
            skill.name, reason, skill.source, path, len(body), digest, tokens, folder
        )

    def whole_library(self) -> Outfit:
        """Stages every skill as a plugin, for the model to choose from."""
        files: dict[str, bytes] = {}
        count = size = 0
        for skill in filter(_can_be_offered, self._router.skills()):
            try:
                name, document = folder_name(skill), skill.read()
            except PlaitError:
                continue  # It has gone since it was indexed.
            if not document.body.strip() or f"{name}/SKILL.md" in files:
                continue
            count += 1
            for path, content in [("SKILL.md", defused(name, document)), *bundled_files(skill)]:
                files[f"{name}/{path}"] = content
                if (size := size + len(content)) > MAX_STAGED_BYTES:
                    return Outfit(skill_note="the library is over 64 MiB, so it is not staged")
        if not files:
            return Outfit(skill_note="there are no skills to stage")
        self._snapshot.stage_plugin(SKILLS_PLUGIN, "skills")
        for path, content in files.items():
            self._snapshot.stage(f"{SKILLS_PLUGIN}/skills/{path}", content)
        return Outfit(has_library=True, skill_note=f"the model chooses among all {count:,}")


def _mask(request: str, parts: list[str], description: str) -> str:
    def plain_words(match: re.Match[str]) -> str:
        before, after = request[max(0, match.start() - 30) : match.start()], request[match.end() :]
        is_called = (
            re.search(r"[_:-]", match[0])
            or re.search(_CUE_BEFORE, before, re.I)
            or re.match(r"\W*skill", after, re.I)
        )
        kept = [] if is_called else [w for w in match[0].split() if w.lower()[:5] in description]
        return " ".join(kept)

    name = r"[\s_:-]+".join(map(re.escape, parts))
    return re.sub(rf"(?<![^\W_]){name}(?![^\W_])", plain_words, request, flags=re.I)
