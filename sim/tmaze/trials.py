"""Trials: a drive, fresh noise on its light readings, and the choices that a population makes at the end of it."""

from typing import NamedTuple

import numpy as np

from hal.exact.rng import branch
from hal.exact.rules import ONE, ZERO, Array, choose, f32, lanes, padded, rule
from onboard.brains.junction import LIGHT_SENSORS, choice
from onboard.brains.machine import Shape, step
from sim.compiler.kernels import compiled
from sim.tmaze.corridor import MAX_TICKS, Drives
from sim.tmaze.light import noisy

SENSES = len(LIGHT_SENSORS)
_WORK_PER_CALL = 2_000_000  # machines × trials × states: under 0.1 s, during which Ctrl-C has to wait


class TrialBatch(NamedTuple):
    """`number` trials, on the drives from `first` on. They go round if they run out."""

    first: int
    number: int
    noise: f32
    """On light: uniform, up to this share of the sensor's range either way."""
    key: int


class Scratch(NamedTuple):
    """Room to work in, and the result."""

    seen: Array
    states: Array
    errors: Array


def new_scratch(machines: int) -> Scratch:
    return Scratch(np.zeros((SENSES, MAX_TICKS), f32), np.zeros(padded(machines), f32), np.zeros(padded(machines), f32))


@rule
def add_noise(drives: Drives, drive: int, noise: f32, key: int, seen: Array) -> None:
    for side in range(SENSES):
        for tick in range(drives.ticks[drive]):
            seen[side, tick] = noisy(drives.light[drive, side, tick], noise, key, SENSES * tick + side)


def count_errors(
    shape: Shape, genes: Array, machines: int, drives: Drives, trials: TrialBatch, scratch: Scratch
) -> Array:
    """How many wrong turns each of the first `machines` columns of `genes` takes. The result is part of `scratch`."""
    batch = padded(1 + _WORK_PER_CALL // (trials.number * shape.states))
    for first in range(0, machines, batch):
        try_machines(shape, genes, first, min(first + batch, machines), drives, trials, scratch)
    return scratch.errors[:machines]


@compiled
def try_machines(
    layout: Shape, genes: Array, first: int, last: int, drives: Drives, trials: TrialBatch, scratch: Scratch
) -> None:
    shape = Shape(layout.states, SENSES, layout.thresholds)  # with a constant, the loops over events unroll
    for who in lanes(first, last):
        scratch.errors[who] = ZERO
    for trial in range(trials.number):
        drive = (trials.first + trial) % len(drives.ticks)
        add_noise(drives, drive, trials.noise, branch(trials.key, trial), scratch.seen)
        junction = drives.ticks[drive] - 1
        for who in lanes(first, last):
            scratch.states[who] = ZERO
        for tick in range(junction):
            for who in lanes(first, last):
                scratch.states[who] = step(shape, genes, who, scratch.states[who], scratch.seen, tick)[0]
        for who in lanes(first, last):
            _, left, right = step(shape, genes, who, scratch.states[who], scratch.seen, junction)
            scratch.errors[who] = scratch.errors[who] + choose(choice(left, right) == drives.goals[drive], ZERO, ONE)
