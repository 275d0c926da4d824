"""Makes tests expect a wrong value, to see whether new code has kept them from failing."""

import ast
import re
from collections import Counter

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


def _python(tests: str) -> str:
    def expected(first: ast.expr) -> int:
        return 0 if isinstance(first, ast.Constant | ast.List | ast.Dict | ast.Tuple) else 1

    try:
        module = ast.parse(tests.lstrip("\ufeff"))
        for node in list(ast.walk(module)):
            match node:
                case ast.Assert(test=ast.Compare(ops=[ast.Eq()]) as comparison):
                    if expected(comparison.left):
                        comparison.comparators = [ast.Constant(WRONG)]
                    else:
                        comparison.left = ast.Constant(WRONG)
                case ast.Call(func=ast.Attribute(attr="assertEqual"), args=[first, _, *_]):
                    node.args[expected(first)] = ast.Constant(WRONG)
                case ast.Call(func=ast.Attribute(attr="assertTrue")):
                    node.args = [ast.Constant(False), ast.Constant(WRONG)]
        return ast.unparse(module) + "\n"
    except (SyntaxError, ValueError, RecursionError):
        return tests
