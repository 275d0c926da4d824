"""A conversation in which each line is answered, or turned into a goal."""

import shutil
from collections.abc import Callable
from typing import NamedTuple

from plait.driver.calls import Question, create_call, finish_call, prompt_from
from plait.driver.leg import Driver
from plait.driver.prompts import fenced
from plait.engine import records as r
from plait.errors import PlaitError
from plait.home import home
from plait.money import FREE
from plait.planner import ceilings
from plait.runs.folder import RunFolder
from plait.runs.trust import forget
from plait.runs.writer import RunWriter, new_run_id

_MEMORY_CHARACTERS = 60_000

_TEXT = {"type": "string"}
_SCHEMA = {
    "type": "object",
    "required": ["mode"],
    "properties": {
        "mode": {"type": "string", "enum": ["converse", "graph"]},
        "reply": _TEXT,
        "goal": _TEXT,
    },
}


class Turn(NamedTuple):
    reply: str = ""
    goal: str = ""


class Conversation:
    def __init__(
        self, runtime: str, cwd: str, limits: r.Limits, driver_for: Callable[[RunWriter], Driver]
    ) -> None:
        self.cost = FREE
        self._runtime = runtime
        self._cwd = cwd
        self._limits = limits
        self._driver_for = driver_for
        self._history: list[str] = []

    def remember(self, speaker: str, text: str) -> None:
        self._history.append(f"{speaker}: {text}")

    def say(self, line: str) -> Turn:
        earlier = "\n\n".join(self._history)[-_MEMORY_CHARACTERS:]
        prompt = prompt_from("chat", history=fenced({"conversation so far": earlier}), line=line)
        folder = RunFolder(home() / "chats" / new_run_id())
        question = Question("assistant", prompt, _SCHEMA, ceilings.for_planner(False))
        create_call(folder, question, self._runtime, self._cwd)
        reply = finish_call(folder, self._limits, self._driver_for)
        self.cost += reply.state.cost
        shutil.rmtree(folder.path)
        forget(folder.id)
        if reply.text is None:
            raise PlaitError(reply.ending.detail)
        answer = reply.value or {}
        goal, text = answer.get("goal"), answer.get("reply")
        self.remember("user", line)
        if answer.get("mode") == "graph" and isinstance(goal, str) and goal.strip():
            self.remember("assistant, as a goal to plan", goal)
            return Turn(goal=goal)
        text = text if isinstance(text, str) and answer.get("mode") == "converse" else reply.text
        self.remember("assistant", text)
        return Turn(reply=text)
