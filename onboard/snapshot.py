"""Robots' onboard state as plain arrays, for checkpoints.

The robot is the first axis here, and pools are laid end to end. So the snapshots of single robots, joined, are the
snapshot of the swarm, and a run that was saved in one mode resumes in any other.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from hal.rules import Array
from onboard.life import Lives

Snapshot = dict[str, Array]
LARGEST_GENE = 1e30

_OF_MIND = ("genes", "memory", "vigour")
_OF_LIVES = ("credits", "alive", "timer", "genome", "parent", "born")
_POOLED = ("pool_genomes", "pool_credits", "pool_genes")


def _columns(lives: Lives) -> Snapshot:
    tables = {name: getattr(lives.mind, name) for name in _OF_MIND} | {name: getattr(lives, name) for name in _OF_LIVES}
    return {name: table[..., : len(lives.pool.size)].T for name, table in tables.items()} | {
        "pool_size": lives.pool.size
    }


def _pools(lives: Lives) -> tuple[Snapshot, Array]:
    pool = lives.pool
    used = np.arange(pool.genomes.shape[1]) < pool.size[:, None]
    return dict(zip(_POOLED, (pool.genomes, pool.credits, pool.genes), strict=True)), used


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
    bounded = (table for name, table in saved.items() if name not in ("memory", "timer"))  # of the whole checkpoint
    if np.isnan(timer).any() or not all((np.abs(table) < LARGEST_GENE).all() for table in bounded):
        raise ValueError("it holds an impossible number")
    pools, used = _pools(lives)
    entries = {name: table[used] for name, table in pools.items()}
    fill(entries, saved)
    for name, table in pools.items():
        table[used] = entries[name]


def join(snapshots: Sequence[Mapping[str, Array]]) -> Snapshot:
    return {name: np.concatenate([snapshot[name] for snapshot in snapshots]) for name in snapshots[0]}


def split(swarm: Mapping[str, Array]) -> list[Snapshot]:
    """The snapshot of each robot, from a checkpoint. Raises ValueError if it cannot be divided."""
    names = (*_OF_MIND, *_OF_LIVES, "pool_size", *_POOLED)
    if not all(name in swarm and swarm[name].ndim for name in names) or swarm["pool_size"].dtype != np.int64:
        raise ValueError("a table of the robots is missing")
    ends = np.cumsum(swarm["pool_size"])[:-1]
    parts = {name: np.split(swarm[name], ends if name in _POOLED else len(ends) + 1) for name in names}
    return [dict(zip(parts, columns, strict=True)) for columns in zip(*parts.values(), strict=True)]
