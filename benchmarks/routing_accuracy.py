"""Cross-validates the router on labelled sets. docs/skills.md names their sources.

FOLDER holds a folder for each set: skills.jsonl.gz ({name, description, body}), queries.dev.jsonl
({query, gold}) and perhaps examples.jsonl ({name, examples}). A folder `turns` has only queries
({query, source}), which people typed in mid-session. A folder with manifests.jsonl and
gold-set.json is Skill Router's own benchmark.

The requests are split into folds that share no gold skill. Each fold is scored with the constants
and thresholds that were best on the other folds. With --as-shipped nothing is chosen, which is the
way to score sets that played no part in tuning.
"""

import argparse
import gzip
import itertools
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterable
from functools import cache
from math import inf
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

from plait.skills import Answer, Library, Router, Thresholds, tuning
from plait.skills.gold import read_cases

FOLDS = 5
# The first value of each switches its signal off. With all off, the router is plain BM25F.
GRID = {"PAIR": (0, 0.3), "OPENING_TERMS": (inf, 5, 15), "EVERYDAY": (1, 0.5)}
SEMANTIC_GRID = {"MEANING": (0.75, 1.5, 3)}
# Each threshold is the lowest on its scale that lets through no more than this share.
MATCH_SCALE, MOST_NEGATIVES = [step / 100 for step in range(30, 90)], 0.03
SUGGEST_SCALE, MOST_TURNS = [step / 50 for step in range(20, 31)], 0.005

Constants = tuple[tuple[str, float], ...]


class Query(NamedTuple):
    text: str
    gold: tuple[str, ...]
    fold: int


class Set(NamedTuple):
    name: str
    router: Router
    positives: tuple[Query, ...]
    negatives: tuple[Query, ...]


def read_rows(path: Path) -> list[dict[str, Any]]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.splitlines()]


def open_library(skills: Path, manifests: Path | None, model: str | None) -> Router:
    library = Path(tempfile.mkdtemp(dir=os.environ["PLAIT_HOME"]))
    for skill in read_rows(skills):
        description = json.dumps(skill["description"], ensure_ascii=False)
        text = f"---\ndescription: {description}\n---\n{skill.get('body', '')}"
        (library / skill["name"]).mkdir()
        (library / skill["name"] / "SKILL.md").write_text(text, encoding="utf-8")
    for manifest in read_rows(manifests) if manifests else ():
        (library / manifest["name"] / "manifest.json").write_text(json.dumps(manifest))
    router = Router(Library.of(library), Thresholds(), model=model, auto_refresh=False)
    router.refresh()
    return router


def read_queries(path: Path) -> list[Query]:
    """Requests that share a gold skill, even through a third request, get the same fold."""
    rows = read_rows(path)
    groups: dict[str, frozenset[str]] = {}
    for row in rows:
        group = frozenset(row["gold"]).union(*(groups.get(name, ()) for name in row["gold"]))
        groups |= dict.fromkeys(group, group)
    keys = (min(groups[row["gold"][0]]) if row["gold"] else row["query"] for row in rows)
    return [
        Query(row["query"], tuple(row["gold"]), zlib.crc32(key.encode()) % FOLDS)
        for row, key in zip(rows, keys, strict=True)
    ]


def read_sets(folder: Path, model: str | None) -> Iterable[Set]:
    for skills in sorted(folder.glob("*/skills.jsonl.gz")):
        queries = read_queries(skills.with_name("queries.dev.jsonl"))
        split = tuple(q for q in queries if q.gold), tuple(q for q in queries if not q.gold)
        yield Set(skills.parent.name, open_library(skills, None, model), *split)
        if (examples := skills.with_name("examples.jsonl")).exists():
            name = f"{skills.parent.name}+examples"
            yield Set(name, open_library(skills, examples, model), *split)


@cache
def ask(router: Router, verb: str, text: str, constants: Constants, limits: Thresholds) -> Answer:
    router.thresholds = limits
    with patch.multiple(tuning, **dict(constants)):  # type: ignore[call-overload]
        answer: Answer = getattr(router, verb)(text)
    return answer


def place_of_gold(one: Set, query: Query, constants: Constants) -> float:
    ranking = ask(one.router, "route", query.text, constants, Thresholds()).ranking
    return next((at for at, entry in enumerate(ranking, 1) if entry.skill in query.gold), inf)


def best_constants(sets: list[Set], grid: list[Constants], without_fold: int | None) -> Constants:
    """By the mean reciprocal rank, with each set counting alike."""

    def quality(constants: Constants) -> float:
        return mean(
            mean(
                1 / place_of_gold(one, q, constants)
                for q in one.positives
                if q.fold != without_fold
            )
            for one in sets
            if "+" not in one.name
        )

    return max(grid, key=quality)


def lowest(scale: list[float], share_at: Callable[[float], float], most: float) -> float:
    return next((value for value in scale if share_at(value) <= most), scale[-1])


def best_floor(sets: list[Set], constants: Constants, without_fold: int | None) -> Thresholds:
    confidences = [
        max((entry.confidence for entry in answer.ranking), default=0)
        for one in sets
        for query in one.negatives
        if "+" not in one.name and query.fold != without_fold
        for answer in [ask(one.router, "route", query.text, constants, Thresholds())]
    ]
    floor = lowest(MATCH_SCALE, lambda at: mean(c >= at for c in confidences), MOST_NEGATIVES)
    return Thresholds(floor=floor, match=floor + 0.01)


def best_suggest(
    one: Set, turns: list[Query], constants: Constants, base: Thresholds
) -> Thresholds:
    def share_at(value: float) -> float:
        limits = base._replace(suggest=value)
        return mean(bool(ask(one.router, "suggest", q.text, constants, limits).plan) for q in turns)

    return base._replace(suggest=lowest(SUGGEST_SCALE, share_at, MOST_TURNS))


