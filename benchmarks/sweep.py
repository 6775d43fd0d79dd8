"""Sweeps and `reproduce monee`, timed through the command. It takes several minutes, and needs two idle cores."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path

from distributed import LocalCluster

from benchmarks.timing import Row, with_workers

SWEEP_SEEDS = 32
SEEDS, PAPER_SEEDS = 8, 64


def _sweep(folder: Path, workers: int, *engine: object) -> tuple[float, float]:
    """A sweep's seconds, and its overhead: the time beyond what its runs say they spent simulating, in percent."""
    seconds, _ = with_workers("sweep", "monee", "--seeds", SWEEP_SEEDS, "--out", folder, *engine)
    rows = csv.DictReader((folder / "runs.csv").read_text().splitlines())
    simulating = sum(int(row["robots"]) * int(row["ticks"]) / float(row["robot_steps_per_s"]) for row in rows)
    return seconds, 100 * (seconds * workers / simulating - 1)


def _sweeps(scratch: Path) -> Iterator[Row]:
    with_workers("sweep", "monee", "--seeds", 1, "--ticks", 10, "--out", scratch / "compile")
    one, _ = _sweep(scratch / "one", 1, "--workers", 1)
    two, overhead = _sweep(scratch / "two", 2, "--workers", 2)
    yield "Two workers against one", f"{one / two:.2f} times", "at least 1.8", one / two >= 1.8
    yield "Sweep overhead, local", f"{overhead:.1f}%", "under 10%", overhead < 10
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        _, overhead = _sweep(scratch / "dask", 2, "--scheduler", cluster.scheduler_address)
    yield "Sweep overhead, Dask", f"{overhead:.1f}%", "under 10%", overhead < 10


def _reproduction(folder: Path) -> Iterator[Row]:
    """Done with a few seeds and scaled up, fixed costs and all, so the times err on the long side."""
    scale, scaled = PAPER_SEEDS / SEEDS, f"{SEEDS} seeds scaled to {PAPER_SEEDS}"
    command = ("reproduce", "monee", "--seeds", SEEDS, "--workers", 2, "--out", folder)
    first, _ = with_workers(*command, "--only", "3,4")
    minutes = first * scale / 60
    yield f"MONEE Figures 3 and 4, {scaled}", f"{minutes:.1f} min", "under 12 min", minutes < 12
    rest, memory = with_workers(*command)
    minutes = (first + rest) * scale / 60
    yield f"All of reproduce monee, {scaled}", f"{minutes:.0f} min", "under 120 min", minutes < 120
    yield f"Its memory, at {SEEDS} seeds", f"{memory:.2f} GB", "under 2 GB", memory < 2
    disk = sum(file.stat().st_size for file in (folder / "monee").rglob("*")) * scale / 1e9
    yield f"Its disk space, {scaled}", f"{disk:.1f} GB", "under 5 GB", disk < 5
    seconds = with_workers("report", folder)[0] * scale
    yield f"Its report, {scaled}", f"{seconds:.0f} s", "under 120 s", seconds < 120


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="swarmloop-") as scratch:
        yield from _sweeps(Path(scratch))
        yield from _reproduction(Path(scratch, "reproduce"))
