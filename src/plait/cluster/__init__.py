"""Doing a run's jobs on other machines, through Temporal.

A worker is the local executor behind a task queue. The driver's run folder stays the truth: a
worker holds only copies of its files and its lanes.
"""
