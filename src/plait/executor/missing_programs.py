"""Whether a command failed for want of a program, which says nothing about the work it checks."""

import re
from collections.abc import Callable

_NOT_FOUND = re.compile(
    r"^(?P<speaker>[^\s:]+): (?:(?:line )?\d+: )?(?:exec: )?['‘]?(?P<program>[^\s:'’]+)['’]?: "
    r"(?:(?:command )?not found|No such file or directory)$",
    re.IGNORECASE | re.MULTILINE,
)
# make, pnpm, uv, Poetry and Python report it with an exit code of their own.
_PASSED_ON = re.compile(r"^g?make(\[\d+\])?: \*\*\* .* Error 127$", re.MULTILINE)
_PNPM_SAYS = re.compile(r"^\s*(ELIFECYCLE\s|WARN\s+Local package.json).*$", re.MULTILINE)
_IN_OTHER_WORDS = re.compile(
    r"^error: Failed to spawn: `([\w.-]+)`\n.*No such file or directory.*\Z"
    r'|ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\s+Command "([\w.-]+)" not found$'
    r"|^Command not found: ([\w.-]+)\Z"
    r"|^\S*python[\d.]*: No module named (pytest|mypy|ruff|flake8|black|coverage|tox|nox)\Z",
    re.MULTILINE,
)
_INSTALLED = re.compile(r"^[^/]+$|^/|venv/|node_modules/")


def missing_program(
    exit_code: int | None, output: str, is_work: Callable[[str], bool] = lambda path: False
) -> str:
    """Its name, or nothing.

    A path such as `./build/app` is for the work to provide. And a script that `is_work` answers
    for the commands that it calls.
    """
    if not exit_code:
        return ""
    if found := _IN_OTHER_WORDS.search(output.strip()):
        return next(filter(None, found.groups()))
    if exit_code != 127 and _PNPM_SAYS.search(output):
        output = _PNPM_SAYS.sub("", output).strip().rpartition("\n")[2]  # The script's last words.
    elif exit_code != 127 and not _PASSED_ON.search(output):
        return ""
    for found in list(_NOT_FOUND.finditer(output))[-1:]:
        program = found["program"]
        if _INSTALLED.search(program) and not (is_work(found["speaker"]) or is_work(program)):
            return program
    return ""
