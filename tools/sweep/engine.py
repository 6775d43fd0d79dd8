"""Running whatever a sweep still lacks. The command, `reproduce` and the Python interface all come through here."""

import itertools
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hal.cores import cores
from hal.errors import UserError
from onboard.plugins.files import in_use
from tools.core.run.arm import Arm, Settings
from tools.core.run.folder import locked
from tools.core.run.plugins import pinned, warn_of_unused
from tools.core.run.progress import Progress, silent
from tools.core.scenario.load import changed, refuse_near_misses
from tools.core.scenario.schema import BaseScenario
from tools.sweep.cluster import run_on_cluster
from tools.sweep.folder import Sweep
from tools.sweep.job import Job
from tools.sweep.local import run_locally
from tools.sweep.tables import measures
from tools.sweep.verdict import mixed_versions

MAX_RUNS = 100_000
MAX_WORKERS = 1024
_log = logging.getLogger("swarmloop")


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise UserError(f"That makes {runs:,} runs or more, and the limit is {MAX_RUNS:,}: split the sweep.")


def default_path(scenario: BaseScenario) -> Path:
    return Path("runs", f"{scenario.name}-sweep")


def grid(values: Mapping[str, Sequence[Any]]) -> list[Settings]:
    """Every combination of some keys' values. The last key changes fastest."""
    _check_size(math.prod(map(len, values.values())))
    return [dict(zip(values, combination, strict=True)) for combination in itertools.product(*values.values())]


def seed_range(scenario: BaseScenario, count: int, arms: int) -> range:
    """`count` seeds, from the scenario's own."""
    if count < 1 or arms < 1:
        raise UserError("A sweep needs at least one seed, and one value for each setting that it varies.")
    _check_size(count * arms)
    return range(scenario.seed, changed(scenario, {"seed": scenario.seed + count - 1}).seed + 1)


def missing(arms: Iterable[Arm]) -> dict[Path, Job]:
    """The runs still to do, seed by seed, so that a sweep stopped early has as many of each arm."""
    runs = {arm.folder(seed).path: (seed, arm) for arm in arms for seed in arm.seeds}
    ordered = sorted(runs.items(), key=lambda item: item[1][0])
    return {path: Job.of(arm.seeded(seed)) for path, (seed, arm) in ordered if not arm.finished(seed)}


@dataclass(frozen=True)
class Workers:
    """Where runs are done. It does not change their results."""

    workers: int | None = None
    """Processes on this machine. By default, one for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler, to use its workers instead."""

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers not in range(1, MAX_WORKERS + 1):
            raise UserError(f"workers is {self.workers!r}: give a whole number from 1 to {MAX_WORKERS:,}.")

    @property
    def processes(self) -> int:
        return self.workers or cores()

    def run(self, jobs: Mapping[Path, Job], progress: Progress = silent) -> dict[Path, str]:
        """Do the jobs, and return what went wrong with each that failed."""
        failures: dict[Path, str] = {}
        fractions, done = dict.fromkeys(jobs, 0.0), 0.0

        def advance(path: Path, fraction: float) -> None:
            nonlocal done
            done += fraction - fractions[path]
            fractions[path] = fraction
            progress(done, len(jobs))

        if not jobs:
            return failures
        with closing(
            run_on_cluster(jobs, self.scheduler) if self.scheduler else run_locally(jobs, self.processes, advance)
        ) as outcomes:
            for path, error in outcomes:
                advance(path, 1.0)
                if error:
                    failures[path] = error
                    _log.error("%s failed: %s", path, error)
        return failures


def _refuse_slips(scenario: BaseScenario, combinations: Sequence[Settings], arms: Sequence[Arm]) -> None:
    """A key that is varied must be spelt right, and have an effect in at least one arm."""
    keys = {key: None for settings in combinations for key in settings}
    idle = [arm.scenario.without_effect() for arm in arms]
    refuse_near_misses(scenario, keys)
    for key in keys:
        reasons = [next((why for name, why in arm.items() if f"{key}.".startswith(f"{name}.")), None) for arm in idle]
        if all(reasons):
            raise UserError(f"Varying {key} would have no effect, because {reasons[0]}.")


def _warn_of_twins(arms: Sequence[Arm]) -> None:
    """For the settings that only turn out to have no effect, such as a start region that no robot needs."""
    seen: dict[tuple[object, ...], Arm] = {}
    keys = ["digest", *measures(arms)]  # a logged value can differ where the digest does not
    for arm in arms:
        endings = tuple(run.summary.get(key) for run in arm.runs if "digest" in run.summary for key in keys)
        if endings and (twin := seen.setdefault(endings, arm)).prefix != arm.prefix:
            _log.warning("The runs with %s ended exactly as those with %s: it had no effect.", arm.label, twin.label)
            return


class Results(NamedTuple):
    arms: list[Arm]
    """In the order asked for."""
    failures: dict[Path, str]


def sweep(
    scenario: BaseScenario,
    arms: Mapping[str, Sequence[Any]] | Sequence[Settings],
    seeds: int,
    path: Path,
    workers: Workers | None = None,
    progress: Progress = silent,
) -> Results:
    """Run `scenario` for each arm and seed into the folder at `path`, leaving out the runs that it already holds.

    `arms` is a grid, such as `{"radio.loss": [0, 0.5]}`, or a list with the settings of each arm.
    """
    combinations = grid(arms) if isinstance(arms, Mapping) else arms
    numbers = seed_range(scenario, seeds, len(combinations))
    unpinned, scenario = scenario, pinned(scenario)
    if in_use():  # this also refuses a misspelt name, which a pinned scenario would take for an absent plugin's
        warn_of_unused([changed(unpinned, settings) for settings in combinations])
    with locked(path):
        folder = Sweep.claim(path, scenario)
        asked = [folder.add(settings, numbers) for settings in combinations]
        if not folder.scenario.migrated_from:  # which may have been begun with them
            _refuse_slips(folder.scenario, combinations, asked)
        folder.save()
        jobs = missing(asked)
        _log.info("Runs to do: %d of %d.", len(jobs), len({arm.prefix for arm in asked}) * seeds)
        try:
            failures = (workers or Workers()).run(jobs, progress)
        finally:
            folder.write_table()
    _warn_of_twins(asked)
    if mixed := mixed_versions(asked):
        _log.warning(mixed)
    return Results(asked, failures)
