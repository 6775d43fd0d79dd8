"""Drives up the corridor. The state machine has no say in them, so one drive serves a whole population."""

from typing import NamedTuple

import numpy as np

from hal.bodies import body_named
from hal.exact.maths import cos_sin, rotate
from hal.exact.rng import branch
from hal.exact.rules import HALF, ONE, ZERO, Array, Value, f32, lesser, rule
from hal.infrared import Infrared, infrared, to_raw
from onboard.brains.junction import LEFT_SIDE, LIGHT_SENSORS, RIGHT_SIDE, forward, wall_ahead
from sim.compiler.kernels import compiled
from sim.space.arena import COS, SIN, X, Y, through_box, to_frame
from sim.space.robots import place_sensor, sensor_frames
from sim.tmaze.light import ambient, jitter
from sim.tmaze.maze import ARENA, BODY, MIDDLE, START, TICK_S, MazeTask, between, place_lamps

MAX_TICKS = 160
"""A drive takes about 100."""


_BODY = body_named(BODY)
_RAYS, _BOXES = sensor_frames(_BODY), ARENA.boxes()
_PER_TICK, _AXLE, _RESTING = f32(_BODY.speed_step * TICK_S), f32(_BODY.axle), f32(_BODY.resting)
_START_ASIDE, _START_ASKEW = f32(0.005), f32(0.05)  # m and rad, either way


class DrivingNoise(NamedTuple):
    """Each is uniform, up to this share either way."""

    motor: f32
    heading: f32
    infrared: f32


class Drives(NamedTuple):
    """Drive `d` is of case `d % cases`."""

    light: Array
    """(drives, 2, MAX_TICKS): what the left and right sensor would read without noise."""
    ticks: Array
    """(drives,): the last of them is at the junction."""
    goals: Array
    """(drives,)"""
    path: Array
    """(drives, 2, MAX_TICKS): x and y."""
    lamps: Array
    """(drives, lamps, 3)"""


def drive(task: MazeTask, noise: DrivingNoise, count: int, key: int) -> Drives:
    traces = (count, 2, MAX_TICKS)
    lamps = np.zeros((count, len(task.spans), 3), f32)
    drives = Drives(
        light=np.zeros(traces, f32),
        ticks=np.zeros(count, np.int64),
        goals=np.resize(task.goals, count),
        path=np.zeros(traces, f32),
        lamps=lamps,
    )
    drive_all(task, noise, infrared(_BODY), key, drives, np.zeros(len(_RAYS), f32))
    return drives


@compiled
def drive_all(task: MazeTask, noise: DrivingNoise, sensor: Infrared, key: int, drives: Drives, raw: Array) -> None:
    for index in range(len(drives.ticks)):
        own = branch(key, index)
        place_lamps(task, index % len(task.goals), branch(own, 0), drives.lamps[index])
        x, y = between(own, 1, START[0], START[1]), f32(MIDDLE) + jitter(own, 2, _START_ASIDE)
        cos, sin = cos_sin(jitter(own, 3, _START_ASKEW))
        for tick in range(MAX_TICKS):
            now = branch(own, 4 + tick)
            drives.path[index, 0, tick], drives.path[index, 1, tick], drives.ticks[index] = x, y, tick + 1
            for side in range(2):
                from_x, from_y, along_x, along_y = place_sensor(_RAYS[LIGHT_SENSORS[side]], x, y, cos, sin)
                drives.light[index, side, tick] = ambient(drives.lamps[index], from_x, from_y, along_x, along_y)
            for ray in range(LEFT_SIDE, RIGHT_SIDE + 1):
                from_x, from_y, along_x, along_y = place_sensor(_RAYS[ray], x, y, cos, sin)
                distance = _to_wall(from_x, from_y, along_x, along_y)
                clean = to_raw(sensor, distance, ZERO) if distance < sensor.range else _RESTING
                raw[ray] = clean * (ONE + jitter(now, ray, noise.infrared))
            if wall_ahead(raw):
                break
            travel, turn = _slip(noise, raw, branch(now, 0))
            turn_cos, turn_sin = cos_sin(turn)
            cos, sin = rotate(cos, sin, turn_cos, turn_sin)
            x, y = x + travel * cos, y + travel * sin


@rule
def _slip(noise: DrivingNoise, raw: Array, key: int) -> tuple[Value, Value]:
    """How far the robot really goes in a tick, and by what angle it turns."""
    left, right = forward(raw)
    left = left * _PER_TICK * (ONE + jitter(key, 0, noise.motor))
    right = right * _PER_TICK * (ONE + jitter(key, 1, noise.motor))
    travel = HALF * (left + right)
    return travel, (right - left + jitter(key, 2, noise.heading * travel)) / _AXLE


@rule
def _to_wall(x: Value, y: Value, along_x: Value, along_y: Value) -> Value:
    nearest = ONE
    for wall in range(len(_BOXES)):
        box = _BOXES[wall]
        from_x, from_y = to_frame(x - box[X], y - box[Y], box[COS], box[SIN])
        step_x, step_y = to_frame(along_x, along_y, box[COS], box[SIN])
        enters, leaves = through_box(box, from_x, from_y, step_x, step_y)
        if leaves >= ZERO and enters <= leaves:
            nearest = lesser(nearest, enters)
    return nearest
