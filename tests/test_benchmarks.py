"""The suite times nothing, but a change to Plait must not leave a benchmark unable to start."""

import subprocess
import sys
from pathlib import Path

SCRIPTS = Path(__file__).parent.parent / "benchmarks"


def test_every_benchmark_imports():
    names = [path.stem for path in SCRIPTS.glob("*.py") if "argparse" in path.read_text("utf-8")]
    assert "overhead" in names
    code = f"import {', '.join(names)}"
    done = subprocess.run([sys.executable, "-c", code], cwd=SCRIPTS, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
