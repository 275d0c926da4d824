"""Scores the router on labelled sets. Other flags, such as --semantic, go to the router.

A set is a folder with skills.jsonl.gz ({name, description, body}) and queries.dev.jsonl
({query, gold}); or with manifests.jsonl and gold-set.json. docs/skills.md names their sources.
"""

import argparse
import gzip
import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import PLAIT, Json

from plait.hosts.suggesting import LEAST_CONFIDENCE

FIGURES = ("cases", "correct", "hit@1", "right", "wrong", "fires")


def lay_out(source: Path, library: Path) -> Path:
    """Writes a set's skills as folders, and gives the file of its cases."""
    has_manifests = (source / "manifests.jsonl").exists()
    if has_manifests:
        lines = (source / "manifests.jsonl").read_bytes()
    else:
        lines = gzip.decompress((source / "skills.jsonl.gz").read_bytes())
    for line in lines.splitlines():
        skill = json.loads(line)
        description = json.dumps(skill["description"], ensure_ascii=False)
        text = (
            f"---\nname: {skill['name']}\ndescription: {description}\n---\n{skill.get('body', '')}"
        )
        (library / skill["name"]).mkdir(parents=True)
        (library / skill["name"] / "SKILL.md").write_text(text, encoding="utf-8")
        if has_manifests:
            (library / skill["name"] / "manifest.json").write_bytes(line)
    return source / ("gold-set.json" if has_manifests else "queries.dev.jsonl")


def score(source: Path, flags: list[str], settings: str) -> Json:
    with tempfile.TemporaryDirectory() as root:
        cases = lay_out(source, Path(root, "skills"))
        Path(root, "config.toml").write_text(settings)
        argv = [PLAIT, "skills", "benchmark", "--root", root, "--gold", cases, "--json", *flags]
        # The caller's environment is kept for the model's download, but not their thresholds.
        result: Json = json.loads(
            subprocess.check_output(argv, env=os.environ | {"PLAIT_HOME": root})
        )
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", metavar="FOLDER", type=Path, help="holds a folder for each set")
    help = "use the prompt hook's stricter thresholds"
    parser.add_argument("--suggestions", action="store_true", help=help)
    arguments, flags = parser.parse_known_args()
    strict = f"[router]\nfloor = {LEAST_CONFIDENCE}\nmatch = {LEAST_CONFIDENCE}\n"
    files = [*arguments.sets.glob("*/skills.jsonl.gz"), *arguments.sets.glob("*/manifests.jsonl")]
    if not files:
        parser.error(f"{arguments.sets} holds no set")
    print(f"{'set':<12}", *(f"{name:>8}" for name in FIGURES))
    for file in sorted(files):
        result = score(file.parent, flags, strict if arguments.suggestions else "")
        print(f"{file.parent.name:<12}", *(f"{result[name]!s:>8}" for name in FIGURES), flush=True)


if __name__ == "__main__":
    main()
