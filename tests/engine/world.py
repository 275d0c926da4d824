"""Random graphs, and a pretend driver that runs them on the real engine without any I/O."""

import json
import random
from decimal import Decimal

from plait.engine import records as r
from plait.engine.decide import Engine, Question
from plait.engine.reopening import next_leg
from plait.engine.state import fold
from plait.graph.keys import CAUSES
from plait.graph.load import parse_graph
from plait.graph.problems import Source
from plait.money import UNKNOWN, Cost
from plait.runs.journal import encode_record

REFUSALS = ("usage_limit", "rate_limit", "overload", "outage")


def _random_node(rng, name, earlier, depth):
    node = {
        "id": name,
        "depends_on": rng.sample(earlier, min(len(earlier), rng.choice([0, 1, 1, 2, 3]))),
    }
    if rng.random() < 0.15:
        node["when"] = "true"  # The world decides.
    if rng.random() < 0.2:
        node["trigger_rule"] = rng.choice(["none_failed", "all_done"])
    kind = rng.choices(["agent", "command", "gate", "fan-out"], [6, 2, 1, 1 if depth < 2 else 0])[0]
    if kind == "gate":
        return node | {"type": "gate"}
    if kind == "fan-out":
        nodes = _random_nodes(rng, rng.randint(1, 3), depth + 1)
        items = list(range(rng.randint(0, 3)))
        node |= {"need": rng.randint(1, len(items))} if items and rng.random() < 0.6 else {}
        return node | {
            "for_each": items,
            "nodes": nodes,
            "exit": nodes[-1]["id"],
        }
    node |= {"run": "true"} if kind == "command" else {"prompt": "p"}
    if kind == "agent" and rng.random() < 0.2:
        node["runtime"] = "codex"
    elif kind == "agent" and rng.random() < 0.3:
        node["model"] = rng.choice(["opus", "sonnet"])
    if kind == "agent" and rng.random() < 0.4:
        entries = [{"runtime": "codex"}, {"runtime": "opencode"}, {"runtime": "claude"}]
        node["fallback"] = rng.sample([*entries, {"model": "sonnet"}], rng.randint(1, 3))
    node["success_check"] = {"exit_zero": True, "result_matches": "x"}
    if rng.random() < 0.4:
        node["success_check"]["verify"] = {"command": "true"}
    if rng.random() < 0.4:
        node["retry"] = {"max": rng.randint(1, 2), "on": rng.sample(CAUSES, 5)}
        node["retry"]["backoff"] = rng.choice(["0s", "5s"])
    return node


def _random_nodes(rng, count, depth):
    nodes = []
    for number in range(count):
        nodes.append(_random_node(rng, f"n{number}", [node["id"] for node in nodes[-4:]], depth))
    for node in nodes:
        if node["depends_on"] and "for_each" not in node and rng.random() < 0.7:
            target = rng.choice([nodes[0]["id"], *node["depends_on"]])
            node["feedback"] = {"rerun": target, "max": rng.randint(1, 3)}
    return nodes


def _declarers(nodes):
    for node in nodes:
        yield from [node] if "feedback" in node else _declarers(node.get("nodes", []))


def random_graph(rng):
    """Feedback arcs are dropped, one at a time, until the graph is valid."""
    nodes = _random_nodes(rng, rng.randint(1, 8), 0)
    data = {"on_fail": rng.choice(["halt", "continue", "continue"]), "nodes": nodes}
    while not (graph := parse_graph(Source("g.json", json.dumps(data))).graph):
        del rng.choice(list(_declarers(nodes)))["feedback"]
    return graph


