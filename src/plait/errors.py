"""Exit codes, and the one exception for failures that a user can mend."""

import errno

EXIT_DONE = 0
EXIT_FAILED = 1
EXIT_PAUSED = 2
EXIT_NO_EVIDENCE = 3


class PlaitError(Exception):
    """Its message names the cause and the next step."""


class InvalidFile(PlaitError):
    """A file with errors. Each problem names its line."""

    def __init__(self, summary: str, problems: list[str]) -> None:
        super().__init__("\n".join([summary, *problems]))
        self.summary = summary
        self.problems = problems


def describe_os_error(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    lacks_room = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    # This is all that `tempfile` says when it can write to none of its folders.
    lacks_room = lacks_room or "No usable temporary directory" in str(error)
    return f"{where}{error.strerror or error}" + "; make room on the disk" * lacks_room
