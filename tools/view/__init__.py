"""Watching a run, live or afterwards, in a browser."""
