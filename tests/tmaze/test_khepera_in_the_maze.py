"""Evolved machines, deployed through the serial driver on an emulated Khepera II."""

import math
import sys

import pytest

from hal.bodies import BODIES
from hal.errors import UserError
from onboard.junction import LEFT, MazeRunner, Phase
from onboard.loop import tick
from sim.emulators import FIRMWARES
from sim.emulators.cable import Cable
from sim.emulators.server import Emulator
from sim.robot import lone_robot
from sim.tmaze.maze import ARM, LENGTH, MIDDLE, TASKS, TICK_S
from machines import SOLUTIONS
from tools.run.execute import Options, execute
from tools.scenario.load import load

KHEPERA = BODIES["khepera2"]


def in_maze(sides, seed):
    return lone_robot(KHEPERA, "-".join(["tmaze", *("left" if side == LEFT else "right" for side in sides)]), seed, TICK_S)


def assert_at_the_end_of_the_arm(robot, goal):
    x, y, _ = robot.world.poses()[0]
    assert x > LENGTH
    assert (y - MIDDLE) * goal > ARM - KHEPERA.radius


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("sides", "goal"), list(TASKS["env2"].items())[1:3], ids=["left-right", "right-left"])
def test_best_json_turns_the_right_way_over_a_serial_line(swarmloop, tmp_path, sides, goal):
    execute(load("tmaze-env2"), tmp_path / "run", Options(report=False))
    firmware = FIRMWARES["khepera2"].boot(robot := in_maze(sides, 1))
    with Emulator(Cable(firmware), TICK_S, lockstep=True) as emulator:
        swarmloop("deploy", "run/best.json", "--robot", emulator.uri, "--seconds", 20)
    assert_at_the_end_of_the_arm(robot, goal)
    assert firmware.speeds == [0, 0]


@pytest.mark.parametrize("task", ["single", "env3"])
def test_the_robot_stops_by_itself_at_the_end_of_the_right_arm(task):
    for seed, (sides, goal) in enumerate(list(TASKS[task].items()) * 3):
        robot, runner = in_maze(sides, seed), SOLUTIONS[task].build(KHEPERA)
        commands = [tick(robot, runner)[1] for _ in range(170)]
        assert_at_the_end_of_the_arm(robot, goal)
        assert robot.world.poses()[0][2] == pytest.approx(goal * math.pi / 2, abs=0.4)
        assert (runner.phase, commands[-1][:2]) == (Phase.DONE, (0, 0))


def test_a_machine_with_equal_wheel_speeds_stops_at_the_junction():
    shape, genes = SOLUTIONS["single"].genome()
    genes[(genes == 2) | (genes == 4)] = 6
    robot, runner = in_maze([LEFT], 0), MazeRunner(shape, genes, KHEPERA, TICK_S)
    for _ in range(150):
        tick(robot, runner)
    assert runner.phase is Phase.DONE
    assert robot.world.poses()[0][:2] == pytest.approx((0.75, MIDDLE), abs=0.02)


def test_a_robot_that_does_not_belong_in_the_maze_is_refused():
    with pytest.raises(UserError, match="Khepera I or II"):
        lone_robot(BODIES["khepera4"], "tmaze-left")
