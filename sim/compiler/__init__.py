"""Turns rules (see `hal.exact.rules`) into machine code with numba, which is only imported if there is any to make."""

from sim.compiler.linking import native

__all__ = ["native"]
