"""Does jobs where the files are: an agent, a command, a check, or work on a lane."""
