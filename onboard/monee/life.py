"""Life cycles. In MONEE's, a robot lives and earns credits, then sits as an egg collecting genomes, then hatches one.

The other two let a living robot collect genomes too. With `GENERATIONS` (mEDEA) all lives end and begin together. With
`TRANSFER` a life ends when the robot prefers a genome that it has just heard to its own.

`step` is one robot's whole tick, from senses to wheels, and equally the whole swarm's.
"""

from typing import Any, NamedTuple

from hal.exact import rng
from hal.exact.maths import exp_of_negative, log_of_fraction
from hal.exact.rules import ONE, ZERO, Array, Hook, Value, choose, f32, greater, lanes, lesser, rule, which
from hal.ports import ACTIVE, END_LIFE, LEDS, LEFT, RIGHT
from hal.radio import SILENT
from hal.robot import LED_BODY, LED_RING
from onboard.brain import BrainState
from onboard.journal import BORN, GENOME, HATCHED, PARENT, RECEIVED, ROBOT, TICK, Journal
from onboard.monee import pool as pools
from onboard.monee.pool import Pool
from onboard.program import RECEIVER, SENDER, Inbox, Outbox, copy_column, life_key, slot_due

NO_PARENT = -1
_EGG_LEDS, _LIFE_LEDS = f32(LED_BODY), f32(LED_RING)
_FOR_EVER = f32("inf")
EGGS, GENERATIONS, TRANSFER = range(3)


class Cycle(NamedTuple):
    """The rules that every robot of a swarm shares."""

    kind: int
    swarm_size: int
    life_ticks: int
    """`EGGS`: a life lasts from three quarters of this up to all of it. `TRANSFER`: the age from which it listens."""
    egg_ticks: int
    eggs_wait: bool
    """The paper's reading: an egg is silent, and hatches only from a genome that a living robot has passed to it."""
    specialisation: f32
    ends_early: bool
    """Whether the brain or the battery can end a life."""


class Lives(NamedTuple):
    cycle: Cycle
    state: BrainState
    outbox: Outbox
    earned: Array
    credits: Array
    recent: Array
    """(ticks, tasks, robots): a ring buffer of recent earnings, if credits count for only so long."""
    battery: Array
    """A life ends when this is 0."""
    alive: Array
    """1, or 0 for an egg."""
    deaf: Array
    """1 for a robot that does not listen while it lives, and for the lanes that pad the last block."""
    timer: Array
    """Ticks until this life or egg ends."""
    genome: Array
    """generation × swarm size + robot, which is unique without asking anyone."""
    parent: Array
    born: Array
    pool: Pool


class Loop(NamedTuple):
    """What one thread works with."""

    lives: Lives
    journal: Journal
    inbox: Inbox
    heard_credits: Array
    """Scratch for those of one broadcast."""
    former_genes: Array
    """Scratch for a robot's own."""
    think: Hook
    conceive: Hook
    mutate: Hook
    select: Hook
    varies: bool
    vary: Hook
    """If it `varies`, this overwrites the genes that `mutate` has left."""


@rule
def begin(loop: Loop, first: int, last: int) -> None:
    """Start the first generation, with random genomes, just before tick 0."""
    lives = loop.lives
    for robot in range(first, last):
        loop.conceive(robot, _key(lives, robot, rng.FIRST_GENOME))
        _start_life(lives, robot, NO_PARENT, 0)
        lives.timer[robot] += ONE
        lives.outbox.quiet[robot] = quiet(lives, robot)


@rule
def step(loop: Loop, first: int, last: int, tick: int) -> None:
    lives, state = loop.lives, loop.lives.state
    _add_credits(lives, first, last, tick)
    for at in lanes(first, last):
        lives.timer[at] -= ONE
        for robot in which((lives.timer[at] <= ZERO) & (lives.alive[at] > ZERO), at):
            _die(loop, robot, tick)
    _listen(loop, tick)
    for at in lanes(first, last):
        for robot in which(lives.timer[at] <= ZERO, at):
            if lives.pool.size[robot]:
                _hatch(loop, robot, tick)
            elif lives.cycle.kind == GENERATIONS:
                lives.timer[robot] = f32(lives.cycle.life_ticks - tick % lives.cycle.life_ticks)
    if lives.cycle.kind == TRANSFER:
        for entry in range(loop.inbox.size[0]):
            _decide_transfer(loop, loop.inbox.heard[RECEIVER, entry], tick)
    for at in lanes(first, last):
        state.outputs[LEDS, at] = _LIFE_LEDS
    loop.think(first, last, tick)
    for at in lanes(first, last):
        alive, outputs = lives.alive[at] > ZERO, state.outputs
        for side in (LEFT, RIGHT):
            outputs[side, at] = choose(alive, outputs[side, at] * state.speed_factor[at], ZERO)
        outputs[LEDS, at], outputs[ACTIVE, at] = choose(alive, outputs[LEDS, at], _EGG_LEDS), lives.alive[at]
        lives.outbox.quiet[at] = quiet(lives, at)
    if lives.cycle.ends_early:
        _end_early(lives, first, last)


