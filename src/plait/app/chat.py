"""A conversation about a project, in which a goal becomes a plan that the user may run."""

from plait.app.calls import call_drivers
from plait.app.events import Listener
from plait.app.goals import Plan, plan_apart, plan_options, run_plan
from plait.app.options import GoalOptions
from plait.app.results import Result
from plait.capabilities import DEFAULT_RUNTIME
from plait.driver.starting import require_planner
from plait.engine import records as r
from plait.money import Cost
from plait.planner.chatting import Conversation, Turn
from plait.planner.goals import first_cycle
from plait.planner.project import build_evidence
from plait.runs.trust import forget
from plait.settings import load_settings


class Chat:
    def __init__(self, options: GoalOptions, cwd: str, listener: Listener) -> None:
        self._runtime = options.runtime or DEFAULT_RUNTIME
        require_planner(self._runtime)
        self._cwd = cwd
        self._listener = listener
        self._settings = load_settings()
        self._flags = options.remembered()
        self._choices = plan_options(options, cwd, self._settings)
        drivers = call_drivers(listener, use_api_key=options.use_api_key)
        limits = r.Limits(allows_extra_usage=self._settings.allow_extra_usage)
        self._conversation = Conversation(self._runtime, cwd, limits, drivers)

    @property
    def cost(self) -> Cost:
        """With its plans and runs."""
        return self._conversation.cost

    def say(self, line: str) -> Turn:
        return self._conversation.say(line)

    def plan(self, goal: str) -> Plan:
        """Follow it with `run` or `drop`."""
        evidence = build_evidence(self._cwd, self._choices.verify_cmd, "disclosed", "chat-confirm")
        created = first_cycle(
            r.Goal(goal, self._choices, evidence), {}, self._cwd, self._runtime, self._flags
        )
        return plan_apart(created, self._settings, self._listener, wait=False)

    def run(self, plan: Plan) -> Result:
        result = run_plan(plan, self._settings, self._listener)
        folder, state, status = result.run
        verdicts = ", ".join(f"{node.id} {node.verdict}" for node in state.in_order())
        self._close(state.cost, f"The plan ran in {folder.path}: {status} ({verdicts}).")
        return result

    def drop(self, plan: Plan, reason: str) -> None:
        forget(plan.folder.id)
        self._close(plan.state.cost, reason)

    def _close(self, cost: Cost, outcome: str) -> None:
        self._conversation.cost += cost
        self._conversation.remember("Plait", outcome)
