"""Everything that the model is told. A skill's own text is never altered."""

from collections.abc import Iterable

from plait.hosts.pins import Copy

# Finds a skill's name and version in a transcript.
LABEL_PATTERN = r"\[Plait\] (?:Pinned|Suggested) skill ([^\n]{1,300}?), version ([0-9a-f]{8})\."


def block(copy: Copy, part: str = "") -> str:
    numbered = f' part="{part}"' if part else ""
    return (
        f'<skill_content name="{_escaped(copy.name)}"{numbered}>\n'
        f"<skill_resources>\nBase directory: {_escaped(copy.base)}\n"
        "Paths in this skill start from there.\n</skill_resources>\n\n"
        f"<skill_instructions>\n{copy.body}\n</skill_instructions>\n</skill_content>"
    )


def pinned(copy: Copy) -> str:
    return f"{_pinned_label(copy)}\n{block(copy)}"


def pinned_part(copy: Copy, text: str, number: int, count: int) -> str:
    order = f"This is part {number} of {count}; the parts may arrive in any order."
    return f"{_pinned_label(copy)} {order}\n{block(copy._replace(body=text), f'{number}/{count}')}"


def pinned_by_path(copy: Copy) -> str:
    return f"{_pinned_label(copy)} It does not fit here: first read all of {_path(copy.path)}"


def reminder(names: Iterable[str]) -> str:
    """A rewind, or a prompt that another hook blocks, can drop a copy without a hook's knowing."""
    advice = "Load any whose text you lack."
    return f"[Plait] Keep following the pinned skills given earlier: {', '.join(names)}. {advice}"


def suggested(copy: Copy) -> str:
    return f"{_label('Suggested', copy)} Use it if it suits the request.\n{block(copy)}"


def suggested_by_path(copy: Copy) -> str:
    advice = f"It does not fit here: if it suits the request, read {_path(copy.path)}"
    # No version, since a transcript must not show this as a copy.
    return f"[Plait] Suggested skill {_escaped(copy.name)}. {advice}"


def suggested_by_name(copy: Copy) -> str:
    advice = "If it suits the request, invoke it with the Skill tool, and pass it the arguments."
    return f"[Plait] Suggested skill {_escaped(copy.name)}. {advice}"


def candidates(paths: dict[str, str]) -> str:
    choices = ", ".join(f"{_escaped(name)} ({_path(path)})" for name, path in paths.items())
    subject = "One of these skills" if len(paths) > 1 else "This skill"
    return f"[Plait] {subject} may suit the request; load it only if so: {choices}"


def _pinned_label(copy: Copy) -> str:
    label = f"{_label('Pinned', copy)} The user wants it followed, in place of any earlier version."
    advice = " To carry it out, invoke it with the Skill tool if you have that."
    return label + advice * copy.needs_invoking


def _label(kind: str, copy: Copy) -> str:
    return f"[Plait] {kind} skill {_escaped(copy.name)}, version {copy.version}."


def _path(path: str) -> str:
    return path if path.isprintable() else repr(path)


def _escaped(text: str) -> str:
    for char, entity in (("&", "amp"), ("<", "lt"), (">", "gt"), ('"', "quot"), ("\n", "#10")):
        text = text.replace(char, f"&{entity};")
    return text
