"""Plait runs graphs of coding agents. `plait.api` and `plait.skills` are its public API."""

__version__ = "0.1.0"
