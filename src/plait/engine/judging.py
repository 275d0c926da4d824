"""What an attempt's facts mean: another step, another try, a pass or a failure."""

from typing import Literal, NamedTuple

from plait.engine import proofs
from plait.engine import records as r
from plait.engine.interruptions import CUT_SHORT, MAX_LOSSES, after_interruption
from plait.engine.nodes import Attempt, NodeState
from plait.engine.state import RunState
from plait.graph.model import Node
from plait.money import dollars
from plait.text import format_duration, one_line

MAX_RETRY_WAIT = 3600

Move = Literal["work", "check", "prove", "commit"]


class Fault(NamedTuple):
    cause: str
    detail: str
    judged: bool = False


def judge(state: RunState, node: NodeState, now: float) -> r.Record | Move:
    """The next thing for a node that has begun and has no job running."""
    attempt = node.current
    if attempt is None:
        return "work"
    if record := after_interruption(state, node, attempt, now):
        return record
    if record := _before_result(node, attempt):
        return record
    verdict = _work_fault(node, attempt) or _after_work(node, attempt)
    if isinstance(verdict, Fault):
        return respond(node, verdict, now)
    return verdict or _passed(node.node, attempt)


def _before_result(node: NodeState, attempt: Attempt) -> r.Record | None:
    """Work that ended well, and is not yet the node's result."""
    work, kind = attempt.work, attempt.started.kind
    assert work
    if work.end != "exited" or work.problem:
        return None
    if work.question:
        return r.QuestionAsked(node.id)
    if node.node.kind != "merge":
        return None
    if kind == "merge":
        is_wanted = node.node.on_conflict == "resolve" and work.exit_code and work.conflicts
        return r.ResolverCalled(node.id) if is_wanted else None
    # Whatever `on_conflict` says by now, a resolver's reply is not the merge.
    return None if _work_fault(node, attempt) else r.ResolverFinished(node.id)


def respond(node: NodeState, fault: Fault, now: float) -> r.Failure:
    retry, feedback = node.node.retry, node.node.feedback
    is_listed = fault.cause in retry.on or (fault.cause == "timeout" and "run_error" in retry.on)
    if is_listed and node.retries < retry.max:
        wait = min(retry.backoff * 2 ** min(node.retries, 30), max(retry.backoff, MAX_RETRY_WAIT))
        return r.Retrying(node.id, *fault, not_before=now + wait if wait else 0)
    if fault.judged and feedback and node.rounds_used < feedback.max:
        return r.FeedbackRaised(node.id, *fault)
    return r.NodeFailed(node.id, *fault)


def _because(summary: str, message: str) -> str:
    return f"{summary}: {one_line(message, 1000)}" if message.strip() else summary


def _work_fault(node: NodeState, attempt: Attempt) -> Fault | None:
    work, check, is_agent = attempt.work, node.node.check, attempt.started.kind == "agent"
    assert work
    if work.end == "unprepared":
        return Fault("unprepared", work.message)
    if work.end == "timeout" or work.is_overdue:
        return Fault("timeout", f"timed out after {format_duration(node.node.timeout)}")
    if work.end != "exited":
        return Fault("run_error", work.message or "its process died again and again")
    if work.problem == "malformed":
        return Fault("output_error", _because(f"no answer (exit {work.exit_code})", work.message))
    if work.problem == "never_ran":
        return Fault("output_error", _because("the prompt never reached the model", work.message))
    if work.problem == "budget":
        return Fault("budget_exceeded", _because("stopped at its budget", work.message))
    if work.problem:
        judged = work.problem == "error" and bool(work.exit_code)
        summary = f"exit {work.exit_code}" if judged else "the CLI reported an error"
        return Fault("nonzero_exit", _because(summary, work.message), judged)
    if work.missing_program and node.node.feedback:
        return _missing(work.missing_program, work.message)
    is_exit_ignored = is_agent and check.result_matches and not (check.exit_zero or check.verify)
    if work.exit_code and not is_exit_ignored:
        summary = "cannot merge" if attempt.started.kind == "merge" else f"exit {work.exit_code}"
        return Fault("nonzero_exit", _because(summary, work.message), True)
    if work.output_error:
        return Fault("output_error", work.output_error, judged=not is_agent)
    if check.no_denials and node.denials:
        return Fault("tool_denied", "a tool call was denied, and no_denials is set", True)
    if work.mismatch:
        return Fault("result_mismatch", f"the reply does not match {check.result_matches}", True)
    return None


