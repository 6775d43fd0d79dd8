"""`reproduce monee`, on two cores."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, with_workers

SEEDS, PAPER_SEEDS = 8, 64


def _reproduction(folder: Path) -> Iterator[Row]:
    """Done with a few seeds and scaled up, fixed costs and all, so the times err on the long side."""
    scale, scaled = PAPER_SEEDS / SEEDS, f"{SEEDS} seeds scaled to {PAPER_SEEDS}"
    command = ("reproduce", "monee", "--seeds", SEEDS, "--workers", 2, "--out", folder)
    first, _ = with_workers(*command, "--only", "3,4")
    minutes = first * scale / 60
    yield f"MONEE Figures 3 and 4, {scaled}", f"{minutes:.1f} min", "under 12 min", minutes < 12
    rest, memory = with_workers(*command)
    minutes = (first + rest) * scale / 60
    yield f"All of reproduce monee, {scaled}", f"{minutes:.0f} min", "under 15 min", minutes < 15
    yield f"Its memory, at {SEEDS} seeds", f"{memory:.2f} GB", "under 2 GB", memory < 2
    disk = sum(file.stat().st_size for file in (folder / "monee").rglob("*")) * scale / 1e9
    yield f"Its disk space, {scaled}", f"{disk:.1f} GB", "under 5 GB", disk < 5
    seconds = with_workers("report", folder)[0] * scale
    yield f"Its report, {scaled}", f"{seconds:.0f} s", "under 120 s", seconds < 120


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="swarmloop-") as scratch:
        yield from _reproduction(Path(scratch, "reproduce"))
