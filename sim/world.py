"""A simulated world, a tick at a time: `observe`, then set `wheels`, then `act`."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from hal.errors import UserError
from hal.exact.rules import LANES, Array, Hook, f32
from hal.ports import ACTIVE, LEDS
from hal.robot import LED_BODY
from onboard.snapshot import Snapshot, fill
from sim import nearby, tick
from sim.compiler import native
from sim.compiler.threads import Threads
from sim.imperfect import Imperfect
from sim.nearby import PATCH, new_thread_state
from sim.parts import Part, hooks
from sim.physics.motion import take_distance
from sim.physics.move import mover
from sim.scene import Scene, new_scene
from sim.senses.parts import sense_parts
from sim.setup import Setup
from sim.tally import BIN_TICKS
from sim.tasks import pucks
from sim.tasks.parts import object_parts

MAX_PAIRS = 200_000_000


def as_columns(poses: Array) -> Array:
    """From a row of x, y and heading for each robot to rows of x, y, cosine and sine."""
    x, y, heading = poses.T
    return np.array([x, y, np.cos(heading), np.sin(heading)], f32)


class World:
    """`inputs` and `outputs`, and the named rows of them, are live arrays whose last axis is the robot.

    With several `episodes` it holds that many copies of the setup, as `sim.space.robots.Robots` says. `watchers` are
    parts besides the setup's.
    """

    def __init__(
        self, setup: Setup, threads: int = 1, episodes: int = 1, watchers: Sequence[Callable[[Setup, Scene], Part]] = ()
    ) -> None:
        self.count, self._watchers = len(setup.poses) * episodes, watchers
        self._most_threads = min(threads, -(-self.count // LANES))
        scene = new_scene(setup, self._most_threads, episodes)
        self.threads = Threads(scene.team)
        self._build(setup, scene)

    def rebuild(self, setup: Setup) -> None:
        """Between two ticks, carry on under a setup that has the same robots, pucks and ports. It replaces every array.

        State that only the new setup has starts as it would at tick 0.
        """
        saved, unsaved = self.save(), self._unsaved()
        self._build(
            setup, new_scene(setup, self._most_threads, self.scene.robots.episodes)._replace(team=self.scene.team)
        )
        self.restore(self.save() | saved)
        for table, before in zip(self._unsaved(), unsaved, strict=True):
            table[...] = before

    def _unsaved(self) -> list[Array]:
        """What engines and runs keep in the world, which a checkpoint does without."""
        scene = self.scene
        return [self.earned, scene.outputs, scene.robots.seed, scene.pucks.tally, scene.radio.quiet, scene.motion.give]

    def _build(self, setup: Setup, scene: Scene) -> None:
        self.setup, self.scene, self.tick, episodes = setup, scene, 0, scene.robots.episodes
        self.inputs, self.ranges, self.earned = scene.inputs, scene.sight.ranges, scene.pucks.earned
        self.outputs, self.wheels = scene.outputs, scene.robots.wheels
        self.leds, self.active = scene.outputs[LEDS], scene.outputs[ACTIVE]
        imperfect = [Imperfect(setup, scene)] if setup.spread else []
        self.parts: list[Part] = [*sense_parts(setup, scene), *object_parts(setup, scene), *imperfect]
        self.parts += [make(setup, scene) for make in (*setup.parts, *self._watchers)]
        scene.radio.quiet[self.count if episodes == 1 else 0 :] = np.inf
        self._make_lists([4 * min(self.count, PATCH) + 64] * 3 + [self.count + 64])
        self._at_first = [(table, table.copy()) for table in self._state().values()]
        self.reset(np.full(episodes, setup.seed), np.repeat(as_columns(setup.poses), episodes, axis=1))

    def reset(self, seeds: Array, poses: Array) -> None:
        """Go back to tick 0 in place, with a seed for each episode and the robots' poses from `as_columns`."""
        scene, robots, self.tick = self.scene, self.scene.robots, 0
        for table, at_first in self._at_first:
            table[...] = at_first
        robots.seed[: self.count].reshape(-1, robots.episodes)[:] = seeds
        robots.x[: self.count], robots.y[: self.count], robots.cos[: self.count], robots.sin[: self.count] = poses
        scene.motion.odometer[:2, : self.count] = scene.radio.trail[..., : self.count] = poses[:2]
        scene.stale_at[0] = 0
        if len(scene.pucks.task):
            scene.pucks.taken_at[:] = -1
            self._lay_pucks()

    def _make_lists(self, capacities: list[int]) -> None:
        if sum(capacities[:3]) * -(-self.count // PATCH) + capacities[3] * self.scene.team.size > MAX_PAIRS:
            raise UserError(
                f"More than {MAX_PAIRS:,} pairs of things are within reach of each other: "
                "lower radio.range, or give the robots and pucks more room."
            )
        self._capacities, blocks, threads = capacities, -(-self.count // LANES), self.scene.team.size
        edges = [min(blocks * thread // threads * LANES, self.count) for thread in range(threads + 1)]
        self.thread_states = [
            new_thread_state(self.scene, thread, a, b, capacities) for thread, (a, b) in enumerate(pairwise(edges))
        ]
        scene, drivers = self.scene, sorted(self.parts, key=lambda part: part.drive_order)
        self.phases = [
            tick.Phases(
                thread=thread,
                observers=hooks(part.observe(thread) for part in self.parts),
                drives=hooks(part.drive(thread) for part in drivers),
                move=mover(scene.robots, scene.motion, scene.obstacles, thread.patches, scene.team, thread.number),
                actors=hooks(part.act(thread) for part in self.parts),
            )
            for thread in self.thread_states
        ]
        self._kernels: dict[Hook, list[Hook]] = {}

    def _lay_pucks(self) -> None:
        places = self.scene.pucks.x, self.scene.pucks.y
        places[0][:] = pucks.AWAY  # while the robots are sorted
        self.prepare()
        robots, taken, count = self.scene.robots, self.scene.pucks.taken[0], len(self.scene.pucks.task)
        for place, beside in zip(places, (robots.x, robots.y), strict=True):
            # Where robot 0 is: clear of walls, in case a puck's own region is not.
            place[:count].reshape(-1, robots.episodes)[:] = beside[: robots.episodes]
        taken[0], taken[pucks.FIRST_TAKEN :][:count] = count, np.arange(count)
        self._bound(pucks.replace_taken, self.thread_states[:1])[0]()
        self.scene.stale_at[0] = 0

    def _bound(self, phase: Hook, states: Sequence[Any]) -> list[Hook]:
        if phase not in self._kernels:
            self._kernels[phase] = [native(phase, state) for state in states]
        return self._kernels[phase]

    def _run(self, phase: Hook, states: Sequence[Any]) -> int:
        result: int = self.threads.run(self._bound(phase, states), self.tick)
        return result

    def prepare(self) -> None:
        """Bring the lists of near pairs up to date, making them longer if need be. That replaces `thread_states`."""
        while self.scene.stale_at[0] <= self.tick and not self._run(nearby.refresh, self.thread_states):
            self.lengthen_lists()

    def regroup(self) -> None:
        """Between two ticks, share the robots among as many threads as are wanted now. No result depends on that."""
        if (team := self.scene.team).size != self.threads.wanted:
            self.scene = self.scene._replace(team=team._replace(size=self.threads.wanted))
            self._make_lists(self._capacities)
            self.scene.stale_at[0] = 0

    def lengthen_lists(self) -> None:
        needs = np.max([nearby.capacities_needed(thread) for thread in self.thread_states], axis=0).tolist()
        self._make_lists(
            [
                capacity if need <= capacity else 3 * need // 2
                for need, capacity in zip(needs, self._capacities, strict=True)
            ]
        )
        self.scene.overflowed[0] = self.scene.stale_at[0] = 0

    def observe(self) -> None:
        self.prepare()
        self._run(tick.observe, self.phases)

    def act(self) -> None:
        self._run(tick.act, self.phases)
        self.tick += 1

    def senders(self) -> list[list[int]]:
        """For each robot, whose broadcasts reach it in this tick, in order."""
        heard: list[list[int]] = [[] for _ in range(self.count)]
        for thread in self.thread_states:
            for sender, receiver in thread.radio.close.items[:, : thread.radio.close.size[0]].T.tolist():
                heard[receiver].append(sender)
        return heard

    def poses(self) -> Array:
        """(robots, 3): x, y and heading."""
        robots = self.scene.robots
        return np.stack([robots.x, robots.y, np.arctan2(robots.sin, robots.cos)], axis=1)[: self.count]

    def pucks(self) -> Array:
        """(pucks, 2): x and y, task after task. One that is carried is where its robot is."""
        places = np.stack([self.scene.pucks.x, self.scene.pucks.y], axis=1)[: len(self.scene.pucks.task)]
        for part in self.parts:
            part.locate(places)
        return places

    def place(self, robot: int | slice | Array, x: Array | float, y: Array | float, heading: Array | float) -> None:
        """Put robots somewhere between `act` and `observe`, whatever is there."""
        robots = self.scene.robots
        robots.x[robot], robots.y[robot], robots.cos[robot], robots.sin[robot] = x, y, np.cos(heading), np.sin(heading)
        self.scene.radio.trail[(self.tick - 1) % len(self.scene.radio.trail)] = robots.x, robots.y
        self.scene.stale_at[0] = 0

    def teleport(self, robots: Array, x: Array, y: Array, heading: Array) -> None:
        """`place`, with the jump left out of the distance that they have gone."""
        self.scene.motion.odometer[:2, robots] += x - self.scene.robots.x[robots], y - self.scene.robots.y[robots]
        self.place(robots, x, y, heading)

    def place_pucks(self, which: int | Array, x: Array | float, y: Array | float) -> None:
        """Between `act` and `observe`. A robot that was carrying one lets go."""
        self.scene.pucks.x[which], self.scene.pucks.y[which] = x, y
        self.scene.stale_at[0] = 0

    def take_distance(self, robot: int) -> f32:
        """How far a robot has gone since this was last asked. Ask between `observe` and `act`."""
        return f32(take_distance(self.scene.robots, self.scene.motion.odometer, robot))

    def take_tally(self, bins: Array) -> Array:
        """(bins, tasks + 1): the sums of `Pucks.tally` in these bins, whose places are then free again."""
        tally = self.scene.pucks.tally
        earned = tally[bins % len(tally), :, : self.count].sum(axis=2, dtype=float)
        tally[bins % len(tally)] = 0
        return np.asarray(earned)

    def tally_ends(self) -> int:
        """The tick by which the finished bins must have been taken."""
        return (self.tick // BIN_TICKS + len(self.scene.pucks.tally)) * BIN_TICKS

    def _state(self) -> Snapshot:
        scene = self.scene
        by_robot = {name: getattr(scene.robots, name) for name in ("x", "y", "cos", "sin", "active")}
        by_robot |= {
            "leds": self.leds,
            "speed": scene.motion.speed,
            "odometer": scene.motion.odometer,
            "trail": scene.radio.trail,
        }
        tally = scene.pucks.tally[self.tick // BIN_TICKS % len(scene.pucks.tally), :, : self.count]
        by_puck = {name: getattr(scene.pucks, name)[: len(scene.pucks.task)] for name in ("x", "y", "moves")}
        return {
            **{name: table[..., : self.count] for name, table in by_robot.items()},
            **{f"puck_{name}": table for name, table in by_puck.items()},
            **{name: table[..., : self.count] for part in self.parts for name, table in part.state().items()},
            "tally": tally[:-1],
            "ticks_active": tally[-1],
        }

    def save(self) -> Snapshot:
        """All that the world's future depends on, between two ticks."""
        return {"tick": np.array(self.tick, np.int64)} | {name: table.copy() for name, table in self._state().items()}

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Raises ValueError if `saved` is not a state of this world."""
        clock = np.array(0, np.int64)
        fill({"tick": clock}, saved)
        self.tick = int(clock)
        self.scene.pucks.tally[:] = 0
        if "active" not in saved and "leds" in saved:  # the first checkpoints showed an egg by its LEDs alone
            saved = {**saved, "active": (saved["leds"] != LED_BODY).astype(f32)}
        fill(self._state(), {"ticks_active": np.zeros(self.count, f32), **saved})
        if self.tick < 0 or not all(np.isfinite(table).all() for table in self._state().values()):
            raise ValueError("the world holds an impossible number")
        self.scene.pucks.taken_at[:] = -1
        self.scene.stale_at[0] = 0
