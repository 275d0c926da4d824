"""Wires Plait into a host, and takes it out again."""

import os

from plait.hosts.disk import library_for, refresh
from plait.hosts.install import dsh, hooks
from plait.hosts.install.changes import Plan
from plait.hosts.packing import hooks_needed
from plait.hosts.pins import copies_of
from plait.hosts.selection import load_selection
from plait.hosts.sessions import new_session


def plan_install(host: str) -> Plan:
    """It only reads. Raises `PlaitError` for a file that it cannot edit safely."""
    return dsh.plan(wanted=True) if host == "dsh" else hooks.plan(host, count_needed(host))


def plan_uninstall(host: str) -> Plan:
    return dsh.plan(wanted=False) if host == "dsh" else hooks.plan(host, 0)


def count_needed(host: str) -> int:
    """How many hooks on each event the pins need, here and in each project that has its own."""
    selection, _ = load_selection()
    counts = []
    for cwd in (os.getcwd(), *selection.projects):
        session = new_session(cwd)
        if pins := selection.pins_in(cwd):
            refresh(session, pins, library_for(host, cwd), force=True)
        counts.append(hooks_needed(host, copies_of(session)))
    return max(counts)


def add_needed_hooks(host: str) -> bool:
    """Extends an install that the pins have outgrown, and says whether it did."""
    if not 0 < hooks.installed_count(host) < (count := count_needed(host)):
        return False
    hooks.plan(host, count).apply()
    return True
