"""Range sensing. Each near pair is moved into the robot's frame once, and a ray is tested on a block of pairs.

Few rays hit anything, so the hits are packed side by side, and then put into the readings one by one.
Walls and robots end a ray and hide what is behind them. Pucks hide nothing.
"""

from hal.exact.rules import ONE, ZERO, Array, Value, Whole, choose, greater, lanes, lesser, rule, sqrt
from hal.infrared import NOTHING
from sim.compiler.simd import bits
from sim.filters import keep
from sim.nearby import MOST_HITS, ThreadState
from sim.scene import RaySensors
from sim.space.arena import through_box, to_frame

_X, _Y, _COS, _SIN, _ALONG, _ACROSS = range(6)


@rule
def to_disc(ray: Array, sight: RaySensors, x: Value, y: Value, radius: Value) -> tuple[Value, Value]:
    """Whether a ray of `RaySensors.fan` hits a disc at (x, y) in the robot's frame, and its reading if so."""
    along, across = to_frame(x, y, ray[_COS], ray[_SIN])
    along, across = along - ray[_ALONG], across - ray[_ACROSS]
    half_chord = sqrt(radius * radius - across * across)  # NaN on a miss, which fails the comparison
    reading = greater(along - half_chord, ZERO) * sight.per_range
    return (along + half_chord > ZERO) & (reading < ONE), reading


@rule
def to_wall(ray: Array, sight: RaySensors, box: Value, pose: tuple[Value, ...]) -> tuple[Value, Value]:
    """The same for a wall, from a robot with this x, y, cosine and sine in the wall's frame."""
    x, y, cos, sin = pose
    from_x, from_y = to_frame(ray[_X], ray[_Y], cos, -sin)
    dx, dy = to_frame(ray[_COS], ray[_SIN], cos, -sin)
    enters, leaves = through_box(box, x + from_x, y + from_y, dx, dy)
    reading = greater(enters, ZERO) * sight.per_range
    return (enters <= leaves) & (leaves > ZERO) & (reading < ONE), reading


@rule
def clear(sight: RaySensors, first: int, last: int) -> None:
    for at in lanes(first, last):
        for channel in range(len(sight.ranges)):
            for ray in range(sight.rays):
                sight.ranges[channel, ray, at] = NOTHING


@rule
def _place(sight: RaySensors, ray: int, robots: Whole) -> Whole:
    return robots + ray * sight.ranges.shape[2]


@rule
def see_obstacles(thread: ThreadState, walls: int, robots: int) -> None:
    """Given how many pairs of each kind are in reach."""
    sight, hits, near = thread.scene.sight, 0, thread.scratch.walls.values
    for at in lanes(0, walls):
        pose, owners = (near[0, at], near[1, at], near[2, at], near[3, at]), thread.scratch.walls.numbers[at]
        box = near[4, at], near[5, at], pose[2], pose[3], near[6, at], near[7, at]
        for ray in range(sight.rays):
            hit, reading = to_wall(sight.fan[ray], sight, box, pose)
            hits = keep(thread.scratch.hits, hits, bits(hit), _place(sight, ray, owners), (reading,))
        if hits > MOST_HITS:
            hits = _keep_nearest(thread, hits)
    near = thread.scratch.robots.values
    for at in lanes(0, robots):
        x, y, owners = near[0, at], near[1, at], thread.scratch.robots.numbers[at]
        for ray in range(sight.rays):
            hit, reading = to_disc(sight.fan[ray], sight, x, y, thread.scene.robots.radius)
            hits = keep(thread.scratch.hits, hits, bits(hit), _place(sight, ray, owners), (reading,))
        if hits > MOST_HITS:
            hits = _keep_nearest(thread, hits)
    _keep_nearest(thread, hits)


@rule
def _keep_nearest(thread: ThreadState, hits: int) -> int:
    """Like the next, it empties the list of hits."""
    readings = thread.scene.sight.flat
    for entry in range(hits):
        place = thread.scratch.hits.numbers[entry]
        readings[place] = lesser(thread.scratch.hits.values[0, entry], readings[place])
    return 0


@rule
def _keep_pucks(thread: ThreadState, hits: int) -> int:
    sight, readings = thread.scene.sight, thread.scene.sight.flat
    for entry in range(hits):
        obstacle, reading = thread.scratch.hits.numbers[entry], thread.scratch.hits.values[0, entry]
        place = obstacle + int(thread.scratch.hits.values[1, entry]) * sight.rays * sight.ranges.shape[2]
        before = readings[place]
        best = greater(reading, choose(before < ONE, before, ZERO)) if sight.farthest_puck else lesser(reading, before)
        readings[place] = choose(reading < readings[obstacle], best, before)
    return 0


@rule
def see_pucks(thread: ThreadState, pucks: int) -> None:
    sight, hits, near = thread.scene.sight, 0, thread.scratch.pucks.values
    for at in lanes(0, pucks if len(sight.ranges) > 1 else 0):
        x, y, radius, channel = near[0, at], near[1, at], near[2, at], near[3, at]
        owners = thread.scratch.pucks.numbers[at]
        for ray in range(sight.rays):
            hit, reading = to_disc(sight.fan[ray], sight, x, y, radius)
            hits = keep(thread.scratch.hits, hits, bits(hit), _place(sight, ray, owners), (reading, channel))
        if hits > MOST_HITS:
            hits = _keep_pucks(thread, hits)
    _keep_pucks(thread, hits)
