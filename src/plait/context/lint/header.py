"""Rules about a file's encoding and its front matter."""

import re
from collections.abc import Iterator
from functools import cache

from plait.context import facts, globs
from plait.context.findings import Finding, Fix, finding
from plait.context.lint.spelling import nearest
from plait.context.page import Page
from plait.front_matter import COLOUR_CODES, NO, NO_BREAK_SPACE, YES, is_quoted, parse, quoted
from plait.text import did_you_mean, one_line, without_escapes

_KEYS = {
    "skill": facts.SKILL_KEYS,
    "command": facts.SKILL_KEYS,
    "agent": facts.AGENT_KEYS,
    "rule": facts.RULE_KEYS,
}
_MEANT = {
    "rule": {"globs": "paths", "glob": "paths", "applyTo": "paths"},
    "agent": {"allowed-tools": "tools", "allowedTools": "tools"},
}
_TEXT_KEYS = ("name", "description", "when_to_use", "model", "agent", "initialPrompt")
_LIST_KEYS = ("paths", "tools", "disallowedTools", "allowed-tools", "disallowed-tools", "skills")
_ENTRY = re.compile(r"([ \t]*(?:- +(?:[\w-]+:[ \t]+)?|[\w-]+:[ \t]+))(\S.*?)[ \t]*")


def check_header(page: Page) -> Iterator[Finding]:
    if page.decoded.encoding != "utf_8":
        is_guess = not page.decoded.is_unicode
        message = "this file is not UTF-8, so " + (
            "its accents arrive garbled" if is_guess else "the host reads it as noise"
        )
        fix = None if is_guess else Fix(page.path, 1, 0, ())
        yield finding(page.path, 1, "wrong-encoding", message, "save it as UTF-8", fix)
    if page.kind not in _KEYS:
        return
    yield from _check_syntax(page)
    for key, field in page.header.fields.items():
        if key not in _KEYS[page.kind]:
            yield from _check_spelling(page, key)
        elif fault := _fault_of_value(page, key, key):
            yield finding(page.path, field.line, "bad-value", *fault)
    yield from _check_cuts(page)
    for glob in page.header.globs() if page.kind != "agent" else ():
        if reason := globs.fault_of(glob):
            message = f"the pattern '{one_line(glob, 60)}' {reason}, so it matches nothing"
            yield finding(page.path, page.header.line_of("paths"), "bad-glob", message, "mend it")


def _check_syntax(page: Page) -> Iterator[Finding]:
    header, fault = page.header, page.header.fault
    if not fault or (not header.source and not re.match(r"\s*---\s+[\w-]+:", page.text)):
        return  # A file may open with a horizontal rule.
    if fault.reason == NO_BREAK_SPACE:
        retyped = Fix(
            page.path, fault.line, 1, (re.sub(r"[^\S\t]", " ", page.lines[fault.line - 1]),)
        )
        message = f"the front matter is not valid YAML ({fault.reason})"
        yield finding(
            page.path, fault.line, "broken-front-matter", message, "type a space", retyped
        )
        return
    first = page.line_at(header.start)
    # Claude Code's own manual writes `argument-hint: [a] [b]`.
    lenient = re.sub(r"(?m)^(argument-hint:) +\[.*", r"\1 x", header.source)
    if fault.is_tolerated and not (lasting := parse(lenient, first)[1]):
        return
    fault = lasting._replace(is_tolerated=True) if fault.is_tolerated and lasting else fault
    effect = (
        "Claude Code makes do, but a stricter reader drops the file"
        if fault.is_tolerated
        else "all of it is ignored"
    )
    if fault.reason == COLOUR_CODES:
        mended, remedy = without_escapes(header.source).split("\n")[:-1], "take them out"
    else:
        mended = _with_quotes(header.source)
        remedy = "put the value in double quotes" if mended else "mend the YAML"
    fix = Fix(page.path, first, header.source.count("\n"), tuple(mended)) if mended else None
    message = f"the front matter is not valid YAML ({fault.reason}), so {effect}"
    found = finding(page.path, fault.line, "broken-front-matter", message, remedy, fix)
    yield found.only_a_hint(fault.is_tolerated)


def _with_quotes(source: str) -> list[str]:
    """The lines with each offending value quoted, if that is all it takes."""
    lines = source.split("\n")[:-1]
    for _ in range(min(len(lines), 20) + 1):
        if not (fault := parse("\n".join([*lines, ""]), 0)[1]):
            return lines if source else []
        starts = (n for n in range(fault.line, -1, -1) if _is_offending(lines, n))
        if (start := next(starts, None)) is None:
            break
        end = _end_of_value(lines, start)
        entry = _ENTRY.fullmatch(lines[start])
        assert entry
        value = " ".join([entry[2], *map(str.strip, lines[start + 1 : end])])
        is_wrapped = is_quoted(value) and not re.match(r"(['\"])[^'\"]*\1[\s,]", value)
        lines[start:end] = [entry[1] + quoted(value[1:-1] if is_wrapped else value)]
    return []


def _end_of_value(lines: list[str], start: int) -> int:
    def depth(line: str) -> int:
        return len(line) - len(line.lstrip())

    # The keys that follow `- key: value` are deeper than its dash, but are not part of the value.
    own = depth(lines[start]) + (2 if re.match(r"\s*- +[\w-]+:\s", lines[start]) else 0)
    return next((n for n in range(start + 1, len(lines)) if depth(lines[n]) <= own), len(lines))


