"""What the files of a project say about how it is built."""

import os
import re
import shlex
import shutil
from fnmatch import fnmatch
from typing import NamedTuple

from plait.errors import PlaitError
from plait.process.git import repository_root

BASE_TOOLS = (
    *("Read", "Glob", "Grep", "Edit", "Write"),
    *(f"Bash({command} *)" for command in ("git", "ls", "cat", "grep", "gh pr")),
)


class _Toolchain(NamedTuple):
    marker: str
    programs: tuple[str, ...]
    check: str = ""  # A usual test command. With one, the marker shows that there is a build.


_PYTHON = ("pytest", "python -m pytest", "python3 -m pytest", "uv", "ruff", "mypy")
_TOOLCHAINS = (
    _Toolchain("gradlew", ("./gradlew", "gradle"), "./gradlew test"),
    _Toolchain("build.gradle.kts", ("gradle",), "gradle test"),
    _Toolchain("build.gradle", ("gradle",), "gradle test"),
    _Toolchain("pom.xml", ("mvn", "./mvnw"), "mvn test"),
    _Toolchain("Cargo.toml", ("cargo",), "cargo test"),
    _Toolchain("package.json", ("npm",), "npm test"),
    _Toolchain("pyproject.toml", _PYTHON, "pytest"),
    _Toolchain("Gemfile", ("bundle", "rake"), "bundle exec rake"),
    _Toolchain("mix.exs", ("mix",), "mix test"),
    _Toolchain("go.mod", ("go",), "go test ./..."),
    _Toolchain("Makefile", ("make",), "make test"),
    _Toolchain("WORKSPACE", ("bazel",), "bazel test //..."),
    _Toolchain("flake.nix", ("nix",), "nix flake check"),
    _Toolchain("*.csproj", ("dotnet",), "dotnet test"),
    *(
        _Toolchain(name, _PYTHON)
        for name in ("setup.py", "pytest.ini", "requirements*.txt", "uv.lock")
    ),
    _Toolchain("tox.ini", ("tox", *_PYTHON)),
    _Toolchain("poetry.lock", ("poetry",)),
    _Toolchain("pnpm-lock.yaml", ("pnpm",)),
    _Toolchain("yarn.lock", ("yarn",)),
    _Toolchain("bun.lock*", ("bun",)),
    _Toolchain("CMakeLists.txt", ("cmake", "ctest")),
    _Toolchain("composer.json", ("composer",)),
    _Toolchain("Package.swift", ("swift",)),
    _Toolchain("justfile", ("just",)),
)
_BUILT_INS = (
    "cd",
    "exit",
    "exec",
    "export",
    "test",
    "true",
    "false",
    "set",
    "command",
    ".",
    ":",
    "!",
)


def _found(folder: str) -> list[tuple[str, _Toolchain]]:
    names = sorted(os.listdir(folder))
    return [(name, chain) for chain in _TOOLCHAINS for name in names if fnmatch(name, chain.marker)]


def build_files(cwd: str) -> dict[str, str]:
    """Each file that shows a build, with a command that would probably check it."""
    return {name: chain.check for name, chain in _found(cwd) if chain.check}


def build_evidence(cwd: str, verify_cmd: str, waiver: str, waived_by: str) -> dict[str, object]:
    """How the question of a check was answered, in the words of oh-my-graph's `state.json`."""
    signals = {"signals": list(builds)} if (builds := build_files(cwd)) else {}
    if verify_cmd or not builds:
        return {"answer": "attached" if verify_cmd else "none-detected", **signals}
    return {"answer": waiver, "declared_by": waived_by, **signals}


def allowed_tools(cwd: str, extra: list[str]) -> list[str]:
    folders = dict.fromkeys((cwd, repository_root(cwd) or cwd))
    programs = (
        name for folder in folders for _, chain in _found(folder) for name in chain.programs
    )
    return list(dict.fromkeys([*BASE_TOOLS, *(f"Bash({name} *)" for name in programs), *extra]))


def check_tool(rule: str) -> None:
    if not re.fullmatch(r"[A-Za-z]\w*(\([^,()\n]+\))?", rule):
        raise PlaitError(
            f"'{rule}' is not a tool rule; write one such as WebFetch or 'Bash(just *)'"
        )


def check_verify_command(command: str, cwd: str) -> None:
    """A slip in it would otherwise be found only after the plan and its nodes are paid for."""
    if not command.strip():
        raise PlaitError("--verify-cmd is blank")
    if re.search(r"""[|&;<>()$`\\"'*?\[\]#~={}\n]""", command):
        return
    program = shlex.split(command)[0]
    path = os.path.join(cwd, program) if "/" in program else program
    if program not in _BUILT_INS and not shutil.which(path):
        raise PlaitError(f"--verify-cmd starts with '{program}', which is not a program here")


def other_checkouts(text: str, cwd: str) -> list[str]:
    """The git checkouts, besides this one, whose paths a text mentions."""
    paths = re.findall(r"(?<![\w.}])(?:~|\.\.)?/[\w./-]+", text)
    roots = (
        repository_root(os.path.realpath(os.path.join(cwd, os.path.expanduser(p)))) for p in paths
    )
    return sorted({root for root in roots if root} - {repository_root(os.path.realpath(cwd)) or ""})
