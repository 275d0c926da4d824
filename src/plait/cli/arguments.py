"""Command lines as oh-my-graph reads them too: `-flag`, `--flag=value` and `--switch=false`."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NoReturn

from plait.capabilities import CAPABILITIES
from plait.errors import PlaitError
from plait.text import did_you_mean

# Plait speaks only English, and argparse's search for translations would import `locale`.
vars(argparse)["_"] = lambda message: message

_YES, _NO = ("1", "t", "true"), ("0", "f", "false")


class _RuntimeNames:
    """The settings are read only for a name that is not built in."""

    def __contains__(self, name: object) -> bool:
        from plait.own_runtimes import is_runtime

        return is_runtime(name)

    def __iter__(self) -> Iterator[str]:
        yield from CAPABILITIES
        from plait.own_runtimes import runtime_names

        with suppress(PlaitError):
            yield from runtime_names()[len(CAPABILITIES) :]


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str, examples: str) -> None:
        super().__init__(
            prog=f"plait {name}",
            description=description,
            epilog="examples:\n" + "\n".join(f"  {line}" for line in examples.strip().splitlines()),
            allow_abbrev=False,
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 28, 96),
        )

    def error(self, message: str) -> NoReturn:
        raise PlaitError(f"{message}; see `{self.prog} --help`")

    def switch(self, *names: str, help: str) -> None:
        self.add_argument(*names, action="store_true", help=help)

    def json_switch(self) -> None:
        self.switch("--json", help="print JSON")

    def run_id(self) -> None:
        self.add_argument("run", metavar="RUN", help="a run's id, a unique part of it, or 'last'")

    def runtime(
        self, help: str = "the agent CLI for nodes that name none (default: claude)"
    ) -> None:
        self.add_argument("--runtime", metavar="NAME", choices=_RuntimeNames(), help=help)

    def read(self, words: list[str]) -> argparse.Namespace:
        flags: list[str] = []
        others: list[str] = []
        remaining = iter(words)
        for word in remaining:
            if word == "--":
                others += remaining
            elif word.startswith("-") and word != "-":
                flags = self._with_flag(flags, word, remaining)
            else:
                others.append(word)
        arguments = self.parse_args([*flags, *(["--", *others] if others else [])])
        arguments.words = words
        return arguments

    def _with_flag(self, flags: list[str], word: str, remaining: Iterator[str]) -> list[str]:
        known = self._option_string_actions
        name, has_value, value = word.partition("=")
        name = name if name in known or name.startswith("--") else f"-{name}"
        if name not in known:
            hint = did_you_mean(name, known, f"see `{self.prog} --help`")
            raise PlaitError(f"unknown flag {word.partition('=')[0]}; {hint}")
        if known[name].nargs != 0:
            given = value if has_value else next(remaining, None)
            return [*flags, name if given is None else f"{name}={given}"]
        if has_value and value.lower() not in (*_YES, *_NO):
            self.error(f"{name} is true or false, not '{value}'")
        return [flag for flag in flags if flag != name] + [name] * (value.lower() not in _NO)


def at_least_zero(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < 1e12:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 up")


def whole_number(
    least: int, most: int | None = None, noun: str = "whole number"
) -> Callable[[str], int]:
    def read(text: str) -> int:
        if text.isdecimal() and least <= int(text) and (most is None or int(text) <= most):
            return int(text)
        limit = "up" if most is None else f"to {most}"
        raise argparse.ArgumentTypeError(f"'{text}' is not a {noun} from {least} {limit}")

    return read