@rule
def _end_early(lives: Lives, first: int, last: int) -> None:
    """It dies in the next tick, but stops at once. So the world sees it inactive, and renews its battery."""
    outputs = lives.state.outputs
    for at in lanes(first, last):
        over = (lives.alive[at] > lives.deaf[at]) & ((outputs[END_LIFE, at] > ZERO) | (lives.battery[at] <= ZERO))
        lives.timer[at] = choose(over, lesser(lives.timer[at], ONE), lives.timer[at])
        for row in (LEFT, RIGHT, ACTIVE):
            outputs[row, at] = choose(over, ZERO, outputs[row, at])
        outputs[END_LIFE, at] = ZERO


@rule
def _listen(loop: Loop, tick: int) -> None:
    inbox = loop.inbox
    slot = slot_due(inbox, tick)
    for entry in range(inbox.size[0]):
        robot, sender = inbox.heard[RECEIVER, entry], inbox.heard[SENDER, entry]
        if inbox.genomes[slot, sender] != SILENT and (
            loop.lives.cycle.kind != TRANSFER or _listens_for_transfer(loop, robot, tick)
        ):
            copy_column(inbox.credits[slot], sender, loop.heard_credits)
            hear(loop.lives, robot, inbox.genomes[slot, sender], loop.heard_credits, inbox.genes[slot, sender])


@rule
def _listens_for_transfer(loop: Loop, robot: int, tick: int) -> bool:
    """Whether it listens for a transfer. If it is alive, its own genome goes first in its pool."""
    lives = loop.lives
    if lives.alive[robot] == ZERO or lives.pool.size[robot]:
        return True
    if tick - lives.born[robot] < lives.cycle.life_ticks:
        return False
    copy_column(lives.credits, robot, loop.heard_credits)
    copy_column(lives.state.genes, robot, loop.former_genes)
    pools.add(lives.pool, robot, lives.genome[robot], loop.heard_credits, loop.former_genes)
    return True


@rule
def _decide_transfer(loop: Loop, robot: int, tick: int) -> None:
    """Live on, or make way for a child of a genome that it has heard in this tick."""
    lives = loop.lives
    if lives.pool.size[robot] and lives.alive[robot] > ZERO:
        entry = loop.select(robot, rng.branch(_key(lives, robot, rng.SELECTION), tick))
        if entry:
            _journal_event(loop, robot, tick, 0, 0)
            lives.genome[robot] += lives.cycle.swarm_size
            _inherit(loop, robot, entry, tick, lives.pool.size[robot] - 1)
        lives.pool.size[robot] = 0


@rule
def hear(lives: Lives, robot: int, genome: int, credits: Array, genes: Array) -> None:
    """One broadcast arrives. In MONEE only an egg takes notice, and a full pool makes it hatch."""
    if lives.cycle.kind != EGGS:
        pools.add(lives.pool, robot, genome, credits, genes)
    elif lives.alive[robot] == ZERO:
        pools.add(lives.pool, robot, genome, credits, genes)
        if pools.is_full(lives.pool, robot):
            lives.timer[robot] = ZERO


@rule
def speaks(lives: Lives, at: Any) -> Value:
    """Whether it broadcasts its genome and credits."""
    return (lives.alive[at] > ZERO) | (not lives.cycle.eggs_wait)


@rule
def quiet(lives: Lives, at: Any) -> Value:
    """Ticks until it next listens."""
    return choose(lives.alive[at] * lives.deaf[at] > ZERO, lives.timer[at], ZERO)


@rule
def _key(lives: Lives, robot: int, purpose: int) -> int:
    """The key for one purpose in a robot's present life."""
    return life_key(lives.state, robot, purpose, lives.genome[robot])


