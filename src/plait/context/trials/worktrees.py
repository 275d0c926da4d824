"""Stored trials run `python -m` with this module's name, so it must stay."""

import sys

from plait.trials.worktrees import main

if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
