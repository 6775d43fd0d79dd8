"""Robots' onboard state as plain arrays, for checkpoints.

The robot is the first axis here, and pools are laid end to end. So the snapshots of single robots, joined, are the
snapshot of the swarm, and a run that was saved in one mode resumes in any other.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from hal.rules import Array
from onboard.life import Lives

Snapshot = dict[str, Array]


def _columns(lives: Lives) -> Snapshot:
    mind, count = lives.mind, len(lives.pool.size)
    tables = {"genes": mind.genes, "memory": mind.memory, "vigour": mind.vigour, "pool_size": lives.pool.size}
    tables |= {name: getattr(lives, name) for name in ("credits", "alive", "timer", "genome", "parent", "born")}
    return {name: table[..., :count].T for name, table in tables.items()}


def _pools(lives: Lives) -> tuple[Snapshot, Array]:
    pool = lives.pool
    used = np.arange(pool.genomes.shape[1]) < pool.size[:, None]
    return {"pool_genomes": pool.genomes, "pool_credits": pool.credits, "pool_genes": pool.genes}, used


def save(lives: Lives) -> Snapshot:
    pools, used = _pools(lives)
    columns = {name: table.copy() for name, table in _columns(lives).items()}
    return columns | {name: table[used] for name, table in pools.items()}


def fill(targets: Mapping[str, Array], saved: Mapping[str, Array]) -> None:
    """Copy saved arrays into live ones. Raises ValueError unless each is there, alike in shape and type."""
    for name, target in targets.items():
        if name not in saved or saved[name].shape != target.shape or saved[name].dtype != target.dtype:
            raise ValueError(f"{name} is missing or has the wrong shape")
        target[...] = saved[name]


def restore(lives: Lives, saved: Mapping[str, Array]) -> None:
    """Raises ValueError if `saved` is not a state that these robots could be in."""
    columns = _columns(lives)
    fill(columns, saved)
    size, alive, timer = lives.pool.size, columns["alive"], columns["timer"]
    if not np.all((size >= 0) & (size <= lives.pool.genomes.shape[1]) & ((alive == 0) | (alive == 1) & (size == 0))):
        raise ValueError("a pool has an impossible size")
    if np.isnan(timer).any():
        raise ValueError("a timer is not a number")
    pools, used = _pools(lives)
    entries = {name: table[used] for name, table in pools.items()}
    fill(entries, saved)
    for name, table in pools.items():
        table[used] = entries[name]


def join(snapshots: Sequence[Mapping[str, Array]]) -> Snapshot:
    return {name: np.concatenate([snapshot[name] for snapshot in snapshots]) for name in snapshots[0]}


def split(swarm: Mapping[str, Array]) -> list[Snapshot]:
    """The snapshot of each robot, from that of the swarm."""
    ends = np.cumsum(swarm["pool_size"])[:-1]
    pooled = ("pool_genomes", "pool_credits", "pool_genes")
    parts = {name: np.split(table, ends if name in pooled else len(ends) + 1) for name, table in swarm.items()}
    return [dict(zip(parts, columns, strict=True)) for columns in zip(*parts.values(), strict=True)]
