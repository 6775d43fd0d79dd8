"""The world as the kernels see it: arrays whose last axis is the robot, and the constants that go with them."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hal.exact.rules import LANES, Array, f32, padded, zeros
from hal.infrared import Infrared, infrared
from hal.ports import ACTIVE, LEDS, output_layout
from sim.compiler.simd import WINDOW
from sim.compiler.team import Team, team
from sim.physics.motion import Motion, new_motion
from sim.setup import COLLECT, PUSH, Setup, Task
from sim.space.areas import Areas, new_areas
from sim.space.arena import Walls, index_walls
from sim.space.grid import Grid, Points, new_grid
from sim.space.robots import Robots
from sim.space.zones import Zones
from swarm_comm.medium import Medium

FEW_ROBOTS = 128
"""Up to this many, a search looks at them all, which is quicker than a grid."""
FEW_WALLS = 48
"""Up to this many, a sense that reaches far tests them all. With more, it walks through their grid."""
SKIN = f32(0.02)
"""Robots are kept this share of their radius from a pushed puck. One that they overlapped would be hidden from them."""
_LONGEST_PERIOD = 12


class RaySensors(NamedTuple):
    rays: int
    per_range: f32
    fan: Array
    """(rays, 6): each ray's x, y, cosine and sine, and its origin along and across itself."""
    infrared: Infrared
    noise: f32
    ranges: Array
    """(channels, rays, robots): the ports of obstacles and of each task's pucks, as far as they are needed."""
    flat: Array
    """The same memory in one row."""
    farthest_puck: bool
    raw: Array


class Pucks(NamedTuple):
    """Indexed by number and episode, as the robots are."""

    x: Array
    y: Array
    task: Array
    moves: Array
    """How often each has been placed, which keys its next place."""
    taken_at: Array
    radius: Array
    channel: Array
    """Of `RaySensors.ranges`: one more than the task."""
    rows: Array
    """x, y, radius and channel again, a row for each puck."""
    places: Array
    """(tasks, 2, 257): evenly spaced quantiles of x and of y."""
    areas: Areas
    handling: Array
    deliver_to: Array
    """These two are by task."""
    zones: Zones
    taken: Array
    """(threads, 8 + pucks): how many each thread's robots took in this tick, and from column 8 on which."""
    unsorted: Array
    """Those that have been put back since the grid was sorted, as far as there is room."""
    since_sort: Array
    """How many have, and how often one has been listed by itself. A sort costs as much as `len(unsorted)` of those."""
    earned: Array
    tally: Array
    """(bins, tasks + 1, robots): what active robots earned and for how many ticks they were, by `BIN_TICKS`."""


class RadioState(NamedTuple):
    medium: Medium
    trail: Array
    """(delay + 1, 2, robots): where the robots were when the broadcasts now on their way left."""
    quiet: Array
    """Ticks until each robot next listens, if that is known. Mail is only computed for those about to."""


class Reach(NamedTuple):
    """Distances between centres within which things matter."""

    robots: f32
    pucks: f32
    walls: f32
    radio: f32
    step: f32
    """The longest move in a tick."""
    period: int
    """Ticks for which a list of candidates lasts."""
    drift: f32
    """How far a robot can get in that time."""


class Scene(NamedTuple):
    inputs: Array
    outputs: Array
    """Both as `hal.ports` lays them out."""
    walls: Walls
    obstacles: Array
    """What robots collide with: `walls.boxes` and, if any puck is pushed, a post for each puck."""
    robots: Robots
    motion: Motion
    sight: RaySensors
    pucks: Pucks
    radio: RadioState
    reach: Reach
    everyone: Points
    """The robots where they are now, in order."""
    robot_grid: Grid
    """Empty if the robots are few or are in episodes."""
    puck_grid: Grid
    team: Team
    stale_at: Array
    """The tick from which the lists of candidates no longer hold. 0 if anything may have been moved from outside."""
    overflowed: Array


def _sight(setup: Setup, inputs: Array) -> RaySensors:
    body, rays, width = setup.body, len(setup.body.rays), inputs.shape[1]
    channels, (x, y, angle) = _channels(setup), np.reshape(body.rays, (rays, 3)).T
    cos, sin = np.cos(angle), np.sin(angle)
    ports = inputs[: channels * rays]
    return RaySensors(
        rays=rays if channels else 0,
        per_range=f32(1 / body.ray_range),
        fan=np.stack([x, y, cos, sin, x * cos + y * sin, y * cos - x * sin], axis=1).astype(f32),
        infrared=infrared(replace(body, curve=()) if setup.spread else body),
        noise=f32(setup.sensor_noise),
        ranges=ports.reshape(channels, rays, width),
        flat=ports.reshape(-1),
        farthest_puck=setup.farthest_puck,
        raw=zeros(rays, width),
    )


def _channels(setup: Setup) -> int:
    return ("proximity" in setup.layout) + len(setup.tasks) * ("pucks" in setup.layout)


def _quantiles(task: Task) -> Array:
    gauss = NormalDist(0.5, task.spread)
    shares = np.clip([gauss.inv_cdf(p) for p in np.linspace(gauss.cdf(0), gauss.cdf(1), 257)], 0, 1)
    low, high = np.reshape(task.region, (2, 2, 1))
    return np.asarray(low + shares * (high - low))


