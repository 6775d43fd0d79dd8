"""A robot's record of its own deaths and hatchings, which the experimenter collects."""

from typing import NamedTuple

import numpy as np

from hal.exact.rules import Array, zeros

# Columns of `facts`. HATCHED is 0 for a death. RECEIVED counts the foreign genomes that a hatchling chose among.
TICK, ROBOT, HATCHED, GENOME, PARENT, BORN, RECEIVED = range(7)


class Entries(NamedTuple):
    """A row for each event. Credits and genes are those that a life ended or began with."""

    facts: Array
    credits: Array
    genes: Array


class Journal(NamedTuple):
    size: Array
    entries: Entries


def empty_journal(rows: int, tasks: int, genes: int) -> Journal:
    """A tick needs room for two rows a robot."""
    entries = Entries(zeros(rows, RECEIVED + 1, kind=np.int64), zeros(rows, tasks), zeros(rows, genes))
    return Journal(zeros(1, kind=np.int64), entries)


def take(journal: Journal) -> Entries:
    """What has been written, leaving the journal empty. These are views, which hold until it is written again."""
    size, journal.size[0] = journal.size[0], 0
    return Entries(*(column[:size] for column in journal.entries))
