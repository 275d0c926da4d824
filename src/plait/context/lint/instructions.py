"""Rules about one CLAUDE.md, AGENTS.md, rule, imported file or MEMORY.md."""

import os
import re
from collections.abc import Iterator

from plait.context import facts
from plait.context.codex import CodexSetup
from plait.context.findings import Finding, Fix, finding
from plait.context.instructions import import_path, is_importable, memory_part
from plait.context.lint.links import CASE_REMEDY, in_another_case, leaves_repository
from plait.context.page import Page, is_inside, shown, try_page
from plait.context.repository import is_ignored
from plait.context.walking import project_of
from plait.errors import PlaitError
from plait.process.git import ask, repository_root
from plait.skills.places import host_folder
from plait.text import listed, tokens_in

# Not @types/node, @alice or @pytest.mark.slow, which nobody meant as imports.
_MEANT_AS_FILE = re.compile(r"^(?:\.\.?|~)?/|\.(?:mdx?|mdc|txt|json|ya?ml|toml|rst)\b(?![/.-]\w)")
_FULL_LINES = 30


def check_instructions(page: Page) -> Iterator[Finding]:
    if page.kind == "memory":
        yield from _check_memory(page)
        return
    yield from _check_imports(page)
    if page.kind == "import":
        return
    imported: dict[str, Page] = {page.real_path: page}
    yield from _follow([page], imported)
    if page.kind == "instructions":
        yield from _check_length(page, list(imported.values()))
    if os.path.basename(page.path) == "CLAUDE.md":
        yield from _check_agents_md(page, imported)
    if os.path.realpath(f"{page.folder}/AGENTS.md") == page.real_path or "AGENTS." in page.path:
        yield from _check_codex_limit(page)
    if os.path.basename(page.path) == "CLAUDE.local.md":
        yield from _check_ignored(page)


def _check_memory(page: Page) -> Iterator[Finding]:
    if (kept := memory_part(page.sent)) != page.sent:
        lines = kept.count("\n")
        message = f"only the first {lines} of these {len(page.sent.splitlines()):,} lines load"
        remedy = "keep this file as an index, and move detail to files beside it"
        yield finding(page.path, lines + 1, "long-memory", message, remedy)


def _check_imports(page: Page) -> Iterator[Finding]:
    top = repository_root(page.folder) or project_of(page.path)
    is_shared = page.kind != "import" and not page.path.endswith(".local.md")
    is_shared &= not any(is_inside(page.path, host_folder(h)) for h in ("claude", "codex"))
    for line, target in page.imports:
        path = import_path(page, target)
        is_outside = not is_inside(path, os.path.realpath(top))
        may_exist = os.path.isfile(path) or target.startswith("~/")
        if os.path.isfile(path) and not is_importable(path):
            message = f"Claude Code does not import files of this type: @{target}"
            remedy = "write the path without @, and say when to read it"
            yield finding(page.path, line, "dead-import", message, remedy)
        elif is_shared and is_outside and (may_exist or leaves_repository(page, target)):
            message = f"@{target} is outside the project, so it loads only for those who approve it"
            remedy = "copy it into the project, or import it from your own CLAUDE.md"
            yield finding(page.path, line, "outside-import", message, remedy)
        elif not os.path.exists(path) and _MEANT_AS_FILE.search(target):
            if is_ignored(path) and not is_ignored(page.path):
                continue  # It is each person's own, so a fresh clone lacks it.
            remedy = "mend the path, or put it in backticks"
            if os.path.isfile(meant := os.path.join(top, target.lstrip("/").rstrip(".,:;!?)"))):
                relative = os.path.relpath(meant, page.folder)
                remedy = f"paths start from this file, so write @{relative}"
            message = f"@{target} loads nothing: there is no {shown(path)}"
            if twin := in_another_case(path):
                message, remedy = f"@{target} loads nothing on Linux: {twin}", CASE_REMEDY
            yield finding(page.path, line, "dead-import", message, remedy)


def _follow(chain: list[Page], imported: dict[str, Page]) -> Iterator[Finding]:
    """In Claude Code's order, in which a file that has loaded is not followed again."""
    page = chain[-1]
    for line, target in page.imports:
        real = os.path.realpath(path := import_path(page, target))
        if real in (link.real_path for link in chain):
            route = " → ".join(os.path.basename(name) for name in (*(p.path for p in chain), path))
            message = f"@{target} closes a cycle: {route}"
            yield finding(page.path, line, "import-cycle", message, "remove this import")
        elif real in imported or not (is_importable(path) and (child := try_page(path, "import"))):
            continue
        elif len(chain) > facts.MOST_HOPS:
            message = f"@{target} is the fifth hop from {shown(chain[0].path)}, so it does not load"
            yield finding(page.path, line, "import-too-deep", message, "import it from higher up")
        else:
            imported[real] = child
            yield from _follow([*chain, child], imported)


