"""The world's two halves of a tick. Between `observe` and `act`, the robots think."""

from typing import NamedTuple

from hal.exact.rules import Hook, rule
from sim import filters, nearby, radio
from sim.compiler.team import meet
from sim.nearby import ThreadState
from sim.parts import Hooks, call_each
from sim.senses import rays
from sim.tasks import pucks


class Phases(NamedTuple):
    """What one thread runs."""

    thread: ThreadState
    observers: Hooks
    drives: Hooks
    move: Hook
    actors: Hooks


@rule
def observe(phases: Phases, tick: int) -> None:
    """Work out what each robot senses, what it has earned, and whom it hears."""
    thread, scene = phases.thread, phases.thread.scene
    scene.pucks.taken[thread.number, 0] = 0
    for number in range(len(thread.patches)):
        patch = thread.patches[number]
        filters.fetch_ahead(thread, patch)
        walls, robots = filters.walls(thread, patch), filters.robots(thread, patch)
        pucks_in_reach = filters.pucks(thread, patch)
        rays.clear(scene.sight, patch.first, patch.last)
        rays.see_obstacles(thread, walls, robots)
        rays.see_pucks(thread, pucks_in_reach)
        pucks.collect(thread, patch, tick)
    radio.find_senders(thread, tick)
    call_each(phases.observers, thread.first, thread.last, tick)
    pucks.tally(thread, tick)


@rule
def act(phases: Phases, tick: int) -> None:
    """Move the robots by their wheels, and put back the pucks that they took."""
    thread, scene = phases.thread, phases.thread.scene
    meet(scene.team)
    pucks.replace_taken(thread)
    call_each(phases.drives, thread.first, thread.last, tick)
    phases.move(tick)
    nearby.copy_poses(thread)
    pucks.list_replaced(thread, tick)
    radio.note_places(thread, tick)
    call_each(phases.actors, thread.first, thread.last, tick)
    meet(scene.team)
