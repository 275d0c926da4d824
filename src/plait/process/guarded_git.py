"""How Plait's own git works in a lane that sandboxed jobs can write to.

Nothing in such a lane may make git run code outside the sandbox: not its `.git` file, a hook, a
filter's script, or the settings of a repository inside it.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from tempfile import gettempdir

from plait.files import make_folder
from plait.process.confining import confining
from plait.process.environment import SANDBOX_VARIABLE
from plait.process.sandboxed_lanes import Guard, sandbox_folder
from plait.variables import current_environment

_SETTINGS = "GIT_CONFIG_PARAMETERS"
_NO_CODE = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "submodule.recurse": "false"}
# These start no git in a repository inside the lane, as `status` and `diff` do. All others are
# confined, and cannot write to the user's repository.
_PLUMBING = frozenset(
    (
        *("branch", "cat-file", "checkout-index", "commit-tree", "config", "diff-tree"),
        *("fast-import", "for-each-ref", "hash-object", "ls-files", "ls-tree", "merge-base"),
        *("pack-objects", "read-tree", "reset", "rev-list", "rev-parse", "symbolic-ref"),
        *("unpack-objects", "update-index", "update-ref", "write-tree"),
    )
)


def safe_settings(filters: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """The variable that turns hooks off, and confines these filters."""
    settings = _NO_CODE | {name: _confined(name, command) for name, command in filters.items()}
    pairs = (f"{_quoted(name)}={_quoted(value)}" for name, value in settings.items())
    earlier = env.get(_SETTINGS) or current_environment().get(_SETTINGS, "")
    return {_SETTINGS: " ".join([earlier, *pairs]).lstrip()}


def _quoted(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"


def _confined(name: str, command: str) -> str:
    if name.endswith(".process"):
        return shlex.join([*confining(), "sh", "-c", command])
    script = command.replace("%f", '"$1"')
    launcher = shlex.join(confining()).replace("%", "%%")
    return f"{launcher} sh -c {shlex.quote(script)} sh %f"


def guarded(
    guard: Guard, cwd: str, arguments: Sequence[str], env: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The words to call git by, and its variables."""
    is_top = os.path.normpath(cwd) == guard.root
    git = ["git", f"--git-dir={guard.git_folder}", f"--work-tree={guard.root}"]
    if os.environ.get(SANDBOX_VARIABLE):
        if is_top and not guard.holds_this_process:
            return [*git, "-c", f"lfs.storage={gettempdir()}/lfs"], env
        return ["git"], env
    if is_top and arguments[0] in _PLUMBING:
        return git, env | safe_settings(guard.filters, env)
    outputs = (word.removeprefix("--output=") for word in arguments if "--output=" in word)
    files = [env.get("GIT_INDEX_FILE", ""), *outputs]
    scratch = [env.get("GIT_OBJECT_DIRECTORY", ""), *map(os.path.dirname, files)]
    write = [path for path in scratch if os.path.dirname(path) == gettempdir()]
    if is_top:
        # Git LFS stores each file that it is asked to hash.
        make_folder(store := f"{sandbox_folder(guard.root)}/lfs")
        git += ("-c", f"lfs.storage={store}")
        return [*confining([*write, store]), *git], env | safe_settings({}, env)
    return [*confining([*write, guard.root]), "git"], env
