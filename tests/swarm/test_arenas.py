"""Outlines, posts, thin walls and zones, and where robots and pucks are put."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from hal.bodies import BODIES, Ray
from hal.errors import UserError
from hal.exact.rules import Array, f32, lanes, rule, zeros
from sim.compiler import native
from sim.setup import Setup
from sim.space.areas import in_area, new_areas
from sim.space.arena import Arena, Wall
from sim.space.rooms import rings_of, rooms, within_reach
from sim.space.zones import Picture, Zone, Zones, corners, floor_grey, in_zone
from sim.world import World
from swarm_comm.medium import Medium
from tools.core.scenario.load import load, parse_settings
from tools.core.scenario.write import to_toml
from tools.studies.swarm import build

SMALL = {"arena.width": 4.0, "arena.height": 4.0, "arena.walls": [], "robots.start": [], "robots.count": 40}
EYE = replace(BODIES["monee"], rays=(Ray(0, 0, 0),), ray_range=2.0)


def dodecagon(radius, centre=2.0):
    return [
        [centre + radius * math.cos(k * math.pi / 6), centre + radius * math.sin(k * math.pi / 6)] for k in range(12)
    ]


def world_of(settings):
    return World(build.setup(load("monee", SMALL | settings)))


def pucks_of(world):
    saved = world.save()
    return saved["puck_x"], saved["puck_y"]


def look(arena, *poses, **options):
    world = World(Setup(arena=arena, body=EYE, poses=np.array(poses, float), **options))
    world.observe()
    return world, float(world.ranges[0, 0, 0]) * EYE.ray_range


@given(
    st.sampled_from([0, 90, 180, 270, 30, 45]), st.sampled_from([1.0, 0.1, 0.3, 0.7]), st.sampled_from([2, 2.1, 2.3])
)
def test_neither_ray_nor_radio_passes_along_the_joint_of_two_walls(degrees, thickness, middle):
    def place(along, across):
        point = complex(middle, middle) + complex(along, across) * np.exp(1j * math.radians(degrees))
        return round(point.real, 12), round(point.imag, 12)

    walls = tuple(Wall(*place(-0.25, side), *place(0.25, side), thickness) for side in (-thickness / 2, thickness / 2))
    poses = [(*place(along, 0), math.radians(degrees)) for along in (-0.4, 0.4)]
    world, distance = look(Arena(4, 4, walls), *poses, medium=Medium(f32(1), walls_block=True))
    assert distance == pytest.approx(0.15, abs=1e-5) and world.senders() == [[], []]


def test_no_ray_slips_through_a_corner_of_an_outline():
    arena = Arena(4, 4, outline=(tuple(map(tuple, dodecagon(1.5))),))
    for corner in range(12):
        assert look(arena, (2, 2, corner * math.pi / 6))[1] == pytest.approx(1.5, abs=1e-4)


@pytest.mark.parametrize(("aside", "distance"), [(0, 0.75), (0.15, 0.8), (-0.24, 0.93), (0.26, None)])
def test_a_post_is_exactly_round_to_rays_and_radio(aside, distance):
    poses = (1, 2 + aside, 0), (3.5, 2 + aside, 0)
    world, read = look(Arena(4, 4, posts=((2, 2, 0.25),)), *poses, medium=Medium(f32(3), walls_block=True))
    assert read == pytest.approx(distance, abs=1e-5) if distance else read >= EYE.ray_range
    assert world.senders() == ([[], []] if distance else [[1], [0]])


@pytest.mark.parametrize("thickness", [0.05, 0])
def test_pucks_keep_coming_back_where_robots_can_get_to_them(thickness):
    world = world_of({"arena.walls": [[3, 0, 3, 4, thickness]], "robots.region": [0, 0, 2, 4]})
    draws = np.random.default_rng(0)
    for _ in range(30):
        world.wheels[:, :40] = draws.uniform(0, 0.4, (2, 40))
        for _ in range(20):
            world.observe()
            world.act()
        assert pucks_of(world)[0].max() < 3
    assert world.save()["puck_moves"].sum() > 1000 and pucks_of(world)[0].max() > 2.8


def test_a_gap_that_is_too_narrow_for_a_robot_seals_a_room():
    def pucks_beyond(gap):
        walls = [[3, 0, 3, 2, 0.05], [3, 2 + gap, 3, 4, 0.05]]
        return (pucks_of(world_of({"arena.walls": walls}))[0] > 3.2).any()

    assert pucks_beyond(0.076) and not pucks_beyond(0.072)


RING = dodecagon(1.9)
BARS = [[*a, *b, 0.05] for a, b in zip(RING, RING[1:] + RING[:1], strict=True)]


@pytest.mark.parametrize(("walls", "warns"), [({"arena.walls": BARS}, True), ({"arena.outline": RING}, False)])
def test_robots_and_pucks_start_in_the_largest_room(walls, warns, caplog):
    build.check(load("monee", SMALL | walls))
    assert ("of the floor is sealed off" in caplog.text) == warns
    world = world_of(walls)
    assert shapely.contains_xy(shapely.Polygon(RING), *world.poses()[:, :2].T).all()
    assert shapely.contains_xy(shapely.Polygon(RING), *pucks_of(world)).all()


def test_a_region_puts_robots_in_every_room_that_it_covers_and_pucks_follow():
    world = world_of({"arena.walls": [[3, 0, 3, 4, 0]], "robots.region": [0, 0, 4, 4]})
    assert (world.poses()[:, 0] > 3).any() and (pucks_of(world)[0] > 3).any()


ZONES = {"zones.nest.circle": [1, 1, 0.6], "zones.field.polygon": [[2, 2], [4, 2], [4, 4], [3, 2.5], [2, 4]]}


def test_a_zone_serves_as_a_region(tmp_path):
    settings = ZONES | {"robots.region": "Nest", "tasks.red.region": "field", "tasks.green.region": "nest"}
    world = world_of(settings)
    x, y = pucks_of(world)
    assert 0.5 < np.hypot(*(world.poses()[:, :2] - 1).T).max() <= 0.6 and np.hypot(x - 1, y - 1)[:150].max() <= 0.6
    assert shapely.contains_xy(shapely.Polygon(ZONES["zones.field.polygon"]), x[150:], y[150:]).all()
    (tmp_path / "mine.toml").write_text(to_toml(scenario := load("monee", SMALL | settings)))
    assert load(tmp_path / "mine.toml").zones == scenario.zones


class Probe(NamedTuple):
    zones: Zones
    table: Array


@rule
def probe(state: Probe) -> None:
    table = state.table
    for at in lanes(0, table.shape[1]):
        table[2, at] = floor_grey(state.zones, table[0, at], table[1, at])
    for at in range(table.shape[1]):
        table[3, at] = floor_grey(state.zones, table[0, at], table[1, at])


def test_later_zones_paint_over_earlier_ones_and_over_the_picture_in_every_mode():
    zones = (
        Zone("box", polygon=corners((0, 0, 2, 1)), grey=0.0),
        Zone("disc", circle=(2, 1, 0.5), grey=0.25),
        Zone("unpainted", polygon=((0, 0), (4, 0), (0, 2))),
    )
    table = Arena(4, 2, zones=zones, picture=Picture(np.array([[0.5, 0.75], [1, 0.125]]))).zone_table()
    state = Probe(table, zeros(4, 512))
    x, y = state.table[:2] = np.random.default_rng(0).uniform(-0.2, [[4.2], [2.2]], (2, 512)).astype(f32)
    wanted = np.where(y < 1, np.where(x < 2, 0.5, 0.75), np.where(x < 2, 1, 0.125))
    wanted[(x > 0) & (x < 2) & (y > 0) & (y < 1)] = 0
    wanted[np.hypot(x - 2, y - 1) < 0.5] = 0.25
    native(probe, state)()
    np.testing.assert_array_equal([*state.table[2:], floor_grey(table, x, y)], [wanted] * 3)
    np.testing.assert_array_equal(in_zone(table, 2, x, y), (x > 0) & (y > 0) & (x / 4 + y / 2 < 1))


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_an_area_holds_what_shapely_says_that_it_does(seed):
    draws = np.random.default_rng(seed)
    blobs = shapely.union_all(shapely.buffer(shapely.points(draws.uniform(0, 4, (30, 2))), 0.4))
    shapes = blobs, shapely.box(0, 0, 4, 4) - blobs
    areas = new_areas([rings_of(shape) for shape in shapes], 4)
    for x, y in draws.uniform(0, 4, (50, 2)).astype(f32):
        assert [in_area(areas, area, x, y) for area in (0, 1)] == shapely.contains_xy(shapes, x, y).tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("arena.walls=[[1,1,2,2,0],[5,0,5,4,0.1]]", r"arena.walls\[1\] is wholly outside the arena"),
        ("arena.posts=[[-1,1,0.5]]", r"arena.posts\[0\] is wholly outside"),
        ("arena.posts=[[1,1]]", r"arena.posts\[0\] should be \[x, y, radius\]"),
        ("arena.outline=[[0,0],[4,4],[4,0],[0,4]]", "arena.outline should be a polygon whose sides do not cross"),
        ("arena.outline=[[0,0],[5,0],[0,4]]", "arena.outline is not inside the arena"),
        ("arena.outline=[[0,0],[0.1,0],[0,0.1]]", "only 0 fit"),
        ("arena.outline=[[0,0],[4,0],[0,4]] robots.start=[{x=3,y=3}]", "outside the arena's floor"),
        ("zones.nest.grey=0", "zones.nest should have exactly one of circle, box and polygon"),
        ("zones.nest.box=[1,0,1,2]", "zones.nest.box has no area"),
        ("zones.nest.circle=[9,9,1]", "zones.nest is wholly outside"),
        ("zones.nest.box=[0,0,1,1] robots.region=nets", "robots.region names 'nets', .* did you mean nest"),
        ("tasks.red.region=nest", r"add a table \[zones.nest\]"),
        ("robots.region=[1,2,3]", r"robots.region should be \[left, bottom, right, top\]"),
        ("robots.region=[1,2,true,4]", r"robots.region\[2\] should be a valid number"),
        ("arena.walls=[[3,0,3,4,0]] tasks.red.region=[3.1,0,4,4]", "where a robot can get to them"),
        ("arena.width=1100 tick_s=0.01 robots.body=epuck2", "rounding would be 4.7% of a step"),
        ("robots.body={radius=0.001,axle=1,top_speed=50}", "tick_s lets a robot cover over 1,000 times"),
        ("arena.height=300 robots.max_speed=0.005", "rounding would be 3.1% of a step"),
    ],
)
def test_a_mistake_is_refused_with_its_key(settings, message):
    with pytest.raises(UserError, match=message):
        build.check(load("monee", SMALL | parse_settings(settings.split())))


@pytest.mark.parametrize(
    "settings",
    [
        {"arena.posts": [[1, 1, 0.1]] * 20_000},
        {"arena.walls": [[0, at / 500, 4, 4 - at / 500, 0] for at in range(2000)]},
    ],
)
def test_a_tangle_is_refused(settings):
    with pytest.raises(UserError, match="more tangled than the limit of 400,000"):
        build.check(load("monee", SMALL | settings))


def test_in_a_large_maze_pucks_may_appear_all_over_the_rooms_that_hold_a_robot():
    across = np.random.default_rng(0).integers(2, size=(24, 24))
    walls = [Wall(x + 1, y + 1, x + 1 + way, y + 2 - way, 0.05) for (x, y), way in np.ndenumerate(across)]
    arena = Arena(26, 26, (*walls, Wall(13.5, 0, 13.5, 26, 0)))
    room, reach = rooms(arena, 0.1)[0], within_reach(arena, 0.1, (0,), 0.05)
    assert shapely.get_num_coordinates(room) > 2000
    assert (reach ^ (room.buffer(0.98 * 0.15) & shapely.box(0, 0, 26, 26))).buffer(-0.002).is_empty


def test_the_largest_arena_is_allowed_at_the_usual_tick():
    assert load("monee", {"arena.width": 2000.0, "robots.body": "khepera1"}).arena.width == 2000
