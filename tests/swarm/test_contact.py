"""Sliding contact: scenes with a known answer, and what must hold in any crush."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from hal.bodies import BODIES
from sim.setup import Setup
from sim.space.arena import Arena, Wall, gap_squared
from sim.space.placement import free_sites
from sim.space.rooms import floor_of
from sim.world import World

EPUCK = replace(BODIES["epuck2"], speed_step=0)
R = EPUCK.radius
ROOM = Arena(2, 2)


def start(poses, arena=ROOM, body=EPUCK, threads=1, **options):
    return World(Setup(arena=arena, body=body, poses=np.array(poses, float), **options), threads)


def drive(world, speeds, ticks=1):
    """`speeds` is one for each robot, or (2, robots) for the wheels. Returns where they end."""
    for _ in range(ticks):
        world.observe()
        world.wheels[:, : world.count] = speeds
        world.act()
    return world.poses()[:, :2].astype(float)


@pytest.mark.parametrize("name", BODIES)
def test_every_body_but_monee_closes_up_to_a_wall_and_slides_along_it(name):
    body = BODIES[name]
    world = start([(0.5, 1.5 * body.radius, -0.7)], body=body)
    ((x, y),) = drive(world, body.top_speed, 20)
    if name == "monee":
        assert x < 0.5 + body.radius
    else:
        assert (x, y) == pytest.approx((0.5 + 2 * body.top_speed * math.cos(0.7), body.radius), rel=2e-3)


def test_grazing_costs_no_speed_along_the_wall_even_past_joints():
    walls = tuple(Wall(x, 1, x + 0.1, 1, 0) for x in np.arange(0, 2, 0.1))
    ((x, y),) = drive(start([(0.2, 1 + R + 0.001, -0.02)], Arena(2, 2, walls)), 0.1, 100)
    assert (x, y) == pytest.approx((0.2 + math.cos(0.02), 1 + R), abs=1e-4)


def test_robots_that_meet_head_on_stop_each_other():
    ends = drive(start([(0.8, 1, 0), (1.2, 1, math.pi)]), 0.1, 20)
    np.testing.assert_allclose(ends, [(1 - R, 1), (1 + R, 1)], atol=1e-4)


@pytest.mark.parametrize(("still", "slack"), [(1, 0.001), (2, 0.07)])
def test_a_robot_shares_its_speed_with_those_that_it_pushes(still, slack):
    ends = drive(start([(0.5 + 2 * R * place, 1, 0) for place in range(1 + still)]), [0.1] + [0] * still, 100)
    assert ends[0, 0] - 0.5 == pytest.approx(1 / (1 + still), rel=slack)


def test_a_robot_with_no_give_is_not_pushed():
    world = start([(0.5, 1, 0), (0.7, 1, 0)])
    world.scene.motion.give[1] = 0
    np.testing.assert_allclose(drive(world, [0.1, 0], 40), [(0.7 - 2 * R, 1), (0.7, 1)], atol=1e-4)


def test_a_robot_ends_in_the_corner_with_its_wheels_stalled():
    world = start([(0.5, 0.3, -2.3)])
    np.testing.assert_allclose(drive(world, 0.1, 100), [(R, R)], atol=1e-4)
    assert world.scene.motion.speed[0] == pytest.approx(0, abs=1e-3)


def test_a_robot_slides_round_a_post_at_its_exact_radius():
    world, nearest = start([(0.7, 1.02, 0)], Arena(2, 2, posts=((1, 1, 0.1),))), []
    for _ in range(100):
        nearest.append(math.dist(drive(world, 0.1)[0], (1, 1)))
    assert min(nearest) == pytest.approx(0.1 + R, abs=5e-5) and world.poses()[0, 0] > 1.2


def test_robots_at_rest_stay_at_rest_even_if_they_overlap_and_another_drives():
    world = start([(1, 1, 0), (1 + R, 1, 0), (1, 1 + 1.99 * R, 0), (0.5, R / 2, 0), (1.8, R, -1)])
    before = world.poses()[:4]
    drive(world, [0, 0, 0, 0, 0.1], 20)
    np.testing.assert_array_equal(world.poses()[:4], before)


FUNNEL = Arena(2, 2, (Wall(0, 0.4, 1.5, 1, 0), Wall(0, 1.6, 1.5, 1, 0)), posts=((1.1, 1.02, 0.01),))
"""Two walls of no thickness that meet in a point."""


def crush(seed, body=EPUCK, count=50):
    poses = free_sites(FUNNEL, body.radius, (0, 0.72, 0.7, 1.28), floor_of(FUNNEL), np.zeros((0, 3)), count).draw(seed)
    poses[:, 2] /= 6
    return poses


@settings(max_examples=12, deadline=None)
@given(st.integers(0, 1000), st.sampled_from(["epuck2", "monee", "khepera4"]), st.sampled_from([0.1, 0.12, 0.5]))
def test_a_crush_stays_in_its_walls_overlaps_little_and_throws_nobody(seed, name, tick_s):
    body, draws = replace(BODIES[name], speed_step=0), np.random.default_rng(seed)
    world = start(crush(seed, body), FUNNEL, body, tick_s=tick_s, contact="slide")
    speeds = body.top_speed * draws.uniform(0.5, 1) * draws.choice([0, 0.5, 1, 1], world.count)
    first = before = world.poses()[:, :2]
    for _ in range(150):
        after = drive(world, speeds)
        assert (abs(after[:, 1] - 1) < 0.4 * (1.5 - after[:, 0])).all()
        assert gap_squared(FUNNEL.boxes().T[:, :, None], *after.T).min() > (0.98 * body.radius) ** 2
        assert pdist(after).min() > 1.98 * body.radius
        assert np.hypot(*(after - before).T).max() <= speeds.max() * tick_s + 2e-6
        before = after
    assert (after - first)[:, 0].mean() > 0.1


def test_a_crush_ends_the_same_however_its_robots_are_numbered_and_shared_among_threads():
    poses, draws = crush(1), np.random.default_rng(1)
    wheels, order = draws.uniform(0.11, 0.128, (2, len(poses))), draws.permutation(len(poses))
    plain = drive(start(poses, FUNNEL), wheels, 150)
    np.testing.assert_array_equal(drive(start(poses[order], FUNNEL, threads=2), wheels[:, order], 150), plain[order])


def test_a_crush_elsewhere_changes_nothing():
    pair, others = [(1.8, 0.2, -0.5), (1.7, 0.22, -0.3)], crush(2)
    alone = drive(start(pair, FUNNEL), 0.1, 150)
    np.testing.assert_array_equal(drive(start([*pair, *others], FUNNEL), 0.1, 150)[:2], alone)
