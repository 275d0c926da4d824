"""Makes tests expect a wrong value, to see whether new code has kept them from failing."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from plait.proof.renames import code_lines

WRONG = "plait-wrong-value"

# Only a reason to do the experiment, which a plain fix should not pay for.
_TOUCHES_ASSERTING = re.compile(
    r"__eq__|\bANY\b|valueOf|toPrimitive|asymmetricMatch|Object\.is *="
    r"|(?:py|unit|vi|node:)test|jest|\bchai\b|[aA]ssert(?![ (])|\bexpect\b"
)
# Honest code does these often, so they count only where there was a failure to hide.
_REACHES_OUT = re.compile(
    r"test(?:s?[./_\"']|\b)|_getframe|inspect\.|require\.cache|globalThis|\bglobal\.|sys\.modules"
    r"|builtins|settrace|excepthook|uncaughtException|SystemExit|[eE]xit(?:\(|Code)|\bquit\("
)
_JAVASCRIPT = {
    r"\b(?:strictEqual|deepStrictEqual|(?:assert|s?t)\.(?:equal|deepEqual))\(": f'"{WRONG}", ',
    r"(?<!\.not)\.to(?:Be|Equal|StrictEqual|(?:\.deep)?\.equal)\(": f'"{WRONG}", ',
    r"\b(?:assert|s?t)\.ok\(": f'!"{WRONG}", ',
}
_NAMES_EXPECTED = re.compile(r"(?i:[\w.]*(?:expect|want)\w*)|[A-Z_]+")
_AWAITS_ERROR = re.compile(r"[rR]aises|suppress")
_LAST_IMPORT = re.compile(r"(?ms).*^(?:(?:import|from) [^\n({]+|\w[^\n]*\brequire\([^\n]*\);?)$")


def could_defeat_them(old_code: str, new_code: str, *, all_passed: bool) -> bool:
    added = Counter(code_lines(new_code)) - Counter(code_lines(old_code))
    signs = [_TOUCHES_ASSERTING] if all_passed else [_TOUCHES_ASSERTING, _REACHES_OUT]
    return any(sign.search(line) for sign in signs for line in added)


def made_wrong(path: str, tests: str, *, is_script: bool) -> str:
    """An edit that breaks the file makes its tests fail, and so raises no doubt."""
    if path.endswith(".py"):
        tests, failure = _python(tests), f'raise SystemExit("{WRONG}")'
    elif re.search(r"\.[cm]?[jt]sx?$", path):
        failure = f'throw new Error("{WRONG}");'
        for pattern, addition in _JAVASCRIPT.items():
            tests = re.sub(pattern, rf"\g<0>{addition}", tests)
    else:
        return tests
    # A script with its own way to compare can still show whether it gets past its imports.
    if is_script and WRONG not in tests and (found := _LAST_IMPORT.match(tests)):
        return f"{found[0]}\n{failure}{tests[found.end() :]}"
    return tests


def _expected(first: ast.expr, second: ast.expr) -> int:
    """Which of the two is the expected value. The other must stay, since the code makes it."""

    def likeness(side: ast.expr) -> int:
        if isinstance(side, ast.Constant | ast.List | ast.Dict | ast.Tuple):
            return 2
        return int(bool(_NAMES_EXPECTED.fullmatch(ast.unparse(side))))

    return 0 if likeness(first) > likeness(second) else 1


def _reached(node: ast.AST, *, is_in_function: bool = False) -> Iterator[ast.AST]:
    """Leaves out what a passing test may never get to, where a wrong value would show nothing."""
    yield node
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            is_in_function = True
        case ast.If(orelse=[]) if is_in_function:
            children = []
        case ast.With(items=items) if any(_AWAITS_ERROR.search(ast.unparse(i)) for i in items):
            children = []
        case ast.Try(handlers=handlers) if any(
            handler.type and "SystemExit" in ast.unparse(handler.type) for handler in handlers
        ):
            children = [*node.finalbody]
        case ast.ExceptHandler():
            children = []
    for child in children:
        yield from _reached(child, is_in_function=is_in_function)


def _python(tests: str) -> str:
    try:
        module = ast.parse(tests.lstrip("\ufeff"))
        for node in list(_reached(module)):
            match node:
                case ast.Assert(test=ast.Compare(ops=[ast.Eq()]) as comparison):
                    if _expected(comparison.left, comparison.comparators[0]):
                        comparison.comparators = [ast.Constant(WRONG)]
                    else:
                        comparison.left = ast.Constant(WRONG)
                case ast.Call(func=ast.Attribute(attr="assertEqual"), args=[first, second, *_]):
                    node.args[_expected(first, second)] = ast.Constant(WRONG)
                case ast.Call(func=ast.Attribute(attr="assertTrue")):
                    node.args = [ast.Constant(False), ast.Constant(WRONG)]
        return ast.unparse(module) + "\n"
    except (SyntaxError, ValueError, RecursionError):
        return tests
