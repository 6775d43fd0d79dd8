"""Offline evolution: what the studies that breed a population in generations have in common."""
