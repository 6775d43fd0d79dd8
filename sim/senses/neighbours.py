"""The neighbours that each robot hears: their range, bearing and message.

Every active robot sends in every tick, through the medium of `swarm_comm.medium`. Range and bearing are those of the
moment at which the message left. A block of robots is worked on together, in two steps. The first sifts everybody
around for those whom the medium lets through, and packs them into layers: layer n has each robot's n-th sender. The
second takes a layer at a time, and sorts it into the slots.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hal.errors import UserError
from hal.exact import elementary, rng
from hal.exact.maths import clamp, nearest_whole
from hal.exact.rules import (
    LANES,
    ONE,
    ZERO,
    Array,
    Hook,
    as_float,
    choose,
    f32,
    indices,
    lanes,
    rule,
    sqrt,
    which,
    zeros,
)
from hal.ports import output_layout
from onboard.snapshot import Snapshot
from sim.around import Around, look_around, new_around, new_lists, update
from sim.compiler.lookup import lookup
from sim.compiler.simd import bits, pack, start_of
from sim.nearby import ThreadState
from sim.parts import Part
from sim.scene import Scene
from sim.setup import Setup
from sim.space.arena import in_sight, to_frame
from swarm_comm.medium import LARGEST_NUMBER, in_range, is_between, is_lost

MAX_NUMBERS = 500_000_000
MAX_IN_RANGE = 200_000_000
_FAR = f32(np.inf)
_PARTS = f32(2**16)
"""Bearings are summed in whole parts of this many, which is exact for a list of any order."""
_PORTS = ("heard", "range", "x", "y", "message", "count", "bearing")


class _Ports(NamedTuple):
    heard: Array
    range: Array
    x: Array
    y: Array
    message: Array
    counted: Array
    bearing: Array


class _Air(NamedTuple):
    """Like `RadioState.trail`, the first three have a place for each tick whose messages are on their way."""

    sending: Array
    messages: Array
    headings: Array
    scene: Scene
    say: Array
    dropped: Array
    """How many of each robot's messages were unsound."""


class _Hearing(NamedTuple):
    """What one thread works with. Entries are numbered as in `Around`."""

    air: _Air
    ports: _Ports
    range_noise: f32
    bearing_noise: f32
    over_slots: Array
    """How many senders each robot has heard and had no slot for."""
    around: Around
    through: Array
    """The entries of `around` that the medium lets through."""
    layers: Array
    """How many each robot of the block has."""
    dx: Array
    dy: Array
    number: Array
    """These three are the layers. A robot with no sender in one has `_FAR` in `dx`."""
    slotted: Array
    """(slots, `LANES`): the number of the sender in each slot."""


def check_size(setup: Setup) -> None:
    """Refuse a swarm whose messages would not fit in memory, or would take seconds for one tick."""
    if "neighbours" not in setup.needs:
        return
    count, (slots, size, reach) = len(setup.poses), setup.transceiver
    if count * (slots + setup.medium.delay + 1) * (size + 4) > MAX_NUMBERS:
        raise UserError(
            "The messages of this swarm would take over 2 GB: lower radio.slots, radio.delay or message_size."
        )
    if count**2 * math.pi * reach**2 > MAX_IN_RANGE * max(
        math.prod(np.ptp(setup.poses[:, :2], axis=0)), math.pi * reach**2
    ):
        raise UserError(f"More than {MAX_IN_RANGE:,} pairs of robots would hear each other: lower radio.range.")


class Neighbours(Part):
    def __init__(self, setup: Setup, scene: Scene) -> None:
        super().__init__(setup, scene)
        ticks, width = setup.medium.delay + 1, len(scene.robots.x)
        say = output_layout(setup.equipment).view(scene.outputs, "say")
        self._air = _Air(
            sending=zeros(ticks, width),
            messages=zeros(ticks, len(say), width),
            headings=zeros(ticks, 2, width),
            scene=scene,
            say=say,
            dropped=zeros(width, kind=np.int64),
        )
        self._lists, self._over_slots = new_lists(setup, scene), zeros(width, kind=np.int64)

    def observe(self, thread: ThreadState) -> Hook:
        around, noise = new_around(self._lists, thread.scene.team, thread.number), self.setup.noise
        ports = _Ports(*(self.setup.layout.view(self.scene.inputs, f"neighbours.{name}") for name in _PORTS))
        hearing = _Hearing(
            air=self._air,
            ports=ports,
            range_noise=f32(noise.get("range", 0)),
            bearing_noise=f32(noise.get("bearing", 0)),
            over_slots=self._over_slots,
            around=around,
            through=zeros(len(around.dx) + LANES, kind=np.uint32),
            layers=zeros(LANES, kind=np.int64),
            dx=zeros(len(around.dx)),
            dy=zeros(len(around.dx)),
            number=zeros(len(around.dx), kind=np.int64),
            slotted=zeros(len(ports.heard), LANES),
        )
        return partial(hear, hearing)

    def act(self, thread: ThreadState) -> Hook:
        return partial(send, self._air)

    def state(self) -> Snapshot:
        air = self._air
        return {
            "said_by": air.sending,
            "said": air.messages,
            "said_headings": air.headings,
            "said_unsound": air.dropped,
            "said_over_slots": self._over_slots,
        }

    def notes(self) -> dict[str, Any]:
        robots = slice(self.scene.robots.size)
        counts = {"neighbours_over_slots": self._over_slots, "neighbours_dropped": self._air.dropped}
        return {name: int(by_robot[robots].sum()) for name, by_robot in counts.items()}


