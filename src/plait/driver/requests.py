"""Builds the work for a node's next job: its request, its command, or its git task."""

import os
import re

import msgspec

from plait.driver import prompts
from plait.driver.changes import spans_to_merge
from plait.driver.providers import effort_for_default_model, provider_settings
from plait.driver.questions import question_spans
from plait.driver.sandboxing import Sandboxes, is_sandboxed
from plait.driver.staging import AGENTS_PLUGIN, SKILLS_PLUGIN, Stage
from plait.driver.values import TOO_LONG, Values, branch_of
from plait.engine.nodes import Attempt, NodeState
from plait.engine.state import RunState
from plait.executor.interface import GIT_TIMEOUT, GitTask, Locate, Sandbox, Shell, Work
from plait.graph.model import MAX_PROMPT_BYTES
from plait.graph.outputs import as_text
from plait.graph.placeholders import Unresolved
from plait.graph.shell import build_command, check_variable
from plait.runs.folder import RunFolder
from plait.runtimes.interface import Request, ToolCeiling
from plait.text import Span, encode, one_line

CONFLICTS_FILE = "conflicts.json"
_RESOLVER_TOOLS = ("Read", "Glob", "Grep", "Edit", "Write")
_ENTERS_LANE = re.compile(r"""\bcd +["']?(\{\{ *lanes\.[^}]*\.path *\}\})""")


