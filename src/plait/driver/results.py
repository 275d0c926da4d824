"""The files that a verdict leaves. They are written before its record, and safe to write twice."""

import shutil

from plait.driver.prompts import feedback_text
from plait.driver.values import Values
from plait.engine import records as r
from plait.engine.items import why_dropped
from plait.engine.nodes import NodeState, Phase
from plait.engine.state import RunState
from plait.files import make_folder, read_excerpt, replacing, write_file
from plait.graph.outputs import as_json
from plait.graph.placeholders import Unresolved
from plait.runs.folder import RunFolder
from plait.text import encode

_FAILED_REPLY_BYTES = 256 * 1024


def save_files(record: r.Record, state: RunState, folder: RunFolder) -> r.Record:
    """Gives the record back, or a failure in its place if the result cannot be put together."""
    if not isinstance(record, r.NodePassed | r.NodeSkipped | r.NodeFailed | r.FeedbackRaised):
        return record
    node = state.nodes[record.node]
    if isinstance(record, r.NodePassed):
        try:
            _save_artifact(node, state, folder)
        except Unresolved as error:
            return r.NodeFailed(node.id, "unprepared", str(error))
        if len(node.attempts) > 1:
            folder.failed_reply(node.id).unlink(missing_ok=True)
    elif isinstance(record, r.NodeSkipped):
        folder.artifact(node.id).unlink(missing_ok=True)
    elif isinstance(record, r.FeedbackRaised):
        make_folder(folder.feedback(node.id).parent)
        with replacing(folder.feedback(node.id), sync=True) as file:
            file.write(feedback_text(folder, node, record.cause, record.detail))
    elif node.decision:
        _save_artifact(node, state, folder)
    elif node.current:
        if (
            record.cause == "budget_exceeded"
            and node.current.work
            and not node.current.work.problem
        ):
            _save_artifact(node, state, folder)  # It passed its checks, and was paid for.
        if (reply := read_excerpt(folder.reply(node.current), _FAILED_REPLY_BYTES)).strip():
            make_folder(folder.failed_reply(node.id).parent)
            with replacing(folder.failed_reply(node.id)) as file:
                file.write(reply.encode())
    return record


def _journaled(node: NodeState) -> str | None:
    """The node's result, if the journal holds it."""
    if node.decision:
        return node.decision.note
    return node.current.work.reply if node.current and node.current.work else None


def restore_files(state: RunState, folder: RunFolder) -> None:
    """A power cut can leave a file empty that was never synced. The journal has its text."""
    for node in state.nodes.values():
        if text := _journaled(node):
            paths = [folder.reply(node.current)] if node.current else []
            paths += [folder.artifact(node.id)] if node.phase is Phase.PASSED else []
            for path in paths:
                if not path.exists() or not path.stat().st_size:
                    make_folder(path.parent)
                    write_file(path, text.encode())


def _save_artifact(node: NodeState, state: RunState, folder: RunFolder) -> None:
    text = _journaled(node)
    with replacing(folder.artifact_path(node.id), sync=text is None) as file:
        if text is not None:
            file.write(text.encode())
        elif node.current:
            try:
                with folder.reply(node.current).open("rb") as reply:
                    shutil.copyfileobj(reply, file)
            except FileNotFoundError as error:
                raise Unresolved(f"its reply is gone from {error.filename}") from None
        else:
            values = Values(state, folder)
            ends = state.exits(node)
            kept = [e.phase is Phase.PASSED and not why_dropped(e) for e in ends]
            file.write(
                encode(as_json([values.result(e) if kept[i] else None for i, e in enumerate(ends)]))
            )
