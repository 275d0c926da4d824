"""The rules by name, and what one of them finds."""

from typing import NamedTuple

SEVERITIES = ("error", "warning", "hint")


class Rule(NamedTuple):
    severity: str
    summary: str


def _rules(severity: str, summaries: dict[str, str]) -> dict[str, Rule]:
    return {name: Rule(severity, summary) for name, summary in summaries.items()}


# An error or a warning is a fact: something is not there, or a host does other than was meant.
# A matter of taste, or a harm that may never come, is a hint.
_ERRORS = {
    "unreadable": "A file that cannot be read, is not text, or is over 4 MiB",
    "wrong-encoding": "A file that is not UTF-8, or a byte order mark that Codex refuses",
    "broken-front-matter": "Front matter that is not valid YAML",
    "late-front-matter": "Front matter that is ignored because something comes before it",
    "bad-value": "A key whose value has the wrong type, or is not one of its choices",
    "bad-glob": "A pattern in `paths` that cannot match",
    "dead-link": "A link to a file that is not there",
    "dead-import": "An `@path` that loads nothing",
    "import-cycle": "Files that import each other",
    "import-too-deep": "An import past the fourth hop",
    "unreachable-skill": "A skill that neither a person nor the model may invoke",
    "skipped-agent": "An agent that Claude Code ignores, for its name or description",
    "missing-preload": "An agent's `skills` names one that is missing or manual-only",
    "broken-settings": "Settings that are dropped whole, for bad JSON or a value of the wrong type",
    "broken-manifest": "A plugin or marketplace manifest that is invalid or names a missing path",
}
_WARNINGS = {
    "stale-path": "A path that git once had, and that has since been moved or deleted",
    "missing-command": "A package script, make target or just recipe that is not defined",
    "missing-file": "A file that a skill or plugin should bring with it, and does not",
    "ignored-file": "A file that no host loads, because of its name or its folder",
    "ignored-setting": "A key in the settings that Claude Code does not have",
    "dead-hook": "A hook that never runs, or whose script is not there",
    "cut-instructions": "An AGENTS.md that Codex cuts, at 32 KiB with those above it",
    "misspelt-key": "A key that is nearly a real one, or `globs` for `paths`",
    "cut-value": "A description that an unquoted ` #` cuts short",
    "shadowed": "A skill or agent whose name another takes",
    "no-description": "A skill that the model may invoke, with nothing to choose it by",
    "long-description": "A description that the listing cuts, at 1,536 characters",
    "listing-overflow": "More descriptions than the skill listing holds",
    "needs-fork": "`agent` or `background` without `context: fork`",
    "unknown-placeholder": "A `${...}` that was meant to be replaced, and is not",
    "unused-argument": "A declared argument that the body never uses",
    "accidental-placeholder": "A `$1` of a price, awk or SQL that an argument would replace",
    "glued-command": "An inline command that does not run, for want of a space before it",
    "unknown-tool": "A tool that Claude Code does not have",
    "tool-conflict": "A tool that is both allowed and denied",
    "unavailable-tool": "A tool, or an `Agent(...)` list, that a subagent does not get",
    "ignored-in-plugin": "A key that has no effect in a plugin's agent",
    "unread-agents-md": "An AGENTS.md beside a CLAUDE.md that does not import it",
    "local-not-ignored": "A CLAUDE.local.md that git would commit",
    "long-memory": "A MEMORY.md of over 200 lines or 25,000 characters",
    "bad-suppression": "A `plait-ignore` comment that names no known rule",
}
_HINTS = {
    "long-instructions": "A CLAUDE.md or AGENTS.md of over 200 lines or 40,000 characters",
    "risky-invocation": "A skill that deploys, pushes or deletes, and that the model may start",
    "reveal-reasoning": "A request that the model show its internal reasoning",
    "not-portable": "A name or a length that the Agent Skills specification refuses",
    "long-body": "A skill of over 500 lines or 5,000 tokens",
    "repeated-text": "The same sentences in files that load together",
    "coaching": "A line that only says to think step by step, or to double-check",
    "shouting": "Dense capitals such as NEVER, MUST and CRITICAL",
    "long-agent-description": "An agent's description of over 1,000 characters",
    "unguided-memory": "An agent with `memory` that is not told what to save",
    "main-agent-preloads": "A main agent with `skills`, which only subagents preload",
    "outside-import": "A project's import of a file that is outside it",
}
LINT_RULES = _rules("error", _ERRORS) | _rules("warning", _WARNINGS) | _rules("hint", _HINTS)

# These fired on good files. Comments and settings may still name them.
RETIRED_RULES = (
    *("unknown-key", "no-trigger", "unlinked-file", "deep-reference", "bare-reference"),
    *("no-tools-list", "costly-reader", "directory-tree", "many-examples"),
)

# These take judgement, so `plait context review` gives them to a model in these words.
REVIEW_RULES = _rules(
    "warning", {"contradiction": "Two instructions that load together and cannot both be followed"}
) | _rules(
    "hint",
    {
        "wrong-home": "Text that belongs elsewhere: a procedure in a skill, advice for one area in"
        " a rule with `paths`, a step that must always run in a hook, long reference in a document",
        "two-jobs": "One skill with several unrelated jobs",
        "filler": "Pep talk, long rationale, or advice that nobody could check",
        "derivable": "What the repository already shows, such as a list of its dependencies",
        "bare-prohibition": "A prohibition that leaves unclear what to do instead",
        "one-time-wording": "Wording for one occasion where a standing rule is meant",
        "assumes-history": "An agent or forked skill that relies on a conversation it cannot see",
        "fork-without-task": "A skill with `context: fork` that gives guidance but no task",
        "unstated-inputs": "An agent's description that does not say what to pass to it",
    },
)
RULES = LINT_RULES | REVIEW_RULES


class Fix(NamedTuple):
    """Puts `lines` in place of `replaced` lines from `line`. With no `line`, they go at the end."""

    path: str
    line: int | None
    replaced: int
    lines: tuple[str, ...]
    is_removal: bool = False
    """It deletes something that a person wrote, so it must be asked for."""
    drops_bom: bool = False


class Finding(NamedTuple):
    path: str
    line: int
    rule: str
    severity: str
    message: str
    remedy: str
    fix: Fix | None = None

    def only_a_hint(self, is_mild: bool = True) -> "Finding":
        """For the mild form of a fault."""
        return self._replace(severity="hint") if is_mild else self


def finding(
    path: str, line: int, rule: str, message: str, remedy: str, fix: Fix | None = None
) -> Finding:
    return Finding(path, line, rule, RULES[rule].severity, message, remedy, fix)
