"""The rule about package scripts, make targets and just recipes that are not defined."""

import difflib
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from plait.context import markdown
from plait.context.findings import Finding, finding
from plait.context.lint.mentions import Mention, is_hedged, is_shell
from plait.context.page import Page, is_inside, try_page
from plait.context.repository import Repository
from plait.skills.claude_settings import read_json, table
from plait.skills.places import upwards

_NAME = r"(?P<name>[A-Za-z][\w:./-]*\w)(?=$|[\s`;)'\"]|[.,]\s|\.$)"
_START = r"(?:(?<=`)|^[ \t]*(?:\$ )?|&& )(?:[A-Z_]+=\S* )*"
# Without `run`, and with bun or yarn even then, a word may be any installed program's name.
_CALLS = {
    "script": re.compile(
        rf"\b(?P<call>(?:p?npm run(?:-script)?|(?:yarn|bun|pnpm)(?: run)?(?= [\w-]+:\w)) {_NAME})",
        re.M,
    ),
    "target": re.compile(rf"{_START}(?P<call>make(?: -[sB]| -j\d*| \w+=\S*)* {_NAME})", re.M),
    "recipe": re.compile(rf"{_START}(?P<call>just {_NAME})", re.M),
}
_CUES = {"script": "npm |yarn |bun ", "target": "make ", "recipe": "just "}
_FILES = {
    "script": ("package.json",),
    "target": ("Makefile", "makefile", "GNUmakefile"),
    "recipe": ("justfile", "Justfile", ".justfile"),
}
_TARGETS = re.compile(r"^([^\s#:=][^#:=\n]*)::?(?!=)", re.M)
_PHONY = re.compile(r"^\.PHONY *:([^#\n]*)", re.M)
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_RECIPE = re.compile(r"^(?:alias +|mod\?? +|@)?([\w-]+)", re.M)
_PLACEHOLDER = re.compile(r"(?:script|command|target|task|name|foo|xxx|your|my)(?:$|[-_:])", re.I)
_LEAVING = re.compile(r"\bgit clone |\bcd +[\"']?(?:/tmp/|[<{]|my-|your-)|\bnpm (?:create|init) ")
# A file that gives the commands of a toolchain that the project lacks was written for any project.
_TOOLCHAINS = {
    r"\b(?:pytest|pip install|mypy|ruff check)\b": (".py",),
    r"\bcargo (?:test|build|check|clippy)\b": ("Cargo.toml",),
    r"\bgo (?:test|build|vet)\b": ("go.mod",),
    r"\b(?:mvn|gradle) \w": ("pom.xml", ".gradle", ".gradle.kts"),
    r"\bnpm (?:run|test)\b": ("package.json",),
}


