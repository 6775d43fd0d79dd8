"""Generations, transfer, variation and lives that end early."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from swarms import assert_same, busy, engine_for, run_to, state_of
from test_life import CLEAR, agent_with, foreign

import swarmloop
from hal.errors import UserError
from hal.exact.rules import f32
from hal.radio import Broadcast
from sim.engines.stepped import Stepped
from tests.plugins.plugin_rigs import EXAMPLES, SMALL, blocks, controller, go, write
from tools.core.run.folder import read_arrays

STARVING = {"evolution.dies_when_empty": True, "battery.start": 0.5, "battery.drain": 0.6, "tasks.red.energy": 0.2}
GENERATIONS, TRANSFER = ({"evolution.program": name} for name in ("generations", "transfer"))
CYCLES = {
    "eggs": STARVING | {"evolution.credit_ticks": 5},
    "generations": GENERATIONS | STARVING | {"evolution.variation": "adaptive", "radio.delay": 2},
    "transfer": TRANSFER | {"evolution.credit_ticks": 7, "evolution.life_ticks": 6, "evolution.pool_size": 3},
    "starving transfer": TRANSFER | STARVING | {"evolution.life_ticks": 4, "evolution.selection": "most-credits"},
}


@pytest.mark.parametrize("name", CYCLES)
def test_a_cycle_is_the_same_on_threads_robot_by_robot_and_after_a_checkpoint(name):
    scenario = busy(CYCLES[name])
    engines = engine_for(scenario), engine_for(scenario, threads=2), engine_for(scenario, Stepped)
    run_to(engines[0], 27)
    (resumed := engine_for(scenario)).resume(state_of(engines[0]))
    assert len(run_to(engines[0], 54).facts) > 10
    for other in (*engines[1:], resumed):
        run_to(other, 54)
        assert_same(state_of(other), state_of(engines[0]))


def live(agent, radio, mail, ticks):
    """The facts of its news, with `mail` by tick."""
    news = []
    for tick in range(ticks):
        radio.inbox = mail.get(tick, [])
        agent.step(CLEAR)
        news += [(tick, hatched, parent) for tick, _, hatched, _, parent, *_ in agent.news.facts.tolist()]
    return news


def test_a_generation_ends_on_time_and_a_robot_that_heard_nothing_sits_one_out():
    agent, radio = agent_with(program="generations", life_ticks=10, selection="random")
    news = live(agent, radio, {3: [foreign(5)], 33: [foreign(7)]}, 45)
    assert news == [(10, 0, -1), (10, 1, 5), (20, 0, 5), (40, 1, 7)]
    assert len(radio.sent) == 25


def test_a_mature_robot_takes_a_better_genome_and_matures_again():
    agent, radio = agent_with(program="transfer", life_ticks=10, selection="most-credits")
    better, equal = foreign(5, (1, 0)), foreign(6)
    news = live(agent, radio, {9: [better], 10: [equal], 12: [equal, better], 21: [better], 22: [better]}, 30)
    assert news == [(12, 0, -1), (12, 1, 5), (22, 0, 5), (22, 1, 5)]


def test_credits_can_count_for_only_so_long():
    agent, radio = agent_with(credit_ticks=3, life_ticks=100)
    for earned in (1, 0, 2, 0, 0, 0):
        agent.step(CLEAR._replace(earned=np.array([earned, 0], f32)))
    assert [said.credits[0] for said in radio.sent] == [1, 1, 3, 2, 2, 0]


def test_an_adaptive_width_is_inherited_with_a_step_either_way_within_its_limits():
    agent, radio = agent_with(program="generations", life_ticks=1, variation="adaptive")
    for sigma, expected in ((0.2, {0.13, 0.27}), (0.5, {0.325, 0.5}), (0.01, {0.01, 0.0135})):
        radio.inbox, radio.sent = [Broadcast(1, 1, np.zeros(2, f32), np.r_[np.zeros(54), sigma - 0.1].astype(f32))], []
        for _ in range(21):
            agent.step(CLEAR)
        children = np.array([said.genes for said in radio.sent[1:]], float)
        widths = children[:, -1:] + 0.1
        assert set(widths.round(4).flat) == expected
        assert (children[:, :-1] / widths).std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("base", ["Controller", "ArrayController"])
def test_a_controller_ends_its_life(base, tmp_path):
    step = "self.memory[0] += 1\nself.end_life = self.memory[0] >= 5 + self.number\nreturn 0.1, 0.1"
    start = "\n    def __init__(self): self.memory = [0]" * (base == "Controller")
    lives = go(tmp_path / "a", write(tmp_path, controller(step, f"genome_size = memory_size = 1{start}", base))).lives
    assert len(lives["robot"]) > 20 and (lives["death"] - lives["birth"] == 5 + lives["robot"]).all()


def test_a_life_that_another_package_ends_is_not_overlooked(tmp_path, monkeypatch):
    library = SimpleNamespace(die=lambda robot: setattr(robot, "end_life", True))
    monkeypatch.setitem(sys.modules, "mortality", library)
    step = "__import__('mortality').die(self)\nreturn 0.1, 0.1"
    lives = go(tmp_path / "a", write(tmp_path, controller(step, "genome_size = 1", "ArrayController"))).lives
    assert set(lives["death"] - lives["birth"]) == {1}
    with pytest.raises(UserError, match="give it `end_life = False`"):
        go(tmp_path / "b", write(tmp_path, controller(step, "genome_size = 1")))


@pytest.mark.parametrize("egg_ticks", [1, 6])
def test_an_empty_battery_ends_a_life_and_the_next_has_a_new_one(egg_ticks, tmp_path):
    settings = STARVING | {"tasks.red.energy": 0, "battery.drain": 0.5, "evolution.egg_ticks": egg_ticks}
    lives = go(tmp_path / "a", (), 100, settings).lives
    assert len(lives["robot"]) > 20 and set(lives["death"] - lives["birth"]) == {11}


def test_a_variation_has_both_parents_and_genes_of_its_own_in_every_mode(tmp_path):
    plugin = write(tmp_path, blocks("life-cycles.md", "python")[0])
    settings = SMALL | TRANSFER | {"robots.count": 3, "tasks.green.pucks": 60, "evolution.credit_ticks": 9}
    assert swarmloop.check(plugin=plugin, settings=settings, ticks=60) == {}
    run = go(tmp_path / "a", plugin, 300, settings)
    genes = read_arrays(run.folder / "checkpoint.npz")["genes"]
    assert genes.shape == (3, 55) and genes[:, -1].any()
    assert go(tmp_path / "b", plugin, 10, {"evolution.initial": run.folder}).summary["ticks"] == 10


@pytest.mark.parametrize("program", ["generations", "transfer"])
def test_lives_csv_has_the_lineage_and_the_timeline_counts_the_living(program, tmp_path):
    settings = STARVING | {
        "evolution.program": program,
        "evolution.life_ticks": 8,
        "radio.range": 0.9,
        "radio.delay": 3,
    }
    run = go(
        tmp_path / "a", (), 2504, settings | {"robots.count": 9, "evolution.dies_when_empty": program == "transfer"}
    )
    lives = run.lives
    birth, death = (dict(zip(lives["genome"], lives[key], strict=True)) for key in ("birth", "death"))
    assert len(birth) == len(lives["genome"]) > 100
    assert all(
        birth[parent] < born for parent, born in zip(lives["parent"], lives["birth"], strict=True) if parent >= 0
    )
    early = lives["death"] < 2400
    assert lives["offspring"][early].tolist() == [(lives["parent"] == one).sum() for one in lives["genome"][early]]
    if program == "generations":  # a robot is counted as it was in the tick before
        alive = sum(
            min(death[one], 1999) - max(birth[one], 999) for one in birth if death[one] > 999 > birth[one] - 1000
        )
        assert run.timeline["active"][1] == alive / 1000


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        ("birth.parent[1:]", "return the child's 54 genes"),
        ("None", "returned None"),
        ("birth.own / 0", "keep them finite"),
    ],
)
def test_a_faulty_variation_is_refused(returned, words, tmp_path):
    with pytest.raises(UserError, match=words):
        go(tmp_path / "a", write(tmp_path, f"@swarmloop.variation\ndef mine(birth):\n    return {returned}"))


def test_medea_selects_for_meeting_others(tmp_path):
    active = swarmloop.run("medea", ticks=20_000, out=tmp_path, report=False).timeline["active"]
    assert active[-5:].mean() > active[1:3].mean() + 10


@pytest.mark.parametrize(
    ("name", "settings", "result"),
    [
        ("medea-energy", {"parameters.switch": 400}, "active_robots"),
        ("hit", {}, "score"),
        ("central-place", {}, "pucks_per_1000_ticks"),
    ],
)
def test_an_example_is_short_and_runs(name, settings, result, tmp_path):
    files = [*(EXAMPLES / name).glob("*.toml"), *(EXAMPLES / name).glob("*.py")]
    assert sum(len(file.read_text().splitlines()) for file in files) < 50
    run = swarmloop.run(files[0], plugin=files[1], ticks=2000, settings=settings, out=tmp_path, report=False)
    assert run.summary[result] > 0


def test_inherited_widths_are_saved_and_a_run_starts_from_them(tmp_path):
    adaptive = GENERATIONS | {"evolution.variation": "adaptive", "evolution.life_ticks": 10}

    def genes_after(name, ticks, settings):
        return read_arrays(go(tmp_path / name, (), ticks, settings).folder / "checkpoint.npz")["genes"]

    evolved, best = genes_after("first", 55, adaptive), json.loads((tmp_path / "first/best.json").read_text())
    assert evolved[:, -1].all() and best["extra_genes"][0][0]
    assert np.array_equal(genes_after("all", 1, adaptive | {"evolution.initial": tmp_path / "first"}), evolved)
    from_best = genes_after("best", 1, adaptive | {"evolution.initial": tmp_path / "first/best.json"})
    assert (from_best == f32(best["genes"] + best["extra_genes"][0])).all()
    assert np.array_equal(genes_after("plain", 1, {"evolution.initial": tmp_path / "first"}), evolved[:, :-1])
