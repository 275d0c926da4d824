"""What an experiment's job is told, and what it answers."""

from msgspec import Struct

from plait.proof.inventory import Test


class Experiment(Struct, frozen=True, tag=True):
    """Its paths are those of the machine that it runs on."""

    repository: str  # The checkout that lends its objects and its ignored files.
    root: str  # Where the clean copy goes. The folder around it is the job's to remove.
    head: str
    tree: str
    is_committed: bool  # The work was, so the copy has no uncommitted changes either.
    command: str
    cwd: str
    env: dict[str, str]
    timeout: float
    setup: str = ""
    copy: tuple[str, ...] = ()
    prepared_on: str = ""  # The tree that set-up sees, if it is another.
    reports: bool = True
    report: str = ""  # A glob for the JUnit XML that the check writes.
    hidden: str = ""
    hidden_inside: str = ""
    objects: str = ""  # A folder of packs, with what a worker's clone lacks.


class Findings(Struct, omit_defaults=True):
    exit_code: int | None = None  # None if the check timed out, or never ran.
    seconds: float = 0  # Of the check alone.
    tests: list[Test] | None = None
    problem: str = ""
    missing_program: str = ""
    only_added: bool = False
    rewritten: list[str] = []  # The tree's files that the check itself changed.
    written: list[str] = []  # Those that it wrote, if only with what they held already.
