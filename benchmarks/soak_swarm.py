"""The soak's plugin: robots that wander and repeat what they hear, and a supervisor that counts what they get done."""

import time

import numpy as np

import swarmloop

_SEASON_TICKS = 600


class Echo(swarmloop.Controller):
    """It says its own number, counted from 1, and the one that it has just heard from its nearest neighbour."""

    needs, message_size, genome_size = ("proximity", "neighbours"), 2, 1

    def step(self, senses):
        self.say[0], self.say[1] = self.number + 1, senses.neighbours.message[0, 0]
        if senses.front < 0.6:
            return 0.04, -0.04
        veer = 0.01 * np.tanh(self.genes[0]) + 0.04 * (self.random() - 0.5)
        return 0.08 - veer, 0.08 + veer


class Audit(swarmloop.Supervisor):
    """The counts are running totals. Each season builds the world again, and puts the boxes back where they began."""

    every, needs = 1, ("carrying",)

    def __init__(self):
        self.echoes = self.pickups = self.held = 0
        self.pushed = 0.0

    def step(self, world):
        if not world.tick:
            self.boxes = self.first_boxes = world.pucks.box
        holds = world.senses.carrying[0] > 0
        self.echoes = self.echoes + (world.say[1] > 0)
        self.pickups, self.held = self.pickups + (holds > self.held), holds
        self.pushed += float(np.hypot(*(world.pucks.box - self.boxes).T).sum())
        if world.tick % _SEASON_TICKS == 0:
            world.set("tasks.food.premium", 1.0 + world.tick // _SEASON_TICKS % 2)
            world.move_puck("box", range(len(self.boxes)), *self.first_boxes.T)
        self.boxes = world.pucks.box
        if world.tick % 10 == 0:
            world.log(clock=time.monotonic(), pushed=self.pushed)
            for name, values in {"echoes": self.echoes, "pickups": self.pickups, "x": world.x, "y": world.y}.items():
                world.log(**{f"{name}{robot}": values[robot] for robot in np.flatnonzero(world.physical)})
