"""Every key of a graph, a fragment or a scripted reply, for the decoder and the JSON Schema."""

from typing import Any

from plait.capabilities import CAPABILITIES
from plait.graph.problems import Report
from plait.graph.shapes import (
    Blankable,
    Choice,
    Data,
    Duration,
    Either,
    Fields,
    Flag,
    FlagOr,
    FlagOrFields,
    FlagOrText,
    Glob,
    InnerPath,
    Json,
    Key,
    Later,
    ListOf,
    MapOf,
    Name,
    Number,
    Pattern,
    PlainPath,
    Text,
    Word,
    near_miss,
)
from plait.graph.tree import Items, Map, Scalar, Value, is_null

CAUSES = (
    "nonzero_exit",
    "result_mismatch",
    "verify_failed",
    "tool_denied",
    "output_error",
    "run_error",
    "timeout",
    "budget_exceeded",
)
PERMISSION_MODES = ("dontAsk", "acceptEdits", "auto", "bypassPermissions", "manual", "plan")

# Ignoring one of these would drop a check, an edge or a bound.
_HOMES = {
    "verify": "under a node's 'success_check'",
    "exit_zero": "under a node's 'success_check'",
    "result_matches": "under a node's 'success_check'",
    "no_denials": "under a node's 'success_check'",
    "expect_exit": "under 'success_check.verify'",
    "output_matches": "under 'success_check.verify'",
    "rerun": "under a node's 'feedback'",
    **dict.fromkeys(
        ("success_check", "depends_on", "feedback", "for_each", "max_items", "when"),
        "directly on a node",
    ),
    **dict.fromkeys(("trigger_rule", "output_schema", "hidden_tests"), "directly on a node"),
}


def _could_stand(key: str, holder: Map) -> bool:
    """Where `nodes` has no place, a word such as `notes` is not a try at it."""
    if key in ("nodes", "exit", "run", "use") and "prompt" in holder:
        return False
    return key not in holder


def _unknown_key(holder: Map, name: str, fields: Fields, report: Report) -> None:
    place, message = holder.keys[name], f"unknown key '{name}'"
    if name in _HOMES:
        report.error(place, f"'{name}' is in the wrong place", f"it belongs {_HOMES[name]}")
    elif meant := near_miss(name, fields.keys):
        say = report.error if _could_stand(meant, holder) else report.warn
        say(place, message, f"did you mean '{meant}'? Your own keys can start with 'x-'")
    elif name in ("prove", "protect"):
        hint = "it belongs directly on a node, or under 'defaults'"
        report.error(place, f"'{name}' is in the wrong place", hint)
    elif name in DEFAULTS.keys:
        report.warn(place, f"'{name}' is ignored here", "it belongs on a node, or under 'defaults'")
    elif name in GRAPH.keys and name not in ("name", "version"):
        report.warn(place, f"'{name}' is ignored here", "it belongs at the top of the graph")
    else:
        report.warn(place, f"{message} is ignored", f"remove it, or call it 'x-{name}'")


def _fields(**keys: Key) -> Fields:
    return Fields({name.rstrip("_"): key for name, key in keys.items()}, _unknown_key)


class _Runtime(Text):
    def fault(self, text: str, key: str) -> tuple[str, str] | None:
        if text in CAPABILITIES:
            return None
        from plait.own_runtimes import runtime_names

        if not (fault := Choice(*runtime_names()).fault(text, key)):
            return None
        return fault[0], f"{fault[1]}{'' if '?' in fault[1] else ', or add it to your settings'}"

    def schema(self) -> Json:
        return {"anyOf": [{"enum": list(CAPABILITIES)}, {"type": "string"}]}


class _Fallbacks(ListOf):
    def decode(self, value: Value, key: str, report: Report) -> Any:
        if isinstance(value, Items) and all(isinstance(e, Map) or is_null(e) for e in value.items):
            return super().decode(value, key, report)
        hint = "write fallback: [{runtime: codex}, {model: sonnet}], say"
        return report.error(value.place, "'fallback' must be a list of maps", hint)


_TEXT, _FLAG = Text(), Flag()
_NODES = Later({"type": "array", "items": {"$ref": "#/$defs/node"}})

