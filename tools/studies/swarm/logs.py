"""A run's logs: `timeline.csv`, `lives.csv` and the best genome. Memory does not grow with the run."""

from collections.abc import Mapping

import numpy as np

from hal.exact.rules import Array, f32
from onboard.journal import BORN, GENOME, HATCHED, PARENT, RECEIVED, ROBOT, TICK
from onboard.snapshot import Snapshot
from sim.engines.engine import Events, Logged
from sim.tally import BIN_TICKS
from sim.world import World
from tools.core.run.csv_lines import csv_lines
from tools.core.run.folder import RunFolder
from tools.core.run.log import Log, Table, header_of
from tools.studies.swarm.scenario import Scenario
from tools.studies.swarm.supervision.logged import LoggedValues

BEST_SHARE = 0.05
"""The best genome is chosen among the lives that end in this last part of the run."""


def _unmatched(facts: Array, credits: Array, tick: int) -> Array:
    """Which of some lives, in order, ended lately and with more credits than any later one."""
    totals = sum(credits.T.astype(float), np.zeros(len(credits)))
    later = np.append(np.maximum.accumulate(totals[::-1])[::-1][1:], -np.inf)
    return np.asarray((facts[:, TICK] >= (1 - BEST_SHARE) * tick) & (totals > later))


