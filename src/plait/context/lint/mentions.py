"""Finding the paths that a file names, and telling an instruction from an example."""

import os
import re
from collections.abc import Iterator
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
    r"|no longer|legacy|deprecated|removed|deleted|retired|renamed|moved|replaced|replaces|old"
    r"|was|were|instead of|there is no|(?:re)?creates?|(?:re)?created|creating|generate[sd]?"
    r"|saves?|saved|writes?|written|outputs?|produces?|mkdir|touch|rm)\b",
    re.I,
)
_NEGATION = re.compile(r"\b(?:no|not|never|don't|without|avoid)\b[^.;:]{0,40}$", re.I)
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
            # In prose, a slash more often means "or".
            is_code = page.uncoded[at] == " "
            is_file = os.path.splitext(path)[1][1:].lower() in _EXTENSIONS
            is_name = is_file and page.text[at - 1] == "`"
            is_path = "/" in path and (is_code or is_file or path.endswith("/"))
            if not (found["anchor"] or is_path or is_name):
                continue
            if found["pattern"] or _PLACEHOLDER.search(path) or not path:
                continue
            if found["anchor"] or not any(a <= at < b for a, b in skipped):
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
    text, column = (
        page.lines[line - 1],
        mention.offset - page.text.rfind("\n", 0, mention.offset) - 1,
    )
    before = _SENTENCE_END.split(text[max(0, column - 200) : column])[-1]
    after = _SENTENCE_END.split(text[column : column + 200])[0]
    # The words in paths and code say nothing of this.
    words = re.sub(r"`[^`]*`|\S*[/_]\S*|\S+\.\w{2,}|\S+[-:]\S+", " ", before + after)
    is_target = re.search(r"(?:[^-=]>|\s-o|--out[\w-]*)[ =\"']*$", before)
    # A skill's checklist is most often a form for the model to fill in.
    is_form = "[ ] " in before and page.kind in ("skill", "command", "agent")
    return bool(is_form or _HEDGE.search(words) or _NEGATION.search(before) or is_target)
