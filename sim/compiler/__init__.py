"""Turns rules (see `hal.rules`) into machine code with numba."""

from sim.compiler import lanes as lanes
from sim.compiler.kernels import Hook, Kernel, compiled

__all__ = ["Hook", "Kernel", "compiled"]
