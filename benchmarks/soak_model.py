"""The model of soak.py: it works like an agent, fails at random, and counts what it delivered.

A reply depends on the conversation alone, so a repeated call cannot pass for a new one. Each task
is one tool call and then an answer. A review answers REDO at first, and that word marks the second
round wherever a feedback arc carries it.
"""

import json
import random
import re
import sys
import time
from collections import Counter
from decimal import Decimal
from typing import NamedTuple

from harness import HERE

sys.path.append(str(HERE.parent))
from tests.support.mock_api import MockAPI, Reply, claude_limit_headers

# Dollars for a million tokens in and out, on claude's default model.
PRICES = (2, 10)
ERROR_RATE = 0.15
MISHAPS = {
    **dict.fromkeys(("500", "502", "503", "529", "429"), 4),
    **dict.fromkeys(("drop at once", "drop midway"), 6),
    "usage limit": 4,
    "long outage": 1,
}
# Longer than a node's own tries last, so that the whole runtime is held.
OUTAGE_SECONDS = 30
LIMIT_SECONDS = 3


class Call(NamedTuple):
    node: str
    round: int
    is_answer: bool


class UnreliableModel(MockAPI):
    def __init__(self, seed: str) -> None:
        super().__init__()
        self.delivered = Counter[Call]()
        self.mishaps = Counter[str]()
        self.usd: dict[str, Decimal] = {}
        self.output_tokens = Counter[str]()
        self._chance = random.Random(seed)
        self._lasting: dict[bool, tuple[float, Reply]] = {}

    def record(self, request: object) -> None:
        """Whole requests would fill the memory."""

    def next_reply(self, body: str) -> Reply:
        is_claude = "messages" in json.loads(body)
        with self._lock:
            until, refusal = self._lasting.get(is_claude, (0, Reply()))
            if time.time() < until:
                return refusal
            if self._chance.random() < ERROR_RATE:
                return self._mishap(is_claude)
            return self._work(body, is_claude)

    def _mishap(self, is_claude: bool) -> Reply:
        (kind,) = self._chance.choices(list(MISHAPS), list(MISHAPS.values()))
        self.mishaps[kind] += 1
        if kind.isdigit():
            return Reply("try later", status=int(kind))
        if kind.startswith("drop"):
            midway = kind == "drop midway"
            return Reply(drop="midway" if midway else "at once", input_tokens=0, output_tokens=0)
        until = int(time.time()) + (OUTAGE_SECONDS if kind == "long outage" else LIMIT_SECONDS)
        if kind == "long outage":
            refusal = Reply("down", status=503)
        elif is_claude:
            window = self._chance.choice(["five_hour", "seven_day_sonnet"])
            refusal = Reply(status=429, headers=claude_limit_headers("rejected", until, 1, window))
        else:
            refusal = Reply(status=429, error={"type": "usage_limit_reached", "resets_at": until})
        self._lasting[is_claude] = (until, refusal)
        return refusal

    def _work(self, body: str, is_claude: bool) -> Reply:
        node, material = re.findall(r"TASK (\w+)(.*?)END", body)[-1]
        turn = 1 + ("REDO" in material)
        call = Call(node, turn, f"ran-{node}-{turn}" in body)
        tokens_in, tokens_out = self._chance.randint(500, 5000), self._chance.randint(10, 500)
        self.delivered[call] += 1
        self.output_tokens[node] += tokens_out
        if is_claude:
            price = Decimal(tokens_in * PRICES[0] + tokens_out * PRICES[1]) / 10**6
            self.usd[node] = self.usd.get(node, 0) + price
        command = f"echo round {turn} >> {node}.txt; printf ran-%s {node}-{turn}"
        if call.is_answer:
            first = "REDO" if node.startswith("review") else "DONE"
            text = "DONE after REDO" if turn == 2 else first
            return Reply(text, input_tokens=tokens_in, output_tokens=tokens_out)
        script = f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}))"
        return Reply(
            tool="Bash" if is_claude else "exec",
            input={"command": command} if is_claude else script,
            input_tokens=tokens_in,
            output_tokens=tokens_out,
        )
