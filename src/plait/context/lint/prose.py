"""Rules about wording. They skip code and quotations."""

import re
from collections import Counter
from collections.abc import Iterator

from plait.context.findings import Finding, Fix, finding
from plait.context.markdown import blank
from plait.context.page import Page
from plait.text import listed, one_line

_LEAD = r"(?:^[ \t]*(?:[-*+] +|\d+[.)] +)?|(?<=[.!:] ))[*_]*"
_POLITE = (
    r"(?:(?:please|always|now|then|first|let['’]s|remember to|be sure to|you (?:must|should)),? )*"
)
_COACHING = re.compile(
    rf"{_LEAD}{_POLITE}(?P<words>"
    r"(?:think|reason)(?: (?:it |this )?through| carefully| hard)?(?: (?:it|this|the problem))?"
    r" step[- ]by[- ]step"
    r"|take a deep breath"
    r"|think (?:very |really )?(?:carefully|hard|harder|deeply)"
    r"(?= before (?:you )?(?:answer|respond)|[.!])"
    r"|(?:double|triple)[- ]check (?:everything|(?:all (?:of )?)?your (?:own )?"
    r"(?:work|answers?|output|responses?|reasoning))"
    r")(?P<rest>[^.!\n]*)[.!*_ \t]*",
    re.I | re.M,
)
_IDLE_ENDING = re.compile(
    r"(?: (?:carefully|before (?:you )?(?:answer|respond|reply|finish|submit|act)\w*"
    r"|and (?:think step[- ]by[- ]step|double[- ]check your (?:work|answers?))))*[*_]*"
)
_REVEAL = re.compile(
    rf"(?:{_LEAD}{_POLITE}|(?<!not )\band )"
    r"(?P<words>(?:show|reveal|output|print|share|expose|include|write (?:out|down)"
    r"|display|explain)"
    r"(?: me| us| the user| all of| all)? your (?:(?:full|complete|entire|raw) )?"
    r"(?:(?:(?:internal|hidden|private|inner|raw) )+(?:reasoning|thinking|thoughts|monologue)"
    r"|(?:(?:internal|hidden|private) )?chain[- ]of[- ]thoughts?|thinking (?:tokens|blocks?)))",
    re.I | re.M,
)
_SHOUTS = (
    *("MUST", "NEVER", "ALWAYS", "CRITICAL", "IMPORTANT", "MANDATORY", "DO NOT", "DON'T"),
    *("FORBIDDEN", "ABSOLUTELY", "NO EXCEPTIONS", "NON-NEGOTIABLE", "UNDER NO CIRCUMSTANCES"),
)
_SHOUT = re.compile(rf"\b(?:{'|'.join(_SHOUTS)})\b")
_HEADING = re.compile(r"^[#* ]+(?:MUST|MUST NOT|ALWAYS|NEVER|DO NOT|DON'T)[*: ]*$", re.M)
_LABELS = re.compile(r"\b(?:HIGH|MEDIUM|LOW|WARNING|SUGGESTION|MINOR)\b")
_FEWEST_SHOUTS, _WORDS_PER_SHOUT = 6, 100

# Most files have none of these, and looking for them is far quicker than the patterns.
_COACHING_CUES = ("by step", "by-step", "deep breath", "le-check", "le check", "think ")
_REVEAL_CUES = ("thought", "thinking", "reasoning", "monologue")


def check_prose(page: Page) -> Iterator[Finding]:
    lowered = page.body.lower()
    for found in _matches(page, _COACHING, [cue for cue in _COACHING_CUES if cue in lowered]):
        yield from _judge_coaching(page, found)
    for found in _matches(page, _REVEAL, [cue for cue in _REVEAL_CUES if cue in lowered]):
        message = f"'{found['words']}' asks for what models withhold, and may draw a refusal"
        line, remedy = page.line_at(found.start("words")), "ask for the reasons for the result"
        yield finding(page.path, line, "reveal-reasoning", message, remedy)
    if sum(map(page.body.count, _SHOUTS)) >= _FEWEST_SHOUTS:
        yield from _check_shouting(page)


def _matches(page: Page, pattern: re.Pattern[str], cues: list[str]) -> Iterator[re.Match[str]]:
    """In the prose of the lines that hold a cue."""
    start = 0
    for line in page.lines if cues else ():
        end = start + len(line)
        if any(map(line.lower().__contains__, cues)) and pattern.search(line):
            yield from pattern.finditer(page.prose, start, end)
        start = end + 1


def _judge_coaching(page: Page, found: re.Match[str]) -> Iterator[Finding]:
    written = page.text[found.start() : found.end()]
    is_idle = _IDLE_ENDING.fullmatch(found["rest"].lower().rstrip()) and written == found[0]
    if not is_idle and "check" in found["words"].lower():
        return  # It says what to check against.
    line = page.line_at(found.start("words"))
    is_whole_line = is_idle and written == page.lines[line - 1]
    fix = Fix(page.path, line, 1, (), is_removal=True) if is_whole_line else None
    message = f"'{one_line(found['words'], 50)}' adds nothing for a model that reasons"
    remedy = "remove it, or name the check that must pass"
    yield finding(page.path, line, "coaching", message, remedy, fix)


def _check_shouting(page: Page) -> Iterator[Finding]:
    text = page.prose
    if re.search(r"RFC ?2119|BCP ?14", page.text):
        return
    shouts = list(_SHOUT.finditer(_HEADING.sub(lambda found: blank(found[0]), text)))
    if _LABELS.search(page.text):  # These two are then levels of severity.
        shouts = [shout for shout in shouts if shout[0] not in ("CRITICAL", "IMPORTANT")]
    if len(shouts) >= max(_FEWEST_SHOUTS, len(text.split()) / _WORDS_PER_SHOUT):
        words = (word for word, _ in Counter(shout[0] for shout in shouts).most_common(3))
        message = f"{len(shouts)} words are shouted ({listed(words)}), so none stands out"
        remedy = "state them plainly, each with its reason; models over-apply shouted rules"
        yield finding(page.path, page.line_at(shouts[0].start()), "shouting", message, remedy)
