"""A scenario's world as a reinforcement learner sees it: what the PettingZoo and Gymnasium forms have in common."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hal.errors import UserError
from hal.exact import rng
from hal.exact.rules import Array, f32, padded
from hal.wheels import wheel_limits
from onboard.plugins.files import Paths, Plugin, read_all, using
from sim.world import World
from swarm_comm.medium import Medium
from tools.core.scenario.load import changed, load, plain
from tools.studies.swarm import build
from tools.studies.swarm.scenario import Scenario, SwarmSettings
from tools.studies.swarm.starts import Starts

try:
    from gymnasium.spaces import Box
except ImportError:
    raise ImportError("This needs PettingZoo: in swarmloop's folder, pip install '.[pettingzoo]'.") from None


def load_for_learning(
    source: str | Path, settings: Mapping[str, Any] | None, plugin: Paths, senses: Sequence[str]
) -> tuple[Scenario, list[Plugin]]:
    """The learner stands in for a network with these senses."""
    with using(plugins := read_all(plugin)):
        if not isinstance(scenario := load(source, plain(settings)), SwarmSettings):
            raise UserError(f"{source} is a {scenario.study} scenario, and an environment needs a swarm: try monee.")
        if (episode := scenario.episode()).supervised:
            raise UserError('An environment has no supervisor, as your own loop is one: set supervisor.kind to "none".')
        network = {"kind": "network", "senses": [senses] if isinstance(senses, str) else [*senses], "empty_tasks": True}
        return changed(episode, {"controller": network}), plugins


def following_seed(last: int | None) -> int:
    """Once a seed has been given, each episode follows from the last. Until then, they are unpredictable."""
    return secrets.randbits(63) if last is None else int(rng.branch(last, 0))


class LearnersWorld:
    """Some episodes in one world. The first two axes of each array are the episode and the robot."""

    def __init__(self, scenario: Scenario, plugins: Sequence[Plugin], episodes: int) -> None:
        with using(plugins):
            setup, layout = build.setup(scenario), build.program(scenario).layout
            self._slots = padded(episodes) if episodes > 1 else 1
            quiet = setup if "neighbours" in layout else replace(setup, medium=Medium())
            self.world = World(quiet, episodes=self._slots)
        self._episodes, self._robots, self._starts = episodes, scenario.robots.count, Starts(scenario, setup)
        self._rows = np.array(layout.select(scenario.controller.senses), int)
        self._cap = wheel_limits(setup.body, setup.max_speed).cap
        self._low = layout.by_row("low")[self._rows]
        self._high = np.maximum(layout.by_row("high"), layout.by_row("idle"))[self._rows]
        self._premiums = np.array([task.premium for task in scenario.tasks.values()])
        self._poses = np.zeros((4, self._robots, self._slots), f32)
        self._wheels, self._done = map(self._by_episode, (self.world.wheels, self.world.scene.robots.done))
        self._readings = np.empty((len(self._rows), self.world.inputs.shape[1]), f32)
        self._observed = self._by_episode(self._readings)

    def spaces(self) -> tuple[Box, Box]:
        """One robot's observations and actions."""
        return Box(self._low, self._high, dtype=f32), Box(-1, 1, (2,), f32)

    def _by_episode(self, table: Array) -> Array:
        """A view of one of the world's tables, with its axes reversed."""
        return table[..., : self.world.count].reshape(*table.shape[:-1], self._robots, -1)[..., : self._episodes].T

    def reset(self, seeds: Array, which: Array) -> None:
        """Begin the episodes that `which` marks. If that is not all, they join the others' clock."""
        world, slots = self.world, np.arange(self._slots) % self._episodes  # spare slots repeat the first
        self._poses[..., np.flatnonzero(which[slots])] = self._starts(seeds[slots][which[slots]].tolist())
        before = None if which.all() else world.save()
        world.reset(seeds[slots], self._poses.reshape(4, -1))
        if before is not None:
            for name, fresh in world.save().items():
                if fresh.ndim:
                    np.copyto(before[name], fresh, where=np.resize(which[slots], fresh.shape[-1]))
            world.restore(before)

    def act(self, shares: Array) -> None:
        np.multiply(np.minimum(np.maximum(shares, -1), 1), self._cap, out=self._wheels)
        self.world.act()

    def observe(self) -> Array:
        self.world.observe()
        np.maximum(self.world.inputs[self._rows], self._low[:, None], out=self._readings)
        np.minimum(self._readings, self._high[:, None], out=self._readings)
        return self._observed.copy()

    def rewards(self) -> Array:
        return np.asarray(self._by_episode(self._premiums @ self.world.earned))

    def done(self) -> Array:
        """(episodes,): where a reward says so of every robot."""
        return np.asarray(np.minimum.reduce(self._done, axis=1) > 0)
