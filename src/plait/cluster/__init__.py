"""Runs a run's jobs on other machines, through Temporal.

A worker runs the local executor, and takes its jobs from a task queue. The run's folder on the
driver is the source of truth. A worker holds only copies of the run's files and lanes.
"""
