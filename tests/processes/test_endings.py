"""How a run's faults and doubts reach its exit status and its summary."""

import json

import pytest
from swarm_rigs import emulated, running, until

import swarmloop as library

RAISES = """
import swarmloop

class Brittle(swarmloop.Controller):
    steps = 0

    def step(self, sight):
        self.steps += 1
        return 0.05, 0.05 / (self.steps < 3)
"""
ALONE = "run", "monee-epuck", "--set", "robots.count=1", "--out", "out"


def summary(folder):
    assert (folder / "out/best.json").exists()
    return json.loads((folder / "out/summary.json").read_text())


def test_a_plugin_that_raises_in_real_time_stops_its_robot_and_fails_the_run(swarmloop, tmp_path):
    (tmp_path / "brittle.py").write_text(RAISES)
    with emulated("epuck2-asercom2") as robot:
        done = swarmloop(*ALONE, "--ticks", 12, "--plugin", "brittle.py", "--robot", robot.uri, status=2)
        assert not any(robot.firmware.speeds)
    assert "results are saved" in done.stderr
    assert "In brittle.py, line 9" in summary(tmp_path)["faults"][0]


def test_a_run_whose_stop_is_not_confirmed_fails(tmp_path):
    with emulated("epuck2-asercom2") as robot, running(tmp_path, *ALONE, "--ticks", 30, "--robot", robot.uri) as run:
        until(lambda: robot.firmware.leds)
        robot.firmware.feed = lambda data: b""
        assert run.wait(120) == 2
    assert "has not confirmed its stop" in run.said().splitlines()[-1]
    assert not summary(tmp_path)["physical"][0]["stop_confirmed"]


def test_a_deploy_whose_stop_is_not_confirmed_fails(tmp_path):
    with emulated("epuck2-asercom2") as robot, running(tmp_path, "deploy", "avoider", "--robot", robot.uri) as deploy:
        until(lambda: any(robot.firmware.speeds))
        robot.firmware.feed = lambda data: b""
        assert deploy.wait(120) == 2
    assert "STOP NOT CONFIRMED" in deploy.said()


@pytest.mark.parametrize("mode", ["processes", "realtime"])
def test_a_resumed_run_stays_marked_as_odometry_only(tmp_path, mode):
    def run(ticks, **how):
        return library.run("monee-epuck", ticks=ticks, settings={"robots.count": 1}, out=tmp_path, report=False, **how)

    assert run(2, robot="sim://epuck2").summary["odometry_only"]
    for ticks in (3, 4):
        assert run(ticks, resume=True, **{mode: True}).summary["odometry_only"]
