"""Draws a seeded random sample of lint's default findings, and of agnix's on the same files.

Give it clones, with their history, of repositories that the rules were not developed on. It writes
`sample.jsonl`, which mixes both tools' findings and does not say whose each is, and `key.json`,
which does. A reader who did not write the rules sets `useful` in each line to true or false: is the
finding true of the repository, and would its maintainer want to change something because of it?
Then `--score` gives each tool's share.
"""

import argparse
import json
import os
import random
import shutil
import sys
from pathlib import Path

from harness import PLAIT, Json, Sandbox, require

from plait.context.targets import find_targets
from plait.trials.intervals import rate


def report_of(box: Sandbox, *argv: str | Path) -> Json:
    box.start(*argv).wait()  # Both tools exit with 1 when they find an error.
    require(box.output().startswith("{"), f"{argv[0]} said {box.output('stderr')[-500:]}")
    return json.loads(box.output())


def of_plait(box: Sandbox) -> list[Json]:
    return [
        {"path": f["path"], "line": f["line"], "message": f["message"], "remedy": f["remedy"]}
        | {"rule": f["rule"]}
        for f in report_of(box, PLAIT, "context", "lint", "--json")["findings"]
    ]


def of_agnix(box: Sandbox, program: str) -> list[Json]:
    """Its errors and warnings, as those are all that Plait prints by default."""
    targets = find_targets([str(box.work)])
    paths = [*(page.path for page in (*targets.pages, *targets.strays)), *targets.configs]
    ours = {os.path.realpath(path) for path in paths}
    return [
        {"path": f["file"], "line": f["line"], "message": f["message"]}
        | {"remedy": f.get("suggestion") or "", "rule": f["rule"]}
        for f in report_of(box, program, "--format", "json", ".")["diagnostics"]
        if f["level"] in ("error", "warning") and os.path.realpath(box.work / f["file"]) in ours
    ]


def draw(arguments: argparse.Namespace) -> None:
    found: dict[str, list[Json]] = {"plait": [], "agnix": []}
    for folder in sorted(folder.resolve() for folder in arguments.folders):
        with Sandbox() as box:
            box.work = folder
            lists = of_plait(box), of_agnix(box, arguments.agnix) if arguments.agnix else []
        print(f"{folder.name}: {len(lists[0])} from Plait, {len(lists[1])} from agnix")
        for tool, findings in zip(found, lists, strict=True):
            found[tool] += sorted(({"folder": str(folder)} | f for f in findings), key=str)
    chance = random.Random(arguments.seed)
    drawn = [
        (tool, one)
        for tool, findings in found.items()
        for one in chance.sample(findings, min(arguments.size, len(findings)))
    ]
    chance.shuffle(drawn)
    key = {
        "totals": {tool: len(findings) for tool, findings in found.items()},
        "sample": [{"tool": tool, "rule": one.pop("rule")} for tool, one in drawn],
    }
    lines = (json.dumps({"id": n, **one, "useful": None}) for n, (_, one) in enumerate(drawn))
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "key.json").write_text(json.dumps(key, indent=1))
    (arguments.out / "sample.jsonl").write_text("".join(f"{line}\n" for line in lines))


def score(out: Path) -> None:
    key = json.loads((out / "key.json").read_text())
    rows = [json.loads(line) for line in (out / "sample.jsonl").read_text().splitlines()]
    require(all(isinstance(row["useful"], bool) for row in rows), "a finding has no label")
    for tool, total in key["totals"].items():
        if labels := [row["useful"] for row in rows if key["sample"][row["id"]]["tool"] == tool]:
            _, low, high = rate(sum(labels), len(labels))
            share = f"{sum(labels)} of {len(labels)} useful (95% interval {low:.0%} to {high:.0%})"
            print(f"{tool}: {share}, drawn from {total:,} findings")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the two files")
    parser.add_argument("--agnix", default=shutil.which("agnix"), help="its program")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=50)
    parser.add_argument("--score", action="store_true", help="count the labels")
    arguments = parser.parse_args()
    if arguments.score:
        score(arguments.out)
    else:
        require(arguments.folders, "name the repositories' folders")
        draw(arguments)
    return 0


if __name__ == "__main__":
    sys.exit(main())
