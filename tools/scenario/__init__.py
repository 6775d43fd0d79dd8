"""Describing an experiment."""
