import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import Reference
from scipy import stats
from scipy.spatial.distance import pdist
from swarms import VARIANTS, busy, engine_for, run_to

from hal.bodies import BODIES, PIXEL
from hal.infrared import NOTHING
from sim.setup import Setup, Task
from sim.space.arena import Arena, Wall, gap_squared
from sim.world import World
from swarm_comm.medium import Medium
from tools.core.scenario.load import load
from tools.studies.swarm import build

BODY = BODIES["monee"]
RANGE, RIM = BODY.ray_range, 2 * PIXEL


def world_with(poses, pucks=(), walls=(), body=BODY, **options):
    """A 4 m square with green pucks exactly where they are asked for."""
    task = Task(len(pucks), 0.05, (3.5, 3.5, 3.9, 3.9), 0.5)
    world = World(
        Setup(
            Arena(4, 4, tuple(walls)),
            body,
            np.array(poses, float),
            (task,),
            **{"farthest_puck": body is BODY} | options,
        )
    )
    x, y = np.array(pucks, np.float32).reshape(-1, 2).T
    world.restore(world.save() | {"puck_x": x, "puck_y": y})
    world.observe()
    return world


def drive(world, wheels, ticks):
    for _ in range(ticks):
        world.wheels[:, : world.count] = np.transpose(wheels)
        world.act()
        world.observe()


SPARSE = {"arena.width": 6.0, "arena.height": 5.0, "robots.region": [0, 0, 2, 1.6], "tasks.red.region": [0, 0, 2, 1.6]}
SPARSE |= {"tasks.red.pucks": 40}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("capacity", [{}, SPARSE], ids=["listed often", "listed seldom"])
def test_the_fast_kernel_equals_an_all_pairs_reference(variant, capacity):
    world = World(build.setup(busy(VARIANTS[variant] | capacity)), threads=2)
    slow, draws = Reference(world), np.random.default_rng(0)
    with np.errstate(all="ignore"):
        for tick in range(26):
            world.observe()
            slow.observe()
            np.testing.assert_array_equal(world.ranges, slow.scene.sight.ranges)
            np.testing.assert_array_equal(world.earned, slow.earned)
            assert world.senders() == slow.senders
            if tick % 12 == 0:
                world.wheels[:, : world.count] = draws.normal(0.4, 0.15, (2, world.count))
            slow.act(world.wheels)
            world.act()
            for ours, theirs in ((world.scene.robots, slow.robots), (world.scene.pucks, slow.pucks)):
                np.testing.assert_array_equal([ours.x, ours.y], [theirs.x, theirs.y])
    assert world.scene.pucks.moves.sum() > len(world.scene.pucks.task)  # some were collected


@settings(max_examples=25)
@given(st.floats(-math.pi, math.pi), st.floats(0, math.pi), st.floats(0.2, 0.35), st.floats(-math.pi, math.pi))
def test_rays_read_what_marching_along_them_finds(heading, slant, distance, bearing):
    other = 2 + distance * np.array([math.cos(bearing), math.sin(bearing)])
    along, centre = np.array([math.cos(slant), math.sin(slant)]), np.array([2.2, 1.8])
    world = world_with(
        [(2, 2, heading), (*other, 0)], walls=[Wall(*centre - 0.15 * along, *centre + 0.15 * along, 0.08)]
    )
    steps = np.linspace(0, RANGE, 3000, endpoint=False)
    for ray, reading in zip(BODY.rays, world.ranges[0, :, 0], strict=True):
        start = 2 + 2j + complex(ray.x, ray.y) * np.exp(1j * heading)
        points = start + steps * np.exp(1j * (heading + ray.angle))
        local = (points - complex(*centre)) * np.exp(-1j * slant)
        inside = (abs(points - complex(*other)) < BODY.radius) | ((abs(local.real) < 0.15) & (abs(local.imag) < 0.04))
        assert reading == pytest.approx(steps[inside.argmax()] / RANGE if inside.any() else NOTHING, abs=2e-3)


def test_the_farthest_puck_is_reported_unless_something_solid_hides_it():
    pucks = [(2.15, 2), (2.3, 2)]
    assert world_with([(2, 2, 0)], pucks).ranges[1, 0, 0] == pytest.approx((0.25 - RIM) / RANGE, abs=1e-5)
    walled = world_with([(2, 2, 0)], pucks, [Wall(2.23, 1, 2.23, 3, 0.02)])
    assert walled.ranges[:, 0, 0] == pytest.approx([(0.22 - RIM) / RANGE, (0.1 - RIM) / RANGE], abs=1e-5)
    assert world_with([(2, 2, 0), (2.15, 2, 0)], pucks[1:]).ranges[1, 0, 0] == NOTHING


@pytest.mark.parametrize(("puck_x", "earned"), [(2.07, [0, 1]), (2.0625, [1, 0])])
def test_a_contested_puck_goes_to_the_nearer_robot_or_else_the_first(puck_x, earned):
    assert world_with([(2, 2, 0), (2.125, 2, 0)], [(puck_x, 2)]).earned[0, :2].tolist() == earned


def test_the_papers_robot_covers_two_pixels_and_thirty_degrees_a_tick():
    world = world_with([(1, 1, 0), (3, 3, 0)])
    swing = BODY.top_turn * BODY.axle / 2
    drive(world, [(9, 9), (-swing, swing)], 3)
    np.testing.assert_allclose(world.poses(), [(1 + 6 * PIXEL, 1, 0), (3, 3, math.pi / 2)], atol=1e-5)


