"""Finding the paths that a file names, and telling an instruction from an example."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from plait.context import facts, markdown
from plait.context.page import Page

_PART = r"(?:[\w.@+-]|\[[\w.]+\])+"
_PATH = re.compile(
    r"(?<![\w./@:~$}>*\\\])-])(?:\$\{(?P<anchor>CLAUDE_SKILL_DIR|CLAUDE_PLUGIN_ROOT)\}\"?/)?"
    rf"(?P<path>{_PART}(?:/{_PART})*/?)(?![\w/@+-])(?P<pattern>\.?[*{{<$\[])?"
)
_WORD = re.compile(r"(?<!\S)[^\s./]*+[./]\S+")
# Anything else with a dot is as likely to be code, such as `chat.send`.
_EXTENSIONS = {*facts.IMPORTABLE_EXTENSIONS, *facts.words("mdx mdc jsonc tf prisma ipynb png svg")}
_PLACEHOLDER = re.compile(
    r"path/to|XXX|NNN|YYYY|\.\.\.|\b(?:foo|bar|your|my|example)\b|^[@-]|^\.+/?$"
)
_HEDGE = re.compile(
    r"\b(?:e\.g|eg|examples?|for instance|such as|like|etc|optional(?:ly)?|if (?:it |they )?exists?"
    r"|if (?:present|available|any|there is|missing|absent)|exists?|formerly|previously|used to"
    r"|historical|no longer|legacy|deprecated|removed|deleted|retired|renamed|moved|replaced"
    r"|replaces|old"
    r"|was|were|instead of|there is no|(?:re)?creates?|(?:re)?created|creating|generate[sd]?"
    r"|saves?|saved|writes?|written|outputs?|produces?|mkdir|touch|rm|gone|dropped|obsolete)\b"
    r"|~~",
    re.I,
)
_CONDITION = re.compile(
    r"\b(?:if|when|once|unless|whether)\b.*\b(?:exists?|present|absent|missing)\b|\be\.g\b", re.I
)
_PAST_OR_SAMPLE = re.compile(
    r"#+ .*\b(?:change ?log|history|recent changes|removed|deleted|retired|examples?)\b", re.I
)
_NEW_ITEM = re.compile(r"\s*(?:[-*+] |\d+[.)] |[|#>]|```|~~~|$)")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) ")
_NEGATION = re.compile(r"\b(?:no|not|never|don't|without|avoid)\b[^.;:]{0,40}$", re.I)
# What follows a path in a compiler's output.
_DIAGNOSTIC = re.compile(r":\d+:\d+")
_TARGET = re.compile(
    r"(?:(?<=\S) +>>? *|\b(?:cp|mv|ln|tee|touch|mkdir) [^`;&]{0,300}?(?<= ))"
    r"\"?([^\s`;&\"<>]+)\"? *(?=$|`|&&|;|<<)"
)
_SHELLS = ("sh", "bash", "shell", "zsh", "console")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!etc)[.!?]\s")


class Mention(NamedTuple):
    offset: int
    path: str
    anchor: str = ""
    """The variable that it starts from, if any."""


def paths_in(page: Page) -> Iterator[Mention]:
    """Words with a slash, and in inline code file names too. Links have a rule of their own."""
    start = page.header.body_start
    skipped = [(start + a, start + b) for a, b in _samples(page.body)]
    for word in _WORD.finditer(page.text, start):
        if "://" in word[0] or "](" in word[0] or word[0][0] == "@" or len(word[0]) > 300:
            continue
        if "/" not in word[0] and "`" not in word[0]:
            continue
        for found in _PATH.finditer(page.text, word.start(), word.end()):
            path, at = found["path"].rstrip("."), found.start()
            is_file = os.path.splitext(path)[1][1:].lower() in _EXTENSIONS
            is_name = is_file and page.text[at - 1] == "`"
            # Outside code, a slash more often means "or".
            is_path = "/" in path and (is_file or path.endswith("/") or page.uncoded[at] == " ")
            if not (found["anchor"] or is_path or is_name):
                continue
            if found["pattern"] or _PLACEHOLDER.search(path) or not path:
                continue
            if _DIAGNOSTIC.match(page.text, found.end()) and page.unfenced[at] == " ":
                continue
            # Samples that show how to write a plugin are full of its root.
            if found["anchor"] == "CLAUDE_SKILL_DIR" or not any(a <= at < b for a, b in skipped):
                yield Mention(at, path, found["anchor"] or "")


def _samples(body: str) -> Iterator[tuple[int, int]]:
    """Comments, and blocks of code other than commands: their paths belong to the sample."""
    for start, end, kind in markdown.blocks(body):
        if kind == "comment" or not is_shell(body[start:end]):
            yield start, end


def is_shell(block: str) -> bool:
    opening, _, rest = block.partition("\n")
    fence = re.search(r"(?:```|~~~)+ *([\w-]*)", opening)
    if fence and fence[1]:
        return fence[1] in _SHELLS and "── " not in block
    # With no language named, it is more often a report or a drawing unless it starts as a command.
    return bool(re.match(r"\s*[a-z$#.]", rest if fence else block)) and "── " not in block


def is_hedged(page: Page, mention: Mention) -> bool:
    """Whether its sentence gives it as an example, as history, or as something to be made."""
    line = page.line_at(mention.offset)
    before, after = _sentence_around(page, line, mention.offset)
    is_target = re.search(r"(?:[^-=]>|\s-o|--out[\w-]*)[ =\"']*$", before)
    # A skill's checklist is most often a form for the model to fill in.
    is_form = "[ ] " in before and page.kind in ("skill", "command", "agent")
    if is_form or is_target or _HEDGE.search(_words_of(before + after)):
        return True
    return bool(_NEGATION.search(_words_of(before))) or _is_under_a_hedge(page, line)


def may_be_absent(page: Page, mention: Mention) -> bool:
    """Whether its sentence allows for there being no such file."""
    before, after = _sentence_around(page, page.line_at(mention.offset), mention.offset)
    return bool(_CONDITION.search(_words_of(before + after)))


def is_made(page: Page, paths: Iterable[str]) -> bool:
    """Whether a command in the file itself puts something at one of these paths."""
    wanted = set(map(os.path.normpath, paths))
    names = {os.path.basename(path) for path in wanted}
    lines = (line for line in page.lines if any(name in line for name in names))
    targets = (found[1] for line in lines for found in _TARGET.finditer(line))
    return not wanted.isdisjoint(map(os.path.normpath, targets))


def follows_a_nested_fence(page: Page, mention: Mention) -> bool:
    """A block inside a sample ends that sample early, and the rest of it then reads as prose."""
    before = page.body[: mention.offset - page.header.body_start]
    blocks = (before[a:b] for a, b, kind in markdown.blocks(before) if kind == "code")
    return any(re.match(r"\s*(`{3,})(?!`).*?\n[ \t]*\1\w", block, re.S) for block in blocks)


def is_beside_a_folder(page: Page, mention: Mention) -> bool:
    """Whether its line, the lead-in to its list or its heading names a folder to read it from."""
    line = page.line_at(mention.offset)
    above = [text for text in page.lines[line - 2 :: -1] if text.strip()] if line > 1 else []
    near = [page.lines[line - 1], next((text for text in above if text.startswith("#")), "")]
    if _LIST_ITEM.match(near[0]):
        margin = len(near[0]) - len(near[0].lstrip())
        leads = (t for t in above if not _LIST_ITEM.match(t) or t[:margin].strip())
        near.append(next(leads, ""))
    return any(re.search(r"[\w>}\]]/(?:[`\s):*]|$)", text) for text in near)


def _words_of(text: str) -> str:
    """The words in paths and code say nothing of how they are meant."""
    return re.sub(r"`[^`]*`|\S*[/_]\S*|\S+\.\w{2,}|\S+[-:]\S+", "x", text)


def _sentence_around(page: Page, line: int, offset: int) -> tuple[str, str]:
    """What comes before `offset`, and what comes from it on. Prose may be wrapped."""
    lines, start = page.lines, page.text.rfind("\n", 0, offset) + 1
    before, after = lines[line - 1][: offset - start], lines[line - 1][offset - start :]
    if page.unfenced[offset] != " ":
        if line > 1 and _is_wrapped(lines[line - 2], lines[line - 1]):
            before = f"{lines[line - 2]} {before}"
        if line < len(lines) and _is_wrapped(lines[line - 1], lines[line]):
            after = f"{after} {lines[line]}"
    return _SENTENCE_END.split(before[-200:])[-1], _SENTENCE_END.split(after[:200])[0]


def _is_wrapped(line: str, following: str) -> bool:
    return len(line) > 60 and not line.startswith(("#", "|")) and not _NEW_ITEM.match(following)


def _is_under_a_hedge(page: Page, line: int) -> bool:
    """By the heading of its section, or by the words that lead in to its list."""
    above = page.unfenced.split("\n", line - 1)[: line - 1][::-1]
    if _PAST_OR_SAMPLE.match(next((text for text in above if text.startswith("#")), "")):
        return True
    if not _LIST_ITEM.match(page.lines[line - 1]):
        return False
    lead = next((text for text in above if text[:1].strip() and not _LIST_ITEM.match(text)), "")
    words = _words_of(_SENTENCE_END.split(lead.rstrip("*_: "))[-1])
    is_lead = lead.rstrip("*_ ").endswith(":")
    return is_lead and bool(_HEDGE.search(words) or _NEGATION.search(words))
