"""Turns the engine's decisions into jobs, and journals what happened."""
