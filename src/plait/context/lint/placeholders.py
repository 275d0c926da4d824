"""Rules about what Claude Code substitutes in a skill's body."""

import difflib
import os
import re
from collections.abc import Iterator

from plait.context import facts
from plait.context.findings import Finding, finding
from plait.context.page import Page
from plait.context.walking import is_claude_folder, owner_of
from plait.text import one_line

_VARIABLE = re.compile(r"\$(\{)?(CLAUDE_[A-Z_]+|ARG[A-Z]{3,})\b(:?[-=])?")
# Claude Code leaves $1,000, $0.50 and $1M alone, and any index that has no argument.
_POSITION = re.compile(r"(?<![\\$])\$[0-3](?!\w|[.,]\d)")
_FOREIGN = re.compile(r"\bawk\b|\b(?:SELECT|WHERE|VALUES|SET)\b|\.replace(?:All)?\(|\blocal \w+=")
_PRICE = re.compile(r"\$\d(?:/[a-z]|-\$?\d|\+| (?:per|each|a (?:month|day|year)|[mb]illion)\b)")
_OF_VS_CODE = re.compile(r"\$\{(?:input:[^}\n]+|selection|selectedText|workspaceFolder)\}")
_GLUED = re.compile(r"(?<=[=:(\"'])!`[^`\n]+`")


def check_placeholders(page: Page) -> Iterator[Finding]:
    if "$" in page.body:
        yield from _check_variables(page)
        yield from _check_positions(page)
        yield from _check_leftovers(page)
    if not re.search(r"\$ARGUMENTS|\$\d", page.body):
        for name in page.header.names("arguments"):
            if not re.search(rf"\${re.escape(name)}(?!\w)", page.body):
                line, message = page.header.line_of("arguments"), f"the body never uses ${name}"
                yield finding(page.path, line, "unused-argument", message, "use it, or remove it")
    for glued in _GLUED.finditer(page.unfenced) if "!`" in page.body else ():
        line = page.line_at(glued.start())
        before = page.text[page.text.rfind("\n", 0, glued.start()) + 1 : glued.start()]
        if before.count("`") % 2 == 0:
            message = "this command is not run, since no space comes before its '!'"
            yield finding(page.path, line, "glued-command", message, "put a space there")


def _check_variables(page: Page) -> Iterator[Finding]:
    """Any other name may well be a variable of the shell."""
    known, seen = (*facts.PLACEHOLDERS, *facts.PLUGIN_PLACEHOLDERS, "ARGUMENTS"), set[str]()
    for found in page.find_in_body(_VARIABLE):
        is_braced, name, has_default = found.groups()
        if name in seen or has_default or re.search(rf"\b{name}=", page.body):
            continue
        seen.add(name)
        close, is_mild = difflib.get_close_matches(name, known, 1, 0.9), False
        if name in facts.PLUGIN_PLACEHOLDERS:
            if not is_claude_folder(owner_of(page.path)[0]):
                continue
            fault, remedy = "is replaced only in a plugin", "write ${CLAUDE_SKILL_DIR}"
            is_mild = not _names_own_file(page, name)  # It may be teaching how plugins work.
        elif name == "CLAUDE_SKILL_DIR" and not is_braced:
            fault, remedy = "is replaced only in braces", "write ${CLAUDE_SKILL_DIR}"
        elif name.startswith("CLAUDE_SKILL") and name not in known:
            fault, remedy = "is not replaced", "write ${CLAUDE_SKILL_DIR}"
        elif close and name not in known:
            fault = "is not replaced"
            remedy = "write $ARGUMENTS" if close[0] == "ARGUMENTS" else f"write ${{{close[0]}}}"
        else:
            continue
        line = page.line_at(found.start())
        one = finding(page.path, line, "unknown-placeholder", f"${name} {fault}", remedy)
        yield one.only_a_hint(is_mild)


def _names_own_file(page: Page, variable: str) -> bool:
    paths = re.findall(rf"{variable}\}}?\"?/([\w./-]*\w)", page.body)
    folders = (page.folder, owner_of(page.path)[0])
    return any(os.path.isfile(f"{folder}/{path}") for path in paths for folder in folders)


def _check_leftovers(page: Page) -> Iterator[Finding]:
    """Of a skill that was once a VS Code prompt file."""
    if _OF_VS_CODE.search(page.body) and (found := _OF_VS_CODE.search(page.uncoded)):
        message = f"{one_line(found[0], 40)} is replaced in VS Code's prompt files, not in a skill"
        line, remedy = page.line_at(found.start()), "write $ARGUMENTS, or say it in words"
        yield finding(page.path, line, "unknown-placeholder", message, remedy)


def _check_positions(page: Page) -> Iterator[Finding]:
    for found in page.find_in_body(_POSITION):
        line = page.line_at(found.start())
        is_price = _PRICE.match(page.text, found.start())
        is_foreign = _FOREIGN.search(page.lines[line - 1].partition(found[0])[0])
        is_meant = page.kind == "command" or page.header.items("argument-hint")
        if is_price or (is_foreign and (not is_meant or is_foreign[0] == "awk")):
            message = f"given arguments, Claude Code puts one in place of this {found[0]}"
            remedy = f"write \\{found[0]}" + ("" if is_price else ", or move the code to a file")
            one = finding(page.path, line, "accidental-placeholder", message, remedy)
            yield one.only_a_hint(not _takes_arguments(page))
            return


def _takes_arguments(page: Page) -> bool:
    if page.header.names("arguments"):
        return True
    if "argument-hint" in page.header.fields:  # An empty one says that there are none.
        return any(str(hint).strip() for hint in page.header.items("argument-hint"))
    if "$ARGUMENTS" in page.body:
        return True
    lines = (line for line in page.body.split("\n") if not re.search(r"\bawk\b", line))
    return page.kind == "command" and any(map(_POSITION.search, lines))