def _pucks(setup: Setup, earned: Array, threads: int, episodes: int) -> Pucks:
    tasks, width = setup.tasks, earned.shape[1]
    task = np.repeat(np.arange(len(tasks), dtype=np.uint32), [task.pucks * episodes for task in tasks])
    count, (x, y, radius, channel) = len(task), zeros(4, padded(len(task)))
    radius[:count], channel[:count] = np.array([task.radius for task in tasks])[task], 1 + task
    moves, taken_at = zeros(count, kind=np.int64), np.full(count, -1)
    rows, places = zeros(len(x) + LANES, 4), np.array([_quantiles(task) for task in tasks], f32).reshape(-1, 2, 257)
    taken, bins = zeros(threads, padded(8 + count), kind=np.int64), max(2, min(128, 2**16 // width))
    return Pucks(
        x=x,
        y=y,
        task=task,
        moves=moves,
        taken_at=taken_at,
        radius=radius,
        channel=channel,
        rows=rows,
        places=places,
        areas=new_areas([task.area for task in tasks], setup.arena.height),
        handling=np.array([task.handling for task in tasks], np.int64),
        deliver_to=np.array([task.deliver_to for task in tasks], np.int64),
        zones=setup.arena.zone_table(),
        taken=taken,
        unsorted=zeros(
            count // 20 * (episodes == 1 and all(task.handling == COLLECT for task in tasks)), kind=np.int64
        ),
        since_sort=zeros(2, kind=np.int64),
        earned=earned,
        tally=zeros(bins, len(tasks) + 1, width),
    )


def _reach(setup: Setup, motion: Motion) -> Reach:
    body, slack = setup.body, setup.arena.rounding
    step = float(motion.top_speed) * setup.tick_s * 1.001 + slack
    sight = max(math.hypot(ray.x, ray.y) for ray in body.rays) + body.ray_range + slack if _channels(setup) else 0
    puck = max((task.radius for task in setup.tasks), default=0)
    robots, pucks = max(sight, body.radius + 2 * step) + body.radius, max(sight, body.radius + slack) + puck

    def cost(period: int) -> float:
        """Roughly, in nanoseconds for a robot and a tick: listing seldom means more candidates to filter."""
        drift, puck_count = (period - 1) * step, sum(task.pucks for task in setup.tasks)
        covered = len(setup.poses) * (robots + 2 * drift) ** 2 + puck_count * (pucks + drift) ** 2
        candidates = math.pi * covered / (setup.arena.width * setup.arena.height)
        return (40 + 1.5 * candidates) / period + candidates

    period = min(range(1, min(_LONGEST_PERIOD, round(max(sight, 3 * body.radius) / step)) + 1), key=cost, default=1)
    drift, walls = (period - 1) * step, max(sight, body.radius + step)
    if any(task.handling == PUSH for task in setup.tasks):  # then pucks move too
        pucks = max(pucks, body.radius * float(1 + SKIN) + puck + 2 * step + slack) + drift
    radio = float(setup.medium.range) + slack + 2 * max(drift, setup.medium.delay * step)
    return Reach(
        robots=f32(robots),
        pucks=f32(pucks),
        walls=f32(walls),
        radio=f32(radio),
        step=f32(step),
        period=period,
        drift=f32(drift),
    )


def _obstacles(setup: Setup, walls: Walls, pucks: Pucks) -> Array:
    if PUSH not in pucks.handling:
        return walls.boxes
    radii = pucks.radius[: len(pucks.task)] + SKIN * setup.body.radius
    return replace(setup.arena, posts=(*setup.arena.posts, *((0, 0, radius) for radius in radii.tolist()))).boxes()


def new_scene(setup: Setup, threads: int, episodes: int = 1) -> Scene:
    count = len(setup.poses) * episodes
    width = padded(count)
    inputs, outputs = setup.layout.table(count), output_layout(setup.equipment).table(count)
    x, y, cos, sin = zeros(4 * width + WINDOW)[: 4 * width].reshape(4, width)  # searches read a little past the end
    robots = Robots(
        size=count,
        episodes=episodes,
        seed=np.full(width, setup.seed, np.int64),
        number=np.arange(width, dtype=np.int64) // episodes,
        radius=f32(setup.body.radius),
        x=x,
        y=y,
        cos=cos,
        sin=sin,
        wheels=outputs[:LEDS],
        active=outputs[ACTIVE],
        done=zeros(width),
        rows=zeros(width + LANES, 4),
    )
    headroom = setup.spread.headroom(setup.body, setup.tick_s) if setup.spread else None
    motion = new_motion(
        setup.body, setup.tick_s, setup.max_speed, setup.motor_noise, setup.contact, width, threads, headroom
    )
    pucks = _pucks(setup, setup.layout.view(inputs, "earned"), threads, episodes)
    reach, sorts = _reach(setup, motion), episodes == 1
    walls = index_walls(setup.arena, float(pucks.radius.max(initial=reach.walls + reach.drift)))
    return Scene(
        inputs=inputs,
        outputs=outputs,
        walls=walls,
        obstacles=_obstacles(setup, walls, pucks),
        robots=robots,
        motion=motion,
        sight=_sight(setup, inputs),
        pucks=pucks,
        radio=RadioState(setup.medium, zeros(setup.medium.delay + 1, 2, width), zeros(width)),
        reach=reach,
        everyone=Points(x, y, np.arange(width + LANES, dtype=np.uint32)),
        robot_grid=new_grid(setup.arena, count * (sorts and count > FEW_ROBOTS), float(reach.robots + 2 * reach.drift)),
        puck_grid=new_grid(setup.arena, len(pucks.task) * sorts, float(reach.pucks + reach.drift)),
        team=team(threads),
        stale_at=zeros(1, kind=np.int64),
        overflowed=zeros(1, kind=np.int64),
    )
