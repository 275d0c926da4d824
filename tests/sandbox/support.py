import subprocess
import sys
import textwrap
from pathlib import Path

TRY = """
try() { name=$1; shift; if (eval "$@") >/dev/null 2>&1; then echo "$name=done"; else echo "$name=refused"; fi; }
"""


def script(box, name, text):
    """A shell script outside the project, which has `try NAME COMMAND`. Gives its command."""
    (box.root / name).write_text(TRY + textwrap.dedent(text))
    return f"sh {box.root / name}"


def results(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def branch(box, lane):
    return f"plait/{box.folder.name}/{lane}"


def in_python(box, code):
    words = [sys.executable, "-c", f"import sys\nfrom plait import api\n{code}"]
    return subprocess.run(words, cwd=box.work, env=box.env, capture_output=True, text=True)
