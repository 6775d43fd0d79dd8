"""One tick of a swarm, copied out of its world. Only reading is done here, so watching cannot change a run."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from hal.exact.rules import Array
from hal.ports import LEDS, PAUSED
from sim.senses.battery import Battery
from sim.setup import Setup
from sim.world import World
from tools.core.picture import CROWD, INACTIVE, LOST


class Moment(NamedTuple):
    """Where everything was when the robots sensed, and what they sensed and heard there."""

    tick: int
    robots: Array
    """(robots, 4): as in `tools.core.picture.Frame`."""
    pucks: Array
    """(pucks, 2), task after task."""
    heard: Array
    """(broadcasts, 2): the egg that each reached, and its sender."""
    inputs: Array | None = None
    outputs: Array | None = None
    """The tables of `hal.ports`. A run that is played from its stored poses has neither."""
    setup: Setup | None = None
    """For the zones and lamps, which a supervisor may have changed."""
    charge: Array | None = None
    """Of each robot's battery, if the world runs them down."""
    leds: Array | None = None
    neighbours: Array | None = None
    """(slots, robots, 2): how far ahead and to the left each robot hears one, nearest first. An empty slot has NaN."""


def slots_of(setup: Setup) -> int:
    return setup.transceiver.slots * ("neighbours" in setup.layout)


def _neighbours(world: World) -> Array | None:
    if not slots_of(world.setup):
        return None
    ports = (world.setup.layout.view(world.inputs, f"neighbours.{port}") for port in ("heard", "range", "x", "y"))
    heard, distance, x, y = (port[:, : world.count, None] for port in ports)
    return np.where(heard > 0, distance * np.dstack([x, y]), np.nan)


def capture_tick(world: World, advance: Callable[[int], object]) -> Moment | None:
    """Run one tick with `advance(stop)`. None if the engine did not get that far."""
    tick, poses, places, setup = world.tick, world.poses(), world.pucks(), world.setup
    advance(tick + 1)
    if world.tick == tick:
        return None
    active = world.active[: world.count]
    eggs = active == 0
    senders = world.senders() if eggs.any() else []
    heard = [(egg, sender) for egg in np.flatnonzero(eggs).tolist() for sender in senders[egg]]
    batteries = (part for part in world.parts if isinstance(part, Battery))
    return Moment(
        tick=tick,
        robots=np.column_stack([poses, np.where(active == PAUSED, LOST, eggs)]),
        pucks=places,
        heard=np.array(heard, int).reshape(-1, 2),
        inputs=world.inputs.copy(),
        outputs=world.outputs.copy(),
        setup=setup,
        charge=next((battery.charge[: world.count].copy() for battery in batteries), None),
        leds=world.outputs[LEDS, : world.count].astype(np.uint8),
        neighbours=_neighbours(world) if world.count <= CROWD else None,
    )


def with_links(moment: Moment, links: Iterable[Mapping[str, Any]]) -> Moment:
    """A physical robot whose link is in doubt is no egg, and may even be moving."""
    robots = moment.robots.copy()
    for link in links:
        if link["alarm"] or (not link["ok"] and robots[link["index"], 3] == INACTIVE):
            robots[link["index"], 3] = LOST
    return moment._replace(robots=robots, heard=moment.heard[robots[moment.heard[:, 0], 3] != LOST])
