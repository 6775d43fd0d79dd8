"""Noise on the body's rays, and the curve of its proximity sensors."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hal import infrared
from hal.exact import rng
from hal.exact.maths import clamp
from hal.exact.rules import ONE, ZERO, Array, Hook, Value, f32, indices, lanes, rule, zeros
from sim.compiler.simd import bits, pack
from sim.nearby import PATCH, ThreadState
from sim.parts import Part
from sim.scene import RaySensors
from sim.space.grid import OTHER, Pairs, new_pairs, pair_at
from sim.space.robots import Robots

_JUST_IN_RANGE = f32(1 - 2**-24)


class _Noise(NamedTuple):
    sight: RaySensors
    robots: Robots
    keys: Array
    hits: Pairs
    hit_keys: Array
    values: Array
    """Scratch: each robot's key, and for each hit of a patch its robot and ray, key, and reading and raw reading."""


class RayNoise(Part):
    def observe(self, thread: ThreadState) -> Hook | None:
        sight, robots = self.scene.sight, self.scene.robots
        if not (len(sight.ranges) and (sight.noise or len(sight.infrared.curve))):
            return None
        most = (sight.rays + 1) * PATCH
        noise = _Noise(
            sight=sight,
            robots=robots,
            keys=zeros(len(robots.x), kind=np.int64),
            hits=new_pairs(most),
            hit_keys=zeros(most, kind=np.int64),
            values=zeros(2, most),
        )
        return partial(add_ray_noise, noise)


@rule
def add_ray_noise(noise: _Noise, first: int, last: int, tick: int) -> None:
    for start in range(first, last, PATCH):
        _add_noise(noise, start, min(start + PATCH, last), tick)


@rule
def noisy(sight: RaySensors, channel: int, reading: Value, key: Value, ray: Value) -> tuple[Value, Value]:
    """A hit with the scenario's noise, and an obstacle's through the body's own sensor curve. Also the raw reading."""
    of_scenario, of_body = rng.normal_pair(key, channel * sight.rays + ray)
    reading, raw = clamp(reading * (ONE + sight.noise * of_scenario), ZERO, _JUST_IN_RANGE), ZERO
    if channel == 0 and len(sight.infrared.curve) > 0:
        raw = infrared.to_raw(sight.infrared, reading * sight.infrared.range, of_body)
        reading = infrared.to_scale(sight.infrared, raw)
    return reading, raw


@rule
def _add_noise(noise: _Noise, first: int, last: int, tick: int) -> None:
    """Few rays hit anything, so the hits are packed side by side, made `noisy` a block at a time, and put back."""
    sight, robots, hits, values = noise.sight, noise.robots, noise.hits, noise.values
    for at in lanes(first, last):
        noise.keys[at] = rng.branch(rng.stream(robots.seed[at], robots.number[at], rng.SENSOR_NOISE), tick)
    for channel in range(len(sight.ranges) if sight.noise > ZERO else 1):
        readings, end = sight.ranges[channel], 0
        for ray in range(sight.rays):
            for at in lanes(first, last):
                if channel == 0:
                    sight.raw[ray, at] = ZERO
                own = indices(at)
                pairs = own * 0 + ray, own  # the ray in each lane
                end += pack(hits.items, end, bits(readings[ray, at] < ONE), pairs)
        for entry in range(end):
            robot, ray = pair_at(hits, entry)
            values[0, entry], noise.hit_keys[entry] = readings[ray, robot], noise.keys[robot]
        for at in lanes(0, end):
            values[0, at], values[1, at] = noisy(
                sight, channel, values[0, at], noise.hit_keys[at], hits.items[OTHER, at]
            )
        for entry in range(end):
            robot, ray = pair_at(hits, entry)
            readings[ray, robot] = values[0, entry]
            if channel == 0:
                sight.raw[ray, robot] = values[1, entry]
