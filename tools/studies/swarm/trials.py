"""`swarmloop.Trials`: genomes in, outcomes out. It runs any swarm scenario for a batch of genomes and seeds."""

import math
import operator
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hal.cores import cores
from hal.errors import UserError
from hal.exact.rules import LANES, Array, f32, padded
from onboard.fixed import FixedGenes
from onboard.plugins.files import Paths, exports, in_use, read_all, using
from onboard.snapshot import LARGEST_GENE
from sim.episodes import CREDITS, Episodes
from tools.core.run.options import Options
from tools.core.scenario.load import load, plain
from tools.studies.swarm import build
from tools.studies.swarm.outcome import Outcome, Scoring
from tools.studies.swarm.saved import describe, save_population
from tools.studies.swarm.scenario import SwarmSettings
from tools.studies.swarm.starts import Starts
from tools.studies.swarm.supervision.engine import Supervised

MAX_OUTCOME_BYTES = 8 * 2**30
MAX_TICKS = 2**24
"""Up to which float32 counts them."""
_ROBOTS_PER_WORLD = 496  # so that a world stays in the processor's nearer caches
_MOST_ROBOTS, _MOST_THINGS = 100, 600  # and robots with pucks, from which an episode is quicker in a world to itself
_STEPS_PER_THREAD = 20_000  # fewer are done before another thread has woken


