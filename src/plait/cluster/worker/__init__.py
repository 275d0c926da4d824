"""The code behind `plait worker`, which does the jobs that a driver sends."""
