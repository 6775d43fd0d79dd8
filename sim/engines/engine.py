"""What every way of running a swarm offers to the run that drives it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from onboard.journal import ROBOT, TICK, Entries
from onboard.program import Program
from onboard.snapshot import Snapshot
from sim.setup import Setup
from sim.world import World
from swarm_comm.medium import silent_air

Logged = list[tuple[int, dict[str, float]]]
"""A supervisor's steps: the tick of each, and the values that it logged."""


class Events(NamedTuple):
    """Journal entries (see `onboard.journal`), with the distance that the world measured for each life that ended."""

    facts: Array
    credits: Array
    genes: Array
    distance: Array


def in_order(parts: Sequence[tuple[Entries, Array]]) -> Events:
    """At least one journal's entries and their distances, by tick and then by robot."""
    tables = zip(*((*entries, far) for entries, far in parts), strict=True)
    facts, *rest = (np.concatenate(column) if len(parts) > 1 else column[0] for column in tables)
    order = np.argsort(facts[:, TICK] * (facts[:, ROBOT].max(initial=0) + 1) + facts[:, ROBOT], kind="stable")
    return Events(*(column.take(order, axis=0) for column in (facts, *rest)))


def no_broadcasts(world: World, program: Program) -> Snapshot:
    if not program.broadcasts:
        return {}
    return silent_air(world.count, world.setup.medium.delay, len(world.earned), program.gene_count)


class Engine(Protocol):
    world: World
    realtime: bool = False
    """Whether the clock paces it, so that its run cannot be repeated."""
    odometry_only: bool = False
    """Whether a physical robot has been followed by odometry alone, at any time since the run's first tick."""
    ended: bool = False
    """Whether a supervisor has ended the run."""
    logged: Logged = []  # noqa: RUF012
    """In the last `advance`, or at tick 0."""

    def advance(self, stop: int) -> Events:
        """Run towards tick `stop`, though perhaps not all the way."""

    def save(self) -> Snapshot:
        """The robots' `Running.save`, with the broadcasts on their way, laid out as in `no_broadcasts`."""

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Take up what any engine saved. The world has been restored first."""

    def resume(self, saved: Mapping[str, Array]) -> None:
        """Restore the world and the robots. Raises ValueError if `saved` is not a state of theirs."""
        self.world.restore(saved)
        self.restore(saved)

    def rebuild(self, setup: Setup, program: Program, on_board: Mapping[str, Any]) -> None:
        """Between two ticks, carry on under other settings. Raises ValueError if the robots' state does not fit them.

        `on_board` has the fields of their `OnboardSettings` that are not as they were at the start.
        """
        saved = self.save()
        self.world.rebuild(setup)
        outputs = self.world.outputs.copy()
        self._load(program)
        self.restore(saved)
        self.world.outputs[...] = outputs

    def _load(self, program: Program) -> None:
        """Put a program on board, as at tick 0."""
        return None

    def _history(self) -> Snapshot:
        """For `save`: whether odometry alone was ever used, which stays on record in any mode."""
        return {"odometry_only": np.array(True)} if self.odometry_only else {}

    def _restore_history(self, saved: Mapping[str, Array]) -> None:
        self.odometry_only = "odometry_only" in saved

    def links(self) -> list[dict[str, Any]]:
        """For each physical robot: index, name, uri, ok, rate_hz, errors, note, alarm and blocked."""
        return []

    def stop_all(self, stopped: bool) -> None:
        """Hold every physical robot's wheels at zero, or release them. Any thread may call it."""
        raise UserError("There are no physical robots in this run.")

    def interrupt(self) -> None:
        """The run is about to end: stop any wheels, and wait no more for the clock. A signal handler calls it."""
        return None

    def notes(self) -> dict[str, Any]:
        """What the summary should say of how the swarm was run. Asked after `close`."""
        return {"odometry_only": True} if self.odometry_only else {}

    def close(self) -> None:
        return None