class Trials:
    """`Trials("maze.toml", plugin="walker.py").run(genomes, seeds=range(10))`. Each episode lasts the scenario's
    `ticks`, with evolution off. No file is written.
    """

    def __init__(
        self,
        scenario: str | Path | SwarmSettings,
        *,
        plugin: Paths = (),
        settings: Mapping[str, Any] | None = None,
        threads: int | None = None,
    ) -> None:
        """A scenario that is already loaded keeps the plugins that are in use."""
        self._threads = Options(threads=threads).threads or cores()
        with using(in_use() if isinstance(scenario, SwarmSettings) else read_all(plugin)):
            loaded = scenario if isinstance(scenario, SwarmSettings) else load(scenario, plain(settings))
            if not isinstance(loaded, SwarmSettings):
                raise UserError(f"{scenario} is a {loaded.study} scenario, and trials need a swarm: try monee-epuck.")
            if loaded.ticks > MAX_TICKS:
                raise UserError(f"ticks is {loaded.ticks:,}, and an episode lasts up to {MAX_TICKS:,}: lower it.")
            self._plugins = in_use()
            self.scenario = loaded.episode()
            self._setup, program = build.setup(self.scenario), build.program(self.scenario)
            named = self.scenario.trials
            self._scoring = Scoring(
                exports("objective").get(named.objective),
                exports("descriptor").get(named.descriptor),
                loaded.parameters,
            )
        assert isinstance(program, FixedGenes)
        self._program, self.robots, self.genome_size = program, len(self._setup.poses), program.brain.gene_count
        self._things = self.robots + sum(task.pucks for task in self._setup.tasks)
        self._starts = Starts(self.scenario, self._setup)
        self._world = lru_cache(maxsize=4 * self._threads)(self._build_world)
        self._others, self._lock = ThreadPoolExecutor(self._threads), threading.Lock()

    def _build_world(self, thread: int, episodes: int, trace_every: int) -> Episodes:
        referee = partial(Supervised, scenario=self.scenario) if self.scenario.supervised else None
        with using(self._plugins):
            return Episodes(self._setup, self._program, episodes, self.scenario.ticks, trace_every, referee)

    def _genomes(self, genomes: ArrayLike | None) -> Array:
        """(genomes, 1 or robots, genes)."""
        size, robots = self.genome_size, self.robots
        try:
            with np.errstate(over="ignore"):
                table = np.zeros((1, 0), f32) if genomes is None else np.asarray(genomes, f32)
        except (TypeError, ValueError):
            raise UserError(f"genomes is not a table of numbers: give a row of {size} for each genome.") from None
        if table.shape[1:] not in ((size,), (robots, size)):
            raise UserError(
                f"genomes has the shape {table.shape}: give (genomes, {size}), "
                f"or (genomes, {robots}, {size}) for each robot to have its own."
            )
        if table.size and not max(table.max(), -table.min()) < LARGEST_GENE:
            place = tuple(np.argwhere(~(abs(table) < LARGEST_GENE))[0].tolist())
            raise UserError(f"genomes{list(place)} is {table[place]:g}: give finite numbers below {LARGEST_GENE:g}.")
        return table if table.ndim == 3 else table[:, None]

    def _seeds(self, seeds: Iterable[int] | None, bytes_for_each: int) -> list[int]:
        most, checked = MAX_OUTCOME_BYTES // max(bytes_for_each, 64), []
        try:
            too_many = operator.length_hint(seeds) > most
            for seed in () if too_many else [self.scenario.seed] if seeds is None else seeds:
                checked.append(operator.index(seed))
                if too_many := len(checked) > most:
                    break
        except (TypeError, OverflowError):
            raise UserError(f"seeds is {seeds!r:.60}: give several whole numbers, such as range(10) or [7].") from None
        if too_many:
            raise UserError(
                f"The outcome would take more than the limit of {MAX_OUTCOME_BYTES // 2**30} GB: "
                "give fewer genomes or seeds at a time, or trace less often."
            )
        if checked and not 0 <= min(checked) <= max(checked) < 2**63:
            raise UserError("A seed is out of range: give whole numbers from 0 to 2**63 - 1.")
        return checked

    def _plan(self, count: int) -> tuple[int, int]:
        """How many threads to use for so many episodes, and how many episodes go in a world."""
        steps = count * self.robots * self.scenario.ticks
        threads = max(1, min(self._threads, count, steps // _STEPS_PER_THREAD))
        large = self.robots >= _MOST_ROBOTS or self._things > _MOST_THINGS
        alone = large or 2 * count * padded(self.robots) <= threads * LANES * (self.robots + 1)
        if alone or count == 1 or self.scenario.supervised:
            return threads, 1
        pieces = threads * math.ceil(count / threads / padded(_ROBOTS_PER_WORLD // self.robots or 1))
        return threads, padded(math.ceil(count / pieces))

    def run(
        self, genomes: ArrayLike | None = None, seeds: Iterable[int] | None = None, *, trace: bool | int = False
    ) -> Outcome:
        """An episode for each genome with each seed, or with the scenario's own seed.

        `genomes` is (genomes, genes), each for the whole swarm, or (genomes, robots, genes). `trace` keeps the poses
        of every tick, or of every Nth.
        """
        if not (isinstance(trace, int | np.integer) and trace >= 0):
            raise UserError(f"trace is {trace!r:.40}: give True, or the number of ticks between poses.")
        table, rows = self._genomes(genomes), CREDITS + len(self._setup.tasks)
        every = self._scoring.frames_apart(int(trace))
        frames = self.scenario.ticks // every + 1 if every else 0
        chosen = self._seeds(seeds, 4 * len(table) * self.robots * (rows + 7 * frames))
        shape = len(table), len(chosen)
        results = np.empty((rows, self.robots, math.prod(shape)), f32)
        traced = np.empty((frames, 4, *results.shape[1:]), f32)
        logged: dict[str, Array] = {}
        if results.size:
            with self._lock:
                self._fill(results, traced, logged, table, chosen, every)
        by_episode = results.T.reshape(*shape, self.robots, rows)
        paths = traced.transpose(3, 0, 2, 1).reshape(*shape, frames, self.robots, 4)
        return Outcome(
            _results=by_episode,
            _frames=paths,
            _frames_apart=every,
            _trace_every=int(trace),
            _scoring=self._scoring,
            logged={name: logged[name].reshape(shape) for name in sorted(logged)},
        )

    def _fill(
        self, results: Array, traced: Array, logged: dict[str, Array], genomes: Array, seeds: list[int], every: int
    ) -> None:
        count, seed_table = results.shape[-1], np.array(seeds, np.int64)
        starts = self._starts(seeds)
        threads, size = self._plan(count)
        pieces, cancelled = iter(range(0, count, size)), threading.Event()

        def work(world: Episodes) -> None:
            try:
                for first in pieces:
                    last = min(first + size, count)
                    genome, seed = np.divmod(np.minimum(np.arange(first, first + size), count - 1), len(seeds))
                    poses = starts[..., seed % starts.shape[-1]]
                    world.run(genomes[genome].T, seed_table[seed], poses, cancelled.is_set)
                    if cancelled.is_set():
                        return
                    results[..., first:last] = world.results[..., : last - first]
                    traced[..., first:last] = world.trace[..., : last - first]
                    for name, value in world.logged.items():
                        if name not in logged:
                            logged.setdefault(name, np.full(count, np.nan))  # another thread may be first
                        logged[name][first] = value
            except BaseException:
                cancelled.set()
                raise

        own, *others = (self._world(thread, size, every) for thread in range(threads))
        jobs = [self._others.submit(work, world) for world in others]
        try:
            work(own)
            for job in jobs:
                job.result()
        finally:
            cancelled.set()
            for job in jobs:
                job.exception()  # so that no thread is still in its world

    def save(self, genome: ArrayLike, path: str | Path) -> None:
        """A controller file for `deploy` and `evolution.initial`. A (robots, genes) team is saved as a population."""
        (genes,) = self._genomes(np.asarray(genome)[None])
        with using(self._plugins):
            if len(genes) > 1:
                save_population(Path(path).expanduser(), self.scenario, genes)
            else:
                describe(self.scenario, genes[0]).save(Path(path).expanduser())
