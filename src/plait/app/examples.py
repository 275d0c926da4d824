"""Having the user's agent write example requests for skills, once for each skill's content."""

from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from plait.app.events import Listener
from plait.app.execute import open_new, run_to_end
from plait.app.options import LegOptions, ResumeOptions
from plait.app.results import Result
from plait.app.resume import resume_run
from plait.driver.calls import Reply, prompt_from
from plait.driver.prompts import fenced
from plait.driver.starting import describe_run
from plait.engine import records as r
from plait.engine.nodes import NodeState, Phase
from plait.files import make_folder, read_excerpt, write_file
from plait.graph.model import Graph
from plait.home import home
from plait.planner import ceilings
from plait.runs.catalog import Run, read_run, run_named
from plait.settings import load_settings
from plait.skills import Skill
from plait.skills.examples import changing_examples, content_hash, load_examples
from plait.text import MIB, one_line, well_formed

EXAMPLES_EACH = 5

_SKILLS_IN_A_CALL = 20
_QUOTED_CHARACTERS, _EXAMPLE_CHARACTERS = 1500, 300
_ENTRY = {
    "type": "object",
    "required": ["skill", "examples"],
    "properties": {
        "skill": {"type": "integer"},
        "examples": {"type": "array", "items": {"type": "string"}},
    },
}
_SCHEMA = {
    "type": "object",
    "required": ["skills"],
    "properties": {"skills": {"type": "array", "items": _ENTRY}},
}


class Plan(NamedTuple):
    batches: list[dict[str, str]]
    """For each call, the text to quote of each skill, by its content hash."""
    unfinished: Run | None
    """An earlier run, which is resumed instead: it may hold a call that is paid for."""

    @property
    def skills(self) -> int:
        return sum(map(len, self.batches))

    @property
    def calls(self) -> int:
        if not self.unfinished:
            return len(self.batches)
        return sum(not node.is_settled for node in self.unfinished.state.nodes.values())


def plan_examples(skills: list[Skill]) -> Plan:
    """It first keeps whatever the latest run wrote, in case that was resumed or cut short."""
    latest = collect_examples()
    written, quotes = load_examples().written, {}
    for skill in skills:
        document = skill.read()
        if (key := content_hash(document)) not in written:
            about = f"{skill.description} {document.text_of('when_to_use')}"[:_QUOTED_CHARACTERS]
            quotes[key] = f"{skill.name}: {about}\n{document.body[:_QUOTED_CHARACTERS]}"
    items, batches = iter(quotes.items()), []
    while batch := dict(islice(items, _SKILLS_IN_A_CALL)):
        batches.append(batch)
    is_unfinished = latest and batches and latest.status not in ("PASS", "FAIL")
    return Plan(batches, latest if is_unfinished else None)


def write_examples(
    plan: Plan, runtime: str, model: str | None, options: LegOptions, listener: Listener
) -> Result:
    try:
        if plan.unfinished:
            return resume_run(
                plan.unfinished.folder, ResumeOptions(**options.remembered()), listener
            )
        created, settings = _describe(plan, runtime, model, options), load_settings()
        write_file(home() / "examples-run", created.run_id.encode())
        return run_to_end(open_new(created, settings, wait=False), settings, listener)
    finally:
        collect_examples()


def _describe(plan: Plan, runtime: str, model: str | None, options: LegOptions) -> r.RunCreated:
    common = {"runtime": runtime, "permission_mode": "plan", "output_schema": _SCHEMA}
    common |= {"model": model} if model else {}
    nodes, inputs, outfits = [], dict[str, str](), {}
    for number, batch in enumerate(plan.batches, 1):
        name = f"examples{number}"
        quotes = fenced({f"skill {n}": text for n, text in enumerate(batch.values(), 1)})
        prompt = prompt_from("example_requests", count=str(EXAMPLES_EACH), skills=quotes)
        inputs |= {name: well_formed(prompt), f"{name}_hashes": " ".join(batch)}
        nodes.append({"id": name, "prompt": f"{{{{ inputs.{name} }}}}", **common})
        outfits[name] = r.Outfit(ceilings.for_assessor(runtime))
    graph = Graph({"name": "skill-examples", "nodes": nodes})
    definition = r.Definition(graph.data, "", "", inputs, r.PlanOptions(), outfits)
    # Not in the project, whose own instructions would then reach the agent.
    make_folder(cwd := home() / "skills")
    return describe_run(
        graph,
        definition,
        str(cwd),
        runtime=runtime,
        continue_on_fail=True,
        flags=options.remembered(),
    )


def collect_examples() -> Run | None:
    """Keeps the answers of the latest run, and gives that run. Doing it again changes nothing."""
    if not (folder := run_named(read_excerpt(home() / "examples-run", 200))):
        return None
    run = read_run(folder)
    with changing_examples() as examples:
        for node in run.state.nodes.values():
            examples.written.update(_answers(run, node) | examples.written)
    return run


def _answers(run: Run, node: NodeState) -> dict[str, list[str]]:
    if node.phase is not Phase.PASSED or not node.current:
        return {}
    keys = dict(enumerate(run.state.created.definition.inputs[f"{node.id}_hashes"].split(), 1))
    reply, answers = Reply(read_excerpt(run.folder.reply(node.current), MIB), run.state), {}
    for entry in (reply.value or {}).get("skills", ()):
        with suppress(KeyError):  # A number that the model made up.
            texts = (one_line(text, _EXAMPLE_CHARACTERS) for text in entry["examples"])
            if kept := list(dict.fromkeys(filter(None, texts)))[:EXAMPLES_EACH]:
                answers[keys[entry["skill"]]] = kept
    return answers