def _check_length(page: Page, pages: list[Page]) -> Iterator[Finding]:
    lines = sum(len(one.sent.splitlines()) for one in pages)
    chars = sum(len(one.sent) for one in pages)
    if chars > facts.LARGE_INSTRUCTION_CHARS or lines > facts.ADVISED_LINES:
        whole = "with its imports, this" if len(pages) > 1 else "this"
        size = f"{lines:,} lines, about {tokens_in(chars):,} tokens"
        message = f"{whole} is {size} in every request; the advised limit is 200 lines"
        remedy = "move procedures to skills, and advice for one area to rules with 'paths'"
        yield finding(page.path, 1, "long-instructions", message, remedy)


def _check_codex_limit(page: Page) -> Iterator[Finding]:
    if page.folder == host_folder("codex") or "/.claude/" in page.path:
        return
    try:
        sent = (setup := CodexSetup(page.folder)).project_files()
    except PlaitError:
        return  # Codex does not start with such settings, and says so itself.
    if sent and sent[-1].page.real_path == page.real_path and sent[-1].is_cut:
        text, above = sent[-1].text, [shown(one.page.path) for one in sent[:-1]]
        if any(one.is_cut for one in sent[:-1]):
            return  # That one is to blame.
        line, lines = text.count("\n") + 1, len(page.text.splitlines())
        shared = f", counting {listed(above)}" if above else ""
        message = (
            f"Codex reads {setup.project_bytes:,} bytes of instructions{shared},"
            f" so it never sees lines {line:,} to {lines:,}"
        )
        remedy = "shorten it, or move detail to files that it points to"
        yield finding(page.path, line, "cut-instructions", message, remedy)


def _check_agents_md(page: Page, imported: dict[str, Page]) -> Iterator[Finding]:
    project = project_of(page.path)
    other = try_page(f"{project}/AGENTS.md", "instructions")
    if not other or page.folder == host_folder("claude"):
        return
    if page.folder != project and os.path.exists(f"{project}/CLAUDE.md"):
        return  # That one answers for it.
    for name in (".claude/CLAUDE.md", ".claude/rules/AGENTS.md"):
        if sibling := try_page(f"{project}/{name}", "instructions"):
            imported = imported | {sibling.real_path: sibling}
            list(_follow([sibling], imported))
    said = {line.strip() for one in imported.values() for line in one.lines}
    lines = [line.strip() for line in other.sent.splitlines() if line.strip()]
    is_copy = sum(line in said for line in lines) >= 0.8 * len(lines)
    is_pointer = len(lines) <= 10 and "CLAUDE.md" in other.text
    if other.real_path not in imported and not (is_copy or is_pointer):
        line = f"@{os.path.relpath(other.path, os.path.dirname(page.real_path))}"
        start = page.line_at(page.header.body_start)
        would_cycle = any(ref.target.endswith("CLAUDE.md") for ref in other.imports)
        fix = None if would_cycle or " " in line else Fix(page.path, start, 0, (line, ""))
        message = "Claude Code reads this file in place of AGENTS.md, and never that one"
        found = finding(page.path, 1, "unread-agents-md", message, f"add the line {line}", fix)
        # Either the model is told where to look, or each host has full instructions of its own.
        yield found.only_a_hint("AGENTS.md" in page.text or len(said) >= _FULL_LINES)


def _check_ignored(page: Page) -> Iterator[Finding]:
    if not (root := repository_root(page.folder)) or ask(root, "rev-parse", "--git-dir") is None:
        return
    if ask(root, "ls-files", "--error-unmatch", "--", page.path) is not None:
        remedy = "untrack it with `git rm --cached`, and add it to .gitignore"
        yield finding(page.path, 1, "local-not-ignored", "this private file is in git", remedy)
    elif not is_ignored(page.path):
        fix = Fix(f"{root}/.gitignore", None, 0, ("CLAUDE.local.md",))
        message = "git does not ignore this private file"
        yield finding(page.path, 1, "local-not-ignored", message, "add it to .gitignore", fix)
