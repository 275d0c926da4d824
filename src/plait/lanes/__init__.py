"""Git worktrees that are ready to work in, and checkpoints of their files."""
