"""Plait runs graphs of coding agents. Its public interface is the `plait` command."""

__version__ = "0.1.0"
