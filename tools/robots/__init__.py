"""The commands for physical and emulated robots, and the files that they keep."""
