"""The output style that Claude Code adds to every request."""

import os
from collections.abc import Iterator

from plait.context.claude_setup import ClaudeSetup
from plait.context.ledger import Entry
from plait.context.page import Page, trimmed, try_page
from plait.files import markdown_in
from plait.skills.claude_settings import as_list

_STRONGEST_FIRST = ("managed", "project", "user")


def output_style(setup: ClaudeSetup) -> tuple[list[Entry], list[str]]:
    """Its entry, or what to say of a style that no file holds."""
    chosen, styles = setup.setting("outputStyle") or "default", list(_styles(setup))
    forced = [
        one for one in styles if one[1] == "plugin" and one[2].header.is_on("force-for-plugin")
    ]
    for name, source, page in forced or [one for one in styles if one[0] == chosen]:
        size, note = len(trimmed(page.body)), f"the output style {name}"
        return [Entry(page.path, "always", size, "output-style", source, note)], []
    if chosen == "default":
        return [], []
    return [], [f"the output style '{chosen}', which is built in or is not installed"]


def _styles(setup: ClaudeSetup) -> Iterator[tuple[str, str, Page]]:
    """The name, source and file of each, the strongest first."""
    folders = sorted(setup.folders(), key=lambda pair: _STRONGEST_FIRST.index(pair[1]))
    places = [(f"{folder}/output-styles", source, "") for folder, source in folders]
    for plugin in setup.plugins.values():
        for name in as_list(plugin.manifest.get("outputStyles")) or ["output-styles"]:
            places.append(
                (os.path.normpath(f"{plugin.folder}/{name}"), "plugin", f"{plugin.name}:")
            )
    for place, source, prefix in places:
        for path in markdown_in(place) or [place]:
            if page := try_page(path, "output-style"):
                yield (
                    prefix + (page.header.text("name") or os.path.basename(path)[:-3]),
                    source,
                    page,
                )
