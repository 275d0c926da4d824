"""What `install` and `uninstall` share."""

from argparse import Namespace

from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE
from plait.hosts.install.changes import Change, Plan
from plait.skills.places import HOSTS


def configure(parser: Parser) -> None:
    parser.add_argument("host", choices=HOSTS, help="dsh is DeepSeek Harness")
    parser.switch("--dry-run", help="only print what would change")
    parser.json_switch()


def carry_out(plan: Plan, arguments: Namespace, otherwise: str, advice: list[str]) -> int:
    if not arguments.dry_run:
        plan.apply()
    rows = [
        {"action": _action(change), "path": str(change.path), "what": change.summary}
        for change in plan.changes
    ]
    if arguments.json:
        out_json(
            {"host": arguments.host, "dry_run": arguments.dry_run, "changes": rows, "next": advice}
        )
        return EXIT_DONE
    form = "would {action} {path}: {what}" if arguments.dry_run else "{action}d {path}: {what}"
    out(*([form.format_map(row) for row in rows] or [otherwise]), *advice)
    return EXIT_DONE


def _action(change: Change) -> str:
    return "create" if change.before is None else "delete" if change.after is None else "change"
