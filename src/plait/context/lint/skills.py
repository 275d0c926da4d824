"""Rules about one skill or command."""

import os
import re
from collections.abc import Iterator

from plait.context import facts, walking
from plait.context.findings import Finding, finding
from plait.context.lint.ignored import late_header
from plait.context.listing import listed_text
from plait.context.page import Page
from plait.text import one_line, tokens_in

_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_RISKY_NAME = re.compile(
    r"(?:^|-)(?:deploy|push|publish|release|ship|delete|destroy|teardown|purge|rollback)(?:-|$)"
)
_RISKY_COMMAND = re.compile(
    r"\b(?:git push|git branch -D|gh (?:release create|pr merge|repo delete)|twine upload"
    r"|(?:npm|pnpm|yarn|cargo|uv|poetry) publish|docker push|kubectl (?:apply|delete)"
    r"|terraform (?:apply|destroy)|helm (?:upgrade|install|uninstall)|vercel (?:deploy|--prod)"
    r"|(?:fly|wrangler|netlify|firebase|cdk|serverless|make|npm run) deploy|rm -rf"
    r"|DROP (?:TABLE|DATABASE))\b|\bdeploy\.sh\b"
)
_RISKY_PURPOSE = re.compile(
    r"(?:deploy|push|publish|delete|destroy|drop|wipe|purge)(?:e?s)?\b[^.]{0,80}"
    r"\b(?:production|prod|remote|origin|registry|database|all)\b",
    re.I,
)
_ASKS_FIRST = re.compile(
    r"\b(?:ask (?:the user|first|before|for (?:confirmation|approval))|confirm with|approval"
    r"|(?:user|explicit|their) confirm|confirmation|explicitly (?:asks|asked|requests))",
    re.I,
)


def check_skill(page: Page, *, must_be_portable: bool) -> Iterator[Finding]:
    header, is_portable = page.header, must_be_portable or walking.is_portable(page.path)
    yield from _check_body(page)
    if header.is_lost or late_header(page):
        return  # Every key is lost, and that has been said.
    if page.kind == "skill":
        for one in _check_portability(page, is_portable):
            yield one._replace(severity="error") if must_be_portable else one
    if header.text("context") != "fork":
        for key in ("agent", "background"):
            if header.text(key) and not header.is_off(key):
                message, remedy = f"'{key}' has no effect", "add 'context: fork', or remove it"
                yield finding(page.path, header.line_of(key), "needs-fork", message, remedy)
    if not header.is_on("disable-model-invocation"):
        yield from _check_description(page, is_portable)
        yield from _check_risk(page)
    elif header.is_off("user-invocable"):
        message = "neither a person nor the model may invoke this skill"
        remedy = "remove 'user-invocable' or 'disable-model-invocation'"
        yield finding(
            page.path, header.line_of("user-invocable"), "unreachable-skill", message, remedy
        )


def _check_portability(page: Page, is_portable: bool) -> Iterator[Finding]:
    header, folder = page.header, os.path.basename(page.folder)
    name = header.text("name")

    def fault(key: str, message: str, remedy: str) -> Finding:
        return finding(page.path, header.line_of(key), "not-portable", message, remedy)

    for key in ("name", "description") if is_portable else ():
        if key not in header.fields or not (header.text(key) or header.items(key)):
            missing = fault(key, f"other hosts need a '{key}'", "add one")
            # Codex takes the folder's name if need be.
            is_refused = key == "description" or "/.dsh/" in page.path
            yield missing._replace(severity="error") if is_refused else missing
    rename = f"write 'name: {folder}'" if _is_valid(folder) else "rename it and its folder"
    if name and not _is_valid(name):
        message = f"the name '{one_line(name, 70)}' is not lower-case words joined by hyphens"
        yield fault("name", message, rename)
    elif name and name != folder and not os.path.exists(f"{page.folder}/.git"):
        message = f"Claude Code calls this skill '{folder}', and other hosts call it '{name}'"
        yield fault("name", message, "make the name and the folder agree")
    for key, most in facts.PORTABLE_CHARS.items():
        size = len(header.text(key).strip())
        is_said = key == "description" and size > facts.LISTED_CHARS and not is_portable
        if size > most and not is_said:
            message = f"'{key}' has {size:,} characters, and the specification allows {most:,}"
            long = fault(key, message, "shorten it")
            yield long._replace(severity="error") if key == "name" and is_portable else long


def _is_valid(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name == name.lower()


def _check_description(page: Page, is_portable: bool) -> Iterator[Finding]:
    header, text = page.header, listed_text(page)
    line = header.line_of("description")
    if not header.text("description").strip():
        # A command's first line is commonly its description; a list there is a bad value.
        if page.kind == "skill" and not (is_portable or header.items("description")):
            message = f"there is no description, so the model chooses by '{one_line(text, 50)}'"
            remedy = "add 'description' with what it does and when to use it"
            # Outside a folder of skills, the file may be meant for some other program.
            is_loose = "/skills/" not in page.path and not os.path.exists(f"{page.folder}/.git")
            yield finding(page.path, line, "no-description", message, remedy).only_a_hint(is_loose)
    elif len(text) > facts.LISTED_CHARS:
        message = f"the listing keeps {facts.LISTED_CHARS:,} of these {len(text):,} characters"
        remedy = "keep what it does and when to use it, and move the rest to the body"
        yield finding(page.path, line, "long-description", message, remedy)


def _check_body(page: Page) -> Iterator[Finding]:
    lines, size = page.sent.count("\n"), tokens_in(len(page.sent))
    if size > facts.BODY_TOKENS:
        message = f"the body is about {size:,} tokens, and a compaction keeps {facts.BODY_TOKENS:,}"
    elif lines > facts.BODY_LINES:
        message = f"the body has {lines:,} lines, and {facts.BODY_LINES} is the advised limit"
    else:
        return
    remedy = "move reference material to files beside it, and say when to read each"
    yield finding(page.path, page.line_at(page.header.body_start), "long-body", message, remedy)


def _check_risk(page: Page) -> Iterator[Finding]:
    """The skill must be for the action. Many a guide merely shows such a command."""
    name = os.path.basename(page.folder if page.kind == "skill" else page.path[:-3]).lower()
    action = _RISKY_PURPOSE.match(listed_text(page))
    if not action and _RISKY_NAME.search(name):
        action = _RISKY_COMMAND.search(page.body)
    if action and not _ASKS_FIRST.search(page.text):
        message = f"the model may start this skill unasked, and it says '{one_line(action[0], 60)}'"
        remedy = "add 'disable-model-invocation: true'"
        yield finding(page.path, page.header.line_of("name"), "risky-invocation", message, remedy)
