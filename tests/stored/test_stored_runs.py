"""Swarm runs of release 0.1.0. `resumed.json` has what began each, and the digests that the release resumed it to."""

import csv
import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import swarmloop as api
from onboard.plugins.files import read_all, using
from tools.commands.report import write_report
from tools.core.run.folder import RunFolder, read_arrays
from tools.robots.calibration_file import load_calibration
from tools.robots.fleet import load_fleet
from tools.view.films import film_of

STORED = Path(__file__).with_name("format-1")
RESUMED = json.loads(Path(__file__).with_name("resumed.json").read_text())


def copy_of(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    return folder, list(folder.glob("*.py"))


def play(folder):
    """The film's notice and its last frame."""
    with closing(film_of(RunFolder(folder))) as film:
        film.prepare()
        return film.notice, film.frame(film.ticks[-1], None)


@pytest.mark.parametrize("name", RESUMED)
def test_the_command_that_began_a_run_resumes_it_to_the_same_digests(name, tmp_path):
    (folder, plugins), begun = copy_of(name, tmp_path), RESUMED[name]
    same = {"settings": begun["settings"], "plugin": plugins, "out": folder, "resume": True, "report": False}
    for ticks, digest in begun["digests"].items():
        assert api.run(begun["scenario"], ticks=int(ticks), **same).summary["digest"] == digest


@pytest.mark.parametrize("name", RESUMED)
def test_a_run_plays_as_it_went(name, tmp_path):
    folder, plugins = copy_of(name, tmp_path)
    with using(read_all(plugins)):
        notice, last = play(folder)
    assert not notice
    end = read_arrays(folder / "checkpoint.npz")
    np.testing.assert_allclose(last.robots[:, :2], np.column_stack([end["x"], end["y"]]), atol=0.1)  # a tick's drive


@pytest.mark.parametrize("name", ["controller", "realtime"])
def test_a_run_is_reported_without_its_plugins_or_robots(name, tmp_path):
    assert "data:image/png" in write_report(copy_of(name, tmp_path)[0]).read_text()


def test_stored_poses_play_and_are_added_to_in_their_own_format(tmp_path):
    folder, _ = copy_of("realtime", tmp_path)
    end = read_arrays(folder / "checkpoint.npz")
    api.run(folder / "scenario.toml", ticks=13, out=folder, resume=True, realtime=True, report=False)
    last = play(folder)[1]
    assert last.tick == 12 and np.array_equal(last.robots[:, :2], np.column_stack([end["x"], end["y"]]))


def test_a_run_whose_path_has_changed_plays_with_a_notice(tmp_path):
    folder, _ = copy_of("monee-epuck", tmp_path)
    arrays = read_arrays(folder / "checkpoint.npz")
    np.savez(folder / "checkpoint.npz", **arrays | {"x": arrays["x"] + np.float32(1e-4)})
    assert "earlier swarmloop" in play(folder)[0]


def test_a_khepera_run_from_before_its_saturated_sensors_read_as_touching_plays_and_resumes(tmp_path):
    folder, _ = copy_of("khepera", tmp_path)
    assert "earlier swarmloop" in play(folder)[0]
    assert api.run(folder / "scenario.toml", ticks=400, out=folder, resume=True, report=False).summary["ticks"] == 400


def test_a_sweep_carries_on_with_the_defaults_that_it_began_with(tmp_path):
    folder, _ = copy_of("swarm-sweep", tmp_path)
    settings, vary = {"robots.count": 4, "evolution.pool_size": 4}, {"robots.body": ["epuck2", "monee"]}
    for _ in range(2):
        api.sweep("monee-epuck", seeds=2, vary=vary, ticks=600, settings=settings, out=folder, workers=1)
        rows = csv.DictReader((folder / "runs.csv").read_text().splitlines())
        assert [row["digest"][:12] for row in rows] == ["2183488ddff2", "dc247cd3f954", "fec888598dba", "45aac9767390"]


def test_a_recording_replays_to_the_same_commands(swarmloop):
    found = json.loads(swarmloop("replay", STORED / "lab/red.mcap", "--json").stdout)
    assert (found["steps"], found["different"], found["complete"]) == (10, 0, True)


def test_a_fleet_opens_with_its_calibration():
    (red,) = load_fleet(STORED / "lab/fleet.toml")
    assert (red.name, red.uri) == ("red", "sim://epuck2")
    assert load_calibration(red.calibration, api.BODIES["epuck2"]).threshold == [67] * 8
