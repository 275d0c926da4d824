"""Carries out proof for a node: the baseline before its agents, and the experiments after."""

import asyncio
import os
import re
import shutil
import time
from itertools import pairwise
from pathlib import Path

from plait.driver.comparison import Check, Comparison
from plait.driver.experiments import Done, Experiments, baseline_plan
from plait.driver.judged_work import Judged, JudgedWork
from plait.driver.values import Values
from plait.engine import records as r
from plait.engine.nodes import NodeState
from plait.engine.state import RunState
from plait.graph.placeholders import Unresolved
from plait.lanes.checkpoints import tree_of
from plait.process.git import GitError, ask
from plait.proof.sides import matching
from plait.proof.trees import changed_paths
from plait.runs.folder import RunFolder
from plait.text import well_formed
from plait.variables import current_environment

_NO_GIT = "there is no git repository here, so Plait cannot tell the old files from the new"
_ELSEWHERE = "the check runs outside the run's repository, so Plait has no record of its files"


class Prover:
    def __init__(self, state: RunState, folder: RunFolder, experiments: Experiments) -> None:
        self._state, self._folder, self._experiments = state, folder, experiments
        self._repository = state.created.repository
        self._values = Values(state, folder)
        self._work = JudgedWork(state, folder)

    async def before_agent(self, agent: NodeState) -> None:
        """Raises `Unresolved` if paying the agent would be in vain."""
        for check in self._work.checks_after(agent):
            try:
                root = self._work.root(self._work.check_cwd(check))
                command = self._command(check)
                if hidden := check.node.proving.hidden:
                    self._values.text(hidden.source, check)
            except Unresolved:
                continue  # It quotes a result that is not there yet, so its baseline comes later.
            proving = check.node.proving
            if not root and (proving.protect or proving.hidden):
                raise Unresolved(
                    f"'{check.id}' has protected or hidden files, but {self._why_none}"
                )
            if proving.hidden:
                self._hidden_tests(check, root)
            if root and check.node.is_proved and not self._state.is_rehearsal:
                await self._baseline(agent, check, root, command)

    @property
    def _why_none(self) -> str:
        return _ELSEWHERE if self._repository else _NO_GIT

    async def _baseline(self, agent: NodeState, check: NodeState, root: str, command: str) -> None:
        judged = self._work.by(check, root)
        is_new_lane = root != self._repository and not any(a.attempts for a in judged.agents)
        before = judged.before if any(a.attempts for a in judged.agents) else None
        if judged.follows_merge or (is_new_lane and judged.is_first):
            before = await self._base()
        if not before:
            return
        try:
            done = await self._experiments.run(baseline_plan(check, root, before), agent.id)
        except Unresolved:
            return
        if not done.result.passed and (program := self._lacks(check, root, judged, command, done)):
            raise Unresolved(
                f"the check of '{check.id}' cannot run, since there is no `{program}`; "
                "install it or mend the command, and resume with --retry-failed"
            )

    def _lacks(self, check: NodeState, root: str, judged: Judged, command: str, done: Done) -> str:
        """The program that the check will not find, whatever the agents do."""
        if any(not node.attempts for node in judged.commands if node is not check):
            return ""  # One of these may install it.
        cwd, finished = self._work.check_cwd(check), self._state.experiments[done.number].finished
        if program := done.missing_program:
            # The node's own folder may have it, though a clean copy does not.
            folders = (f"{top}/node_modules/.bin" for top in (cwd, root))
            path = os.pathsep.join([*folders, current_environment().get("PATH", "")])
            is_module = finished and finished.exit_code == 1
            found = shutil.which(
                os.path.join(cwd, program) if "/" in program else program, path=path
            )
            return "" if found and not is_module else program
        script = next(iter(command.split()), "")
        if not (
            finished and finished.exit_code == 127 and re.fullmatch(r"[\w.-]*/[\w./-]+", script)
        ):
            return ""
        tasks = [agent.node.prompt for agent in judged.agents or [check]]
        tasks += (text for text in self._state.inputs.values() if text not in command)
        is_the_task = any(os.path.basename(script) in task for task in tasks)
        return "" if is_the_task or os.path.exists(os.path.join(cwd, script)) else script

    async def _base(self) -> r.GitState:
        base = self._state.created.base_commit
        tree = await asyncio.to_thread(tree_of, self._repository, base)
        return r.GitState(self._repository, base, tree)

    def _command(self, check: NodeState) -> str:
        verify = check.node.check.verify
        return self._values.text(verify.command if verify else check.node.run, check)

    def _hidden_tests(self, check: NodeState, root: str) -> str:
        assert check.node.proving.hidden
        written = self._values.text(check.node.proving.hidden.source, check)
        path = Path(self._state.created.cwd, os.path.expanduser(written)).resolve()
        if not (path.is_file() or any(file.is_file() for file in path.rglob("*"))):
            raise Unresolved(f"the hidden tests of '{check.id}' are missing: {path} has no files")
        if path.is_relative_to(os.path.realpath(self._repository)):
            is_ignored = ask(self._repository, "check-ignore", "--quiet", str(path)) is not None
            if root == self._repository or not is_ignored:
                raise Unresolved(
                    f"an agent could read the hidden tests of '{check.id}'; "
                    f"move them out of the repository, from {path}"
                )
        return str(path)

    async def prove(self, node: NodeState) -> r.StepFinished:
        began = time.monotonic()
        try:
            proof = await self._prove(node)
        except (GitError, Unresolved) as error:
            proof = r.Proof(None, well_formed(str(error)), is_cut_short=True)
        return r.StepFinished(node.id, "exited", 0, seconds=time.monotonic() - began, proof=proof)

    async def _prove(self, node: NodeState) -> r.Proof:
        attempt, proving = node.attempts[-1], node.node.proving
        evidence = attempt.result("check") or attempt.work
        is_needed = bool(proving.protect or proving.hidden) and not self._state.is_rehearsal
        cwd = self._work.check_cwd(node)
        scripted = r.Proof(None, "its check was scripted, and never ran" * node.node.is_proved)
        if evidence and evidence.is_scripted and not attempt.before:
            return scripted
        if not (root := self._work.root(cwd)):
            return r.Proof(None, self._why_none, is_cut_short=is_needed)
        judged = self._work.by(node, root)
        before = await self._base() if judged.follows_merge else judged.before
        if not (before and (after := self._files_checked(node, root))):
            lacks_work = not (judged.agents or judged.commands)
            why = "no node works where it runs" if lacks_work else "its files were not recorded"
            return r.Proof(None, f"there is nothing to compare: {why}", is_cut_short=is_needed)

        if touched := await asyncio.to_thread(self._protected, node, before, after):
            return r.Proof(None, "", before=touched[0], protected=touched[1], put_back=touched[1])
        if not node.node.is_proved:
            return r.Proof(None, "", before=before.files)
        if evidence and evidence.is_scripted:
            return scripted
        hidden = self._hidden_tests(node, root) if proving.hidden else ""
        check = Check(node, root, os.path.relpath(cwd, root), self._command(node), hidden, after)
        handovers = [] if judged.follows_merge else judged.handovers
        comparison = Comparison(self._state, self._folder, self._experiments, check)
        return await comparison.proof(before, handovers)

    def _files_checked(self, node: NodeState, root: str) -> r.GitState | None:
        """As the check was given them, without what it wrote itself."""
        attempt = node.attempts[-1]
        if self._work.works_in(node) != root:
            lane = self._state.lanes.get(os.path.basename(root))
            return lane.checkpoint if lane and root != self._repository else None
        commit = attempt.result("commit")  # A hook may have changed them, for a second check.
        if commit and commit.after:
            return commit.after
        return attempt.after_work if node.node.check.verify or not node.node.run else attempt.before

    def _protected(
        self, node: NodeState, before: r.GitState, after: r.GitState
    ) -> tuple[str, list[str]] | None:
        """The tree to go back to, and the protected paths that differ from it."""
        if not node.node.proving.protect:
            return None
        if node.node.kind == "agent":
            before = self._given_to(node) or before
        paths = self._touched(node, before, after)
        return (before.files, [well_formed(path) for path in paths]) if paths else None

    def _touched(self, node: NodeState, before: r.GitState, after: r.GitState) -> list[str]:
        changed = changed_paths(self._repository, before.files, after.files)
        return matching(node.node.proving.protect, changed)

    def _given_to(self, agent: NodeState) -> r.GitState | None:
        """It does not answer for what the agents before it did, in any round."""
        given = next((a.before for a in agent.attempts if a.before), None)
        others = [a for node in self._work.agents_before(agent) for a in node.attempts]
        for last, following in pairwise(agent.attempts):
            theirs = {
                path
                for a in others
                if last.started.number < a.started.number < following.started.number
                if a.before and a.after_work
                for path in self._touched(agent, a.before, a.after_work)
            }
            left, found = last.after, following.before
            if not (theirs and given and left and found) or self._touched(agent, given, left):
                continue
            if theirs.issuperset(self._touched(agent, left, found)):
                given = found
        return given
