"""Trials of a skill: whether it fires, and whether it helps."""
