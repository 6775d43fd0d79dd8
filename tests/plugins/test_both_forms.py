"""What `self` has in both forms of a controller: its number, random numbers, LEDs and parameters."""

import json

import numpy as np
import pytest
from scipy import stats

import swarmloop
from hal.bodies import BODIES
from hal.errors import UserError
from onboard.plugins.files import read_all, using
from sim.compiler import machine_code
from tests.plugins.plugin_rigs import SMALL, controller, go, write
from tests.swarm.swarms import busy, engine_for, run_to
from tools.core.controller_file import load_controller
from tools.core.run.folder import read_arrays
from tools.core.scenario.load import load
from tools.studies.swarm.saved import by_name

FORMS = ["Controller", "ArrayController"]
WALK = """
    turn = swarmloop.sin(self.random() * 6) * self.parameters.swing + self.random() * self.number / 50
    self.leds = swarmloop.choose(self.random() < 0.2, self.number + 0.5, self.leds)
    return 0.05 - turn + senses.floor[0] / 99, self.leds / 50 + turn
"""
HEAD = 'needs, genome_size, parameters = ["floor"], 1, {"swing": 0.1, "Mode": "a"}'


def walker(folder, form):
    return write(folder, controller(WALK, HEAD, form), f"{form.lower()}.py")


def test_both_forms_give_one_run_in_every_mode_and_across_a_resume(tmp_path):
    ends = []
    for form in FORMS:
        plugin, out = walker(tmp_path, form), tmp_path / form
        go(out / "parts", plugin, 31, {"parameters.swing": 0.2}, processes=True)
        for run in (go(out / name, plugin, 70, {"parameters.swing": 0.2}, resume=True) for name in ("whole", "parts")):
            ends.append((run.summary["digest"], read_arrays(run.folder / "checkpoint.npz")["leds"].tolist()))
    assert ends == [ends[0]] * 4 and len(set(ends[0][1])) > 1


def test_draws_are_uniform_and_differ_by_call_robot_tick_and_seed(tmp_path):
    source = controller("self.memory[:] = self.random(), self.random()\nreturn 0, 0", "memory_size = 2", FORMS[1])
    draws = []
    with using(read_all(write(tmp_path, source))):
        for engine in (engine_for(busy({}, seed)) for seed in (1, 2)):
            for tick in range(1, 21):
                run_to(engine, tick)
                draws += engine.save()["memory"].ravel().tolist()
    assert len(set(draws)) == len(draws) == 2 * 20 * 2 * 19 and stats.kstest(draws, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("step", "head", "shown"),
    [
        ("pass", "pass", [0, 0, 0]),
        ("pass", "leds = 2", [2, 2, 2]),
        ("self.leds += 1", "leds = 0", [1, 2, 3]),
        ("self.leds += 1.5", "pass", [2, 3, 3]),
        ("self.leds = float('nan')", "pass", [0, 0, 0]),
    ],
)
def test_leds_keep_their_value_and_are_left_alone_until_set(form, step, head, shown, tmp_path):
    with using(read_all(write(tmp_path, controller(f"{step}\nreturn 0, 0", head, form)))):
        robot = by_name("mine").build(BODIES["epuck2"])
    assert [robot.step(swarmloop.Senses(np.ones(8, np.float32))).leds for _ in shown] == shown


def test_a_class_may_keep_its_own_use_of_these_names(tmp_path):
    source = controller("return self.number * self.random(), self.parameters[0]", "number, parameters = 3, [0.2]")
    with using(read_all(write(tmp_path, source + "\n    def random(self):\n        return 0.25"))):
        robot = by_name("mine").build(BODIES["epuck2"])
    assert robot.step(swarmloop.Senses(np.ones(8, np.float32)))[:2] == pytest.approx((0.75, 0.2))