def percent(outcomes: Iterable[object]) -> str:
    counted = [bool(outcome) for outcome in outcomes]
    return f"{100 * mean(counted):.1f}" if counted else "-"


def print_table(title: str, rows: list[dict[str, object]]) -> None:
    print(f"\n{title}")
    for first, *cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
        print(f"{first!s:<18}", *(f"{cell!s:>14}" for cell in cells), flush=True)


def answers(
    one: Set, verb: str, queries: Iterable[Query], chosen: list[tuple[Constants, Thresholds]]
) -> list[tuple[tuple[str, ...], Answer]]:
    return [(q.gold, ask(one.router, verb, q.text, *chosen[q.fold])) for q in queries]


def routing_row(one: Set, chosen: list[tuple[Constants, Thresholds]]) -> dict[str, object]:
    plain = (*((name, values[0]) for name, values in GRID.items()), ("MEANING", 0))
    places = [place_of_gold(one, query, chosen[query.fold][0]) for query in one.positives]
    wanted = answers(one, "route", one.positives, chosen)
    unwanted = answers(one, "route", one.negatives, chosen)
    return {
        "set": one.name,
        "requests": f"{len(wanted)} + {len(unwanted)}",
        "plain BM25F": percent(place_of_gold(one, query, plain) == 1 for query in one.positives),
        "hit@1": percent(place == 1 for place in places),
        "top 3": percent(place <= 3 for place in places),
        "right": percent(answer.skill in gold for gold, answer in wanted),
        "wrong": percent(answer.skill not in (None, *gold) for gold, answer in wanted),
        "fires": percent(answer.status != "no_match" for _, answer in unwanted),
    }


def hook_row(
    one: Set, turns: list[Query], chosen: list[tuple[Constants, Thresholds]]
) -> dict[str, object]:
    wanted = answers(one, "suggest", one.positives, chosen)
    unasked = answers(one, "suggest", turns, chosen)
    return {
        "set": one.name,
        "turns given": percent(answer.plan for _, answer in unasked),
        "turns named": percent(answer.candidates for _, answer in unasked),
        "right": percent(answer.skill in gold for gold, answer in wanted),
        "wrong": percent(answer.skill not in (None, *gold) for gold, answer in wanted),
        "right named": percent({c.skill for c in a.candidates} & {*gold} for gold, a in wanted),
    }


def signal_row(one: Set, shipped: Constants) -> dict[str, object]:
    def quality(constants: Constants) -> float:
        return 100 * mean(1 / place_of_gold(one, query, constants) for query in one.positives)

    without = {name: tuple((dict(shipped) | {name: GRID[name][0]}).items()) for name in GRID}
    gains = {name: f"{quality(shipped) - quality(rest):+.1f}" for name, rest in without.items()}
    return {"set": one.name, **gains}


def read_turns(path: Path) -> list[Query]:
    """For turns, a fold is one source: a threshold must hold for other people's."""
    rows = read_rows(path)
    sources = sorted({row["source"] for row in rows})
    return [Query(row["query"], (), sources.index(row["source"]) % FOLDS) for row in rows]


def run(folder: Path, model: str | None, hook_set: str | None) -> None:
    sets = list(read_sets(folder, model))
    names = SEMANTIC_GRID if model else GRID
    shipped = tuple((name, getattr(tuning, name)) for name in names)
    chosen = [(shipped, Thresholds())] * FOLDS
    has_turns = (folder / "turns").exists() and not model
    turns = read_turns(folder / "turns/queries.dev.jsonl") if has_turns else []
    if hook_set:
        grid = [tuple(zip(names, v, strict=True)) for v in itertools.product(*names.values())]
        chosen = []
        for fold in (*range(FOLDS), None):
            constants = best_constants(sets, grid, fold)
            limits = best_floor(sets, constants, fold)
            if others := [turn for turn in turns if turn.fold != fold]:
                library = next(one for one in sets if one.name == hook_set)
                limits = best_suggest(library, others, constants, limits)
            chosen.append((constants, limits))
            print(f"without fold {fold}: {dict(constants)}, {limits.floor=}, {limits.suggest=}")
    print_table("Routing, %", [routing_row(one, chosen) for one in sets])
    if turns:
        print_table("The prompt hook, %", [hook_row(one, turns, chosen) for one in sets])
    if not model:
        rows = [signal_row(one, shipped) for one in sets]
        print_table("What each signal adds to the mean reciprocal rank, %", rows)
    for manifests in folder.glob("*/manifests.jsonl"):
        router = open_library(manifests, manifests, model)
        cases = read_cases(str(manifests.with_name("gold-set.json")))
        met = sum(case.is_met_by(router.route(case.request)) for case in cases)
        print(f"\n{manifests.parent.name}: {met} of {len(cases)} get the labelled answer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="holds a folder for each set")
    parser.add_argument("--semantic", action="store_true", help="add the embedding model")
    parser.add_argument("--as-shipped", action="store_true", help="choose no constant")
    help = "the set whose library the hook's threshold is chosen with"
    parser.add_argument("--hook-set", default="prompts", help=help)
    arguments = parser.parse_args()
    if not any(arguments.folder.glob("*/skills.jsonl.gz")):
        parser.error(f"{arguments.folder} holds no set")
    model = tuning.DEFAULT_MODEL if arguments.semantic else None
    with tempfile.TemporaryDirectory() as os.environ["PLAIT_HOME"]:
        run(arguments.folder, model, None if arguments.as_shipped else arguments.hook_set)


if __name__ == "__main__":
    main()
