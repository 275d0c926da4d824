"""Keeping the default report to what a project's owners would change, each fault once."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from plait.context.findings import Finding
from plait.context.page import is_inside, shown
from plait.process.git import repository_root
from plait.text import listed

_ABOUT_THE_PROJECT = ("stale-path", "missing-command", "dead-link", "dead-import", "missing-file")
# What lies in these is written for another project, whose files are not here.
_SAMPLE = re.compile(r"/_?(?:template|example|sample|scaffold|boilerplate|starter)s?/", re.I)
# A blank to copy when adding a skill or an agent.
_FORM = re.compile(r"(?:/_?template(?:/SKILL)?|\.template|/_[\w.-]*template)\.md$", re.I)
_IN_TESTS = re.compile(r"/(?:tests?|__tests__)/[^.]")


def softened(one: Finding) -> Finding:
    """Only a hint, if the file is not for use in this project."""
    folder, cwd = os.path.dirname(one.path), os.getcwd()
    top = cwd if is_inside(folder, cwd) else repository_root(folder) or folder
    path = f"/{os.path.relpath(one.path, top)}"
    project, is_hosted, _ = path.partition("/.claude/")
    is_test_input = _IN_TESTS.search(project) and (is_hosted or os.path.isdir(f"{folder}/.claude"))
    above = re.split(r"/(?:\.claude|skills)/", path)[0]
    is_sample = one.rule in _ABOUT_THE_PROJECT and _SAMPLE.search(f"{above}/")
    return one.only_a_hint(bool(is_test_input or is_sample or _FORM.search(path)))


def folded(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The same words about the same line of several files are one fault, which was copied."""
    alike = defaultdict(list)
    for one in findings:
        alike[one._replace(path="", remedy="")].append(one)  # Each fix names its own file.
    for first, *others in alike.values():
        names = listed((shown(other.path) for other in others), 3)
        yield first._replace(message=f"{first.message} (and so in {names})") if others else first
