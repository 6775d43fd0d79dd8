"""What a worm may not do: bend a joint past its limit, or touch itself.

The joints that would do it are held still for the step, which is then solved again. That is an inelastic impact inside
the body, so it keeps momentum and can only lose energy.
"""

from typing import Any

from hal.exact.maths import PI, cos_sin, rotate
from hal.exact.rules import ONE, ZERO, anywhere, choose, f32, greater, lesser, rule
from sim.worms.body import Worms, X, Y

CLEARANCE = f32(0.75)
"""Kept between points. Two segments cannot cross unless an end of each comes within √½ of the other."""


@rule
def _hold(worms: Worms, joint: int, where: Any, at: Any) -> bool:
    """Returns whether it was free until now in any of those worms."""
    newly = anywhere(where & (worms.free[joint, at] > ZERO))
    if newly:
        worms.free[joint, at] = choose(where, ZERO, worms.free[joint, at])
    return newly


@rule
def _hold_loops(worms: Worms, curled: Any, at: Any) -> bool:
    """Hold the joints between any two points that would come too close."""
    points, cos, sin, more = worms.next_points, ONE, ZERO, False
    points[1, X, at] = ONE
    for joint in range(len(worms.angle)):
        cos, sin = rotate(cos, sin, *cos_sin(worms.next_angle[joint, at]))
        points[joint + 2, X, at] = points[joint + 1, X, at] + cos
        points[joint + 2, Y, at] = points[joint + 1, Y, at] + sin
    for first in range(len(points)):
        second = first + 4  # a shorter loop needs joints that bend past a right angle
        while second < len(points):
            dx, dy = points[second, X, at] - points[first, X, at], points[second, Y, at] - points[first, Y, at]
            squared, skip = dx * dx + dy * dy, (second - first) * 3 // 4
            while skip > 0 and anywhere(curled & (squared < f32((skip + 1) * (skip + 1)))):
                skip //= 2  # until that many more points are sure to be clear too
            touching = curled & (squared < CLEARANCE * CLEARANCE)
            if anywhere(touching):
                for joint in range(first, second - 1):
                    more |= _hold(worms, joint, touching, at)
            second += 1 + skip
    return more


@rule
def hold_joints(worms: Worms, at: Any) -> bool:
    """Hold what makes `next_angle` impossible. Returns whether any more joints are held than before."""
    more, heading = False, ZERO * worms.free[0, at]  # a zero for each worm
    least = most = heading
    for joint in range(len(worms.angle)):
        more |= _hold(worms, joint, abs(worms.next_angle[joint, at]) > worms.physics.limit, at)
        heading = heading + worms.next_angle[joint, at]
        least, most = lesser(least, heading), greater(most, heading)
    curled = most - least > PI  # or else all segments point into one half-plane, and no two points are near
    if anywhere(curled):
        more |= _hold_loops(worms, curled, at)
    return more