class RunLogs:
    def __init__(self, scenario: Scenario, genes: int, folder: RunFolder, saved: Mapping[str, Array] | None) -> None:
        """Raises ValueError if `saved` is not of this scenario's logs. Nothing is written before `open`."""
        self._tasks = list(scenario.tasks)
        self._fertile_ticks = scenario.evolution.fertile_ticks + scenario.radio.delay + 1
        facts, credits = np.zeros((0, RECEIVED + 1), np.int64), np.zeros((0, len(self._tasks)), f32)
        self._state: Snapshot = {
            # Lives that are over but may yet have offspring, and the parents of hatchlings not yet counted.
            "open_facts": facts,
            "open_credits": credits,
            "open_distance": np.zeros(0, f32),
            "parents": np.zeros(0, np.int64),
            # Recent lives that no later one has matched: whenever the run ends, the first of them is the best.
            "best_facts": facts,
            "best_credits": credits,
            "best_genes": np.zeros((0, genes), f32),
            # Hatchings in the timeline's unfinished row.
            "hatchings": facts,
        }
        marks = [None, None] if saved is None else self._restore(saved)
        self._values = LoggedValues(folder, saved) if scenario.supervised else None
        pucks = [f"pucks_{task}" for task in self._tasks]
        self._own = ["tick", *pucks, "inseminations", "genomes_received", "hatchings"]
        # A run that an earlier release began keeps its columns.
        self._counts_active = saved is None or "active" in header_of(folder / "timeline.csv")
        self._own += ["active"] * self._counts_active
        self._timeline = Table(folder / "timeline.csv", marks[0], [*self._own, *self.summary()], scenario.supervised)
        self._lives = Log(folder / "lives.csv", marks[1])

    def _restore(self, saved: Mapping[str, Array]) -> Array:
        for name, like in {**self._state, "marks": np.zeros((2, 2), np.int64)}.items():
            table = saved.get(f"ledger_{name}", np.zeros(()))
            if table.dtype != like.dtype or table.ndim != like.ndim or table.shape[1:] != like.shape[1:]:
                raise ValueError(f"ledger_{name} is missing or has the wrong shape")
            self._state[name] = table
        marks = self._state.pop("marks")
        if len(marks) != 2 or any(len({len(table) for table in self._group(name)}) != 1 for name in ("open", "best")):
            raise ValueError("the ledger's tables differ in length")
        return marks

    def open(self, logged: Logged) -> None:
        """With what a supervisor logged at tick 0."""
        credits = [f"credits_{task}" for task in self._tasks]
        self._timeline.begin()
        if self._values:
            self._values.open()
            self._held(logged, np.zeros(0))
        self._lives.open(",".join(["genome", "parent", "robot", "birth", "death", *credits, "distance", "offspring"]))

    def save(self) -> Snapshot:
        marks = np.stack([self._timeline.mark(), self._lives.mark()])
        own = {f"ledger_{name}": table for name, table in {**self._state, "marks": marks}.items()}
        return own | (self._values.save() if self._values else {})

    def summary(self) -> dict[str, float | None]:
        """The last of each value that a supervisor logged."""
        return self._values.summary() if self._values else {}

    def _held(self, logged: Logged, ticks: Array) -> Array:
        """Record what was logged. Returns the timeline's column for each name, at these ticks."""
        if not self._values:
            return np.zeros((0, len(ticks)))
        held = self._values.record(logged, ticks)
        self._timeline.widen([*self._own, *self._values.latest][len(self._timeline.columns) :])
        return held.T

    def _group(self, prefix: str) -> list[Array]:
        return [table for name, table in self._state.items() if name.startswith(prefix)]

    def _extend(self, **rows: Array) -> None:
        for name, more in rows.items():
            self._state[name] = np.concatenate([self._state[name], more])

    def _keep(self, prefix: str, rows: Array) -> None:
        self._state |= {
            name: table.compress(rows, axis=0) for name, table in self._state.items() if name.startswith(prefix)
        }

    def record(self, events: Events, logged: Logged, world: World, since: int) -> None:
        """Record what happened from tick `since` up to the world's present one."""
        hatched = events.facts[:, HATCHED] == 1
        died, hatchings = np.flatnonzero(~hatched), events.facts.compress(hatched, axis=0)
        facts, credits = events.facts.take(died, axis=0), events.credits.take(died, axis=0)
        self._extend(open_facts=facts, open_credits=credits, open_distance=events.distance[died])
        self._extend(hatchings=hatchings, parents=hatchings[:, PARENT])
        best = died[_unmatched(facts, credits, world.tick)]
        self._extend(best_facts=events.facts[best], best_credits=events.credits[best], best_genes=events.genes[best])
        self._keep("best", _unmatched(self._state["best_facts"], self._state["best_credits"], world.tick))
        self._write_timeline(world, logged, np.arange(since // BIN_TICKS, world.tick // BIN_TICKS))
        self._write_lives(world.tick - self._fertile_ticks)

    def end_every_life(self, world: World, state: Mapping[str, Array]) -> None:
        """For lives that no timer ends, and that would otherwise be missing. Save the checkpoint first."""
        facts = np.zeros((world.count, RECEIVED + 1), np.int64)
        facts[:, GENOME], facts[:, ROBOT] = state["genome"], np.arange(world.count)
        facts[:, PARENT], facts[:, BORN], facts[:, TICK] = state.get("parent", -1), state.get("born", 0), world.tick
        distance = np.array([world.take_distance(robot) for robot in range(world.count)], f32)
        alive = state.get("alive", np.ones(world.count)) > 0
        self._extend(open_facts=facts[alive], open_credits=state["credits"][alive], open_distance=distance[alive])

    def finish(self, world: World) -> None:
        """Write what is still open. A resumed run takes these rows back, so save the checkpoint first."""
        self._write_timeline(world, [], np.arange(world.tick // BIN_TICKS, -(-world.tick // BIN_TICKS)))
        self._write_lives(world.tick + 1)
        self.save()

    def best(self) -> tuple[int, Array, Array] | None:
        """The id, credits and genes of the best life that ended lately, if any did."""
        facts, credits, genes = self._group("best")
        return (int(facts[0, GENOME]), credits[0], genes[0]) if len(facts) else None

    def _write_timeline(self, world: World, logged: Logged, bins: Array) -> None:
        held = self._held(logged, ends := np.minimum((bins + 1) * BIN_TICKS, world.tick))
        if not len(bins):
            return
        hatchings = self._state["hatchings"]
        row, received = np.maximum(hatchings[:, TICK] // BIN_TICKS - bins[0], 0), hatchings[:, RECEIVED]
        row = np.minimum(row, len(bins))
        counts = (np.bincount(row, weights, len(bins))[: len(bins)] for weights in (received > 0, received, None))
        *earned, active = world.take_tally(bins).T
        held = np.vstack([*[active / (ends - bins * BIN_TICKS)] * self._counts_active, held])
        forms = ["%d", *["%.12g"] * len(self._tasks), "%d", "%d", "%d", *["%r"] * len(held)]
        self._timeline.write(csv_lines(forms, ends, *earned, *counts, *held))
        self._keep("hatchings", row == len(bins))

    def _write_lives(self, before: int) -> None:
        done = self._state["open_facts"][:, TICK] < before
        if not done.any():
            return
        facts, credits, distance = (table.compress(done, axis=0) for table in self._group("open"))
        parents, order = np.sort(self._state["parents"]), np.argsort(facts[:, GENOME])
        row = order[np.minimum(np.searchsorted(facts[order, GENOME], parents), len(order) - 1)]
        counted = facts[row, GENOME] == parents
        offspring = np.bincount(row[counted], minlength=len(facts))
        forms = [*["%d"] * 5, *["%.9g"] * len(self._tasks), "%.4f", "%d"]
        self._lives.write(
            csv_lines(forms, *facts[:, [GENOME, PARENT, ROBOT, BORN, TICK]].T, *credits.T, distance, offspring)
        )
        self._state["parents"] = parents[~counted]
        self._keep("open", ~done)
