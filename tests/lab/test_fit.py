"""`fit` finds what was hidden in a simulated robot, and says what it cannot find."""

import json
import re
import subprocess
import tomllib
from contextlib import contextmanager

import numpy as np
import pytest

from hal.bodies import BODIES
from hal.errors import UserError
from hal.imperfections import flawless
from hal.robot import Command
from onboard.brains.avoider import Avoider
from tests.conftest import COMMAND
from tests.lab.fit_rig import Tracked, hidden
from tools.fitting.drive import read_drives
from tools.fitting.motion import fit_motion
from tools.fitting.result import fit
from tools.robots.recording import Recording

EPUCK = BODIES["epuck2"]


def assert_recovered(table, true):
    assert [*table["wheel_scale"], table["axle"]] == pytest.approx([*true.wheel_scale, true.axle], rel=0.02)
    assert table["delay"] == pytest.approx(true.delay, abs=0.02)


@pytest.mark.parametrize(("seed", "model"), list(enumerate(["epuck2", "khepera2", "khepera3", "khepera4"])))
def test_the_routine_finds_hidden_values_and_touches_nothing(tmp_path, model, seed):
    robot = Tracked(model, true := hidden(model, seed), seed)
    found = fit(read_drives([robot.record(tmp_path / "routine.mcap")]))
    assert_recovered(found.table, true)
    assert found.table["motor_noise"] == pytest.approx(true.motor_noise, abs=0.03)
    assert found.table["sensor_gain"] == pytest.approx(true.sensor_gain, rel=0.15)
    assert found.table["sensor_baseline"] == pytest.approx(true.sensor_baseline, abs=3)
    assert np.median(np.divide(found.table["sensor_noise"], true.sensor_noise)) == pytest.approx(1, abs=0.25)
    assert all(errors["after"] < errors["before"] for errors in found.errors().values())
    x, y, _ = np.array(robot.path).T
    assert x.max() + robot.body.radius < 0.995 and np.ptp(y) < 0.4


@pytest.mark.parametrize(("jitter", "flagged"), [(0.01, False), (0.05, True)])
def test_uneven_timing_is_not_taken_for_motor_noise(tmp_path, jitter, flagged):
    robot = Tracked("epuck2", hidden("epuck2", 0)._replace(motor_noise=0), jitter=jitter)
    fitted = fit_motion(read_drives([robot.record(tmp_path / "routine.mcap")])).noise
    assert fitted.value < 0.02
    assert ("less busy computer" in fitted.lacking) == flagged


def test_the_stretches_that_test_a_fit_play_no_part_in_it(tmp_path):
    drive = read_drives([Tracked("epuck2", hidden("epuck2", 5)).record(tmp_path / "routine.mcap")])
    inside = drive.held_out & np.roll(drive.held_out, 3) & np.roll(drive.held_out, -3)
    spoilt = drive._replace(poses=np.where(inside[:, None], 2 * drive.poses, drive.poses))
    assert fit(spoilt).table == fit(drive).table
    assert fit(spoilt).errors()["position_m"]["after"] > 10 * fit(drive).errors()["position_m"]["after"]


def test_recordings_of_a_controller_are_fitted_through_the_command(swarmloop, tmp_path):
    true = hidden("khepera4", 7)
    for seed in range(2):
        robot = Tracked("khepera4", true, seed)
        robot.record(tmp_path / f"<b>{seed}.mcap", Avoider(robot.body).step, 70)
    printed = json.loads(swarmloop("fit", "<b>0.mcap", "<b>1.mcap", "--out", "red", "--json").stdout)
    assert_recovered(printed["body"], true)
    assert tomllib.loads((tmp_path / "red/body.toml").read_text()) == printed["body"]
    page = (tmp_path / "red/report.html").read_text()
    assert "too poor to fit sensor_noise" in page and "<b>" not in page
    assert {"real", "nominal body", "fitted body"} == set(
        re.findall(r",([a-z ]+),", (tmp_path / "red/figures/paths.csv").read_text().split("\n", 1)[1])
    )
    assert "exists already" in swarmloop("fit", "<b>0.mcap", "--out", "red", status=2).stderr
    assert "no controller" in swarmloop("replay", "<b>0.mcap", status=2).stderr


@pytest.mark.parametrize(
    ("command", "poor"),
    [
        (Command(), {"wheel_scale", "axle", "delay", "motor_noise"}),
        (Command(-0.03, -0.03), {"axle", "delay"}),
        (Command(-0.05, 0.05), {"wheel_scale", "axle", "delay"}),
    ],
    ids=["standing", "straight", "spinning"],
)
def test_what_the_data_cannot_show_is_said_so_and_left_nominal(tmp_path, command, poor):
    robot = Tracked("epuck2", hidden("epuck2", 1)._replace(wheel_scale=[0.95, 0.95]))
    found = fit(read_drives([robot.record(tmp_path / "dull.mcap", lambda senses: command, 20)]))
    for key in poor | {"sensor_gain", "sensor_noise"}:
        assert f"# The data is too poor to fit {key}:" in found.body_file()
        assert found.table[key] == getattr(flawless(EPUCK), key)


def test_poses_of_something_else_are_refused(tmp_path):
    drive = read_drives([Tracked("epuck2", flawless(EPUCK), wall=0.6).record(tmp_path / "routine.mcap")])
    for poses in (drive.poses + np.array([0, 0, np.pi]), drive.poses * 0, drive.poses * (1000, 1000, 1)):
        with pytest.raises(UserError, match="do not follow the commands"):
            fit(drive._replace(poses=poses))


def test_the_routine_ends_when_the_marker_is_lost(tmp_path):
    robot = Tracked("epuck2", flawless(EPUCK))
    robot.hidden_from = 1.5
    with pytest.raises(UserError, match="stopped, as the tracker has no fresh pose"):
        robot.record(tmp_path / "routine.mcap")
    assert robot.now() < 2.2
    with pytest.raises(UserError, match="fewer than 20 true poses"):
        read_drives([tmp_path / "routine.mcap"])


@contextmanager
def emulated(*options):
    """Its URI, and the options that record its poses."""
    command = [*COMMAND, "emulate", "epuck2-asercom2", "--publish", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as emulator:
        try:
            poses = next(found for line in emulator.stderr if (found := re.search(r"--tracker \S+ --marker 0", line)))
            yield emulator.stdout.readline().strip(), poses[0].split()
        finally:
            emulator.terminate()


def test_deploy_records_true_poses_beside_the_senses(swarmloop, tmp_path):
    with emulated("--wheel-scale", 0.6, 0.6) as (uri, poses):
        swarmloop("deploy", "avoider", "--robot", uri, "--seconds", 1.5, "--record", "run.mcap", *poses)
    with (tmp_path / "run.mcap").open("rb") as file:
        first, *_, last = (step for step in Recording(file, tmp_path).steps() if step.pose)
    counted = (last.senses.encoders - first.senses.encoders).mean()
    assert 0.3 * counted < last.pose[0] - first.pose[0] < 0.9 * counted
    assert "identical" in swarmloop("replay", "run.mcap").stdout


@pytest.mark.slow
def test_fit_drives_an_emulated_robot_by_the_clock(swarmloop):
    with emulated("--wheel-scale", 0.94, 1.05, "--axle", 0.056, "--command-delay", 0.15, "--motor-noise", 0.03) as rig:
        found = json.loads(swarmloop("fit", rig[0], *rig[1], "--json").stdout)["body"]
    assert [*found["wheel_scale"], found["axle"]] == pytest.approx([0.94, 1.05, 0.056], rel=0.02)
    assert found["delay"] == pytest.approx(0.15, abs=0.1)
