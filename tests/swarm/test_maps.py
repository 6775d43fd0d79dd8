"""Arenas from pictures, in the forms that Roborobo, fastsim and ROS keep theirs."""

import codecs
import shutil

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import swarmloop
from hal.errors import UserError
from sim.space.arena import Arena
from sim.space.contours import trace
from sim.space.rooms import contains, floor_of, rooms
from sim.space.zones import floor_grey
from tools.core.scenario.load import load
from tools.studies.swarm import build

FLOOR = np.zeros((60, 80), bool)
"""An L, top row first: tall on the left and long at the bottom."""
FLOOR[5:55, 5:25] = FLOOR[35:55, 5:75] = True
L = shapely.box(0.25, 0.25, 1.25, 2.75) | shapely.box(0.25, 0.25, 3.75, 1.25)
SETTINGS = {"arena.width": 4.0, "arena.walls": [], "robots.start": [], "robots.count": 30}
SETTINGS |= {"arena.ignore_origin": True}
ROS = "image: map.pgm\nresolution: 0.050000\norigin: [-10.0, -10.0, 0.0]\n"
ROS += "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"


def picture(floor, solid, kind=np.uint8):
    return Image.fromarray(np.where(FLOOR.reshape(60, 80, *[1] * np.ndim(floor)), floor, solid).astype(kind))


def palette():
    image = picture(0, 1)
    image.putpalette([255, 255, 255, 200, 0, 0])
    return image


FORMS = {
    "grey.png": lambda: picture(255, 0),
    "dim.PNG": lambda: picture(200, 30),
    "grey walls.bmp": lambda: picture([255] * 4, [201, 201, 201, 255]),
    "bits.pbm": lambda: picture(1, 0, bool),
    "unknown.pgm": lambda: picture(254, 205),
    "palette.png": palette,
    "deep.png": lambda: picture(65535, 9000, np.uint16),
    "deep.pgm": lambda: picture(65535, 9000, np.uint16),
    "clear.png": lambda: picture([0, 0, 0, 0], [0, 0, 0, 255]),
    "clear grey.png": lambda: picture([0, 0], [0, 255]),
}


def assert_is_the_l(path, **settings):
    setup = build.setup(load("monee", SETTINGS | {"arena.image": str(path), **settings}))
    assert (setup.arena.width, setup.arena.height) == pytest.approx((4, 3))
    assert (floor_of(setup.arena) ^ L).area < 0.01 and len(setup.arena.outline[0]) == 6
    assert shapely.contains_xy(L, *setup.poses[:, :2].T).all()


@pytest.mark.parametrize("name", FORMS)
def test_a_picture_loads_the_right_way_up_with_robots_on_its_floor(name, tmp_path):
    FORMS[name]().save(tmp_path / name)
    assert_is_the_l(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "floor", "solid"),
    [
        (ROS.encode(), 254, 205),
        (codecs.BOM_UTF8 + ROS.replace("\n", "\r\n").encode(), 254, 0),
        (ROS.replace("0.196", "0.25").encode(), 254, 205),
        (ROS.replace("0.196", "0.5").encode(), 150, 100),
        (ROS.replace("negate: 0", "negate: 1").encode(), 0, 255),
        (ROS.replace("0.050000", "5e-2").encode() + b"mode: raw\n", 0, 100),
        (ROS.replace("negate: 0", "Negate: True").encode() + b"Mode: Trinary\nsaved: 2020-13-45\n", 0, 255),
    ],
    ids=["turtlebot", "bom and crlf", "unknown under the threshold", "threshold", "negate", "raw", "capitals"],
)
def test_a_ros_map_brings_its_own_scale_and_thresholds(text, floor, solid, tmp_path):
    picture(floor, solid).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_bytes(text)
    assert_is_the_l(tmp_path / "map.yaml", **{"arena.width": 9.0})


