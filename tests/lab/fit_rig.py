"""A robot with hidden imperfections and a flawed tracker, in simulated time."""

import math
from collections import deque
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from hal.bodies import BODIES
from hal.imperfections import flawless
from hal.pacing import Pacer
from hal.robot import Command
from hal.wheels import limit
from sim.physics.spread import Spread
from sim.robot import LoneRobot, SimRobot
from sim.setup import Setup
from sim.space.arena import Arena
from tools.fitting.routine import drive_routine
from tools.robots.fleet import Member
from tools.robots.recording import POSED_NEEDS, recording

TICK_S = 0.01
MARKER = complex(0.003, -0.002), math.radians(3)
"""It is stuck on off centre, and askew."""


def hidden(model, seed):
    body, random = BODIES[model], np.random.default_rng(seed)
    rays = len(body.rays)
    return flawless(body)._replace(
        wheel_scale=random.uniform(0.9, 1.1, 2).tolist(),
        axle=body.axle * random.uniform(0.9, 1.1),
        delay=random.uniform(0, 0.3),
        motor_noise=random.uniform(0.02, 0.08),
        sensor_gain=random.uniform(0.7, 1.3, rays).tolist(),
        sensor_baseline=(body.resting + random.uniform(0, 30, rays)).tolist(),
        sensor_noise=random.uniform(1, 2, rays).tolist(),
    )


class Tracked(LoneRobot):
    """Its tracker runs at 30 Hz, 80 ms late, with noise of 0.5 mm and 0.4°, and misses one frame in twenty.

    With `jitter`, each pose and each command is late by a random time with that mean, as on a busy computer.
    """

    problem = "the tracker has no fresh pose"

    def __init__(self, model, imperfections, seed=0, wall=0.25, jitter=0.0):
        body = BODIES[model]
        start = np.array([[1 - wall - body.radius, 0.5, 0.1]])
        super().__init__(Setup(Arena(1, 1), body, start, seed=seed, tick_s=TICK_S, spread=Spread(imperfections)))
        self.path, self._random, self.hidden_from = [start[0]], np.random.default_rng(seed), math.inf
        self._jitter, self._sent = jitter, deque()

    def _lateness(self):
        return self._random.exponential(self._jitter) if self._jitter else 0

    def drive(self, command):
        self._sent.append((self.now() + self._lateness(), command))
        return Command(*map(float, limit(self.world.scene.motion.limits, *np.float32(command[:2]))), command.leds)

    def now(self):
        return self.world.tick * TICK_S

    def wait(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            while self._sent and self._sent[0][0] <= self.now():
                SimRobot.drive(self, self._sent.popleft()[1])
            self.world.act()
            self.world.observe()
            self.read(set())  # which counts this tick
            self.path.append(self.world.poses()[0])

    def take(self):
        if self._random.random() < 0.05 or self.now() > self.hidden_from:
            return None
        taken_at = math.floor(self.now() * 29.7) / 29.7 - 0.08 - self._lateness()
        x, y, heading = self.path[max(round(taken_at / TICK_S), 0)].tolist()
        place = complex(x, y) + MARKER[0] * np.exp(1j * heading)
        return tuple(self._random.normal((place.real, place.imag, heading + MARKER[1]), (5e-4, 5e-4, 0.007)).tolist())

    def record(self, path, controller=None, seconds=0):
        """Of the routine, or of a function from senses to a command."""
        clock = SimpleNamespace(monotonic=self.now, monotonic_ns=lambda: round(self.now() * 1e9), time_ns=lambda: 0)
        with (
            patch("hal.pacing.time", clock),
            patch("tools.fitting.routine.time", clock),
            patch("tools.robots.recording.time", clock),
            recording(path, None, Member(self.uri), self) as recorder,
        ):
            if not controller:
                drive_routine(self, self, recorder)
            for _ in Pacer(0.1, self.wait).ticks(seconds):
                senses, pose = self.read(POSED_NEEDS), self.take()
                recorder.add(senses, asked := controller(senses), self.drive(asked), pose)
        return path