PART = Neighbours


@rule
def send(air: _Air, first: int, last: int, tick: int) -> None:
    place, say, active = tick % len(air.sending), air.say, air.scene.robots.active
    for at in lanes(first, last):
        sending = choose(active[at] > ZERO, ONE, ZERO)
        for row in range(len(say)):
            sending = choose(abs(say[row, at]) < LARGEST_NUMBER, sending, ZERO)
        for robot in which((active[at] > ZERO) & (sending == ZERO), at):
            air.dropped[robot] += 1
        air.sending[place, at] = sending
        for row in range(len(say)):
            air.messages[place, row, at] = choose(sending > ZERO, say[row, at], ZERO)


@rule
def hear(hearing: _Hearing, first: int, last: int, tick: int) -> None:
    air, robots = hearing.air, hearing.air.scene.robots
    due, newest = tick % len(air.sending), (tick - 1) % len(air.sending)
    x, y = air.scene.radio.trail[due, 0], air.scene.radio.trail[due, 1]
    update(hearing.around, x, y, air.sending[due], first, last)
    for at in lanes(first, last):
        # Taken only now, as a physical robot is put in its place between two ticks.
        air.headings[newest, 0, at], air.headings[newest, 1, at] = robots.cos[at], robots.sin[at]
        entries = look_around(hearing.around, x, y, air.sending[due], at)
        layers = _pack(hearing, entries, _sift(hearing, entries, at, tick), at, due)
        if air.scene.radio.medium.bodies_block:
            _block_by_bodies(hearing, entries, layers)
        for own in lanes(0, LANES):
            _sort(hearing, layers, at, own, tick)
            _read_messages(hearing, at, own, due)


@rule
def _sift(hearing: _Hearing, entries: int, at: Any, tick: int) -> int:
    """By range and loss. Returns the length of `through`."""
    around, scene, size = hearing.around, hearing.air.scene, 0
    medium, seed, receiver = scene.radio.medium, scene.robots.seed[at], scene.robots.number[at]
    for row in lanes(0, entries):
        heard = in_range(medium, around.dx[row], around.dy[row]) & (around.sending[row] > ZERO)
        if medium.loss > ZERO:
            heard = heard & ~is_lost(medium, seed, around.number[row], receiver, tick)
        size += pack(hearing.through, size, bits(heard), indices(row))
    return size


@rule
def _pack(hearing: _Hearing, entries: int, size: int, at: Any, due: int) -> int:
    """From `through` to the layers, less those behind walls. Returns how many entries the layers have."""
    around, scene, end = hearing.around, hearing.air.scene, 0
    for own in lanes(0, LANES):
        hearing.layers[own] = 0
    for row in lanes(0, entries):
        hearing.dx[row] = _FAR
    for kept in range(size):
        entry = int(hearing.through[kept])
        lane, dx, dy = entry & LANES - 1, around.dx[entry], around.dy[entry]
        if scene.radio.medium.walls_block:
            then, robot = scene.radio.trail[due], start_of(at) + lane
            sender = around.number[entry] * scene.robots.episodes + robot % scene.robots.episodes
            if not in_sight(scene.walls, then[0, sender], then[1, sender], -dx, -dy):
                continue
        place = hearing.layers[lane] * LANES + lane
        hearing.layers[lane] += 1
        hearing.dx[place], hearing.dy[place], hearing.number[place] = dx, dy, around.number[entry]
        end = max(place + 1, end)
    return end


