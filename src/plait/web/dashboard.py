"""The list of runs: what waits for a person, then what is live, then the rest."""

from collections.abc import Sequence
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from plait.errors import PlaitError
from plait.money import total
from plait.web.charts import Bar, chart
from plait.web.diagram import miniature
from plait.web.index import DAYS, GROUPS, Entry, Overview
from plait.web.needs import needs_of
from plait.web.pages import Context, page, paged, templates
from plait.web.run_summary import summary_of
from plait.web.search import matching
from plait.web.site import Site, site_of
from plait.web.watching import Watched
from plait.web.words import money

_PAGE = 24
_PREVIEW = 9
_NEEDS = 4  # Of each run.
_TITLES = {
    "waiting": "Needs you",
    "live": "Running",
    "passed": "Passed",
    "failed": "Failed",
    "unreadable": "Unreadable",
}


class Section(NamedTuple):
    group: str
    title: str
    size: int
    cards: list[Markup]
    is_preview: bool = False

    @property
    def is_needs(self) -> bool:
        return self.group == "waiting"


def show(request: Request) -> Response:
    site = site_of(request)
    overview = site.index.overview()
    return page(request, "dashboard.html", overview.version, lambda: _build(request, overview))


def _build(request: Request, overview: Overview) -> Context:
    site = site_of(request)
    site.index.give_way()
    find = request.query_params.get("find", "")
    groups = matching(overview.groups | {"waiting": overview.needy}, find)
    if (chosen := request.query_params.get("show", "")) in GROUPS:
        listed, previews = groups[chosen], []
    else:
        listed = sorted(groups["passed"] + groups["failed"], key=attrgetter("id"), reverse=True)
        chosen, previews = "listed", ["waiting", "live"]
    shown = paged(request, listed, _PAGE)
    sections = [
        Section(name, _TITLES[name], len(found), _cards(site, name, found[:_PREVIEW]), True)
        for name in (previews if shown.number == 1 else ())
        for found in [groups[name]]
    ]
    title = _TITLES.get(chosen, "Settled")
    sections.append(Section(chosen, title, len(listed), _cards(site, chosen, shown.rows)))
    bars = (
        Bar(f"{day:%b} {day.day}", float(cost.usd), money(cost), bool(cost.unknown))
        for day, cost in zip(
            map(date.fromisoformat, overview.spend), overview.spend.values(), strict=True
        )
    )
    return {
        "overview": overview,
        "is_empty": not overview.unread and not any(overview.groups.values()),
        "filters": [(name, title, len(groups[name])) for name, title in _TITLES.items()],
        "sections": [section for section in sections if section.size],
        "shown": shown,
        "spend": chart(f"Spend per day, last {DAYS} days", bars),
        "spent": total(overview.spend.values()),
        "today": [*overview.spend.values()][-1],
    }


def _cards(site: Site, group: str, entries: Sequence[Entry]) -> list[Markup]:
    name = "needs.html" if group == "waiting" else "card.html"
    return [_card(site, entry, name) for entry in entries]


def _card(site: Site, entry: Entry, name: str) -> Markup:
    unreadable = templates.get_template("card.html")
    if entry.group == "unreadable":
        return Markup(unreadable.render(run_id=entry.id, problem=entry.status))
    try:
        with site.watcher.watch(site.index.folder(entry.id)) as watched:
            return watched.keep(name, watched.version, lambda: _render(name, watched))
    except PlaitError as error:
        return Markup(unreadable.render(run_id=entry.id, problem=str(error)))


def _render(name: str, watched: Watched) -> Markup:
    run = watched.run
    facts: Context = {"summary": summary_of(run), "state": run.state, "watched": watched}
    if name == "card.html":
        facts["mini"] = miniature(run)
    else:
        needs = needs_of(run.state)
        facts |= {"needs": needs[:_NEEDS], "more": len(needs[_NEEDS:]), "run": run}
    return Markup(templates.get_template(name).render(facts, run_id=run.folder.id, problem=""))