VERIFY = _fields(
    command=Key(_TEXT, "A shell command that Plait runs after the node.", required=True),
    cwd=Key(_TEXT, "Where it runs. By default, where the node ran."),
    timeout=Key(Blankable(Duration("10m")), "2m by default, 10m at most."),
    expect_exit=Key(Number(whole=True), "The exit code that passes; 0 by default."),
    output_matches=Key(Pattern(), "An RE2 pattern that stdout and stderr, merged, must hold."),
)
CHECK = _fields(
    exit_zero=Key(_FLAG, "Require exit code 0 even when result_matches is the only other check."),
    result_matches=Key(Pattern(), "An RE2 pattern that the reply must hold."),
    no_denials=Key(_FLAG, "Fail if the agent was denied a tool call."),
    verify=Key(VERIFY, "A command whose result decides, whatever the agent says."),
)
HIDDEN = _fields(
    from_=Key(_TEXT, "A folder of tests that no agent sees.", required=True),
    to=Key(_TEXT, "Where in the project they go; its root by default."),
    command=Key(_TEXT, "What runs them, if the node's own check does not."),
)
RETRY = _fields(
    max=Key(Number(whole=True, least=0), "How many extra attempts."),
    on=Key(ListOf(Choice(*CAUSES)), "The causes that are worth another attempt."),
    backoff=Key(Duration(allow_zero=True), "The wait before the first retry; it then doubles."),
)
FEEDBACK = _fields(
    rerun=Key(_TEXT, "The ancestor to go back to.", required=True),
    max=Key(Number(whole=True, least=1), "How many times to go back.", required=True),
)
_RUNTIME = Key(_Runtime(), "The agent CLI, or one from [runtimes] in your settings.")
_MODEL = Key(Word(), "The model, as the agent CLI names it.")
_EFFORT = Key(Choice("minimal", "low", "medium", "high", "xhigh", "max"), "Reasoning effort.")


def _unknown_fallback_key(holder: Map, name: str, fields: Fields, report: Report) -> None:
    hint = "an entry of 'fallback' has 'runtime', 'model' and 'effort'"
    report.error(holder.keys[name], f"unknown key '{name}'", hint)


FALLBACK = Fields({"runtime": _RUNTIME, "model": _MODEL, "effort": _EFFORT}, _unknown_fallback_key)
SANDBOX = _fields(write=Key(ListOf(PlainPath()), "More files and folders that can be written."))
NODE = _fields(
    id=Key(_TEXT, "The node's name.", required=True),
    type=Key(Blankable(Choice("claude-run", "gate", "merge")), "An agent or command by default."),
    depends_on=Key(ListOf(_TEXT), "The nodes that come first."),
    prompt=Key(_TEXT, "What the agent is told, or what a gate asks."),
    run=Key(_TEXT, "A shell command to run in place of an agent."),
    cwd=Key(_TEXT, "The working directory: relative to the lane, or to where the run began."),
    env=Key(MapOf(_TEXT, "[A-Za-z_][A-Za-z0-9_]*"), "Variables for the node and its check."),
    runtime=_RUNTIME,
    model=_MODEL,
    effort=_EFFORT,
    fallback=Key(_Fallbacks(FALLBACK), "Who goes on at a usage limit, an outage or a lost login."),
    agent=Key(Word(), "A Claude Code agent to run as."),
    skills=Key(
        Either("a list of names, or auto", {Items: ListOf(_TEXT), Scalar: Choice("auto")}),
        "Skills to put in its prompt; with auto, the router chooses.",
    ),
    allowed_tools=Key(ListOf(_TEXT), "Tools that need no approval."),
    permission_mode=Key(Blankable(Choice(*PERMISSION_MODES)), "dontAsk by default."),
    budget_usd=Key(Number(), "The most that one attempt may cost."),
    timeout=Key(Blankable(Duration()), "For one attempt, without its check; 20m by default."),
    handoff=Key(Blankable(Choice("artifact", "session")), "session forks the parent's session."),
    worktree=Key(Blankable(Name()), "The lane: a git worktree on a branch of its own."),
    runs_on=Key(Blankable(Word()), "On a cluster, the label that its worker must have."),
    sandbox=Key(FlagOrFields(SANDBOX), "Let it write only in its lane, or without one its cwd."),
    commit=Key(FlagOrText(), "Commit the lane's changes when the node passes: true, or a message."),
    output_schema=Key(Either("a JSON Schema", {Map: Data()}), "The answer's JSON Schema."),
    success_check=Key(CHECK, "What it takes to pass."),
    prove=Key(FlagOr("strict"), "Test the check itself; with strict, a doubt fails the node."),
    protect=Key(ListOf(Glob()), "Paths that the work must not change."),
    hidden_tests=Key(
        Either("a folder, or a map with 'from'", {Scalar: _TEXT, Map: HIDDEN}),
        "Tests that must pass too, and that no agent sees.",
    ),
    test_paths=Key(ListOf(Glob()), "For proof, more paths that are tests; with '!', that are not."),
    test_report=Key(_TEXT, "For proof, a glob for the JUnit XML that the check writes."),
    retry=Key(RETRY, "When to try the node again."),
    feedback=Key(FEEDBACK, "On a judged failure, go back to an earlier node."),
    may_ask=Key(_FLAG, "Let the agent stop with a QUESTION: or BLOCKED: line, for a person."),
    on_conflict=Key(
        Choice("fail", "skip", "resolve"), "What a merge does with a lane that conflicts."
    ),
    when=Key(_TEXT, "A CEL condition; the node is skipped if it is false."),
    trigger_rule=Key(
        Choice("all_success", "none_failed", "all_done"), "Which ends of its parents let it run."
    ),
    for_each=Key(
        Either("a list or a placeholder", {Items: Data(keep_spelling=True), Scalar: _TEXT}),
        "Run once for each item of a list.",
    ),
    max_items=Key(Number(whole=True, least=0), "The longest list that is accepted; 50 by default."),
    need=Key(Number(whole=True, least=1), "Pass once this many items have, and end the others."),
    nodes=Key(_NODES, "A group of nodes."),
    exit=Key(_TEXT, "The node whose result is the group's. By default, its only sink."),
    use=Key(Later({"type": "string"}), "The fragment to splice in, from fragments/NAME.yaml."),
    with_=Key(Later({"type": "object"}), "A value for each of the fragment's substitutions."),
)

