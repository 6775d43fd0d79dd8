"""From a paper's name to its verdicts."""

import logging
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from hal.cores import cores
from hal.errors import UserError
from tools.core.report.paper import Claim
from tools.core.run.folder import is_empty, locked
from tools.core.run.progress import progress_bar
from tools.core.scenario.load import changed
from tools.core.stats import counted
from tools.core.study import study_named
from tools.core.typed import flatten
from tools.reproduce.folder import Reproduction
from tools.sweep.engine import Workers, missing
from tools.sweep.job import Job

_TRIAL_SHARE = 0.1
_log = logging.getLogger("swarmloop")


class Verdicts(NamedTuple):
    claims: list[Claim]
    page: Path
    failures: dict[Path, str]


def _run_seconds(job: Job) -> float:
    """How long a run will take on one core of this machine, judged by its start."""
    with job.scenario() as scenario, tempfile.TemporaryDirectory(prefix="swarmloop-") as scratch:
        length = dict(flatten(job.table))[scenario.LENGTH]
        trial_length = max(1, round(length * _TRIAL_SHARE))
        study_named(scenario.study).warm_up(scenario)
        start = time.perf_counter()
        Job.of(changed(scenario, {scenario.LENGTH: trial_length})).run(Path(scratch))
        return float((time.perf_counter() - start) * length / trial_length)


def _announce(jobs: Mapping[Path, Job], workers: Workers) -> None:
    examples = {path.parent: job for path, job in reversed(list(jobs.items()))}
    counts = Counter(path.parent for path in jobs)
    seconds = sum(counts[sweep] * _run_seconds(job) for sweep, job in examples.items())
    if workers.scheduler:
        where = "on one core like this machine's, shared among the cluster's workers"
    else:
        count = min(workers.processes, cores(), len(jobs))
        seconds, where = seconds / count, f"on {counted(count, 'core')}"
    duration = f"{seconds / 60:.0f} minutes" if seconds > 90 else f"{max(seconds, 2):.0f} seconds"
    _log.info("Runs to do: %d. They will take about %s %s. You can stop and carry on.", len(jobs), duration, where)


def reproduce(request: Reproduction, path: Path, workers: Workers) -> Verdicts:
    """Do the runs that the folder at `path` lacks, and write its report."""
    request.experiments()
    with ExitStack() as stack:
        stack.enter_context(locked(path))
        if not is_empty(path) and not ((path / request.FILE).exists() and request.read(path).paper == request.paper):
            raise UserError(f"{path} holds something other than {request.paper} reproduced: choose another --out.")
        whole = request.added_to(request.read(path)) if (path / request.FILE).exists() else request
        whole.plan(path)  # which refuses settings other than those of the earlier experiments
        sweeps, arms = request.plan(path)
        whole.save(path)
        for sweep in sweeps:
            stack.enter_context(locked(sweep.path))
            sweep.save()
            stack.callback(sweep.write_table)
        if jobs := missing(arm for group in arms.values() for arm in group):
            _announce(jobs, workers)
        with progress_bar(request.paper) as progress:
            failures = workers.run(jobs, progress)
        _log.info("Drawing the figures.")
        page, claims = whole.report(path)
    return Verdicts(claims, page, failures)
