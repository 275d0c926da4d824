"""Puts skills into everyday sessions of Claude Code, Codex and DeepSeek Harness.

A prompt waits for `hook`, so whatever that imports must be quick to import.
"""
