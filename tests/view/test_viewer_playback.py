"""Films, keyframes and GIFs. No browser is needed."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

import swarmloop as api
from hal.errors import UserError
from onboard.plugins.files import read_all, using
from sim.engines.fused import Fused
from tools.core.picture import PALETTE, plot
from tools.core.run.folder import RunFolder
from tools.studies.swarm.film import poses, replay
from tools.view.films import film_of

SETTINGS = {"radio.delay": 2, "radio.loss": 0.1}


@pytest.fixture(autouse=True)
def close_keyframes(monkeypatch):
    monkeypatch.setattr(replay, "STEPS_APART", 20 * 700)


def run(folder, ticks, **options):
    return api.run("monee-epuck", ticks=ticks, out=folder, report=False, **{"settings": SETTINGS} | options).folder


def frames(folder, *ticks, robot=None):
    with closing(film_of(RunFolder(folder))) as film:
        film.prepare()
        return [film.frame(tick, robot) for tick in ticks]


def assert_plays_true(folder, tmp_path, *ticks):
    """Each frame is where a run of that length ends."""
    for tick, frame in zip(ticks, frames(folder, *ticks), strict=True):
        with np.load(run(tmp_path / f"to-{tick}", tick, resume=True) / "checkpoint.npz") as end:
            assert np.array_equal(frame.robots[:, :2], np.c_[end["x"], end["y"]])
            pucks = np.concatenate([layer.points for layer in frame.layers if layer.name.endswith("pucks")])
            assert np.array_equal(pucks, np.c_[end["puck_x"], end["puck_y"]])


def test_any_tick_in_any_order_is_the_runs_own(tmp_path):
    assert_plays_true(run(tmp_path / "run", 3000), tmp_path, 2999, 1, 1400, 1399, 1401, 2500)


def test_keyframes_are_made_by_the_first_view_and_outlive_a_resume(tmp_path):
    stored = (folder := run(tmp_path / "run", 1500)) / replay.FILE
    assert not stored.exists()
    frames(folder)
    made = stored.stat().st_mtime_ns
    frames(folder)
    assert stored.stat().st_mtime_ns == made
    assert_plays_true(run(folder, 3000, resume=True), tmp_path, 2900, 800)
    with np.load(stored) as keyframes:
        assert {"700/x", "2800/x"} <= set(keyframes)


@pytest.mark.parametrize("spoilt", ["cut short", "another run's"])
def test_bad_keyframes_are_made_again(tmp_path, spoilt):
    folder = run(tmp_path / "run", 1500)
    frames(other := run(tmp_path / "other", 1500, seed=2))
    content = (other / replay.FILE).read_bytes()
    (folder / replay.FILE).write_bytes(content[:5000] if spoilt == "cut short" else content)
    assert_plays_true(folder, tmp_path, 800)


def test_a_run_that_comes_out_differently_is_refused(tmp_path):
    source = run(tmp_path / "source", 10)
    folder = run(tmp_path / "run", 500, settings={"evolution.initial": source})
    shutil.copy(run(tmp_path / "other", 10, seed=2) / "population.json", source)
    assert frames(folder, 0), "it has its own copy"
    shutil.copy(source / "population.json", next(folder.glob("input-*/source")))
    with pytest.raises(UserError, match="gives another result"):
        frames(folder)


def test_an_egg_is_shown_hearing_those_that_end_up_in_its_pool(tmp_path):
    folder, links = run(tmp_path / "run", 1000, settings={}), 0
    with closing(film_of(RunFolder(folder))) as film:
        film.prepare()
        for tick in range(750, 1000, 5):
            frame = film.frame(tick, None)
            for ends in next(layer.points for layer in frame.layers if layer.name == "genomes on air"):
                sender, egg = ((frame.robots[:, :2] == end).all(axis=1).argmax() for end in ends)
                assert frame.robots[egg, 3] == 1
                assert str(sender) in [row[1] for row in film.frame(tick, egg).panels[-1]["table"]]
                links += 1
    assert links > 20


def test_rays_end_on_the_wall_that_they_hit(tmp_path):
    settings = {"robots.count": 1, "robots.start": [{"x": 0.2, "y": 7, "heading": 0.3}]}
    folder = api.run("monee", ticks=1, settings=settings, out=tmp_path, report=False).folder
    hits = next(one.points for one in frames(folder, 0, robot=0)[0].layers if one.shape == "discs" and not one.name)
    assert len(hits) == 2
    assert hits[:, 0] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("settings", [{"controller.hidden": 3}, {"evolution.eggs": "wait"}])
def test_other_swarms_can_be_inspected(tmp_path, settings):
    (frame,) = frames(run(tmp_path, 900, settings=settings), 899, robot=19)
    network = next(panel["network"] for panel in frame.panels if "network" in panel)
    shapes = [(3, 27), (2, 3)] if "controller.hidden" in settings else [(2, 27)]
    assert [layer.shape for layer in network["weights"]] == shapes
    assert len(network["inputs"]) == sum(count for _, count, _ in network["groups"]) == 27


def test_a_long_timeline_is_averaged_down():
    coarse = plot("", "tick", np.arange(1, 1001), {"y": np.tile([0, 2], 500)})
    assert (len(coarse.x), coarse.x[-1], set(coarse.lines[0]["y"])) == (250, 1000, {1})


def test_a_gif_shows_the_robots_where_they_were(swarmloop, tmp_path):
    folder = run(tmp_path / "run", 500)
    swarmloop("view", folder, "--gif", "a.gif", "--start", 100, "--speed", 200, "--seconds", 1, "--region", 0, 0, 3, 2)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.size, gif.n_frames, gif.info["duration"]) == ((640, 427), 20, 50)
        gif.seek(19)
        picture = np.array(gif.convert("RGB"), int)
    x, y, heading, _ = frames(folder, 290)[0].robots.T
    across, down = (x - 0.02 * np.cos(heading)) * 640 / 3, (2 - y + 0.02 * np.sin(heading)) * 640 / 3
    backs = picture[down.astype(int), across.astype(int)][down < 400]  # clear of the caption
    assert abs(backs - ImageColor.getrgb(PALETTE["robot"])).max() < 16


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["."], "such as run"),
        (["run", "--gif", "run/lives.csv"], "end it in .gif"),
        (["run", "--seconds", 3], "add --gif"),
        (["run", "--speed", "nan"], "--speed is no good"),
        (["run", "--gif", "a.gif", "--region", 1, 1, 0, 0], "LEFT BOTTOM RIGHT TOP"),
        (["run", "--gif", "a.gif", "--start", 10], "between 0 and 9"),
        (["run", "--gif", "a.gif", "--width", 4000, "--seconds", 100], "too much"),
    ],
)
def test_a_mistake_gets_one_sentence(swarmloop, tmp_path, arguments, words):
    run(tmp_path / "run", 10)
    (sentence,) = swarmloop("view", *arguments, status=2).stderr.splitlines()
    assert words in sentence
    assert not (tmp_path / "a.gif").exists()


def test_a_real_time_run_stores_its_poses_across_a_resume(tmp_path):
    how = {"settings": {"robots.count": 2, "tick_s": 0.02}, "resume": True}
    folder = run(tmp_path, 10, realtime=True, **how)
    with np.load(folder / "checkpoint.npz") as checkpoint:
        at_ten = np.c_[checkpoint["x"], checkpoint["y"]]
    with (folder / poses.FILE).open("ab") as file:
        file.write(b"half a record, left by a crash")
    run(folder, 20, realtime=True, **how)
    run(folder, 5000, **how)  # which would take much room, and adds nothing
    with closing(film_of(RunFolder(folder))) as film:
        assert film.ticks == range(20)
        assert np.array_equal(film.frame(10, 0).robots[:, :2], at_ten)
    (folder / poses.FILE).write_text("rubbish")
    with pytest.raises(UserError, match="is damaged"):
        frames(folder)


def test_a_real_time_run_plays_with_its_leds_batteries_and_messages(tmp_path, monkeypatch):
    """An ordinary engine passes for one in real time, so that the same run can also be simulated again."""
    example, layers = Path(__file__).parents[2] / "examples/gradient/gradient", []
    settings = {"robots.count": 3, "radio.range": 4.0, "battery.drain": 0.2}
    for realtime in (True, False):
        monkeypatch.setattr(Fused, "realtime", realtime)
        how = {"out": tmp_path / str(realtime), "plugin": f"{example}.py", "report": False}
        folder = api.run(f"{example}.toml", ticks=20, settings=settings, **how).folder
        assert (folder / poses.FILE).exists() == realtime
        with using(read_all(how["plugin"])), closing(film_of(RunFolder(folder))) as film:
            shown = film.frame(19, None).layers
        layers.append([layer for layer in shown if layer.name in ("LEDs", "batteries", "messages")])
    assert [len(layer.points) for layer in layers[0]] == [6, 3, 3, 3, 3]
    for stored, simulated in zip(*layers, strict=True):
        np.testing.assert_allclose(stored.points, simulated.points, atol=0.003)
