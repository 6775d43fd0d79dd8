"""A user's selection and variation as hooks. Compiled code trusts what a hook hands it, so it is checked here."""

from collections.abc import Mapping

import numpy as np

from hal.exact.rules import Hook
from onboard.monee.pool import Pool
from onboard.monee.variation import VariationTables
from onboard.plugins.calls import as_numbers, call
from onboard.plugins.files import Export
from onboard.plugins.interface import Birth, Candidates
from onboard.plugins.parameters import Parameter, Parameters

_LARGEST = 1e29  # that the radio carries


def _candidates(pool: Pool, robot: int, parameters: Parameters, key: int) -> Candidates:
    size = pool.size.item(robot)
    credits, genes, ids = pool.credits[robot, :size], pool.genes[:size, robot], pool.genomes[robot, :size]
    return Candidates(credits.copy(), genes.copy(), ids.copy(), parameters, int(key))


def selecting(export: Export, settings: Mapping[str, Parameter], pool: Pool) -> Hook:
    parameters = Parameters(export.parameters, settings)

    def select(robot: int, key: int) -> int:
        size = int(pool.size[robot])
        entry = call(export, _candidates(pool, robot, parameters, key))
        if not (isinstance(entry, int | np.integer) and -size <= entry < size):
            raise export.fault(f"returned {entry!r:.60} for {size} genomes: return an index from 0 to {size - 1}")
        return int(entry) % size

    return select


def varying(export: Export, settings: Mapping[str, Parameter], tables: VariationTables) -> Hook:
    parameters, count = Parameters(export.parameters, settings), len(tables.genes)

    def vary(robot: int, entry: int, key: int) -> None:
        pool = _candidates(tables.pool, robot, parameters, key)
        returned = call(export, Birth(parent=pool.genes[entry].copy(), own=tables.former.copy(), pool=pool))
        if (genes := as_numbers(returned)) is None or genes.shape != (count,):
            raise export.fault(f"returned {returned!r:.60}: return the child's {count} genes")
        if not (abs(genes) < _LARGEST).all():
            raise export.fault(
                f"gave a gene of {genes[abs(genes).argmax()]:g}: keep them finite, and below {_LARGEST:g}"
            )
        tables.genes[:, robot] = genes

    return vary
