"""`study = "trials"`: each algorithm finds what it should, resumes exactly, and leaves files that can be used."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cmaes import CMA

import swarmloop
from tests.conftest import COMMAND
from tests.plugins.plugin_rigs import EXAMPLES, ROOT, blocks
from tests.trials.trials_rigs import PLUGIN, search, write_files
from tools.core.run.folder import read_arrays
from tools.core.scenario.load import load
from tools.studies.trials.algorithms.cma_es import _OneGeneration

ALGORITHMS = ["ga", "cma-es", "map-elites", "novelty"]


def files(run):
    return {name: (run.folder / name).read_bytes() for name in ("timeline.csv", "best.json", "episodes.csv")}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_search_finds_the_goal_and_resumes_exactly(algorithm, tmp_path):
    whole = search(tmp_path, "whole", algorithm, report=True)
    assert whole.timeline["mean_score"][0] < -0.25
    assert whole.summary["score"] > (-0.02 if algorithm in ("ga", "cma-es") else -0.1)
    assert whole.summary["interval"][0] < whole.summary["score"] < whole.summary["interval"][1]
    assert max(map(abs, json.loads((whole.folder / "best.json").read_text())["genes"])) <= 1
    assert (whole.folder / "report.html").read_text().count("<img") == 2 + (algorithm in ("map-elites", "novelty"))
    search(tmp_path, "parts", algorithm, ticks=11, threads=1)
    assert files(search(tmp_path, "parts", algorithm, resume=True)) == files(whole)


def test_novelty_spreads_out_where_the_ga_closes_in(tmp_path):
    def spread(algorithm):
        parents = read_arrays(search(tmp_path, algorithm, algorithm).folder / "checkpoint.npz")["parents"]
        trials = swarmloop.Trials(tmp_path / "goal.toml", plugin=tmp_path / "goal.py")
        return trials.run(parents).descriptor.std(axis=0).sum()

    assert spread("novelty") > 5 * spread("ga")


def test_each_elite_lands_in_a_cell_of_its_own_and_scores_what_is_stored(tmp_path):
    run = search(tmp_path, "run", "map-elites", exact := {"noise.motors": 0})
    archive = read_arrays(run.folder / "archive.npz")
    outcome = swarmloop.Trials(tmp_path / "goal.toml", plugin=tmp_path / "goal.py", settings=exact).run(
        archive["genomes"]
    )
    np.testing.assert_array_equal(outcome.score[:, 0], archive["scores"])
    np.testing.assert_array_equal(outcome.descriptor[:, 0], archive["descriptors"])
    assert (
        len(np.unique((10 * archive["descriptors"]).astype(int), axis=0)) == round(100 * run.summary["coverage"]) > 30
    )
    assert (np.diff(run.timeline["coverage"]) >= 0).all()


@pytest.mark.parametrize("numbers", [1, 3])
def test_an_archive_of_any_size_is_reported_and_a_range_too_small_is_pointed_out(numbers, tmp_path, caplog):
    plugin = f"{PLUGIN}\n@swarmloop.descriptor\ndef pose(outcome):\n    return outcome.poses[:, :, 0, :{numbers}]"
    with pytest.raises(swarmloop.UserError, match=f"has {numbers} numbers: give evolution.ranges"):
        search(tmp_path, "run", "map-elites", plugin=plugin)
    ranges = {"evolution.ranges": [[0, 0.6]] * numbers}
    assert search(tmp_path, "run", "map-elites", ranges, plugin, ticks=3, report=True).summary["coverage"] > 0
    assert caplog.text.count("outside evolution.ranges") == 1


def test_the_score_is_of_fresh_seeds_and_not_of_luck(tmp_path):
    lottery = PLUGIN.replace("return -np", "return np.sin(1e6 * outcome.poses[:, :, 0, 0]) + 0 * np")
    summary = search(tmp_path, "run", settings={"evolution.test_episodes": 400}, plugin=lottery).summary
    assert summary["training_score"] > 0.99
    assert abs(summary["score"]) < 0.15


def test_a_target_ends_the_search_and_its_result_seeds_another(tmp_path):
    run = search(tmp_path, "run", settings={"evolution.target": -0.02})
    assert (
        run.summary["reached_target"] and run.summary["evaluations"] == 32 * len(run.timeline["generation"]) < 32 * 30
    )
    assert run.timeline["best_score"][-1] >= -0.02 > run.timeline["best_score"][:-1].max()
    for algorithm in ("ga", "cma-es"):
        settings = {"evolution.initial": run.folder, "evolution.spread": 0.01, "evolution.mutation": 0.01}
        assert search(tmp_path, algorithm, algorithm, settings, ticks=1).timeline["mean_score"][0] > -0.12


def test_cma_es_draws_the_genomes_that_its_library_does():
    how = {"mean": np.zeros(5), "sigma": 0.7, "bounds": np.tile([-1, 1], (5, 1)), "cov": np.eye(5) + 0.4, "seed": 3}
    ours, theirs = _OneGeneration(**how), CMA(**how)
    assert all(np.array_equal(ours.ask(), theirs.ask()) for _ in range(50))


def test_cma_es_starts_again_once_it_has_stalled(tmp_path):
    flat = PLUGIN.replace("return -np", "return 0 * np")
    run = search(tmp_path, "run", "cma-es", plugin=flat)
    assert read_arrays(run.folder / "checkpoint.npz")["cma_g"] < 16


@pytest.mark.parametrize("algorithm", ["ga", "map-elites"])
def test_a_state_machine_is_bred_by_its_own_operators(algorithm, tmp_path):
    run = search(tmp_path, "run", algorithm, {"controller.kind": "fsm", "fsm.senses": ["obstacle-front"]}, ticks=8)
    genes = np.array(json.loads((run.folder / "best.json").read_text())["genes"])
    assert (genes == genes.round()).all() and genes.max() >= 50
    assert run.timeline["mean_score"][-1] > run.timeline["mean_score"][0]


def test_an_episode_repeats_as_processes_and_the_best_deploys(swarmloop, tmp_path):
    run = search(tmp_path, "run", ticks=5)
    swarmloop("run", "run/episode.toml", "--plugin", "goal.py", "--seed", 7, "--processes", "--out", "again")
    end = read_arrays(tmp_path / "again/checkpoint.npz")
    row = list(csv.DictReader((run.folder / "episodes.csv").read_text().splitlines()))[6]
    assert float(row["score"]) == pytest.approx(-np.hypot(end["x"][0] - 0.3, end["y"][0] - 0.7), abs=1e-7)
    swarmloop("deploy", "run", "--plugin", "goal.py", "--robot", "sim://epuck2", "--seconds", 0.3)


def test_a_sweep_on_dask_is_sent_the_plugin_and_counts_who_reached_the_target(swarmloop, tmp_path):
    distributed = pytest.importorskip("distributed")
    alone = search(tmp_path, "alone", "novelty", {"evolution.target": -0.02}, seed=2)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **local
    ) as cluster:
        arms = "--vary", "evolution.algorithm=ga,novelty", "--set", "evolution.target=-0.02", "--seeds", 2
        swarmloop(
            "sweep", "goal.toml", "--plugin", "goal.py", *arms, "--out", "s", "--scheduler", cluster.scheduler_address
        )
    assert (tmp_path / "s/evolution.algorithm=novelty_seed=2/best.json").read_bytes() == files(alone)["best.json"]
    swarmloop("report", "s")
    assert "<td>algorithm=ga</td><td>2 of 2</td>" in (tmp_path / "s/report.html").read_text()
    refusal = swarmloop("sweep", "goal.toml", "--plugin", "goal.py", "--vary", "evolution.cells=5,9", status=2).stderr
    assert "evolution.algorithm is ga" in refusal


@pytest.mark.parametrize(
    ("algorithm", "settings", "message"),
    [
        ("cma-es", {"controller.kind": "fsm"}, "genes are discrete"),
        ("cma-es", {"controller.kind": "network", "controller.hidden": 200}, "cma-es would take .* use ga"),
        ("ga", {"evolution.bounds": [1, -1]}, "low below high"),
        ("ga", {"evolution.life_ticks": 5}, "evolution.life_ticks is not a known key"),
        ("ga", {"trials.objective": "nearnes"}, "trials.objective should be 'credits' or 'nearness'"),
        ("ga", {"robots.region": "nest"}, "robots.region names 'nest'"),
        ("ga", {"ticks": 2**25}, "an episode lasts up to"),
    ],
)
def test_a_slip_is_named_and_leaves_no_run_behind(algorithm, settings, message, tmp_path):
    with pytest.raises(swarmloop.UserError, match=message):
        search(tmp_path, "run", algorithm, settings)
    assert not (tmp_path / "run/scenario.toml").exists()


def test_map_elites_says_how_to_get_pyribs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ribs.archives", None)
    monkeypatch.delitem(sys.modules, "tools.studies.trials.algorithms.map_elites", raising=False)
    with pytest.raises(swarmloop.UserError, match=r"pip install '\.\[ribs\]'"):
        search(tmp_path, "run", "map-elites")


def test_a_built_in_swarm_serves_as_a_base(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "monee-epuck"\nstudy = "trials"')
    scenario = load(tmp_path / "mine.toml")
    assert (scenario.ticks, scenario.arena) == (1000, load("monee-epuck").arena)


def test_commands_that_need_only_a_world_take_it(swarmloop, tmp_path):
    write_files(tmp_path)
    swarmloop("show", "goal.toml", "--plugin", "goal.py", "--png", "arena.png")
    assert "[evolution]" in swarmloop("init", "goal.toml", "--plugin", "goal.py").stdout


def test_the_manuals_loop_with_cma_learns_and_its_scenario_and_functions_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("trials.md", "python")[0].replace("examples/", f"{ROOT}/examples/"), names := {})
    trained = json.loads((tmp_path / "best.json").read_text())["genes"]
    random, found = (
        np.random.default_rng(0).normal(0, 0.3, (32, len(trained))),
        names["trials"].run([trained], range(1000, 1020)),
    )
    assert found.score.mean() > names["trials"].run(random, range(1000, 1020)).score.mean(axis=1).max()
    (tmp_path / "mine.toml").write_text(*blocks("trials.md", "toml"))
    (tmp_path / "mine.py").write_text("import swarmloop\n" + blocks("trials.md", "py")[0])
    trials = swarmloop.Trials("mine.toml", plugin="mine.py")
    outcome = trials.run(np.zeros((2, trials.genome_size)))
    assert (outcome.score.shape, outcome.descriptor.shape) == ((2, 1), (2, 1, 3))


@pytest.mark.parametrize("name", ["kheperax", "hard_maze", "floreano", "gauci", "homing", "evostick"])
def test_a_published_experiment_is_short_and_improves(name, tmp_path):
    scenario, plugin = EXAMPLES / f"{name}.toml", EXAMPLES / f"{name}.py"
    assert sum(bool(line.strip()) for file in (scenario, plugin) for line in file.read_text().splitlines()) < 40
    settings = {"evolution.population": 24, "evolution.test_episodes": 4, "evolution.episodes": 2}
    settings |= {"ticks": 300} if name in ("gauci", "evostick") else {}
    timeline = swarmloop.run(scenario, plugin=plugin, ticks=12, settings=settings, out=tmp_path, report=False).timeline
    measure = timeline["coverage" if name == "kheperax" else "best_so_far"]
    assert measure[-1] > measure[0]


def test_a_khepera_earns_through_its_serial_driver_what_it_did_in_the_simulator(tmp_path):
    how = {"plugin": EXAMPLES / "floreano.py", "settings": {"ticks": 10}}
    swarmloop.run(EXAMPLES / "floreano.toml", **how, ticks=10, out=tmp_path, report=False)
    emulate = [*COMMAND, "emulate", "khepera1", "--arena", tmp_path, "--lockstep", "--tick", "0.3", "--seed", "1"]
    with subprocess.Popen(emulate, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            script = [
                sys.executable,
                EXAMPLES / "floreano_deployed.py",
                tmp_path,
                emulator.stdout.readline().strip(),
                "3",
            ]
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            deployed = float(subprocess.check_output(script, env=os.environ | {"PATH": path}).splitlines()[-1])
        finally:
            emulator.terminate()
    simulated = np.loadtxt(tmp_path / "episodes.csv", delimiter=",", skiprows=1)[0, 1]
    assert deployed == pytest.approx(simulated, rel=0.15) and simulated > 0.03


def test_a_search_whose_generations_fit_is_not_refused_at_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr("tools.studies.swarm.trials.MAX_OUTCOME_BYTES", 20_000)
    run = search(tmp_path, "run", settings={"evolution.test_episodes": 100}, ticks=1)
    assert len((run.folder / "episodes.csv").read_text().splitlines()) == 101
