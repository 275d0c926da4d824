"""The scripts that a command names, or reaches through a task runner."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import pairwise

Read = Callable[[str], str | None]

_SHELLS = ("sh", "bash", "dash", "zsh", ".", "source")
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|ts-node|deno|ruby|perl|php|lua|Rscript")
_PREFIXES = "env exec time command timeout nice npx uv poetry pipenv pdm hatch bundle cross-env"
_KEYWORDS = "if then else elif do while until ! { run"
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_RECIPE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_TASK_FILES = {
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "invoke": ("tasks.py",),
    "tsc": ("tsconfig.json",),
}
_SETTINGS_FLAGS = ("-c", "--config", "--config-file", "--rcfile")
_PRELOAD_FLAGS = ("-r", "--require", "--import")
_SHOWS_OUTPUT = ("tee", "tail", "head", "cat")
_NAMED_AS_CHECK = re.compile(
    r"(?i)test|check|verif|valid|smoke|sanity|lint|\bci\b|run|gate|accept|grade|eval|spec|^[/$]"
)
_JUDGES = re.compile(
    r"(?i)assert|expect|exit|raise|throw|\bdie\b|fail|check|test|process|system|\bok\b|\bpass"
    r"|(?<!__name__ )[=!]="
)
_COMPILED = re.compile(r"[\w./-]+\.(?:[cho]|cc|[ch]pp)")
_RULE = re.compile(r"(?m)^([^\s#=:][^#=:\n]*)::?(?!=)([^\n;]*);?(.*(?:\n(?:[ \t].*)?$)*)")


def reached(command: str, cwd: str, read: Read) -> set[str]:
    """Paths are from the repository's root. `read` gives a file's text, or None if there is none.

    A script whose output something else judges, as in `python app.py | grep 42`, is left out:
    that is the code under test.
    """
    search = _Search(read)
    search.script(command, cwd)
    return search.found


def only_lists_sources(path: str, old: str, new: str) -> bool:
    """Whether all that is new in a makefile is the names of files to compile."""
    if posixpath.basename(path) not in _RECIPE_FILES["make"]:
        return False
    was, now = ([word for word in text.split() if word != "\\"] for text in (old, new))
    edits = [e for e in SequenceMatcher(None, was, now).get_opcodes() if e[0] != "equal"]
    return bool(edits) and all(
        kind == "insert" and all(map(_COMPILED.fullmatch, now[start:end]))
        for kind, _, _, start, end in edits
    )


def _commands(text: str) -> Iterator[tuple[list[str], bool]]:
    """Each simple command's words, and whether its output is taken for another to judge."""
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        tokens: list[str] = []
        with suppress(ValueError):  # A quote that goes on past its line.
            tokens.extend(lexer)
        words: list[str] = []
        opener = ""
        for token, following in zip([*tokens, ";"], [*tokens[1:], "", ""], strict=False):
            if token.strip("();|&<") or token == "<":
                words.append(token)
                continue
            is_piped = token == "|" and following not in _SHOWS_OUTPUT
            is_saved = ">" in words and "/dev/null" not in words and ">&" not in words
            yield words, is_piped or is_saved or opener in ("<(", "$(")
            opener = "$(" if words and words[-1].endswith("$") else token
            words = []


def _is_prefix(word: str) -> bool:
    is_known = word in _PREFIXES.split() or word in _KEYWORDS.split()
    return is_known or bool(re.match(r"\w+=|-|\d+[smh]?$", word))


