"""The side of a cluster that does the jobs."""
