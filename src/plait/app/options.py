"""What a caller can choose. Each field is a flag of the same name."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from plait.engine.records import Json
from plait.errors import PlaitError
from plait.own_runtimes import is_runtime, runtime_names
from plait.settings import Settings
from plait.text import listed

Amount = Annotated[float, Meta(ge=0, lt=1e12)]
Count = Annotated[int, Meta(ge=0)]
Text = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]

# Later legs keep these, unless they are given again.
_REMEMBERED = (
    "concurrency",
    "budget_usd",
    "max_calls",
    "reserve",
    "use_api_key",
    "allow_extra_usage",
    "sandbox",
)
_FLAG_OF = {"rerun": "--from", "inputs": "--input"}
_FLAG_OF |= dict.fromkeys(("is_from_server", "times_asked", "trees"), "")


class LegOptions(Struct, frozen=True, kw_only=True):
    concurrency: int | None = None
    budget_usd: Amount | None = None
    max_calls: Count | None = None
    reserve: Annotated[float, Meta(ge=0, lt=100)] | None = None
    wait: bool = False
    wait_limits: bool = False
    detach: bool = False
    use_api_key: bool = False
    allow_extra_usage: bool = False
    sandbox: bool = False
    temporal: str | None = None
    git_remote: str | None = None

    @property
    def waiting(self) -> bool | Literal["limits"]:
        return "limits" if self.wait_limits and not self.wait else self.wait

    def remembered(self) -> Json:
        """Those that were given. The journal tells an absent key from 0."""
        given = {name: getattr(self, name) for name in _REMEMBERED}
        return {
            name: value for name, value in given.items() if value is not None and value is not False
        }

    def cluster_flags(self, settings: Settings, was: Json | None = None) -> Json:
        """The setting is for new runs. One that has begun stays where it `was`, flags aside."""
        before = {"temporal": settings.temporal} if was is None else was
        address = before.get("temporal") if self.temporal is None else self.temporal
        if not address or address == "off":
            if self.git_remote:
                raise PlaitError("--git-remote goes with --temporal")
            return {"temporal": ""} if was and was.get("temporal") else {}
        remote = self.git_remote or before.get("git_remote") or settings.git_remote
        return {"temporal": address, "git_remote": remote}

    def as_flags(self) -> list[str]:
        """The same options as a command line, for a message that offers to repeat a request."""
        words = []
        for field in msgspec.structs.fields(self):
            value = getattr(self, field.name)
            flag = _FLAG_OF.get(field.name, f"--{field.name.replace('_', '-')}")
            if isinstance(value, dict):
                value = [f"{name}={text}" for name, text in value.items()]
            if value is None or value is False or not flag:
                continue
            for one in value if isinstance(value, list) else [value]:
                words.append(flag if one is True else f"{flag}={one}")
        return words


class GraphOptions(LegOptions, frozen=True, kw_only=True):
    inputs: dict[str, str] = {}
    runtime: str | None = None

    def __post_init__(self) -> None:
        if self.runtime is not None and not is_runtime(self.runtime):
            known = listed(runtime_names())
            raise PlaitError(f"unknown runtime '{self.runtime}'; there are {known}")


class RunOptions(GraphOptions, frozen=True, kw_only=True):
    continue_on_fail: bool = False
    rehearse: str | None = None  # The path of the replies.


class ResumeOptions(GraphOptions, frozen=True, kw_only=True):
    approve: list[Text] = []
    reject: list[Text] = []
    answer: Text | None = None
    note: Text | None = None
    times_asked: int | None = None  # Refuses a decision if the gate has asked again since.
    trees: dict[str, str] | None = None  # Refuses one if these lanes hold other files by now.
    retry_failed: bool = False
    skip: list[Text] = []
    rerun: list[Text] = []
    reload: bool = False
    take_env: list[str] = []
    # A person who mends a run may add variables. A server's are not chosen for the run.
    is_from_server: bool = False
    verify_cmd: str | None = None
    verify_timeout: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_deciding = self.approve or self.reject or self.answer
        require_none(
            {
                "--approve, --reject, --answer and --retry-failed go one at a time": (
                    sum(map(bool, (self.approve, self.reject, self.answer, self.retry_failed))) > 1
                ),
                "--note goes with --approve, --reject or --answer": (
                    self.note is not None and not is_deciding
                ),
                "--answer needs the answer: add --note TEXT": (
                    self.answer and not (self.note or "").strip()
                ),
                "--skip changes what follows it, so it cannot go with a gate or --reload": (
                    self.skip and (self.approve or self.reject or self.reload)
                ),
                "a gate cannot be decided while --from or --reload changes what it saw": (
                    is_deciding and (self.rerun or self.reload)
                ),
                "a run keeps its inputs; to change one, add --reload": (
                    self.inputs and not self.reload
                ),
            }
        )

    @property
    def reopens_work(self) -> bool:
        return bool(self.retry_failed or self.rerun or self.reload or self.skip)


class GoalOptions(GraphOptions, frozen=True, kw_only=True):
    verify_cmd: str | None = None
    verify_timeout: str | None = None
    accept_no_build_evidence: bool = False
    accept_loaded_user_config: bool = False
    max_cycles: int = 1
    max_goal_budget_usd: Amount | None = None
    continue_on_fail: bool = False
    allow_tool: list[str] = []
    isolate: bool = False
    skills: Literal["route", "activate", "off"] | None = None
    no_skill_activation: bool = False
    project_skills: bool = False
    no_agent_mapping: bool = False
    no_agent: list[str] = []
    project_agents: bool = False


Options = TypeVar("Options", bound=LegOptions)


def checked(kind: type[Options], given: dict[str, Any]) -> Options:
    """For values that no command line has vetted."""
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        problem, _, name = str(error).partition(" - at `$.")
        raise PlaitError(f"{name.rstrip('`')}: {problem}".removeprefix(": ")) from None


def require_none(faults: dict[str, object]) -> None:
    """Raises the first message whose condition holds."""
    if fault := next((message for message, applies in faults.items() if applies), None):
        raise PlaitError(fault)