class Requests:
    """Its methods raise `Unresolved` for a template that cannot be filled in."""

    def __init__(self, state: RunState, folder: RunFolder, locate: Locate = str) -> None:
        self._state = state
        self._folder = folder
        self._locate = locate
        self._values = Values(state, folder, locate)
        # A working directory is worked out and checked here, and only then located.
        self._here = Values(state, folder)
        self._sandboxes = Sandboxes(state, folder)

    def cwd(self, node: NodeState) -> str:
        own, lane = self._here.text(node.node.cwd, node), node.node.worktree
        base = str(self._folder.lane(lane)) if lane else self._state.created.cwd
        cwd = os.path.join(base, own) if own else base
        if "\0" in cwd:
            raise Unresolved("'cwd' holds a NUL character")
        if lane and not f"{os.path.realpath(cwd)}/".startswith(f"{os.path.realpath(base)}/"):
            raise Unresolved(f"'cwd' leads out of lane '{lane}': {one_line(own, 200)}")
        return cwd

    def check_cwd(self, node: NodeState) -> str:
        verify = node.node.check.verify
        own = self._here.text(verify.cwd, node) if verify else ""
        return os.path.join(self._state.created.cwd, own) if own else self.cwd(node)

    def _env(self, node: NodeState) -> dict[str, str]:
        env = {name: self._values.text(template, node) for name, template in node.node.env.items()}
        for name, value in env.items():
            check_variable(value, f"the value of {name}")
        env |= {"PLAIT_RUN_ID": self._state.id, "PLAIT_NODE_ID": node.id}
        if node.node.worktree:
            env["PLAIT_LANE"] = node.node.worktree
        elif self._state.created.repository and not self._state.flags.get("temporal"):
            env["PLAIT_REPO"] = self._state.created.repository
        return env

    def _lane_around(self, path: str) -> str:
        """Located. Empty for a path that is in no lane."""
        if not path.startswith(top := f"{self._folder.worktrees}/"):
            return ""
        return self._locate(top + path.removeprefix(top).partition("/")[0])

    def _sandbox(self, node: NodeState, cwd: str, lane: str) -> Sandbox | None:
        flags, repository = self._state.flags, self._state.created.repository
        # A worker gives a node without a lane a worktree too.
        is_sent = flags.get("temporal") and is_sandboxed(node.node, flags)
        if is_sent and not lane and f"{os.path.normpath(cwd)}/".startswith(f"{repository}/"):
            lane = self._locate(repository)
        return self._sandboxes.for_node(node, lane)

    def _shell(self, node: NodeState, template: str, cwd: str, timeout: float) -> Work:
        command = build_command(self._values.pieces(template, node))
        env = self._env(node) | command.env
        if node.rejected:
            output = prompts.failure_output(self._folder, node.rejected)
            env["PLAIT_LAST_OUTPUT"] = output.replace("\0", "")
        entered = {self._here.text(token, node) for token in _ENTERS_LANE.findall(template)}
        lane = self._lane_around(entered.pop() if len(entered) == 1 else cwd)
        sandbox = self._sandbox(node, cwd, lane)
        return Work(Shell(command.text), self._locate(cwd), timeout, env, lane, sandbox)

    def work(self, node: NodeState, attempt: Attempt) -> Work:
        spec, cwd = node.node, self.cwd(node)
        if spec.kind == "command":
            return self._shell(node, spec.run, cwd, spec.timeout)
        if attempt.started.kind == "merge":
            return self._merge(node, attempt)
        request, lane = self._request(node, attempt), self._lane_around(cwd)
        sandbox = self._sandbox(node, cwd, lane)
        return Work(request, self._locate(cwd), spec.timeout, self._env(node), lane, sandbox)

    def _merge(self, node: NodeState, attempt: Attempt) -> Work:
        names = [name for name in self._state.lanes_above(node) if name != node.node.worktree]
        lanes = [
            {
                "name": name,
                "path": self._locate(str(self._folder.lane(name))),
                "branch": branch_of(self._state, name),
                "spans": spans,
                "is_closed": not (name in self._state.lanes and self._state.lanes[name].exists),
            }
            for name, spans in spans_to_merge(self._state, names).items()
        ]
        return self._in_lane(
            node,
            "merge_lanes",
            node.node.timeout,
            lanes=lanes,
            message=self._message(node),
            on_conflict=node.node.on_conflict,
            conflicts_file=f"{self._folder.attempt(attempt)}/{CONFLICTS_FILE}",
            marked=msgspec.to_builtins(node.conflict),
            is_resolved=node.resolver == "done",
        )

    def _message(self, node: NodeState) -> str:
        return self._values.text(node.node.commit_message, node).replace("\0", "").strip()

    def check(self, node: NodeState) -> Work:
        verify = node.node.check.verify
        assert verify
        return self._shell(node, verify.command, self.check_cwd(node), verify.timeout)

    def evidence(self, node: NodeState, instead: str = "") -> Work:
        """The command that decides its verdict, or another in that one's place."""
        spec, verify = node.node, node.node.check.verify
        command, timeout = (verify.command, verify.timeout) if verify else (spec.run, spec.timeout)
        return self._shell(node, instead or command, self.check_cwd(node), timeout)

    def commit(self, node: NodeState) -> Work:
        subject = f"{node.id}: {as_text(node.item)}" if node.group else f"Changes from {node.id}"
        message = self._message(node) or one_line(subject.replace("\0", ""), 72)
        message += f"\n\nPlait-Run: {self._state.id}"
        return self._in_lane(node, "commit_lane", GIT_TIMEOUT, message=message)

    def _in_lane(self, node: NodeState, task: str, timeout: float, **arguments: object) -> Work:
        path = self._locate(str(self._folder.lane(node.node.worktree)))
        action = GitTask(task, {"path": path, **arguments})
        sandbox = self._sandboxes.for_git(node.node.worktree, path)
        return Work(action, path, timeout, self._env(node), sandbox=sandbox)

    def _request(self, node: NodeState, attempt: Attempt) -> Request:
        spec, started, outfit = node.choice, attempt.started, self._state.outfit(node)
        ceiling = None if outfit.ceiling is None else msgspec.convert(outfit.ceiling, ToolCeiling)
        # Under a ceiling the prompt's author is a model, so all of it is data.
        prompt = [
            Span(piece.text, piece.origin == "data" or ceiling is not None)
            for piece in self._values.pieces(spec.prompt, node)
        ]
        if sum(len(encode(span.text)) for span in prompt) > MAX_PROMPT_BYTES:
            raise Unresolved(TOO_LONG)
        if "{{" in spec.model:
            filled = one_line(self._values.text(spec.model, node), 80)
            raise Unresolved(f"'model' comes to '{filled}', which is not a model's name")
        prompt += prompts.conflict(node)
        stage = Stage(self._folder, self._state.definition.staged, self._locate)
        plugins = [AGENTS_PLUGIN] * bool(outfit.agent) + [SKILLS_PLUGIN] * outfit.has_library
        readable = [skill.folder for skill in outfit.skills if skill.folder]
        plugin_folders = tuple(map(stage.restore, plugins))
        readable_folders = tuple(map(stage.restore, readable)) + plugin_folders * outfit.has_library
        # A session that is taken up again has its skills already.
        prompt += [] if node.unfinished else prompts.skills(outfit, stage)
        is_here = not self._state.flags.get("temporal")
        effort = spec.effort
        if is_here and not spec.model:
            effort = effort_for_default_model(spec.runtime, effort)
        return Request(
            prompt + question_spans(node) + prompts.additions(self._folder, node),
            started.session_id,
            resume=started.resumes.id if started.resumes else "",
            fork=started.forks,
            permission_mode=spec.permission_mode,
            allowed_tools=spec.allowed_tools or _RESOLVER_TOOLS * (spec.kind == "merge"),
            agent=outfit.agent if ceiling else spec.agent,
            model=spec.model,
            effort=effort,
            budget_usd=started.budget_usd,
            output_schema=spec.output_schema,
            ceiling=ceiling,
            plugin_folders=plugin_folders,
            readable_folders=readable_folders,
            # A worker's provider is its own business.
            provider_settings=provider_settings(spec.runtime) if ceiling and is_here else (),
        )