def test_parameters_are_saved_deployed_and_not_compiled_in(tmp_path):
    source = controller("return self.parameters.speed * 2, self.genes[0]", "genome_size = 1", FORMS[1])
    plugin = write(tmp_path, source + '\n    parameters = {"speed": 0.01}')
    go(tmp_path / "a", plugin, 5)
    versions = set(machine_code.loaded)
    go(out := tmp_path / "b", plugin, 5, {"parameters.speed": 0.04})
    assert set(machine_code.loaded) == versions
    assert json.loads((tmp_path / "a/best.json").read_text())["parameters"] == {"speed": 0.01}
    assert "[parameters]\nspeed = 0.01" in (tmp_path / "a/scenario.toml").read_text()
    with using(read_all(plugin)):
        robot = load_controller(out / "best.json").build(BODIES["monee"])
    assert robot.step(swarmloop.Senses(np.ones(8, np.float32))).left == pytest.approx(0.08)
    go(tmp_path / "c", plugin, 5, {"evolution.initial": out})
    with pytest.raises(UserError, match=r"parameters.speed = 0.04, not 0.05"):
        go(out, plugin, 9, {"parameters.speed": 0.05}, resume=True)


def test_a_sweep_varies_a_parameter_and_reports_without_the_plugin(swarmloop, tmp_path):
    plugin, flags = walker(tmp_path, FORMS[1]), [f"--set={key}={value}" for key, value in SMALL.items()]
    vary = "--vary", "parameters.swing=0,0.3", "--seeds", 1, "--ticks", 30, "--workers", 1, "--out", "out"
    swarmloop("sweep", "monee", "--plugin", plugin, *flags, *vary)
    swarmloop("report", "out")
    found = {json.loads(path.read_text())["digest"] for path in (tmp_path / "out").rglob("summary.json")}
    alone = (go(tmp_path / str(swing), plugin, 30, {"parameters.swing": swing}) for swing in (0, 0.3))
    assert found == {run.summary["digest"] for run in alone} and len(found) == 2


@pytest.mark.parametrize(
    ("head", "settings", "message"),
    [
        (HEAD, {"parameters.swign": 1}, "parameters.swign is not a parameter of any plugin: did you mean swing"),
        (HEAD, {"parameters.swing": "fast"}, "parameters.swing should be a number, but is 'fast'"),
        (HEAD, {"parameters.swing": float("inf")}, "should be a finite number"),
        (HEAD, {"parameters.mode": 1}, "should be text"),
        ("parameters = {'swing': [1]}", {}, r"has the parameter 'swing' = \[1\]"),
        ("parameters = {'k': 1, 'K': 2}", {}, "differ only in case"),
        ("pass", {}, "line 6 .* there is no parameter 'swing': declare it"),
    ],
)
def test_a_wrong_parameter_is_named(head, settings, message, tmp_path):
    with pytest.raises(UserError, match=message):
        go(tmp_path / "out", write(tmp_path, controller(WALK, head)), 2, settings)


def test_tables_can_be_added_to_what_init_writes(swarmloop, tmp_path):
    text = swarmloop("init", "monee", "--plugin", plugin := walker(tmp_path, FORMS[0])).stdout
    (tmp_path / "mine.toml").write_text(text.replace("swing = 0.1", "swing = 0.3") + "[zones.nest]\ncircle = [1, 1, 1]")
    with using(read_all(plugin)):
        scenario = load(tmp_path / "mine.toml")
    assert scenario.parameters == {"swing": 0.3, "mode": "a"} and "nest" in scenario.zones


def test_a_selection_scheme_has_parameters_too(tmp_path):
    source = "@swarmloop.selection(parameters={'robot': 0})\ndef mine(pool):\n    "
    source += "return (pool.ids % 4 == pool.parameters.robot).argmax()"
    lives = go(tmp_path / "out", write(tmp_path, source), 100, {"parameters.robot": 2}).lives
    assert set(lives["parent"][lives["parent"] >= 0] % 4) == {2}
