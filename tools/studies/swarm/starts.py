"""Where the robots start with each seed, for a world that is reset in place."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from sim.setup import Setup
from sim.space.rooms import occupied, rooms
from sim.world import as_columns
from tools.studies.swarm.arena.build import start_poses
from tools.studies.swarm.scenario import Scenario

_KEPT_BYTES = 2**26


class OtherRooms(UserError):
    """A seed needs a world of its own."""


class Starts:
    def __init__(self, scenario: Scenario, setup: Setup) -> None:
        self._own_seed, count = scenario.seed, scenario.robots.count
        self._scattered = sum(group.count for group in scenario.robots.start) < count
        arena, radius = setup.arena, setup.body.radius
        self._poses = start_poses(scenario.robots, radius, arena, bool(scenario.migrated_from))
        # Pucks appear only in rooms that hold a robot, and all episodes share where that is.
        self._occupied = partial(occupied, arena, radius)
        rooms_matter = any(task.pucks for task in setup.tasks) and len(rooms(arena, radius)) > 1
        self._rooms = self._occupied(setup.poses) if rooms_matter else None
        self._of_seed = lru_cache(maxsize=max(16, _KEPT_BYTES // (16 * count + 256)))(self._place_robots)

    def __call__(self, seeds: Sequence[int]) -> Array:
        """(rows of `as_columns`, robots, seeds). The last axis is 1 if every seed gives the same."""
        return np.stack([self._of_seed(seed) for seed in (seeds if self._scattered else [0])], axis=-1)

    def _place_robots(self, seed: int) -> Array:
        poses = self._poses(seed)
        if self._rooms is not None and self._occupied(poses) != self._rooms:
            raise OtherRooms(
                f"With seed {seed} the robots start in other sealed rooms than with seed {self._own_seed}, "
                "which would move the pucks: keep robots.region to one room, or give robots.start."
            )
        return as_columns(poses)