@rule
def _block_by_bodies(hearing: _Hearing, entries: int, layers: int) -> None:
    around, radius = hearing.around, hearing.air.scene.robots.radius
    for layer in lanes(0, layers):
        dx, dy = hearing.dx[layer], hearing.dy[layer]
        blocked = dx == _FAR
        for row in lanes(0, entries):
            blocked = blocked | is_between(radius, around.dx[row], around.dy[row], dx, dy)
        hearing.dx[layer] = choose(blocked, _FAR, dx)


@rule
def _sort(hearing: _Hearing, layers: int, at: Any, own: Any, tick: int) -> None:
    """Fill every port but the messages. `own` is the block's index in scratch."""
    ports, air, slots = hearing.ports, hearing.air, len(hearing.ports.heard)
    robots, reach, heading = air.scene.robots, air.scene.radio.medium.range, air.headings[tick % len(air.headings)]
    noisy = hearing.range_noise > ZERO or hearing.bearing_noise > ZERO
    for slot in range(slots):
        ports.range[slot, at] = _FAR
        ports.x[slot, at] = ports.y[slot, at] = hearing.slotted[slot, own] = ZERO
    count = sum_x = sum_y = ZERO * robots.x[at]
    for layer in lanes(0, layers):
        dx, dy, sender = hearing.dx[layer], hearing.dy[layer], hearing.number[layer]
        distance = sqrt(dx * dx + dy * dy)
        heard, per_metre = distance < _FAR, ONE / distance
        x, y = to_frame(dx * per_metre, dy * per_metre, heading[0, at], heading[1, at])
        x, y = choose(distance > ZERO, x, ONE), choose(distance > ZERO, y, ZERO)
        if noisy:
            key = rng.branch(rng.stream(robots.seed[at], robots.number[at], rng.NEIGHBOUR_NOISE), tick)
            longer, turn = rng.normal_pair(key, sender)
            distance, turn = distance * (ONE + hearing.range_noise * longer), hearing.bearing_noise * turn
            x, y = to_frame(x, y, elementary.cos(turn), elementary.sin(turn))
        count = count + choose(heard, ONE, ZERO)
        sum_x = sum_x + choose(heard, nearest_whole(x * _PARTS), ZERO)
        sum_y = sum_y + choose(heard, nearest_whole(y * _PARTS), ZERO)
        new = choose(heard, clamp(distance, ZERO, reach), _FAR), choose(heard, as_float(sender), _FAR), x, y
        _insert(hearing, new, min(start_of(layer) // LANES + 1, slots), at, own)
    ports.counted[at], ports.bearing[0, at], ports.bearing[1, at] = count, sum_x / _PARTS, sum_y / _PARTS
    for slot in range(slots):
        filled = ports.range[slot, at] < _FAR
        ports.heard[slot, at], ports.range[slot, at] = (
            choose(filled, ONE, ZERO),
            choose(filled, ports.range[slot, at], reach),
        )
    for robot in which(count > f32(slots), at):
        hearing.over_slots[robot] += int(ports.counted[robot]) - slots


@rule
def _insert(hearing: _Hearing, new: Any, slots: int, at: Any, own: Any) -> None:
    """Put a sender's range, number, x and y among the first slots, which stay in order of range and then of number."""
    ports = hearing.ports
    distance, number, x, y = new
    for slot in range(slots):
        old = ports.range[slot, at], hearing.slotted[slot, own], ports.x[slot, at], ports.y[slot, at]
        ahead = (new[0] < old[0]) | ((new[0] == old[0]) & (new[1] < old[1]))
        ports.range[slot, at], hearing.slotted[slot, own] = (
            choose(ahead, distance, old[0]),
            choose(ahead, number, old[1]),
        )
        ports.x[slot, at], ports.y[slot, at] = choose(ahead, x, old[2]), choose(ahead, y, old[3])
        distance, number = choose(ahead, old[0], distance), choose(ahead, old[1], number)
        x, y = choose(ahead, old[2], x), choose(ahead, old[3], y)


@rule
def _read_messages(hearing: _Hearing, at: Any, own: Any, due: int) -> None:
    ports, robots, messages = hearing.ports, hearing.air.scene.robots, hearing.air.messages[due]
    episode = as_float(indices(at) - robots.number[at] * robots.episodes)
    for slot in range(len(ports.heard)):
        heard, sender = ports.heard[slot, at] > ZERO, hearing.slotted[slot, own] * f32(robots.episodes) + episode
        for row in range(len(messages)):
            ports.message[slot, row, at] = choose(heard, lookup(messages[row], sender), ZERO)
