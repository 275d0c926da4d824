"""Rules about one CLAUDE.md, AGENTS.md, rule, imported file or MEMORY.md."""

import os
import re
from collections.abc import Iterator

from plait.context import facts, markdown
from plait.context.findings import Finding, Fix, finding
from plait.context.instructions import import_path, is_importable, memory_part
from plait.context.page import Page, is_inside, shown, try_page
from plait.context.walking import project_of
from plait.process.git import ask, repository_root
from plait.skills.places import host_folder
from plait.text import tokens_in

# Not @types/node, @alice or @pytest.mark.slow, which nobody meant as imports.
_MEANT_AS_FILE = re.compile(r"^(?:\.\.?|~)?/|\.(?:mdx?|mdc|txt|json|ya?ml|toml|rst)\b(?![/.-]\w)")
_BRANCH = re.compile(r"^.*(?:├──|└──|\|--|`--) ", re.M)
_TREE_LINES = 10


def check_instructions(page: Page) -> Iterator[Finding]:
    if page.kind == "memory":
        yield from _check_memory(page)
        return
    yield from _check_imports(page)
    yield from _check_trees(page)
    if page.kind == "import":
        return
    imported: dict[str, Page] = {page.real_path: page}
    yield from _follow([page], imported)
    if page.kind == "instructions":
        yield from _check_length(page, list(imported.values()))
    if os.path.basename(page.path) == "CLAUDE.md":
        yield from _check_agents_md(page, imported)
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
        if os.path.isfile(path) and not is_importable(path):
            message = f"Claude Code does not import files of this type: @{target}"
            remedy = "write the path without @, and say when to read it"
            yield finding(page.path, line, "dead-import", message, remedy)
        elif is_shared and is_outside and (os.path.isfile(path) or target.startswith("~/")):
            message = f"@{target} is outside the project, so it loads only for those who approve it"
            remedy = "copy it into the project, or import it from your own CLAUDE.md"
            yield finding(page.path, line, "outside-import", message, remedy)
        elif not os.path.exists(path) and _MEANT_AS_FILE.search(target):
            if _is_ignored(path) and not _is_ignored(page.path):
                continue  # It is each person's own, so a fresh clone lacks it.
            remedy = "mend the path, or put it in backticks"
            if os.path.isfile(meant := os.path.join(top, target.lstrip("/").rstrip(".,:;!?)"))):
                relative = os.path.relpath(meant, page.folder)
                remedy = f"paths start from this file, so write @{relative}"
            message = f"@{target} loads nothing: there is no {shown(path)}"
            yield finding(page.path, line, "dead-import", message, remedy)


def _is_ignored(path: str) -> bool:
    root = repository_root(os.path.dirname(path))
    return bool(root) and ask(str(root), "check-ignore", "--", path) is not None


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
    if (lines := sum(len(one.sent.splitlines()) for one in pages)) > facts.ADVISED_LINES:
        size = tokens_in(sum(len(one.sent) for one in pages))
        whole = "with its imports, this" if len(pages) > 1 else "this"
        message = (
            f"{whole} is {lines:,} lines, about {size:,} tokens; the advised limit is 200 lines"
        )
        remedy = "move procedures to skills, and advice for one area to rules with 'paths'"
        yield finding(page.path, 1, "long-instructions", message, remedy)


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
        yield finding(page.path, 1, "unread-agents-md", message, f"add the line {line}", fix)


def _check_ignored(page: Page) -> Iterator[Finding]:
    if not (root := repository_root(page.folder)) or ask(root, "rev-parse", "--git-dir") is None:
        return
    if ask(root, "ls-files", "--error-unmatch", "--", page.path) is not None:
        remedy = "untrack it with `git rm --cached`, and add it to .gitignore"
        yield finding(page.path, 1, "local-not-ignored", "this private file is in git", remedy)
    elif not _is_ignored(page.path):
        fix = Fix(f"{root}/.gitignore", None, 0, ("CLAUDE.local.md",))
        message = "git does not ignore this private file"
        yield finding(page.path, 1, "local-not-ignored", message, "add it to .gitignore", fix)


def _check_trees(page: Page) -> Iterator[Finding]:
    for start, end, kind in markdown.blocks(page.text) if not page.header.is_scoped() else ():
        count = len(_BRANCH.findall(page.text, start, end))
        if kind == "code" and count >= _TREE_LINES:
            message = f"this tree of {count} entries shows what listing the folders would"
            remedy = "keep only what the names do not tell"
            yield finding(page.path, page.line_at(start), "directory-tree", message, remedy)
