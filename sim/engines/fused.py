"""The fast path: the world and every robot's `onboard` loop in one compiled kernel, thousands of ticks a call."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from hal.exact.rules import ONE, ZERO, Array, Hook, lanes, rule, which, zeros
from hal.radio import SILENT
from onboard import snapshot
from onboard.brain import new_brain_state
from onboard.journal import HATCHED, ROBOT, Journal, empty_journal, take
from onboard.program import Inbox, Outbox, Program, copy_column
from sim import nearby
from sim.compiler import native
from sim.engines.engine import Engine, Events, in_order, no_broadcasts
from sim.nearby import ThreadState
from sim.physics.motion import take_distance
from sim.tick import Phases, act, observe
from sim.world import World
from swarm_comm.medium import AIR_KEYS

_JOURNAL_SPARE = 8192


class _Channel(NamedTuple):
    """Broadcasts on their way, in slot `tick % (delay + 2)`. One slot is being written while the oldest is read."""

    inbox: Inbox
    outbox: Outbox
    own_credits: Array
    own_genes: Array
    stale: Array
    """How many slots have a stale copy of a robot's genes. They are only copied while any do."""


class _Worker(NamedTuple):
    thread: ThreadState
    broadcasts: bool
    channel: _Channel
    journal: Journal
    distance: Array
    """Beside the journal's rows."""
    stop: Array
    """The tick at which all threads return. One whose journal is nearly full brings it forward."""
    refresh: Hook
    observe: Hook
    step: Hook
    act: Hook


@rule
def _broadcast(channel: _Channel, thread: ThreadState, tick: int) -> None:
    """Also tells the world when each robot will next listen."""
    inbox = channel.inbox
    slot = tick % len(inbox.genomes)
    for at in lanes(thread.first, thread.last):
        for task in range(len(channel.own_credits)):
            inbox.credits[slot, task, at] = channel.own_credits[task, at]
        for robot in which(channel.stale[at] > ZERO, at):
            channel.stale[robot] -= ONE
            inbox.genomes[slot, robot] = channel.outbox.genome[robot]
            copy_column(channel.own_genes, robot, inbox.genes[slot, robot])
        thread.scene.radio.quiet[at] = channel.outbox.quiet[at]


@rule
def _advance(worker: _Worker, tick: int) -> int:
    thread, scene, journal = worker.thread, worker.thread.scene, worker.journal
    while tick < worker.stop[0]:
        if scene.stale_at[0] <= tick and not worker.refresh(tick):
            break
        worker.observe(tick)
        written = journal.size[0]
        worker.step(thread.first, thread.last, tick)
        for row in range(written, journal.size[0]):
            robot = journal.entries.facts[row, ROBOT]
            died = not journal.entries.facts[row, HATCHED]
            if not died or worker.channel.outbox.genome[robot] == SILENT:  # or it goes on sending the same
                worker.channel.stale[robot] = len(worker.channel.inbox.genomes)
            worker.distance[row] = take_distance(scene.robots, scene.motion.odometer, robot) if died else ZERO
        if journal.size[0] > _JOURNAL_SPARE:
            worker.stop[0] = tick + 1
        if worker.broadcasts:
            _broadcast(worker.channel, thread, tick)
        worker.act(tick)
        tick += 1
    return tick


class Fused(Engine):
    def __init__(self, world: World, program: Program) -> None:
        self.world = world
        self._load(program)

    def _load(self, program: Program) -> None:
        world, self._program = self.world, program
        robots = world.scene.robots
        state = new_brain_state(program.brain, world.count, robots.seed, robots.number, world.inputs, world.outputs)
        self.running = program.start(state)
        slots, width = world.setup.medium.delay + 2, len(robots.x) * program.broadcasts
        self._genomes, self._credits = zeros(slots, width, kind=np.int64), zeros(slots, len(world.earned), width)
        self._genes, self._stale = zeros(slots, width, program.gene_count), zeros(width)
        self._stop = zeros(1, kind=np.int64)
        self._link()
        self.begin()

    def begin(self) -> None:
        """Give the robots their first genomes."""
        self._begin(0, self.world.count)
        self._restore_air(no_broadcasts(self.world, self._program))

    def _worker(self, own: Phases) -> tuple[_Worker, Hook]:
        thread, running = own.thread, self.running
        rows = (_JOURNAL_SPARE + 2 * (thread.last - thread.first)) * self._program.broadcasts
        journal, heard = empty_journal(rows, len(running.credits), len(running.state.genes)), thread.radio.close
        inbox = Inbox(
            heard=heard.items,
            size=heard.size,
            genomes=self._genomes,
            credits=self._credits,
            genes=self._genes,
        )
        begin, step = running.hooks(journal, inbox)
        worker = _Worker(
            thread=thread,
            broadcasts=self._program.broadcasts,
            channel=_Channel(inbox, running.outbox, running.credits, running.state.genes, self._stale),
            journal=journal,
            distance=zeros(rows),
            stop=self._stop,
            refresh=partial(nearby.refresh, thread),
            observe=partial(observe, own),
            step=step,
            act=partial(act, own),
        )
        return worker, begin

    def _link(self) -> None:
        self._workers, begins = zip(*map(self._worker, self.world.phases), strict=True)
        self._jobs = [native(_advance, worker) for worker in self._workers]
        self._begin = native(begins[0].func, *begins[0].args)

    def run_to(self, stop: int) -> None:
        """`advance`, leaving any events in the journals."""
        world = self.world
        world.regroup()
        if self._workers[0].thread is not world.thread_states[0]:  # it has new lists, or another number of threads
            self._link()
        self._stop[0] = stop
        world.tick = world.threads.run(self._jobs, world.tick)
        if world.scene.overflowed[0]:
            world.lengthen_lists()

    def advance(self, stop: int) -> Events:
        self.run_to(stop)
        entries = [take(worker.journal) for worker in self._workers]
        return in_order([(e, w.distance[: len(e.facts)]) for e, w in zip(entries, self._workers, strict=True)])

    def _slots(self) -> list[snapshot.Snapshot]:
        """Views of each tick's broadcasts, from the oldest to the newest, by sender."""
        count, ring = self.world.count, len(self._genomes) * self._program.broadcasts
        slots = [(self.world.tick + age) % ring for age in range(1, ring)]
        views = [(self._genomes[slot], self._credits[slot].T, self._genes[slot]) for slot in slots]
        return [dict(zip(AIR_KEYS, (view[:count] for view in slot), strict=True)) for slot in views]

    def save(self) -> snapshot.Snapshot:
        air = no_broadcasts(self.world, self._program)
        for age, slot in enumerate(self._slots()):
            spoke = slot["air_genomes"] != SILENT
            for name, view in slot.items():
                air[name][spoke, age] = view[spoke]
        return self.running.save() | air | self._history()

    def restore(self, saved: Mapping[str, Array]) -> None:
        self.running.restore(saved)
        self._restore_history(saved)
        air = no_broadcasts(self.world, self._program)
        snapshot.fill(air, saved)
        self._restore_air(air)

    def _restore_air(self, air: Mapping[str, Array]) -> None:
        for age, slot in enumerate(self._slots()):
            for name, view in slot.items():
                view[:] = air[name][:, age]
        self._stale[: self.world.count] = len(self._genomes)
        self.world.scene.radio.quiet[:] = self.running.outbox.quiet
        self.world.scene.stale_at[0] = 0
