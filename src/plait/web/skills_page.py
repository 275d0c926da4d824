"""The Skills page, and the injector's routes.

A section is a function here and a template of the same name in `templates/skills/`.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from plait.errors import PlaitError
from plait.hosts import status
from plait.hosts.selection import MOST_PINS
from plait.hosts.suggesting import answer_as_hook
from plait.text import tokens_in
from plait.web.actions import body_of
from plait.web.charts import Bar, Chart, chart
from plait.web.evidence import MOST_BYTES
from plait.web.index import DAYS
from plait.web.insights import Insights
from plait.web.pages import Context, json_answer, page, paged
from plait.web.site import site_of
from plait.web.skill_cache import CachedSkills

_ROWS = 50
_BARS = 8
_TRIALS = 6
_SILENT = ("selected", "project_selected", "muted")  # These are never suggested.


class Section(NamedTuple):
    name: str
    column: str  # "main" or "side".
    # Its template finds what this gives as `section`.
    build: Callable[[Request, CachedSkills, Insights | None], Context]


def _router(request: Request, cached: CachedSkills, _: Insights | None) -> Context:
    text = request.query_params.get("request", "")
    if not text.strip():
        return {"answer": None}
    silent = {name for key in _SILENT for name in cached.snapshot.get(key, ())}
    suggestion = answer_as_hook(cached.hook_router, "claude", text, silent)
    return {"answer": cached.router.route(text), "suggestion": suggestion}


def _library(request: Request, cached: CachedSkills, insights: Insights | None) -> Context:
    uses = insights.uses if insights else {}
    unused = [skill for skill in cached.skills if skill.name in uses and not uses[skill.name].uses]
    skills = unused if request.query_params.get("only") == "unused" else cached.skills
    pinnable = tuple(f"{place.path}/" for place in cached.hook_router.library.places)
    for word in request.query_params.get("find", "").casefold().split():
        skills = [s for s in skills if word in f"{s.name} {s.source} {s.description}".casefold()]
    chosen = next((s for s in cached.skills if s.name == request.query_params.get("skill")), None)
    try:
        body = chosen.read().body[:MOST_BYTES] if chosen else ""
    except PlaitError as error:
        body = str(error)
    return {
        "shown": paged(request, skills, _ROWS),
        "largest": max((skill.size for skill in cached.skills), default=0),
        "places": list(dict.fromkeys(place.path for place in cached.router.library.places)),
        "unused": len(unused),
        "can_pin": lambda skill: not skill.is_manual_only and skill.path.startswith(pinnable),
        "chosen": chosen,
        "body": body,
    }


def _settings(request: Request, cached: CachedSkills, _: Insights | None) -> Context:
    return {"most": MOST_PINS, "unresolved": {r["name"]: r for r in cached.snapshot["unresolved"]}}


def _largest(title: str, figures: Mapping[str, int]) -> Chart:
    bars = (
        Bar(name, figure, f"{figure:,}", href="?" + urlencode({"skill": name, "find": name}))
        for name, figure in Counter(figures).most_common(_BARS)
        if figure
    )
    return chart(title, bars)


def _figures(request: Request, cached: CachedSkills, insights: Insights | None) -> Context:
    if not insights:
        return {}
    costs, uses = insights.costs, insights.uses.values()
    by_day = sum((Counter(use.uses_by_day) for use in uses), Counter[str]())
    days = (datetime.now(UTC).date() - timedelta(back) for back in reversed(range(DAYS)))
    bars = (Bar(f"{day:%b} {day.day}", by_day[str(day)], f"{by_day[str(day)]:,}") for day in days)
    figures = {
        "Tokens in every session": {name: tokens_in(n) for name, n in insights.always.items()},
        "Tokens in each use": {cost.name: tokens_in(cost.body_chars) for cost in costs},
        "Lint findings": {name: len(found) for name, found in insights.findings.items()},
        "Uses on record": {use.name: use.uses for use in uses},
    }
    return {
        "charts": [_largest(title, values) for title, values in figures.items()],
        "days": chart("Uses per day", bars),
    }


def _trials(request: Request, _: CachedSkills, insights: Insights | None) -> Context:
    chosen = request.query_params.get("skill")
    trials = insights.trials if insights else []
    most = len(trials) if request.query_params.get("trials") == "all" else _TRIALS
    ordered = sorted(trials, key=lambda trial: trial.skill != chosen)
    return {"trials": ordered[:most], "more": len(ordered[most:])}


SECTIONS = [
    Section("router", "main", _router),
    Section("library", "main", _library),
    Section("settings", "side", _settings),
    Section("figures", "side", _figures),
    Section("trials", "side", _trials),
]


def show(request: Request) -> Response:
    skill_cache = site_of(request).skill_cache
    cached, is_visit = skill_cache.cached(), "if-none-match" not in request.headers
    choices = (cached.snapshot, cached.is_wired, cached.problem, cached.router.thresholds)
    insights = skill_cache.insight_cache.latest(
        skill_cache.cwd, cached.skills, choices, is_visit=is_visit
    )

    def build() -> Context:
        sections = [(section, section.build(request, cached, insights)) for section in SECTIONS]
        shared = {"cached": cached, "snapshot": cached.snapshot, "insights": insights}
        return shared | {"cwd": skill_cache.cwd, "sections": sections}

    facts = (hash(tuple(cached.skills)), choices, insights and insights.made_at)
    return page(request, "skills.html", facts, build)


def snapshot(request: Request) -> Response:
    skill_cache = site_of(request).skill_cache
    skill_cache.forget()
    code, body = status.get_api(skill_cache.cwd)
    return json_answer(body, code)


async def save(request: Request) -> Response:
    cwd = site_of(request).skill_cache.cwd
    code, body = await run_in_threadpool(status.put_config, await body_of(request), cwd)
    return json_answer(body, code)


ROUTES = [
    Route("/skills", show),
    Route("/skill-injector/api", snapshot),
    Route("/skill-injector/api/config", save, methods=["PUT"]),
]
