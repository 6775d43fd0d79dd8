"""Pucks that are carried. A robot that grips picks up one that it touches, and earns by bringing it to a zone.

A puck in hand lies `AWAY`, where nothing senses it. Its carrier remembers it by its number in the episode.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hal.exact.rules import ONE, ZERO, Array, Hook, Value, choose, f32, lanes, rule, which, zeros
from hal.ports import GRIP
from onboard.snapshot import Snapshot
from sim.compiler.team import meet
from sim.nearby import ThreadState, robots_around
from sim.parts import Part
from sim.physics.motion import squared
from sim.scene import Scene
from sim.setup import CARRY, Setup
from sim.space.arena import is_clear
from sim.space.grid import pair_at
from sim.space.zones import in_zone
from sim.tasks.pucks import AWAY, put, take

_NONE = f32(-1)


class _Grippers(NamedTuple):
    thread: ThreadState
    starts: Array
    """The number of each task's first puck, and then how many there are in all."""
    grip: Array
    held: Array
    """A puck's number, or `_NONE`."""
    wanted: Array
    gap: Array
    """Scratch: the number of the puck that a robot reaches for, and the square of its distance."""
    carrying: Array


class Carry(Part):
    def __init__(self, setup: Setup, scene: Scene) -> None:
        super().__init__(setup, scene)
        self._held, self._wanted, self._gap = zeros(3, len(scene.robots.x))
        self._held[:] = _NONE

    def observe(self, thread: ThreadState) -> Hook:
        layout, inputs = self.setup.layout, self.scene.inputs
        grippers = _Grippers(
            thread=thread,
            starts=np.cumsum([0, *(task.pucks for task in self.setup.tasks)]).astype(f32),
            grip=self.scene.outputs[GRIP],
            held=self._held,
            wanted=self._wanted,
            gap=self._gap,
            carrying=layout.view(inputs, "carrying") if "carrying" in layout else inputs[:0],
        )
        return partial(handle, grippers)

    def state(self) -> Snapshot:
        return {"held": self._held, "grip": self.scene.outputs[GRIP]}

    def locate(self, pucks: Array) -> None:
        robots = self.scene.robots
        carriers = np.flatnonzero(self._held != _NONE)
        held = self._held[carriers].astype(int) * robots.episodes + carriers % robots.episodes
        pucks[held] = np.where(pucks[held] == AWAY, np.c_[robots.x[carriers], robots.y[carriers]], pucks[held])


@rule
def handle(grippers: _Grippers, first: int, last: int, tick: int) -> None:
    """Every robot says which puck it wants before any puck changes hands."""
    thread, pucks = grippers.thread, grippers.thread.scene.pucks
    for at in lanes(first, last):
        grippers.wanted[at] = _NONE
        for robot in which((grippers.held[at] >= ZERO) & (grippers.held[at] < grippers.starts[len(pucks.earned)]), at):
            if pucks.x[_index(thread, grippers.held[robot], robot)] != AWAY:  # the experimenter has taken it
                grippers.held[robot] = _NONE
    for number in range(len(thread.patches)):
        touched = thread.patches[number].pucks.close
        for entry in range(touched.size[0]):
            _reach_for(grippers, *pair_at(touched, entry))
    meet(thread.scene.team)
    for at in lanes(first, last):
        for task in range(len(pucks.earned)):
            if pucks.handling[task] == CARRY:
                _let_go(grippers, task, at, tick)
        for robot in which(grippers.wanted[at] != _NONE, at):
            _pick_up(grippers, robot)
        for task in range(len(grippers.carrying)):
            grippers.carrying[task, at] = choose(_holds(grippers, task, at), ONE, ZERO)
    meet(thread.scene.team)


@rule
def _index(thread: ThreadState, number: Value, robot: int) -> int:
    """Of the puck with this number in a robot's episode."""
    episodes = thread.scene.robots.episodes
    return int(number) if episodes == 1 else int(number) * episodes + robot % episodes


@rule
def _grips(grippers: _Grippers, at: Any) -> Value:
    return (grippers.grip[at] > ZERO) & (grippers.thread.scene.robots.active[at] > ZERO)


@rule
def _holds(grippers: _Grippers, task: int, at: Any) -> Value:
    return (grippers.held[at] >= grippers.starts[task]) & (grippers.held[at] < grippers.starts[task + 1])


@rule
def _reach_for(grippers: _Grippers, robot: int, puck: int) -> None:
    """The nearest that it touches; of two as near, the one with the lower number."""
    robots, pucks = grippers.thread.scene.robots, grippers.thread.scene.pucks
    if pucks.handling[pucks.task[puck]] == CARRY and grippers.held[robot] == _NONE and _grips(grippers, robot):
        new = squared(pucks.x[puck] - robots.x[robot], pucks.y[puck] - robots.y[robot]), f32(puck // robots.episodes)
        if grippers.wanted[robot] == _NONE or new < (grippers.gap[robot], grippers.wanted[robot]):
            grippers.gap[robot], grippers.wanted[robot] = new


@rule
def _pick_up(grippers: _Grippers, robot: int) -> None:
    """Unless a nearer robot wants it too, or one as near with a lower number."""
    thread, robots, pucks = grippers.thread, grippers.thread.scene.robots, grippers.thread.scene.pucks
    puck = _index(thread, grippers.wanted[robot], robot)
    reach = f32(2) * (robots.radius + pucks.radius[puck]) + thread.scene.reach.step
    for entry in robots_around(thread, robot, robots.x[robot], robots.y[robot], reach):
        _, rival = pair_at(thread.found, entry)
        if grippers.wanted[rival] == grippers.wanted[robot] and (grippers.gap[rival], rival) < (
            grippers.gap[robot],
            robot,
        ):
            return
    grippers.held[robot] = grippers.wanted[robot]
    put(pucks, puck, AWAY, AWAY)


@rule
def _let_go(grippers: _Grippers, task: int, at: Any, tick: int) -> None:
    """Deliver, or put down. A puck that would be in a wall stays in hand until there is room."""
    thread, scene = grippers.thread, grippers.thread.scene
    robots, pucks = scene.robots, scene.pucks
    if pucks.deliver_to[task] >= 0:
        arrived = in_zone(pucks.zones, pucks.deliver_to[task], robots.x[at], robots.y[at])
        for robot in which(_holds(grippers, task, at) & arrived, at):
            take(thread, _index(thread, grippers.held[robot], robot))
            pucks.earned[task, robot] += ONE
            grippers.held[robot] = _NONE
    for robot in which(_holds(grippers, task, at) & ~_grips(grippers, at), at):
        puck = _index(thread, grippers.held[robot], robot)
        if is_clear(scene.walls, robots.x[robot], robots.y[robot], pucks.radius[puck]):
            put(pucks, puck, robots.x[robot], robots.y[robot])
            grippers.held[robot], scene.stale_at[0] = _NONE, tick + 1
