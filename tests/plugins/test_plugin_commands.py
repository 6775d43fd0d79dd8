"""`--plugin` through each command that takes it, and what saved files say of it."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict

import pytest

from hal.errors import UserError
from swarmloop import sweep
from tests.plugins.plugin_rigs import EXAMPLES, SMALL, controller, go, write
from tests.processes.swarm_rigs import emulated, running, until
from tools.plugins.files import read_all, using
from tools.scenario.load import load
from tools.sweep.job import Job

BLOCKED = "import sys; sys.modules.update(numba=None, scipy=None, matplotlib=None); from tools.cli import main; main()"
WITHOUT_NUMBA = [sys.executable, "-P", "-c", BLOCKED]
CRASHES = controller("self.age += 1\nassert self.age < 8, 'too old'\nreturn 0.05, 0.05", "age = 0")


def test_a_sweep_compares_a_plugin_with_the_network(swarmloop, tmp_path):
    mine = shutil.copy(EXAMPLES / "forager.py", tmp_path / "mine.py")
    how = {"seeds": 1, "ticks": 60, "settings": SMALL, "out": tmp_path / "s", "workers": 1}
    vary = {"controller.kind": ["network", "forager"]}
    for arm in sweep("monee", vary=vary, plugin=mine, **how):
        alone = go(tmp_path / arm.prefix, mine, 60, arm.settings)
        assert arm.runs[0].summary["digest"] == alone.summary["digest"]
    swarmloop("report", "s")
    assert "2 of 2 runs" in (tmp_path / "s/report.html").read_text()
    with pytest.raises(UserError, match="but is 'forger'"):
        sweep("monee", vary={"controller.kind": ["forger"]}, plugin=mine, **how)
    mine.write_text(mine.read_text() + "# edited\n")
    with pytest.raises(UserError, match=r"mine\.py has changed"):
        sweep("monee", vary=vary, plugin=mine, **how)


def test_a_job_needs_none_of_the_sweeps_files(tmp_path):
    (home := tmp_path / "home").mkdir()
    mine = shutil.copy(EXAMPLES / "forager.py", home / "mine.py")
    settings = {"evolution.initial": str(go(home / "evolved", mine).folder), "seed": 2}
    mine.write_text(mine.read_text() + "# genes carry over to an edited controller\n")
    expected = go(home / "direct", mine, 50, settings).summary["digest"]
    with using(read_all(mine)):
        sent = json.dumps(asdict(Job.of(load("monee", SMALL | settings, ticks=50))))
    shutil.rmtree(home)
    assert Job(**json.loads(sent)).run(tmp_path / "worker") is None
    assert json.loads((tmp_path / "worker/summary.json").read_text())["digest"] == expected


def test_an_exception_stops_a_real_robots_wheels(tmp_path):
    write(tmp_path, CRASHES)
    with emulated("epuck2-asercom2") as robot:
        command = "deploy", "mine", "--plugin", "mine.py", "--robot", robot.uri
        with running(tmp_path, *command, command=WITHOUT_NUMBA) as deploy:
            until(lambda: all(robot.firmware.speeds))
            assert deploy.wait(60) == 2 and not any(robot.firmware.speeds)
    assert "In mine.py, line 7 (assert self.age < 8, 'too old'): AssertionError: too old." in deploy.said()


def test_an_exception_in_a_robot_process_points_to_its_line(tmp_path):
    with pytest.raises(UserError, match=r"mine.py, line 7 .*too old"):
        go(tmp_path / "out", write(tmp_path, CRASHES), settings={"robots.count": 1}, processes=True)


def test_the_array_form_runs_on_a_robot_without_numba(tmp_path):
    plugin = EXAMPLES / "perceptron.py"
    folder = go(tmp_path / "out", plugin, 50).folder
    with emulated("khepera2") as robot:
        command = "deploy", folder, "--plugin", plugin, "--robot", robot.uri, "--seconds", "0.3", "--json"
        assert json.loads(subprocess.check_output([*WITHOUT_NUMBA, *command], timeout=120))["steps"] > 0
