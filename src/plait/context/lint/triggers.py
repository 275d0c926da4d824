"""Whether an English description gives the model a request to recognise."""

import re

from plait.context.facts import words

# "Redact text from PDFs" is as good as "Use when asked to redact text from PDFs".
_TASKS = frozenset(
    words("""
    access add adjust analyse analyze answer apply assess audit author automate benchmark bootstrap
    brainstorm build calculate capture change check choose classify clean collect combine commit
    compare compile compose compress compute conduct configure connect containerize convert
    coordinate copy count craft create cut debug decode define delete deploy derive design detect
    develop diagnose discover document download draft draw edit enforce ensure estimate evaluate
    execute explain explore export extract fetch fill filter find fit fix forecast format generate
    group handle harden identify implement import improve index infer ingest initialize inspect
    install integrate interact interpret investigate launch lint list load locate maintain make
    manage manipulate map measure merge migrate model modernize modify monitor move normalize
    onboard open optimise optimize orchestrate organize parse perform plan plot predict prepare
    process produce profile proofread propose publish push query rank read recommend record redact
    reduce refactor refine release remove rename render repair replace report research resolve
    retrieve review rewrite run scaffold scan schedule score scrape search select send set ship show
    simplify simulate solve sort split start submit suggest summarise summarize sync test trace
    track train transcribe transform translate triage trim troubleshoot tune turn update upgrade
    upload use validate verify visualise visualize write
""")
)
_OCCASION = re.compile(
    r"\b(?:when(?:ever)?|if (?:the|you|a|asked)|trigger\w*|before|after|during"
    r"|(?:use[ds]?|useful|invoked?|activates?|ideal|best|appl(?:y|ies))"
    r"(?: (?!practices)[\w.]+){0,3} (?:for|to|on|in))\b",
    re.I,
)
_OPENING = re.compile(r"(?:^|[.:;!] | [-—–] |\b(?:for|to|that) )(?:\w+ly )?([A-Za-z]+)")
# No list holds every verb, so a label must also show itself by such a word.
_LABEL = re.compile(
    r"\b(?:guid(?:e|ance|elines)|reference|best practices|patterns|conventions|standards|basics"
    r"|overview|knowledge|expert|specialist|assistant|helper|helps? with|skill|prompt for|profile"
    r"|toolkit|kit|utilities|framework|library|collection|provides)\b",
    re.I,
)
_FEWEST_WORDS, _ENOUGH_KEYWORDS = 4, 5


def occasion_in(description: str) -> int | None:
    """Where it says when to use the skill."""
    return found.start() if (found := _OCCASION.search(description)) else None


def is_only_a_label(description: str) -> bool:
    """Whether it says what the skill is, and names no task."""
    if len(description.split()) < _FEWEST_WORDS:
        return description.isascii()
    opening = " ".join(description.split()[:8])
    if description.count(",") >= _ENOUGH_KEYWORDS or not _LABEL.search(opening):
        return False
    if re.search(r"\bfor [a-z]+ing [a-z]", description):
        return False
    return not any(_is_task(word.lower()) for word in _OPENING.findall(description))


def _is_task(word: str) -> bool:
    stem = word.removesuffix("ing")
    forms = {word, word[:-1], word[:-2], f"{word[:-3]}y"} if word.endswith("s") else {word}
    return not _TASKS.isdisjoint(forms if stem == word else {stem, f"{stem}e", stem[:-1]})