AGENT_KEYS = ("runtime", "model", "effort", "agent", "skills", "allowed_tools", "permission_mode")
AGENT_KEYS_AND_BUDGET = (*AGENT_KEYS, "fallback", "may_ask", "budget_usd")
DEFAULTS = _fields(
    **{
        name: NODE.keys[name]
        for name in (
            *AGENT_KEYS_AND_BUDGET,
            "timeout",
            "cwd",
            "env",
            "worktree",
            "runs_on",
            "sandbox",
            "retry",
            "prove",
            "protect",
            "test_paths",
            "test_report",
        )
    }
)
INPUT = _fields(
    default=Key(_TEXT, "The value when none is given."),
    description=Key(_TEXT, "What the input is for."),
)
GRAPH = _fields(
    name=Key(_TEXT, "A label."),
    version=Key(_TEXT, "A label."),
    inputs=Key(
        Either("a list or a map", {Items: ListOf(_TEXT), Map: MapOf(INPUT)}),
        "The values that --input gives.",
    ),
    concurrency=Key(Number(whole=True), "How many nodes run at once; 4 by default."),
    on_fail=Key(Blankable(Choice("halt", "continue")), "Whether a failure stops other branches."),
    budget_usd=Key(Number(), "Pause the run when it has cost this much."),
    max_calls=Key(Number(whole=True, least=1), "Pause the run after this many agent calls."),
    worktree_setup=Key(_TEXT, "A shell command to run once in each new lane."),
    worktree_copy=Key(ListOf(InnerPath()), "Ignored files to copy into each new lane, as globs."),
    sandbox=Key(FlagOrFields(SANDBOX), "Let each node write only in its lane or its cwd."),
    planned=Key(_FLAG, "A model wrote this graph, so it runs under a tool ceiling."),
    defaults=Key(DEFAULTS, "Values for the nodes that do not set their own."),
    nodes=Key(_NODES, "The nodes, in any order."),
)
FRAGMENT = _fields(
    fragment=Key(_TEXT, "It is the file's name without .yaml.", required=True),
    description=Key(_TEXT, "It says what the fragment does.", required=True),
    substitutions=Key(ListOf(_TEXT), "The names that 'with' must give."),
    exit=Key(_TEXT, "The node whose result is the fragment's."),
    node=Key(Later({"type": "object"}), "The keys of a single node."),
    nodes=Key(_NODES, "Several nodes."),
)
REPLY = _fields(
    reply=Key(_TEXT, "What the agent answers, or the command prints."),
    output=Key(Data(), "The same, as a value for an output_schema."),
    exit=Key(Number(whole=True), "The exit code; 0 by default."),
    cost=Key(Number(least=0), "Pretended dollars, for trying out budgets."),
    check=Key(Choice("pass", "fail"), "How the node's verify command ends; pass by default."),
    check_output=Key(_TEXT, "What the verify command prints."),
    denied=Key(ListOf(_TEXT), "Tool calls that were denied."),
    limit=Key(_FLAG, "Hit a usage limit."),
    timeout=Key(_FLAG, "Time out."),
    delay=Key(Duration(), "How long the reply takes."),
    shell=Key(_FLAG, "Really run the node's own commands."),
    do=Key(_TEXT, "A shell command to run in the node's place."),
)


def json_schema() -> Json:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Plait graph",
        **GRAPH.schema(),
        "required": ["nodes"],
        "$defs": {"node": NODE.schema()},
    }
