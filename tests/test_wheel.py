"""A built wheel has all that Plait needs. `scripts/try-installs` tries the installers themselves."""

import subprocess
import sys
import zipfile

from tests.test_docs import ROOT


def test_the_wheel_holds_every_file_and_works_away_from_the_checkout(box):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        box.root,
    ]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(box.root.glob("plait-*.whl"))) as wheel:
        wheel.extractall(site := box.root / "site")
    files = (
        path
        for path in (ROOT / "src").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    )
    assert not [path for path in files if not (site / path.relative_to(ROOT / "src")).exists()]
    box.env["PYTHONPATH"] = str(site)
    assert box.sh("python -c 'import plait; print(plait.__file__)'").startswith(str(site))
    for line in (
        "demo --rehearse",
        "init",
        "lint graphs/fix-tasks.yaml",
        "install claude",
        "context new skill a-b",
    ):
        box.plait(line)