def _is_offending(lines: list[str], number: int) -> bool:
    """Whether a value starts on this line that is no YAML even when it stands alone."""
    if not (entry := _ENTRY.fullmatch(lines[number])) or "\t" in entry[1]:
        return False
    margin = next((line for line in reversed(lines[:number]) if line[:1].strip()), "")
    if lines[number][0] == " " and not margin.rstrip().endswith(":"):
        return False  # It continues a text.
    more = lines[number + 1 : _end_of_value(lines, number)]
    is_misindented = any(re.match(r"\s+(\S+):(?:\s|$)", line) and _is_key(line) for line in more)
    is_unclosed = entry[2][0] in "[{\"'" and not re.search(
        r"[\]}\"']", "".join([entry[2][1:], *more])
    )
    return not (is_misindented or is_unclosed) and bool(
        parse("\n".join([f"key: {entry[2]}", *more, ""]))[1]
    )


def _is_key(line: str) -> bool:
    return line.strip().partition(":")[0] in (*facts.SKILL_KEYS, *facts.AGENT_KEYS)


@cache
def _meant(kind: str, key: str) -> str:
    return _MEANT.get(kind, {}).get(key) or nearest(key, _KEYS[kind])


def _check_spelling(page: Page, key: str) -> Iterator[Finding]:
    """Any other unknown key is a note for people, or for another tool."""
    line, meant = page.header.line_of(key), _meant(page.kind, key)
    if not meant or meant in page.header.fields:
        return
    if not _would_suit(page, key, meant):
        return  # Such as `mode: agent`, or `agents` with a list of the hosts that a skill suits.
    written = page.lines[line - 1]
    fix = Fix(page.path, line, 1, (written.replace(key, meant, 1),))
    effect = ", so this rule always loads" if meant == "paths" and page.kind == "rule" else ""
    message = f"'{key}' is ignored{effect}"
    is_the_default = meant == "user-invocable" and page.header.is_on(key)
    found = finding(page.path, line, "misspelt-key", message, f"write '{meant}'", fix)
    yield found.only_a_hint(is_the_default)


def _would_suit(page: Page, key: str, meant: str) -> bool:
    """Whether the value of `key` would be valid under the key `meant`."""
    text = page.header.text(key)
    if meant == "model":  # `read-only` could be a provider's id, but is no sign that one was meant.
        return text.lower() in facts.MODEL_ALIASES or bool(re.search(r"\d", text))
    return bool(text or meant not in _TEXT_KEYS) and not _fault_of_value(page, key, meant)


def _fault_of_value(page: Page, written: str, key: str) -> tuple[str, str] | None:
    """What is wrong with the value under `written`, as a value for `key`."""
    import yaml  # It is slow to import, and most instruction files have no front matter.

    node, text = page.header.fields[written].node, page.header.text(written)
    is_scalar = isinstance(node, yaml.ScalarNode)
    if is_scalar and not text:
        return None
    stated = f"'{key}' is " + (
        f"'{one_line(text, 40)}'"
        if is_scalar
        else f"a {'list' if isinstance(node, yaml.SequenceNode) else 'map'}"
    )
    if key in facts.SWITCHES and text.lower() not in (*YES, *NO):
        return stated, "write true or false"
    if (choices := facts.CHOICES.get(key)) and text not in choices:
        is_fine = key == "effort" and (text.isdecimal() or text.lower() in choices)
        return (
            None if is_fine else (stated, did_you_mean(text, choices, f"write {_either(choices)}"))
        )
    if key == "maxTurns" and not (text.isdecimal() and text.strip("0")):
        return stated, "write a whole number from 1 up"
    if key in _TEXT_KEYS and not is_scalar:
        return stated, "write text, in quotes if it starts with a bracket"
    if key in _LIST_KEYS and isinstance(node, yaml.MappingNode):
        return stated, "write a list"
    if key in ("hooks", "metadata") and not isinstance(node, yaml.MappingNode):
        return stated, "write a map"
    # A provider's own id can be nearly anything, but it has a digit or a separator.
    if (
        key == "model"
        and re.fullmatch(r"[A-Za-z]+", text)
        and text.lower() not in facts.MODEL_ALIASES
    ):
        otherwise = f"write {_either(facts.MODEL_ALIASES[:5])}, or a full id"
        return stated, did_you_mean(text, facts.MODEL_ALIASES, otherwise)
    return None


def _either(choices: tuple[str, ...]) -> str:
    return f"{', '.join(choices[:-1])} or {choices[-1]}"


def _check_cuts(page: Page) -> Iterator[Finding]:
    for key in ("description", "when_to_use"):
        if not (field := page.header.fields.get(key)) or page.header.fault:
            continue
        entry = _ENTRY.fullmatch(page.lines[field.line - 1])
        if (
            entry
            and entry[2][0] not in "\"'|>["
            and (cut := re.search(r"\S (#[^\s#].*)", entry[2]))
        ):
            message = (
                f"YAML takes '{one_line(cut[1], 40)}' for a comment, so the model never sees it"
            )
            fix = Fix(page.path, field.line, 1, (entry[1] + quoted(entry[2]),))
            yield finding(page.path, field.line, "cut-value", message, "quote the value", fix)