@pytest.mark.parametrize(
    ("origin", "words"),
    [
        ("[-12.2, 3, 0]", r"ignore_origin = true, .* from ROS \(add \(12.2, -3\)\)"),
        ("\n- -1\n- 0\n- 0.5", r"add \(1, 0\), then rotate by -0.5 rad"),
        ("[0, nan, 0]", r"origin\[1\] should be a finite number"),
        ("0", r"origin should be \[x, y, yaw\]"),
    ],
)
def test_an_origin_is_never_ignored_unasked(origin, words, tmp_path):
    picture(254, 205).save(tmp_path / "map.pgm")
    (path := tmp_path / "map.yaml").write_text(ROS.replace("-10.0, -10.0", "-0.000000, 0"))
    assert_is_the_l(path, **{"arena.ignore_origin": False})
    path.write_text(ROS.replace("[-10.0, -10.0, 0.0]", origin))
    with pytest.raises(UserError, match=words):
        load("monee", {"arena.image": str(path)})


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 3]))
def test_a_traced_outline_is_sound_and_within_a_pixel(seed, blur):
    is_floor = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, 40)), blur) > 0
    rings = trace(is_floor, 1.0)
    assert shapely.MultiLineString([(*ring, ring[0]) for ring in rings]).is_simple
    y, x = np.mgrid[:30, :40] + 0.5
    wrong = contains(floor_of(Arena(40, 30, outline=rings)), x, y) != is_floor
    sure = ndimage.minimum_filter(is_floor, 3, mode="constant") == ndimage.maximum_filter(is_floor, 3)
    assert not (wrong & sure).any()


def test_a_diagonal_line_one_pixel_thin_is_a_wall():
    rings = trace(~np.eye(50, dtype=bool), 0.1)
    assert len(rooms(Arena(5, 5, outline=rings), 0.001)) == 2 and sum(map(len, rings)) < 12


def speckles():
    return Image.fromarray(np.random.default_rng(0).random((1000, 1000)) < 0.5)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("black.png", lambda: picture(20, 0), "has no floor"),
        ("huge.png", lambda: Image.new("1", (5000, 10), 1), "larger than the limit of 4,096"),
        ("vast.pbm", b"P4 100000 100000\n", "larger than the limit"),
        ("speckles.png", speckles, "more detail than the limit"),
        ("cut.pgm", b"P5 10 10 255\nabc", "is a damaged picture"),
        ("photo.jpg", lambda: picture(255, 0), "not a PNG, BMP, PBM or PGM"),
        ("map.yaml", b"image: [", "not valid YAML"),
        ("map.yaml", b"image: map.pgm", "resolution is missing"),
        ("map.yaml", b"", "should be a table"),
        ("map.yaml", ROS.encode(), "map.pgm"),
        ("map.yaml", b"image: map.pgm\nresolution: true", "resolution should be a valid number"),
        ("map.yaml", b"a: &a [*a]\nimage: [map.pgm]", "not valid YAML"),
        ("map.yaml", b"a: &a [x, x]\nimage: [*a, *a]", "image should be a single value"),
        pytest.param("map.yaml", ROS.encode() * 1000, "limit of 64 kB", id="long"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(name, content, message, tmp_path):
    content().save(tmp_path / name) if callable(content) else (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        build.check(load("monee", SETTINGS | {"arena.image": str(tmp_path / name)}))


def test_a_picture_gives_the_floors_greys(tmp_path):
    picture(51, 255).save(tmp_path / "floor.png")
    scenario = load("monee", SETTINGS | {"arena.height": 3.0, "arena.floor_image": str(tmp_path / "floor.png")})
    x, y = np.array([(0.5, 2.5), (3.5, 0.5), (3.5, 2.5)], np.float32).T
    assert floor_grey(build.setup(scenario).arena.zone_table(), x, y) == pytest.approx([0.2, 0.2, 1])


def test_a_run_keeps_its_map_and_repeats_without_the_original(tmp_path):
    (maps := tmp_path / "maps" / "pictures").mkdir(parents=True)
    picture(254, 205).save(maps / "map.pgm")
    (maps.parent / "map.yaml").write_text(ROS.replace("map.pgm", "pictures/map.pgm"))
    settings, options = SETTINGS | {"arena.image": str(maps.parent / "map.yaml")}, {"ticks": 50, "report": False}
    first = swarmloop.run("monee", settings=settings, out=tmp_path / "first", **options)
    shutil.rmtree(maps.parent)
    (tmp_path / "first").rename(tmp_path / "moved")
    stored = tmp_path / "moved" / "scenario.toml"  # which is not asked about the origin again
    stored.write_text(stored.read_text().replace("ignore_origin = true", ""))
    again = swarmloop.run(stored, out=tmp_path / "again", **options)
    assert again.summary["digest"] == first.summary["digest"]
