"""Warnings about checks that cannot judge, and errors in the keys that ask for proof."""

import posixpath
import re

from plait.graph.draft import Draft
from plait.graph.model import Json, Node, kind_of

# Not compiled here: most checks need none of these, and `plait lint` would wait for each.
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#[^\n]*"""
_ALWAYS_PASSES = r"(?:true|:|exit 0|echo\b[^;&|\n]*)"
_LAST_WORD = (
    rf"(?:(?<!\|)\|&? *(?:tail|head|tee|cat|sort|wc|sed|cut)\b[^;&|\n]*|\|\| *{_ALWAYS_PASSES}"
    r"|[;\n] *(?:true|exit 0))[\s;]*\Z"
)
_RUNS_TESTS = r"\b(?:pytest|unittest|jest|vitest|mocha|rspec|tox|nox|tests?|check)\b"
_ACTS_OUTSIDE = (
    r"\bgit +(?:-C +\S+ +)?(?:push|commit|tag|merge|rebase)\b|\b(?:gh|glab) +\w+ +(?!view|list)"
    r"|\b(?:publish|deploy|upload|docker +push|terraform +apply"
    r"|kubectl|helm|ssh|scp|rsync)\b(?![./_-])"
    r"|\bcurl\b.* (?:-X|-d|--data|-F|-T)"
)


def command_of(data: Json) -> str:
    """The command whose result decides a node's verdict."""
    verify = (data.get("success_check") or {}).get("verify") or {}
    return str(verify.get("command") or data.get("run") or "")


def unfit_defaults(data: Json) -> tuple[str, ...]:
    """The keys under `defaults` that a node does not take. Proof would run a push five times."""
    command = command_of(data)
    unfit = () if kind_of(data) == "agent" else ("protect",)
    if not command or re.search(_ACTS_OUTSIDE, command):
        return (*unfit, "prove", "test_paths", "test_report")
    return unfit


def advise_on_check(draft: Draft, node: Node) -> None:
    command, verify = command_of(node.data), node.check.verify
    place = draft.place(node, *(("success_check", "verify", "command") if verify else ("run",)))
    is_check = command and (
        verify or node.feedback or node.is_proved or re.search(_RUNS_TESTS, command)
    )
    reads_output = verify.output_matches if verify else node.check.result_matches
    if is_check and not reads_output and (ending := _always_passes(command)):
        hint = "remove it, or write 'set -o pipefail' first" if "||" not in ending else "remove it"
        draft.warn(node, place, f"the check cannot fail, since it ends with '{ending}'", hint)
    if node.kind == "command" and is_check and not node.worktree:
        _advise_on_place(draft, node)
    if node.is_proved and (action := re.search(_ACTS_OUTSIDE, command)):
        message = f"proof runs the check several times, and so '{action[0].strip()}' too"
        draft.warn(node, place, message, "move that to a node of its own")
    _check_keys(draft, node, command)


def _always_passes(command: str) -> str:
    if {*"|;\n"}.isdisjoint(command):
        return ""
    bare = re.sub(_QUOTED, lambda found: "" if found[0][0] == "#" else "''", command)
    found = re.search(_LAST_WORD, re.sub(r"\d?>&\d", "", bare))
    if not found or re.search(r"\bexit [1-9$]|\bset -\w*e|pipefail", bare[: found.start()]):
        return ""
    # In `a && b | tail`, the first command can still fail.
    is_pipe = found[0].startswith("|") and not found[0].startswith("||")
    before = bare[: found.start()].rpartition("\n")[2]
    if is_pipe and "&&" in before and not re.search(_RUNS_TESTS, before.rpartition("&&")[2]):
        return ""
    return " ".join(found[0].split())


def _advise_on_place(draft: Draft, node: Node) -> None:
    if any("lanes." in template for _, template in node.templates()):
        return
    workers = [parent for parent in draft.parents(node) if parent.kind in ("agent", "merge")]
    if workers and all(worker.worktree for worker in workers):
        lane = workers[0].worktree
        message = f"runs in your checkout, so it cannot see the work in lane '{lane}'"
        draft.warn(node, draft.place(node, "run"), message, f"add 'worktree: {lane}'")


def _check_keys(draft: Draft, node: Node, command: str) -> None:
    proving = node.proving
    if not command and node.id not in draft.misread:
        for key in ("prove", "hidden_tests"):
            if node.data.get(key):
                hint = (
                    "add 'success_check.verify', or put it on the 'run' node that checks the work"
                )
                draft.error(node, draft.place(node, key), f"'{key}' needs a check to run", hint)
    if proving.protect and node.kind == "gate":
        draft.error(node, draft.place(node, "protect"), "a gate changes nothing to 'protect'")
    inside = proving.hidden.inside if proving.hidden else ""
    for path, value in ((("hidden_tests", "to"), inside), (("test_report",), proving.report)):
        if posixpath.isabs(value) or ".." in value.split("/"):
            message = f"'{path[-1]}' leads out of the project"
            draft.error(node, draft.place(node, *path), message, "give a relative path inside it")