class _Search:
    def __init__(self, read: Read) -> None:
        self.found: set[str] = set()
        self._read = read
        self._seen: set[tuple[str, ...]] = set()

    def _is_new(self, *key: str) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _take(self, cwd: str, name: str) -> str | None:
        # A script often finds its neighbours through a variable: "$ROOT/scripts/lint".
        path = posixpath.normpath(posixpath.join(cwd, re.sub(r"^\$[^/]*/", "", name)))
        if (text := self._read(path)) is not None:
            self.found.add(path)
        return text

    def script(self, text: str, cwd: str) -> None:
        if not self._is_new(text, cwd):
            return
        for words, is_judged in _commands(text):
            while words and _is_prefix(words[0]):
                words = words[1:]
            if words[:1] == ["cd"] and len(words) > 1 and "$" not in words[1]:
                cwd = posixpath.normpath(posixpath.join(cwd, words[1]))
            elif words:
                self._command(words[0], words[1:], cwd, is_judged)

    def _command(self, program: str, arguments: list[str], cwd: str, is_judged: bool) -> None:
        name = "make" if program in ("$MAKE", "${MAKE}") else posixpath.basename(program)
        operands = [word for word in arguments if not word.startswith("-")]
        values = dict(pairwise(arguments))
        values |= dict(word.split("=", 1) for word in arguments if "=" in word)
        if name in ("node", "mocha", "tape"):
            for file in (values[flag] for flag in _PRELOAD_FLAGS if flag in values):
                self._take(cwd, file)
                self._take(cwd, f"{file}.js")
                operands = [word for word in operands if word != file]
        if name in _PACKAGE_MANAGERS:
            self._package_script(operands, posixpath.join(cwd, values.get("--prefix", "")))
        elif name in _RECIPE_FILES:
            files = [values["-f"]] if "-f" in values else _RECIPE_FILES[name]
            goals = [w for w in operands if w not in (values.get("-f"), values.get("-C"))]
            for file in files:
                self._recipes(file, goals, posixpath.join(cwd, values.get("-C", "")))
        elif name in _SHELLS and "-c" in values:
            self.script(values["-c"], cwd)
        elif name in ("diff", "cmp"):
            # With one side made on the spot, the other is what is expected.
            kept = [w for w in operands if self._read(posixpath.normpath(f"{cwd or '.'}/{w}"))]
            if len(kept) == 1:
                self._take(cwd, kept[0])
        elif is_judged:
            return
        elif name in _SHELLS and operands:
            self.script(self._take(cwd, operands[0]) or "", cwd)
        elif name.startswith("python") and self._module(values.get("-m", ""), cwd):
            return
        elif _INTERPRETER.fullmatch(name) and operands and not {"-m", "-c", "-e"} & values.keys():
            self._program(cwd, operands[0])
        else:
            text = self._take(cwd, program) if "/" in program else None
            if text and (re.match(r"#!.*sh\b", text) or not text.startswith("#!")):
                self.script(text, cwd)
            settings = (
                values[flag] for flag in _SETTINGS_FLAGS if flag in values and name != "grep"
            )
            for file in (*_TASK_FILES.get(name, ()), *(w for w in settings if _is_settings(w))):
                self._take(cwd, file)

    def _module(self, name: str, cwd: str) -> bool:
        return bool(name) and self._program(cwd, name.replace(".", "/") + ".py")

    def _program(self, cwd: str, name: str) -> bool:
        """One that judges nothing is only run to see that it does not crash, and so is code."""
        text = self._read(posixpath.normpath(posixpath.join(cwd, name)))
        if text is not None and not (_NAMED_AS_CHECK.search(name) or _JUDGES.search(text)):
            return True
        return self._take(cwd, name) is not None

    def _package_script(self, operands: list[str], cwd: str) -> None:
        """The manifest is on both sides, and so is not among the files that are found."""
        with suppress(ValueError, LookupError, TypeError):
            manifest = self._read(posixpath.normpath(posixpath.join(cwd, "package.json")))
            scripts = json.loads(manifest or "{}")["scripts"]
            for name in ("test" if word == "t" else word for word in operands):
                for key in (f"pre{name}", name, f"post{name}"):
                    if key in scripts:
                        self.script(str(scripts[key]), cwd)

    def _recipes(self, file: str, goals: list[str], cwd: str) -> None:
        if not (text := self._take(cwd, file)):
            return
        for included in re.findall(r"(?m)^-?include +(\S+)", text):
            text += "\n" + (self._take(cwd, included) or "")
        known = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*)", text)) | {"MAKE": "make"}
        text = re.sub(r"\$[({](\w+)[)}]", lambda found: known.get(found[1], ""), text)
        rules = [rule for rule in _RULE.findall(text) if not rule[0].startswith(".")]
        waiting = [goal for goal in goals if "=" not in goal] or [r[0].strip() for r in rules[:1]]
        while waiting:
            goal = waiting.pop()
            for targets, needs, recipe in rules if self._is_new(file, goal, cwd) else ():
                if goal in targets.split():
                    waiting += needs.split()
                    self.script(re.sub(r"(?m)^\s*[@+-]*", "", recipe), cwd)


def _is_settings(path: str) -> bool:
    """`-c` means many things. A manifest is split, and not taken whole."""
    is_manifest = posixpath.basename(path) in ("pyproject.toml", "setup.cfg", "package.json")
    return not is_manifest and bool(re.search(r"\.(ini|cfg|toml|json|ya?ml|[cm]?[jt]s)$", path))
