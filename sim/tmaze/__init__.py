"""The T-maze: its walls, lamps and tasks, and trials of state machines in it."""
