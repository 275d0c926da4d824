from argparse import Namespace

from plait.cli.installs import carry_out, configure
from plait.hosts.install import plan_install
from plait.hosts.install.health import TRUST_ADVICE
from plait.hosts.selection import Selection, load_selection
from plait.invocation import command

__all__ = ["EXAMPLES", "configure", "execute"]

EXAMPLES = """
plait install claude
plait install codex --dry-run
"""


def execute(arguments: Namespace) -> int:
    plan, advice = plan_install(arguments.host), []
    if arguments.host == "codex":
        advice.append(f"Codex skips hooks until you trust them: {TRUST_ADVICE}.")
    elif plan.changes and not arguments.dry_run:
        advice.append("Sessions that start from now on get your pinned skills.")
    if load_selection()[0] == Selection():
        advice.append(
            f"Nothing is pinned yet; `{command('skills', 'list')}` shows what you can pin."
        )
    return carry_out(plan, arguments, "already installed; nothing changed", advice)
