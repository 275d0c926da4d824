"""A lane's submodules. Each is a clone of the one in the user's checkout, where its commits go."""

from plait.lanes import checkpoints
from plait.lanes.status import SUBMODULE
from plait.lanes.worktrees import git_folder
from plait.process.git import ask, commit_of, git
from plait.process.sandboxed_lanes import guard_around


def check_out(
    root: str, checkout: str, tree: str = "HEAD", *, keeps_present: bool = False
) -> list[str]:
    """Puts each submodule at its commit in `tree`. Gives those that the checkout does not have."""
    lacking: list[str] = []
    for path in checkpoints.submodule_paths(root):
        inner, original = f"{root}/{path}", f"{checkout}/{path}"
        commit = ask(root, "rev-parse", "--verify", "--quiet", f"{tree}:{path}")
        if not commit or (keeps_present and git_folder(inner)):
            continue
        if not git_folder(inner) and git_folder(original):
            _clone(original, inner)
        if git_folder(inner) and _has(inner, original, commit):
            _switch(inner, commit)
            lacking += (f"{path}/{name}" for name in check_out(inner, original, commit))
        else:
            lacking.append(path)
    return lacking


def _clone(original: str, inner: str) -> None:
    # Through a hard link, a sandboxed job could change the user's own objects.
    options = ["--quiet", "--origin=origin", *["--no-hardlinks"] * bool(guard_around(inner))]
    git(original, "clone", *options, "--", original, inner, slow=True)
    if url := ask(original, "remote", "get-url", "origin"):
        git(inner, "remote", "set-url", "origin", url)


def _has(inner: str, original: str, commit: str) -> bool:
    if not commit_of(inner, commit) and git_folder(original) and commit_of(original, commit):
        git(inner, "fetch", "--quiet", "--no-tags", "--", original, commit, slow=True)
    return bool(commit_of(inner, commit))


def _switch(inner: str, commit: str) -> None:
    if commit_of(inner, "HEAD") == commit:
        return
    git(inner, "checkout", "--quiet", "--detach", commit, slow=True)
    if git(inner, "log", "-1", "--no-show-signature", "--format=%s") == checkpoints.SUBJECT:
        git(inner, "reset", "--quiet", "HEAD^")  # Those changes had not been committed.


def hand_over(root: str, checkout: str, since: str, branch: str) -> list[str]:
    """Puts the commits of submodules that have moved on a branch of the checkout's submodule.

    Gives the repositories inside `root` whose commits have nowhere to go.
    """
    listing = git(root, "diff-tree", "-r", "-z", "--no-renames", since, "HEAD", "--").split("\0")
    stranded: list[str] = []
    for summary, path in zip(listing[::2], listing[1::2], strict=False):
        _, mode, before, after, _ = summary.split()
        inner, original = f"{root}/{path}", f"{checkout}/{path}"
        if mode != SUBMODULE or not (git_folder(inner) and commit_of(inner, after)):
            continue
        if git_folder(original):
            checkpoints.push(inner, original, after, f"refs/heads/{branch}")
            if commit_of(inner, before):
                stranded += (f"{path}/{n}" for n in hand_over(inner, original, before, branch))
        elif not git(inner, "for-each-ref", f"--contains={after}", "refs/remotes"):
            stranded.append(path)
    return stranded