class Commands:
    """A name counts as defined if any file of the repository has it: the reader may be in any."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._known: dict[str, list[str]] = {}

    def check(self, page: Page, project: str) -> Iterator[Finding]:
        for kind, pattern in _CALLS.items():
            if not re.search(_CUES[kind], page.body):
                continue
            calls = [call for call in page.find_in_body(pattern) if _is_told(page, call, kind)]
            if not calls or not (file := self._file_for(kind, project)):
                continue
            known = self._names(kind)
            missing = {
                call["name"]: call
                for call in reversed(calls)
                if not _is_defined(call["name"], known)
                and f'"{call["name"]}":' not in page.body  # It says to add this script.
            }
            if missing and self._is_generic(page, len(missing), len({c["name"] for c in calls})):
                continue
            for name, call in missing.items():
                close = difflib.get_close_matches(name, known, 1, 0.7)
                remedy = (
                    f"did you mean '{close[0]}'?" if close else "define it, or mend the command"
                )
                message = f"`{call['call']}` fails, since {file} has no {kind} '{name}'"
                if kind == "target" and name in _phony(f"{self._repository.root}/{file}"):
                    message = f"`{call['call']}` does nothing, since {file} has it only in .PHONY"
                line = page.line_at(call.start("name"))
                found = finding(page.path, line, "missing-command", message, remedy)
                # Most agents are experts in a field, and show that field's usual commands.
                yield found.only_a_hint(page.kind == "agent")

    def _file_for(self, kind: str, project: str) -> str | None:
        """The one that a command reads when it is run in `project`, or in a folder above."""
        root = self._repository.root
        for folder in upwards(project, root) if is_inside(project, root) else ():
            for name in _FILES[kind]:
                if os.path.isfile(path := os.path.join(folder, name)):
                    return os.path.relpath(path, root)
        return None

    def _names(self, kind: str) -> list[str]:
        """As patterns. Where the names cannot all be known, one is `*`."""
        if kind not in self._known:
            suffixes = (
                *_FILES[kind],
                *{"target": (".mk", ".make"), "recipe": (".just",)}.get(kind, ()),
            )
            paths = (path for path in self._repository.files if path.endswith(suffixes))
            read = _scripts if kind == "script" else _targets if kind == "target" else _recipes
            names = (name for path in paths for name in read(f"{self._repository.root}/{path}"))
            self._known[kind] = sorted(set(names))
        return self._known[kind]

    def _is_generic(self, page: Page, missing: int, named: int) -> bool:
        """Skills, commands and agents are often copied from elsewhere, with their examples."""
        if page.kind not in ("skill", "command", "agent"):
            return False
        is_published = any(key in page.header.fields for key in ("license", "metadata", "origin"))
        if is_published or (missing > 2 and 2 * missing > named):
            return True
        return any(
            re.search(pattern, page.body)
            and not any(path.endswith(suffixes) for path in self._repository.files)
            for pattern, suffixes in _TOOLCHAINS.items()
        )


def _is_defined(name: str, known: list[str]) -> bool:
    """People write `make build/test` for two targets."""
    return any(
        all(any(fnmatchcase(part, pattern) for pattern in known) for part in parts)
        for parts in ([name], name.split("/"))
    )


def _is_told(page: Page, call: re.Match[str], kind: str) -> bool:
    """Whether the reader is told to run it, and does not merely see it in a sample."""
    at = call.start("call")
    if _PLACEHOLDER.match(call["name"]) or is_hedged(page, Mention(at, call["call"])):
        return False
    start = page.header.body_start
    for a, b, block in markdown.blocks(page.body):
        if a <= at - start < b:
            has_left = _LEAVING.search(page.body, a, at - start)
            before = page.text[page.text.rfind("\n", 0, at) + 1 : at]
            is_comment = re.search(r"(?<!\S)#", _QUOTED.sub("x", before))
            return block == "code" and is_shell(page.body[a:b]) and not (has_left or is_comment)
    return kind == "script" or page.uncoded[at] == " "  # In prose, these are English words.


def _scripts(path: str) -> list[str]:
    return list(table(read_json(path).get("scripts")))


def _targets(path: str, depth: int = 0) -> Iterator[str]:
    text = _text_of(path).replace("\\\n", " ")
    for line in re.findall(r"(?m)^[-s]?include +(.*)", text):
        for name in line.split():
            included = os.path.join(os.path.dirname(path), name)
            if depth < 3 and os.path.isfile(included):
                yield from _targets(included, depth + 1)
            elif not re.search(r"\.env|\.d\b", name):
                yield "*"
    for line in _TARGETS.findall(re.sub(r"\$[({][^\n]*?[)}]+", "%", text)):
        yield from line.replace("%", "*").replace(".DEFAULT ", "* ").split()


def _phony(path: str) -> list[str]:
    return " ".join(_PHONY.findall(_text_of(path).replace("\\\n", " "))).split()


def _recipes(path: str) -> list[str]:
    return [name for word in _RECIPE.findall(_text_of(path)) for name in (word, f"{word}::*")]


def _text_of(path: str) -> str:
    return page.text if (page := try_page(path, "import")) else ""