@rule
def _add_credits(lives: Lives, first: int, last: int, tick: int) -> None:
    for task in range(len(lives.credits)):
        if len(lives.recent):
            oldest = lives.recent[tick % len(lives.recent), task]
            for at in lanes(first, last):
                lives.credits[task, at] -= oldest[at] * lives.alive[at]
                oldest[at] = lives.earned[task, at]
        for at in lanes(first, last):
            earned = lives.earned[task, at] * lives.alive[at]
            lives.credits[task, at] += earned
            if lives.cycle.specialisation > ZERO:
                for robot in which(earned != ZERO, at):
                    lives.state.speed_factor[robot] = _penalty(lives, robot)


@rule
def _penalty(lives: Lives, robot: int) -> Value:
    """The share of its credits that a robot has from its best task, to the power of `specialisation`."""
    best, total = ZERO, ZERO
    for task in range(len(lives.credits)):
        best = greater(lives.credits[task, robot], best)
        total += greater(lives.credits[task, robot], ZERO)
    return exp_of_negative(lives.cycle.specialisation * log_of_fraction(best / total)) if ZERO < best < total else ONE


@rule
def _die(loop: Loop, robot: int, tick: int) -> None:
    lives = loop.lives
    row = _journal_event(loop, robot, tick, 0, 0)
    lives.alive[robot] = ZERO
    lives.timer[robot] = f32(lives.cycle.egg_ticks - 1)  # an egg's last tick is also the next life's first
    if lives.cycle.kind == GENERATIONS:
        lives.timer[robot] = f32(-tick % lives.cycle.life_ticks)
    if not speaks(lives, robot):
        lives.outbox.genome[robot] = SILENT
    else:
        hear(lives, robot, lives.genome[robot], loop.journal.entries.credits[row], loop.journal.entries.genes[row])


@rule
def _hatch(loop: Loop, robot: int, tick: int) -> None:
    lives, pool = loop.lives, loop.lives.pool
    lives.genome[robot] += lives.cycle.swarm_size
    entry = loop.select(robot, _key(lives, robot, rng.SELECTION))
    _inherit(loop, robot, entry, tick, pool.size[robot] - (0 if lives.cycle.eggs_wait else 1))


@rule
def _inherit(loop: Loop, robot: int, entry: int, tick: int, received: int) -> None:
    lives, pool = loop.lives, loop.lives.pool
    if loop.varies:
        copy_column(lives.state.genes, robot, loop.former_genes)
    for gene in range(len(lives.state.genes)):
        lives.state.genes[gene, robot] = pool.genes[entry, robot, gene]
    loop.mutate(robot, _key(lives, robot, rng.MUTATION))
    if loop.varies:
        loop.vary(robot, entry, _key(lives, robot, rng.MUTATION))
    _start_life(lives, robot, pool.genomes[robot, entry], tick)
    _journal_event(loop, robot, tick, 1, received)
    pool.size[robot] = 0


@rule
def _start_life(lives: Lives, robot: int, parent: int, tick: int) -> None:
    longest = lives.cycle.life_ticks
    shortest = max(3 * longest // 4, 1)
    lives.timer[robot] = f32(shortest + rng.below(_key(lives, robot, rng.LIFETIME), 0, max(longest - shortest, 1)))
    if lives.cycle.kind != EGGS:
        lives.timer[robot] = f32(longest - tick % longest) if lives.cycle.kind == GENERATIONS else _FOR_EVER
    lives.alive[robot] = ONE
    lives.outbox.genome[robot] = lives.genome[robot]
    lives.parent[robot] = parent
    lives.born[robot] = tick
    lives.state.speed_factor[robot] = ONE
    for task in range(len(lives.credits)):
        lives.credits[task, robot] = ZERO
        for age in range(len(lives.recent)):
            lives.recent[age, task, robot] = ZERO
    for cell in range(len(lives.state.memory)):
        lives.state.memory[cell, robot] = ZERO


@rule
def _journal_event(loop: Loop, robot: int, tick: int, hatched: int, received: int) -> int:
    lives, entries, row = loop.lives, loop.journal.entries, int(loop.journal.size[0])
    loop.journal.size[0] = row + 1
    facts = entries.facts[row]
    facts[TICK], facts[ROBOT], facts[HATCHED], facts[RECEIVED] = tick, lives.state.number[robot], hatched, received
    facts[GENOME], facts[PARENT], facts[BORN] = lives.genome[robot], lives.parent[robot], lives.born[robot]
    copy_column(lives.credits, robot, entries.credits[row])
    copy_column(lives.state.genes, robot, entries.genes[row])
    return row
