from argparse import Namespace

from plait.cli.arguments import Parser
from plait.errors import EXIT_DONE

EXAMPLES = """
eval "$(plait completion bash)"
eval "$(plait completion zsh)"
plait completion fish | source
"""


def configure(parser: Parser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell")


def execute(arguments: Namespace) -> int:
    from argcomplete.shell_integration import shellcode

    print(shellcode(["plait"], use_defaults=False, shell=arguments.shell))
    return EXIT_DONE
