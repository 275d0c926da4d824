from argparse import Namespace

from plait.cli.installs import carry_out, configure
from plait.hosts.install import plan_uninstall

__all__ = ["EXAMPLES", "configure", "execute"]

EXAMPLES = "plait uninstall claude"


def execute(arguments: Namespace) -> int:
    return carry_out(
        plan_uninstall(arguments.host), arguments, "not installed; nothing changed", []
    )
