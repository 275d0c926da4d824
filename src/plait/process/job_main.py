"""How one of Plait's own modules ends when it is run as a job."""

import os
import sys
from collections.abc import Callable

from plait.errors import PlaitError

# Starts a line of its output that is for the user.
NOTE = "plait: note: "


def run_as_job(work: Callable[[], bytes | None]) -> int:
    """Prints what the work gives, or else why it failed. Gives the exit code."""
    try:
        output = work()
    except (PlaitError, OSError) as error:
        sys.stderr.buffer.write(os.fsencode(str(error)))
        return 1
    sys.stdout.buffer.write(output or b"")
    return 0