def _missing(program: str, message: str) -> Fault:
    """It says nothing of the work, so no agent is paid to try again."""
    return Fault("unprepared", _because(f"no verdict: `{program}` is not installed", message))


def _is_due(attempt: Attempt, step: str) -> bool:
    result = attempt.result(step)
    losses = sum(1 for s in attempt.tries(step) if s.finished and s.finished.end == "lost")
    return result is None or (result.end in CUT_SHORT and losses <= MAX_LOSSES)


def _is_check_outdated(attempt: Attempt) -> bool:
    """Whether the commit, by its hooks for one, has left other files than the check saw."""
    check, commit = attempt.result("check"), attempt.result("commit")
    if not (check and commit and attempt.steps[-1].finished is commit):
        return False
    is_made = commit.end == "exited" and not commit.exit_code
    return bool(
        is_made and check.after and commit.after and check.after.files != commit.after.files
    )


def _is_proof_outdated(attempt: Attempt) -> bool:
    return attempt.steps[-1].started.step == "check"


def _after_work(node: NodeState, attempt: Attempt) -> Fault | Move | None:
    if node.node.check.verify:
        if _is_due(attempt, "check") or _is_check_outdated(attempt):
            return "check"
        if fault := _check_fault(node.node, attempt):
            return fault
    if node.node.proving.is_asked:
        if _is_due(attempt, "prove") or _is_proof_outdated(attempt):
            return "prove"
        if fault := _proof_fault(node.node, attempt):
            return fault
    budget, spent = dollars(node.node.budget_usd), node.carried_usd + attempt.cost.usd
    if budget and spent > budget:
        return Fault("budget_exceeded", f"cost ${spent:.4f}, over its budget of ${budget:.4f}")
    if node.node.commit:
        if _is_due(attempt, "commit"):
            return "commit"
        commit = attempt.result("commit")
        if commit and (commit.end != "exited" or commit.exit_code):
            return Fault(
                "run_error", _because("its work is in its lane, uncommitted", commit.message)
            )
    return None


def _check_fault(node: Node, attempt: Attempt) -> Fault | None:
    verify, check = node.check.verify, attempt.result("check")
    assert verify and check
    if check.end == "timeout":
        return Fault(
            "verify_failed", f"the check timed out after {format_duration(verify.timeout)}"
        )
    if check.end != "exited":
        return Fault("verify_failed", _because("the check could not run", check.message))
    if check.exit_code != verify.expect_exit:
        if check.missing_program:
            return _missing(check.missing_program, check.message)
        wanted = f", not {verify.expect_exit}" if verify.expect_exit else ""
        summary = f"the check exited {check.exit_code}{wanted}"
        return Fault("verify_failed", _because(summary, check.message), True)
    if check.mismatch:
        summary = f"the check's output does not match {verify.output_matches}"
        return Fault("verify_failed", _because(summary, check.message), True)
    return None


def _proof_fault(node: Node, attempt: Attempt) -> Fault | None:
    if objection := proofs.objection(node, attempt):
        return Fault("verify_failed", one_line(objection, 1000), True)
    obstacle = proofs.obstacle(node, attempt)
    return Fault("unprepared", obstacle) if obstacle else None


def _passed(node: Node, attempt: Attempt) -> r.NodePassed:
    work, check, commit = attempt.work, attempt.result("check"), attempt.result("commit")
    assert work
    evidence = [part for part in (work if node.kind == "command" else None, check) if part]
    notes = [work.message] if node.kind == "merge" else []
    if any(not part.is_scripted for part in evidence):
        provenance = "verified"
    else:
        provenance = "self-reported" if node.check.result_matches else "exit-only"
        notes += ["its command was not run"] if evidence else []
    notes += (f"its background command was ended: {task}" for task in work.ended_tasks)
    notes += (f"a subagent left its work in {path}" for path in work.other_worktrees)
    notes += [commit.message] if commit else []
    return r.NodePassed(node.id, provenance, "; ".join(filter(None, notes)))
