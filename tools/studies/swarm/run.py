"""Running a swarm: the loop that drives an engine, writes the logs and saves checkpoints."""

import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from onboard.fixed import FixedGenes
from onboard.snapshot import fill
from tools.core.files import read_numbers
from tools.core.run.folder import RunFolder
from tools.core.run.interrupts import deferred_interrupts
from tools.core.run.options import Options
from tools.core.run.progress import Progress
from tools.core.run.watcher import Watcher
from tools.core.scenario.load import changed
from tools.studies.swarm import build
from tools.studies.swarm.film.live import observed
from tools.studies.swarm.film.poses import refuse_stand_ins
from tools.studies.swarm.logs import RunLogs
from tools.studies.swarm.pose_log import PoseLog
from tools.studies.swarm.saved import describe, save_population
from tools.studies.swarm.scenario import Scenario
from tools.studies.swarm.start import Damaged, digest, start
from tools.studies.swarm.wording import LAST_TICKS

CHECKPOINT_EVERY_S = 5.0
_CALL_S = 0.1  # compiled code sees neither Ctrl-C nor the progress bar


def warm_up(scenario: Scenario) -> None:
    small = {"robots.count": 1, "robots.start": [], "evolution.initial": None, "supervisor.kind": "none"}
    start(changed(scenario, small), Options()).advance(1)


def run(
    scenario: Scenario, folder: RunFolder, options: Options, progress: Progress, viewer: Watcher | None
) -> dict[str, Any]:
    saved, program = folder.load_checkpoint(scenario), build.program(scenario)
    try:
        engine = start(scenario, options, saved)
    except Damaged as error:
        raise folder.damaged(str(error)) from None
    with closing(engine):
        world, seconds = engine.world, np.zeros(())
        try:
            if saved is not None:
                fill({"seconds": seconds}, saved)
            logs = RunLogs(scenario, program.gene_count, folder, saved)
            poses = PoseLog(scenario.log.poses_every, folder, saved) if scenario.log.poses_every else None
        except ValueError as error:
            raise folder.damaged(str(error)) from None
        if world.tick > scenario.ticks:
            raise UserError(f"{folder.path} has reached tick {world.tick}: give --ticks {world.tick} or more.")
        refuse_stand_ins(scenario, folder, [link["index"] for link in engine.links()])
        folder.reopen(scenario)
        logs.open(engine.logged)
        if poses:
            poses.open(world)

        def checkpoint() -> dict[str, Array]:
            state = world.save() | engine.save() | logs.save() | (poses.save() if poses else {}) | {"seconds": seconds}
            folder.save_checkpoint(scenario, state)
            return state

        def advance(stop: int) -> None:
            since = world.tick
            logs.record(engine.advance(min(stop, poses.due(since)) if poses else stop), engine.logged, world, since)
            if poses and world.tick > since:
                poses.record(world)

        onwards = observed(advance, engine, scenario, folder, viewer)
        with deferred_interrupts(engine.interrupt) as interrupted:
            stride, due = 1.0, time.monotonic() + CHECKPOINT_EVERY_S
            while world.tick < scenario.ticks and not (engine.ended or interrupted()):
                since, began = world.tick, time.monotonic()
                onwards(min(since + int(stride), scenario.ticks, world.tally_ends()))
                now = time.monotonic()
                seconds += now - began
                stride = max(1.0, min(4 * stride, (world.tick - since) * _CALL_S / max(now - began, 1e-6)))
                if world.threads.wanted > world.scene.team.size:
                    stride = 1.0  # on a busy machine, more threads can be many times slower
                progress(world.tick, scenario.ticks)
                if now > due:
                    checkpoint()
                    due = now + max(CHECKPOINT_EVERY_S, 30 * (time.monotonic() - now))
            state = checkpoint()
    untimed = isinstance(program, FixedGenes) or scenario.evolution.program == "transfer"
    if untimed:
        logs.end_every_life(world, state)
    logs.finish(world)
    _save_genomes(scenario, folder, None if untimed else logs.best(), state)
    return {
        "robots": world.count,
        "ticks": world.tick,
        "robot_steps_per_s": round(world.count * world.tick / max(float(seconds), 1e-6)),
        "digest": digest(state),
        **engine.notes(),
        **{key: value for part in world.parts for key, value in part.notes().items()},
        **_last_rates(scenario, read_numbers(folder / "timeline.csv")),
        **logs.summary(),
    }


def _save_genomes(
    scenario: Scenario, folder: RunFolder, best: tuple[int, Array, Array] | None, state: Mapping[str, Array]
) -> None:
    """Without a `best` life that has ended, it is the present leader's."""
    leader = state["credits"].sum(axis=1).argmax()
    genome, credits, genes = best or (
        state["genome"][leader],
        state["credits"][leader],
        state["genes"][leader],
    )
    earned = dict(zip(scenario.tasks, credits.tolist(), strict=True))
    describe(scenario, genes, genome=int(genome), credits=earned).save(folder / "best.json")
    save_population(folder / "population.json", scenario, state["genes"])


def _last_rates(scenario: Scenario, timeline: Mapping[str, Array]) -> dict[str, float | None]:
    lengths = np.diff(timeline["tick"], prepend=0)
    last = timeline["tick"] > timeline["tick"][-1] - LAST_TICKS
    thousands = lengths[last].sum() / 1000
    pucks = {task: float(timeline[f"pucks_{task}"][last].sum()) for task in scenario.tasks}
    total = sum(pucks.values())
    active = float(np.average(timeline["active"][last], weights=lengths[last])) if "active" in timeline else None
    return {
        "pucks_per_1000_ticks": round(float(total / thousands), 2),
        "inseminations_per_1000_ticks": round(float(timeline["inseminations"][last].sum() / thousands), 2),
        "active_robots": active and round(active, 2),
        **{f"share_{task}": round(count / total, 4) if total else None for task, count in pucks.items()},
    }
