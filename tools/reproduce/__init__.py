"""Repeating a paper: its experiments, its figures, and a verdict on each of its claims."""
