"""Confines a job's writes to its lane. Only a run that asks for that imports this package."""