class World:
    """What a job does follows from the seed and the job alone, so a crash cannot change it."""

    def __init__(self, seed, records, limits, *, with_interruptions=True, watch=None):
        self.seed = seed
        self.records = list(records)
        self.state = fold(self.records)
        self.limits = limits
        self.with_interruptions = with_interruptions
        self.watch = watch or (lambda state, record: None)
        self.now = max(record.at for record in records)

    @classmethod
    def new(cls, seed, graph=None, limits=None, **options):
        rng = random.Random(seed)
        graph = graph or random_graph(rng)
        created = r.RunCreated(
            r.FORMAT, "run", r.Definition(graph.data, "g", ""), "/", "seed", at=1
        )
        return cls(seed, [created], limits or r.Limits(rng.randint(1, 4), wait=True), **options)

    def chance(self, *key):
        return random.Random(repr((self.seed, *key)))

    def commit(self, record):
        record.at = self.now
        encode_record(record)
        self.watch(self.state, record)
        self.records.append(record)
        self.state.apply(record)
        assert len(self.records) < 20_000, "it never ends"

    def leg(self, stop_after=None, **resume):
        self.commit(next_leg(self.state, self.limits, **resume))
        engine = Engine(self.state)
        while True:
            if stop_after is not None and len(self.records) >= stop_after:
                self.commit(r.StopRequested())
                stop_after = None
            for decision in engine.decide(self.now):
                self.commit(self.answer(decision) if isinstance(decision, Question) else decision)
            if engine.is_over():
                self.commit(engine.conclusion())
                return self.records[-1].outcome
            if self.state.running:
                node = min(self.state.running.values(), key=self.duration)
                self.commit(self.finish(node, node in engine.to_cancel()))
            elif (moment := engine.wakes_at()) is not None:
                self.now = moment
            elif self.state.questions and not self.state.halted_by:
                node = min(self.state.questions.values(), key=lambda node: node.order)
                self.commit(r.QuestionAnswered(node.id, "yes"))
            else:
                gate = min(self.state.waiting_gates.values(), key=lambda node: node.order)
                self.commit(r.GateDecided(gate.id, self.chance(gate.id, gate.round).random() < 0.6))

    def answer(self, question):
        node = question.node
        if question.about == "for_each":
            return r.FannedOut(node.id, node.node.fan_out.source)
        is_met = self.chance("when", node.id, node.round).random() < 0.6
        return r.ConditionMet(node.id) if is_met else r.NodeSkipped(node.id, "no")

    def duration(self, node):
        return self.chance(
            "time", node.id, len(node.attempts), len(node.attempts[-1].steps)
        ).random()

    def finish(self, node, is_stopped):
        attempt = node.attempts[-1]
        rng = self.chance(node.id, len(node.attempts), len(attempt.steps))
        if attempt.steps:
            end = (
                "stopped"
                if is_stopped
                else rng.choices(["exited", "timeout", "lost"], [18, 1, 1])[0]
            )
            return r.StepFinished(node.id, end, int(rng.random() < 0.2))
        work = r.WorkFinished(node.id, "stopped" if is_stopped else "exited", 0, ended=self.now)
        is_agent = attempt.started.kind == "agent"
        mishaps = ["mismatch", "exit", "timeout"]
        mishaps += ["lost", "extra_usage", *REFUSALS] * (is_agent and self.with_interruptions)
        mishap = rng.choices(["", *mishaps], [20, 6, *[1] * (len(mishaps) - 1)])[0]
        if is_agent:
            work.cost = (
                Cost(Decimal(rng.randint(1, 30)) / 100) if node.choice.can.holds_budget else UNKNOWN
            )
            work.session, work.used_tools = (
                r.Session(attempt.started.session_id),
                rng.random() < 0.5,
            )
        budget = attempt.started.budget_usd
        is_over_budget = budget and work.cost.usd > budget
        if is_over_budget:
            work.cost = Cost(min(work.cost.usd, budget + ONE_REPLY))
        if is_stopped:
            return work
        if mishap in ("timeout", "lost"):
            work.end, work.cost = mishap, UNKNOWN if is_agent else work.cost
        elif mishap in REFUSALS:
            work.problem = mishap
            if mishap == "usage_limit":
                work.resets_at, work.limited_model = self.now + 60, rng.choice(["", "opus"])
        elif is_over_budget:
            work.problem = "budget"
        if mishap == "extra_usage":
            work.is_extra_usage, work.resets_at = True, self.now + 60
        work.mismatch, work.exit_code = mishap == "mismatch", int(mishap == "exit")
        work.question = "QUESTION: so?" * (is_agent and rng.random() < 0.1)
        return work

    def verdicts(self):
        return {node.id: node.verdict for node in self.state.in_order()}


# In this world an agent checks its budget after each cent.
ONE_REPLY = Decimal("0.01")
