"""How a leg of a trial ends. A failed attempt is a finding, and so no failure of the command."""

import msgspec

from plait.cli.next_steps import next_steps
from plait.cli.output import err, out, out_json
from plait.errors import EXIT_DONE, EXIT_FAILED, EXIT_PAUSED
from plait.runs.catalog import Run
from plait.trials.results import result_of


def conclude(run: Run, as_json: bool) -> int:
    result = result_of(run)
    if as_json:
        out_json(msgspec.to_builtins(result))
    (err if as_json else out)(*next_steps(run))
    if run.status == "PAUSED":
        return EXIT_PAUSED
    return EXIT_DONE if result.status == "done" else EXIT_FAILED
