"""The flags that the `skills` commands share, and how their checks are shown."""

import os
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from plait.cli.arguments import Parser
from plait.cli.output import out, out_json
from plait.errors import EXIT_DONE, EXIT_FAILED, PlaitError
from plait.skills import Answer, Library, Router
from plait.skills.places import HOSTS
from plait.skills.tuning import DEFAULT_MODEL
from plait.text import counted

if TYPE_CHECKING:
    from plait.skills.validating import Validation


def library_flags(parser: Parser) -> None:
    parser.add_argument(
        "--skills-dir",
        action="append",
        default=[],
        metavar="DIR",
        help="look here instead of the hosts' folders; repeatable, and the first wins a name",
    )
    parser.add_argument(
        "--root", metavar="DIR", help="look in DIR/skills, or else DIR/.claude/skills and its like"
    )
    parser.add_argument("--host", choices=HOSTS, help="only what this host finds")


def router_flags(parser: Parser) -> None:
    library_flags(parser)
    parser.switch("--suggest", help="answer as the prompt hook would in a new session")
    parser.switch("--semantic", help="match by meaning too; needs the [semantic] extra")
    help = f"a folder or a Hugging Face name; implies --semantic (default: {DEFAULT_MODEL})"
    parser.add_argument("--model", metavar="MODEL", help=help)


def root_flag(parser: Parser) -> None:
    help = "the folder that holds skills/ or a host's, such as .claude/skills (default: this one)"
    parser.add_argument("--root", metavar="DIR", default=".", help=help)


def existing_folder(flag: str, given: str) -> str:
    if not os.path.isdir(path := os.path.expanduser(given)):
        problem = "is not a folder" if os.path.exists(path) else "does not exist"
        raise PlaitError(f"{flag} '{given}' {problem}")
    return os.path.abspath(path)


def chosen_library(arguments: Namespace) -> Library:
    folders = [existing_folder("--skills-dir", folder) for folder in arguments.skills_dir]
    if arguments.root is not None:
        from plait.skills.registry import SKILL_FOLDERS

        root = existing_folder("--root", arguments.root)
        own, *hosts = (os.path.join(root, folder) for folder in SKILL_FOLDERS)
        folders += [own] if os.path.isdir(own) else [own, *filter(os.path.isdir, hosts)]
    if not folders:
        return Library.installed(hosts=[arguments.host] if arguments.host else HOSTS)
    if arguments.host:
        raise PlaitError("--skills-dir and --root replace the hosts' folders; leave out --host")
    return Library.of(*folders)


def chosen_router(arguments: Namespace, *, auto_refresh: bool = True) -> Router:
    model = arguments.model or (DEFAULT_MODEL if arguments.semantic else None)
    library = chosen_library(arguments)
    if arguments.suggest and model:
        raise PlaitError("the prompt hook uses no embedding model; --suggest cannot take one")
    if arguments.suggest and not arguments.skills_dir and arguments.root is None:
        from plait.hosts.disk import library_for

        library = library_for(arguments.host or "claude", os.getcwd())
    return Router(library, model=model, auto_refresh=auto_refresh)


def chosen_verb(arguments: Namespace, router: Router) -> Callable[[str], Answer]:
    if not arguments.suggest:
        return router.route
    from plait.hosts.selection import load_selection
    from plait.hosts.suggesting import answer_as_hook

    selection, _ = load_selection()
    silent = {*selection.pins_in(os.getcwd()), *selection.muted}
    return lambda prompt: answer_as_hook(router, arguments.host or "claude", prompt, silent)


def wants_json(arguments: Namespace) -> bool:
    """Scripts written for Skill Router pipe these commands and expect JSON."""
    return bool(arguments.json) or not os.isatty(1)


def report(arguments: Namespace, validation: "Validation", done: list[str], **more: Any) -> int:
    if wants_json(arguments):
        out_json({"ok": not validation.errors, **validation._asdict(), **more})
    else:
        out(*done)
        out(*(f"error: {error}" for error in validation.errors))
        out(*(f"warning: {warning}" for warning in validation.warnings))
        out(
            f"{counted(validation.skills_checked, 'skill')} checked:"
            f" {counted(len(validation.errors), 'error')},"
            f" {counted(len(validation.warnings), 'warning')}"
        )
    return EXIT_FAILED if validation.errors else EXIT_DONE
