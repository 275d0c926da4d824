"""`when:` expressions, in the Common Expression Language."""

import re
from collections.abc import Callable, Container, Iterator
from functools import cache
from typing import Any, NamedTuple

from plait.graph.placeholders import Unresolved
from plait.text import one_line

_VARIABLES = ("inputs", "outputs", "verdicts", "item", "index")
_STRING = r'''"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//[^\n]*'''
_REFERENCE = (
    r"(?<![\w.])(?P<root>inputs|outputs|verdicts)\b\s*"
    r"""(?:\.\s*(?P<dotted>\w[\w.-]*)|\[\s*["'](?P<quoted>[^"'\\]*)["']\s*\])?"""
)


class Reference(NamedTuple):
    """A use of `inputs`, `outputs` or `verdicts`. The name is empty for the whole map."""

    root: str
    name: str
    fields: list[str]


def _scan(expression: str) -> Iterator[re.Match[str]]:
    return (m for m in re.finditer(f"{_STRING}|{_REFERENCE}", expression) if m["root"])


def _split(match: re.Match[str], known: Container[str]) -> tuple[str, str]:
    """The name and what follows it. Ids hold '-' and '.', so the longest known one wins."""
    dotted = match["dotted"]
    if not dotted:
        return match["quoted"] or "", ""
    ends = [len(dotted), *(m.start() for m in reversed(list(re.finditer("[.-]", dotted))))]
    end = next((end for end in ends if dotted[:end] in known), len(dotted.partition(".")[0]))
    return dotted[:end], dotted[end:]


def rename(
    expression: str,
    known: Container[str],
    full_id: Callable[[str], str],
    roots: tuple[str, ...] = ("outputs", "verdicts"),
) -> str:
    for match in reversed(list(_scan(expression))):
        name, rest = _split(match, known)
        if not name or match["root"] not in roots:
            continue
        new = full_id(name)
        if new != name or not name.isidentifier():
            written = f'{match["root"]}["{new}"]{rest}'
            expression = expression[: match.start()] + written + expression[match.end() :]
    return expression


def normalize(expression: str, ids: Container[str], inputs: Container[str]) -> str:
    """Spells names such as `run-tests` so that CEL does not read a subtraction."""
    return rename(rename(expression, ids, str), inputs, str, ("inputs",))


def references(expression: str) -> list[Reference]:
    """Of a normalized expression."""
    found = []
    for match in _scan(expression):
        name, rest = _split(match, ())
        following = rest + expression[match.end() :]
        fields = re.match(r"(?:\.\w+\b(?!\s*\())*", following)
        found.append(Reference(match["root"], name, fields[0].split(".")[1:] if fields else []))
    return found


def mentions_item(expression: str) -> bool:
    code = re.sub(_STRING, "", expression) if expression else ""
    is_bound = r"\(\s*{}\s*,"  # As in `xs.all(item, ...)`.
    return any(
        re.search(rf"(?<![\w.]){name}\b", code) and not re.search(is_bound.format(name), code)
        for name in ("item", "index")
        if name in code
    )


@cache
def _environment() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_strings

    variables = dict.fromkeys(_VARIABLES, cel.Type.DYN)
    variables["inputs"] = cel.Type.Map(cel.Type.STRING, cel.Type.STRING)
    return cel.NewEnv(variables=variables, extensions=[ext_strings.ExtStrings()])


@cache
def _compile(expression: str) -> Any:
    return _environment().compile(expression)


def _reason(message: object) -> str:
    first = str(message).partition("\n")[0]
    return one_line(
        re.sub(r"^(?:[A-Z_]+: )+(?:<input>:[\d:-]+ )?| \(in container.*", "", first), 200
    )


def syntax_error(expression: str) -> str:
    try:
        kind = _compile(expression).return_type().name()
    except RuntimeError as error:
        is_about_inputs = "overload" in str(error) and "inputs" in expression
        return _reason(error) + " (inputs are text: write int(inputs.NAME))" * is_about_inputs
    for word in re.findall(r"""verdicts(?:\.\w+|\[[^]]*\])\s*[=!]=\s*["']([^"']*)""", expression):
        if word not in ("PASS", "FAIL", "SKIPPED"):
            return f"a verdict is PASS, FAIL or SKIPPED, and never '{word}'"
    return "" if kind in ("BOOL", "DYN") else f"it gives {kind.lower()}, not true or false"


def evaluate(expression: str, values: dict[str, Any]) -> bool:
    try:
        result = _compile(expression).eval(data=_fit(values))
    except RuntimeError as error:
        raise Unresolved(f"'when' cannot be decided: {_reason(error)}") from None
    kind = result.type().name()
    if kind != "BOOL":
        reason = _reason(result.value()) if kind == "ERROR" else "it is neither true nor false"
        raise Unresolved(f"'when' cannot be decided: {reason}")
    return bool(result.value())


def _fit(value: Any) -> Any:
    """CEL has no integers past 64 bits."""
    if isinstance(value, dict):
        return {key: _fit(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_fit(child) for child in value]
    if isinstance(value, int) and value.bit_length() > 63:
        return float(str(value))
    return value
