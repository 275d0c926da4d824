"""The run folder: journal, lock, artifacts, the list of runs, and oh-my-graph's files."""
