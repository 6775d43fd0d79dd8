"""A program is what runs on board around a brain: fixed genes, or a life cycle that evolves them.

The engines, the agent and the wire run any program through this interface. It is written as rules (see
`hal.exact.rules`), so the same code steps one robot uncompiled and a whole swarm compiled.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from hal.exact import rng
from hal.exact.rules import Array, Hook, rule, zeros
from hal.ports import Equipment, Layout
from hal.radio import SILENT
from onboard import snapshot
from onboard.brain import Brain, BrainState
from onboard.journal import Journal
from onboard.snapshot import Snapshot

SENDER, RECEIVER = range(2)


class Outbox(NamedTuple):
    """What robots put on the genome channel, which is cheap because of two things that a program promises."""

    genome: Array
    """Its id, or `SILENT`. The id and the genes change only at a hatching, or to `SILENT` at a death."""
    quiet: Array
    """Ticks until the robot next listens. Mail is only computed for robots that are about to."""


class Inbox(NamedTuple):
    """The broadcasts that arrive. Those that are due in a tick are in `slot_due`, by sender."""

    heard: Array
    """(2, entries): the `SENDER` and `RECEIVER` of each, in order of receiver and then of sender."""
    size: Array
    genomes: Array
    credits: Array
    """(slots, tasks, senders)."""
    genes: Array
    """(slots, senders, genes)."""


@rule
def slot_due(inbox: Inbox, tick: int) -> int:
    return (tick + 1) % len(inbox.genomes)


@rule
def life_key(state: BrainState, robot: int, purpose: int, genome: int) -> int:
    """The key to a robot's random numbers for one purpose, while it has this genome."""
    return rng.branch(rng.stream(state.seed[robot], state.number[robot], purpose), genome)


@rule
def copy_column(table: Array, robot: int, target: Array) -> None:
    for row in range(len(table)):
        target[row] = table[row, robot]


class ProgramHooks(NamedTuple):
    begin: Hook
    """(first, last): draw the first genomes, just before tick 0."""
    step: Hook
    """(first, last, tick): one whole tick, from the inputs to the outputs."""


@dataclass(frozen=True, kw_only=True)
class Program(ABC):
    broadcasts: ClassVar[bool] = False
    """Whether it uses the genome channel."""

    brain: Brain
    equipment: Equipment
    layout: Layout
    """Of its inputs."""
    pool_size: int = 0
    """The most genomes of other robots that it holds."""
    extra_genes: int = 0
    """They follow the brain's in a genome, and the brain does not see them."""

    @property
    def gene_count(self) -> int:
        return self.brain.gene_count + self.extra_genes

    @abstractmethod
    def start(self, state: BrainState) -> "Running": ...


class Running(ABC):
    """A program's state on some robots."""

    def __init__(self, program: Program, state: BrainState) -> None:
        """Its `state` is that one, with room for any extra genes."""
        self.state = state._replace(genes=zeros(program.gene_count, len(state.number)))
        self.brain = program.brain.bind(state._replace(genes=self.state.genes[: len(state.genes)]), program.layout)
        self.earned = program.layout.view(state.inputs, "earned")
        self.credits = zeros(*self.earned.shape)
        """What each has earned with its present genome."""
        width = len(state.number)
        self.genome = state.number.copy()
        """An id that no other genome in the run has."""
        self.outbox = Outbox(np.full(width, SILENT), zeros(width))
        self.outbox.quiet[:] = np.inf

    @abstractmethod
    def hooks(self, journal: Journal, inbox: Inbox) -> ProgramHooks:
        """For one thread."""

    def _columns(self, **more: Array) -> Snapshot:
        """Live views of the state, with the robot first. A table that may have no columns cannot lead on the wire."""
        state = self.state
        tables = {"vigour": state.speed_factor, "genes": state.genes, "memory": state.memory, "credits": self.credits}
        return {name: table[..., : state.size].T for name, table in (tables | {"genome": self.genome} | more).items()}

    def save(self) -> Snapshot:
        saved = {name: table.copy() for name, table in self._columns().items()}
        if self.brain.attributes:
            saved |= snapshot.from_bytes("kept", self.brain.attributes.save())
        return saved

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Raises ValueError if `saved` is not a state that these robots could be in."""
        snapshot.fill(self._columns(), saved)
        snapshot.check_numbers(saved)
        if self.brain.attributes:
            self.brain.attributes.restore(snapshot.to_bytes("kept", saved, self.state.size))
