"""Printing what came of starting or resuming a run."""

import msgspec

from plait.app.reports import details
from plait.app.results import Result
from plait.cli.ledger import print_ledger
from plait.cli.next_steps import next_steps
from plait.cli.output import err, out, out_json
from plait.invocation import command
from plait.runs.catalog import Run, run_named


def present(result: Result, as_json: bool) -> int:
    """Gives the exit code."""
    run, run_id = result.run, result.run.state.id
    if result.how == "detached":
        out_json({"run_id": run_id}) if as_json else out(run_id)
        err(f"Running in the background. To follow it: {command('watch', run_id)}")
        err(f"Or, in a browser: {command('serve', run_id)}")
    elif result.how == "delivered" and as_json:
        out_json(details(run))
    elif result.how == "delivered":
        out(f"The running leg has taken that in. To follow it: {command('watch', run_id)}")
    else:
        if result.how == "idle":
            err(f"Run {run_id} has nothing left to do.")
        if run.state.graph.is_trial:
            _print_trial(run, as_json)
        else:
            print_run(run, as_json)
            (err if as_json else out)(*_cycles(result))
    return result.exit_code


def print_run(run: Run, as_json: bool) -> None:
    if as_json:
        out_json(details(run))
    else:
        out("")
        print_ledger(run.state)
    (err if as_json else out)(*next_steps(run))
    if run.status == "FAIL" and (finished := run.state.finished):
        reason = "was stopped" if run.state.is_stopping else f"failed: {finished.detail}"
        err(f"plait: run {run.state.id} {reason.removesuffix(': ')}")


def _print_trial(run: Run, as_json: bool) -> None:
    from plait.trials.results import result_of

    if as_json:
        out_json(msgspec.to_builtins(result_of(run)))
    (err if as_json else out)(*next_steps(run))


def _cycles(result: Result) -> list[str]:
    if run_named(successor := result.next_run_id):
        lead = "The goal went on in a later run. To continue that:"
        return ["", lead, f"  {command('resume', successor)}"]
    state = result.run.state
    if (goal := state.created.goal) and goal.max_cycles > 1 and state.finished:
        from plait.cli.goals import describe_cycles

        again = ["", "The next cycle has not begun. To go on:", f"  {command('resume', state.id)}"]
        return [*describe_cycles(state), *(again if successor else ())]
    return []
