"""The skill text to inject for one hook event."""

import os
from functools import cached_property

from plait.hosts import messages
from plait.hosts.events import PROMPT, SESSION_START, Event
from plait.hosts.history import INVOKED, invoked_by, is_written, skills_in
from plait.hosts.log import log
from plait.hosts.packing import HookTexts, hooks_needed
from plait.hosts.pins import Copy, copies_of, update_states
from plait.hosts.selection import EACH_PROMPT, Selection
from plait.hosts.sessions import COMPACTED, MAIN_AGENT, UNDELIVERED, Session, is_first_mention
from plait.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plait.skills import Library


class Turn:
    def __init__(self, event: Event, selection: Selection, session: Session, hooks: int) -> None:
        self.event, self.selection, self.session = event, selection, session
        self._pins, self._installed, self.running = selection.pins_in(event.cwd), hooks, hooks
        if hooks > 1 and event.name == PROMPT:
            from plait.hosts.overflow import are_extra_hooks_skipped

            self.running = 1 if are_extra_hooks_skipped(event.host, event.session_id) else hooks
        self.output = HookTexts(event.host, self.running)
        self._notices: list[str] = []

    @property
    def _given(self) -> dict[str, str]:
        return self.session["given"].setdefault(self.event.agent, {})

    @cached_property
    def _history(self) -> dict[str, str]:
        event = self.event
        is_outdated = event.source in ("compact", "clear")
        is_the_parents = event.host == "claude" and event.agent != MAIN_AGENT
        return {} if is_outdated or is_the_parents else skills_in(event.transcript)

    @cached_property
    def _library(self) -> "Library":
        from plait.hosts.disk import library_for

        return library_for(self.event.host, self.event.cwd)

    def notice(self) -> str:
        """For the user."""
        text = "; ".join(self._notices)
        return "Plait: " + "".join(filter(str.isprintable, text)) if text else ""

    def plan(self) -> None:
        event = self.event
        self._follow_conversation()
        self._refresh_pins()
        self._add_pins()
        if self.selection.suggest and event.agent == MAIN_AGENT and os.path.isdir(event.cwd):
            try:
                self._suggest()
            except Exception as error:  # No fault in routing may cost a pinned skill.
                log(event.host, error)

    def _follow_conversation(self) -> None:
        event, session = self.event, self.session
        is_new = not session["cwd"]
        is_in_doubt = session["is_guess"] or (event.host, event.source) == ("claude", "resume")
        session["cwd"] = event.cwd
        if event.source == "fork" and is_new:
            from plait.hosts.forks import inherit

            inherit(session, event.host, event.transcript)
        elif event.source == "clear":
            session["given"], session["mentioned"], session["is_guess"] = {}, [], False
        elif event.source == "compact":
            self._given.update(
                {n: COMPACTED for n, held in self._given.items() if held != UNDELIVERED}
            )
            session["is_guess"] = False
        elif is_in_doubt and event.agent == MAIN_AGENT and is_written(event.transcript):
            self._believe_transcript()

    def _believe_transcript(self) -> None:
        """Claude Code drops what a resume's hook gave if the user quits before the next prompt."""
        recorded = self._given
        given = {name: held for name, held in recorded.items() if held in (COMPACTED, UNDELIVERED)}
        for name, version in self._history.items():
            if version == INVOKED and name not in given:
                given[name] = recorded.get(name, INVOKED)  # Only the record knows which version.
            elif given.get(name) != UNDELIVERED:
                given[name] = version
        self.session["given"][MAIN_AGENT], self.session["is_guess"] = given, False

    def _refresh_pins(self) -> None:
        event, session, names = self.event, self.session, self._pins
        if names and os.path.isdir(event.cwd):
            from plait.hosts.disk import refresh

            refresh(session, names, self._library, force=event.name == SESSION_START)
        else:
            update_states(session, names, None)
            session["watched"] = {}
        for name, (state, reason) in session["unresolved"].items():
            if is_first_mention(self.session, f"{state} {name}"):
                cached = ", so its last good copy is used" if name in session["copies"] else ""
                self._notices.append(f"pinned skill {name} is {state} ({reason}){cached}")

    def _add_pins(self) -> None:
        copies = copies_of(self.session)
        due = [copy for copy in copies if self._is_due(copy)]
        held = [copy.name for copy in copies if copy not in due]
        if held and self.event.name == PROMPT and self.selection.mode == EACH_PROMPT:
            self.output.add(messages.reminder(held))
        whole, by_path = self.output.add_pinned(due)
        self._given.update({copy.name: copy.version for copy in (*whole, *by_path)})
        self._note("added pinned", [copy.name for copy in whole])
        self._note("had room only for the path of", [copy.name for copy in by_path])
        if self._installed > 1 and due:
            from plait.hosts.overflow import flag_overflow

            if flag_overflow(copies) and self.running == 1:  # The next prompt has room.
                self._given.update({copy.name: UNDELIVERED for copy in by_path})
        if by_path and hooks_needed(self.event.host, copies) > self._installed:
            self._notices.append(f"`plait install {self.event.host}` makes room for more")

    def _is_due(self, copy: Copy) -> bool:
        held = self._given.get(copy.name) or self._history.get(copy.name)
        is_own = copy.host == self.event.host  # A host cannot invoke another's skill.
        if held == INVOKED or (is_own and copy.name in invoked_by(copy.host, self.event.prompt)):
            held = copy.version
        if held is None or held == UNDELIVERED:
            return True
        self._given[copy.name] = held
        return self.selection.mode == EACH_PROMPT and held != copy.version

    def _suggest(self) -> None:
        from plait.hosts.suggesting import suggest, warm_index

        event = self.event
        if event.name == SESSION_START:
            warm_index(event.host, event.cwd)
        if event.name != PROMPT:
            return
        silent = {*self._pins, *self._given, *self.selection.muted}
        matches, candidates = suggest(event.host, event.cwd, self._library, event.prompt, silent)
        for copy in matches:
            self._add_suggestion(copy)
        if candidates and is_first_mention(self.session, f"named {next(iter(candidates))}"):
            self.output.add(messages.candidates(candidates))
            self._note("mentioned", list(candidates))

    def _add_suggestion(self, copy: Copy) -> None:
        if copy.name in self._history:
            self._given[copy.name] = self._history[copy.name]
        elif copy.needs_invoking and copy.host == self.event.host:
            if is_first_mention(self.session, f"invoke {copy.name}"):
                self.output.add(messages.suggested_by_name(copy))
                self._note("asked the model to invoke", [copy.name])
        elif self.output.add(messages.suggested(copy), hooks=1):
            self._given[copy.name] = copy.version
            self._note("added suggested", [copy.name])
        elif is_first_mention(self.session, f"path {copy.name}"):
            self.output.add(messages.suggested_by_path(copy))
            self._note("had room only for the path of", [copy.name])

    def _note(self, what: str, names: list[str]) -> None:
        if names:
            self._notices.append(f"{what} skill{'s' * (len(names) > 1)} {', '.join(names)}")