def test_a_real_body_drives_a_true_arc():
    body = BODIES["epuck2"]
    world = world_with([(2, 2, 0)], body=body)
    left, right = 400 * body.speed_step, 800 * body.speed_step
    drive(world, [(left, right)], 30)
    turn, radius = 3 * (right - left) / body.axle, 1.5 * body.axle
    np.testing.assert_allclose(
        world.poses()[0], (2 + radius * math.sin(turn), 2 + radius * (1 - math.cos(turn)), turn), atol=1e-4
    )


def test_a_long_tick_does_not_jump_a_thin_wall():
    world = world_with([(1, 2, 0)], walls=[Wall(1.5, 0, 1.5, 4, 0.001)], tick_s=5.0)
    drive(world, [(9, 9)], 3)
    assert 1.4 < world.poses()[0, 0] < 1.5


def test_a_robot_that_is_put_inside_something_can_only_move_out():
    world = world_with([(2, 2, 0), (2.03, 2, 0), (1, 1.02, math.pi / 2)], walls=[Wall(0.5, 1, 1.5, 1, 0.1)])
    before = world.poses()
    drive(world, [(0.1, 0.1), (0, 0), (-0.1, -0.1)], 2)
    np.testing.assert_array_equal(world.poses()[:, :2], before[:, :2])
    drive(world, [(-0.1, -0.1), (0, 0), (0.1, 0.1)], 10)
    np.testing.assert_allclose(world.poses()[:, :2], [(1.9, 2), (2.03, 2), (1, 1.12)], atol=1e-5)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_crush_has_no_overlaps_and_loses_no_puck(seed):
    engine = engine_for(busy({"robots.count": 450, "noise.motors": 0.3, "evolution.life_ticks": 200}, seed), threads=2)
    scene, start, pucks = engine.world.scene, engine.world.poses(), 19
    for tick in range(50, 801, 50):
        run_to(engine, tick)
        places = engine.world.poses()[:, :2]
        assert pdist(places).min() >= 2 * BODY.radius * (1 - 1e-5)
        assert gap_squared(scene.walls.boxes.T[:, :, None], *places.T).min() >= BODY.radius**2 * (1 - 1e-5)
        assert (places > 0).all() and (places < (2, 1.6)).all()
        at = scene.pucks.x[:pucks], scene.pucks.y[:pucks]
        assert gap_squared(scene.walls.boxes.T[:, :, None], *at).min() > 0
    assert (places != start[:, :2]).any(axis=1).mean() > 0.3
    assert np.bincount(scene.pucks.task).tolist() == [12, 7]


def test_each_puck_taken_is_earned_once():
    world = World(build.setup(busy({"robots.count": 100})))
    world.wheels[:, :100] = np.random.default_rng(1).uniform(0.1, 0.3, (2, 100))
    earned = np.zeros(2)
    for _ in range(500):
        world.observe()
        earned += world.earned.sum(axis=1)
        world.act()
    assert earned.sum() > 100
    np.testing.assert_array_equal(earned, np.bincount(world.scene.pucks.task, world.scene.pucks.moves - 1))


def test_pucks_follow_a_gaussian_cut_off_at_the_region():
    world = World(Setup(Arena(30, 30), BODY, np.array([[1.0, 1, 0]]), (Task(20_000, 0.01, (10, 5, 20, 25), 0.5),)))
    assert stats.kstest(world.scene.pucks.x, stats.truncnorm(-1, 1, 15, 5).cdf).pvalue > 1e-3
    assert stats.kstest(world.scene.pucks.y, stats.truncnorm(-1, 1, 15, 10).cdf).pvalue > 1e-3


def test_radio_loss_is_at_the_rate_asked_for():
    world = world_with([(2, 2, 0), (2.2, 2, 0), (3, 2, 0)], medium=Medium(np.float32(0.4), np.float32(0.25)))
    heard = []
    for _ in range(2000):
        heard.append([len(senders) for senders in world.senders()])
        drive(world, [(0, 0)] * 3, 1)
    assert np.mean(heard, axis=0) == pytest.approx([0.75, 0.75, 0], abs=0.04)


def test_motor_noise_has_the_deviation_asked_for():
    world = world_with([(2, 2, 0)], motor_noise=0.1)
    speeds = []
    for _ in range(2000):
        drive(world, [(0.1, -0.1)], 1)
        speeds.append(world.scene.motion.turning[:, 0] / (0.1, -0.1))
    assert stats.kstest(np.ravel(speeds), stats.norm(1, 0.1).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(np.transpose(speeds))[0, 1]) < 0.1


def test_a_large_world_takes_only_the_room_that_its_near_pairs_need():
    world = World(build.setup(load("monee-10k")))
    world.observe()
    listed = [patch.pucks.candidates for patch in world.thread_states[0].patches]
    assert sum(pairs.items.shape[1] for pairs in listed) < 5 * sum(pairs.size[0] for pairs in listed)


@pytest.mark.parametrize("threads", [1, 2])
def test_pucks_that_are_listed_one_by_one_are_sensed_as_if_the_grid_were_sorted_each_time(threads):
    scenario = load("monee", {"tasks.green.pucks": 3000, "robots.count": 150, "robots.start": []})
    lazy, sorted_each_time = World(build.setup(scenario), threads), World(build.setup(scenario))
    longest = 0
    for _ in range(120):
        sorted_each_time.scene.stale_at[0] = 0
        for world in (lazy, sorted_each_time):
            world.observe()
            world.wheels[:] = [[0.2], [0.22]]
            world.act()
        np.testing.assert_array_equal(lazy.inputs, sorted_each_time.inputs)
        longest = max(longest, lazy.scene.pucks.since_sort[1])
    assert longest > 20
