from argparse import Namespace
from collections.abc import Iterator

from plait.app.reports import details, sandbox_notes_of, sandbox_of, status_text
from plait.cli.arguments import Parser
from plait.cli.definitions import describe_skills
from plait.cli.ledger import print_ledger
from plait.cli.next_steps import next_steps
from plait.cli.output import out, out_json
from plait.driver.changes import changes_by_node
from plait.engine.state import RunState
from plait.errors import EXIT_DONE
from plait.runs.catalog import find_run, read_run
from plait.text import counted, listed

EXAMPLES = """
plait show last
plait show 20261225-0912 --json
"""


def configure(parser: Parser) -> None:
    parser.run_id()
    parser.json_switch()


def execute(arguments: Namespace) -> int:
    run = read_run(find_run(arguments.run))
    if arguments.json:
        out_json(details(run))
        return EXIT_DONE
    graph = f' of graph "{name}"' if (name := run.state.graph.name) else ""
    out(f"Run {run.state.id}{graph}: {status_text(run)}", "")
    print_ledger(run.state, in_full=True)
    out(*_changes(run.state), *_sandboxes(run.state))
    out(*describe_skills(run.state.definition), *next_steps(run))
    return EXIT_DONE


def _sandboxes(state: RunState) -> Iterator[str]:
    nodes: dict[str, list[str]] = {}
    for node in state.in_order():
        if any(attempt.work for attempt in node.attempts):
            nodes.setdefault(sandbox_of(node), []).append(node.id)
            yield from (f"{node.id}: {note}" for note in sandbox_notes_of(node.attempts[-1]))
    for name, ids in nodes.items() if any(nodes) else ():
        yield f"{f'Sandboxed by {name}' if name else 'Not sandboxed'}: {listed(ids, 20)}"


def _changes(state: RunState) -> Iterator[str]:
    changes = changes_by_node(state)
    for node in state.in_order():
        if found := changes[node.id]:
            added, removed = sum(c.added or 0 for c in found), sum(c.removed or 0 for c in found)
            names = listed((change.path for change in found), 5)
            yield f"{node.id} changed {counted(len(found), 'file')} (+{added} -{removed}): {names}"
