"""Wires Plait into a host, and takes it out again."""

from plait.hosts.install import dsh, hooks
from plait.hosts.install.changes import Plan


def plan_install(host: str) -> Plan:
    """It only reads. Raises `PlaitError` for a file that it cannot edit safely."""
    return dsh.plan(wanted=True) if host == "dsh" else hooks.plan(host, wanted=True)


def plan_uninstall(host: str) -> Plan:
    return dsh.plan(wanted=False) if host == "dsh" else hooks.plan(host, wanted=False)
