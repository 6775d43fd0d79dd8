"""Run folders, through the command and the Python interface."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from swarms import BUSY, busy, engine_for, run_to

import swarmloop as api
from onboard.journal import GENOME, HATCHED, PARENT, TICK
from tools.core.controller_file import load_controller
from tools.core.run.folder import read_arrays

RESULTS = ("timeline.csv", "lives.csv", "best.json", "population.json", "scenario.toml")
LONG = ["run", "monee", "--ticks", "400000", "--json", "--out"]
OFTEN = "import tools.studies.swarm.run as r, tools.cli as c; r.CHECKPOINT_EVERY_S = 0; c.main()"


def run(out, ticks=2500, settings=(), **options):
    return api.run("monee", ticks=ticks, settings=BUSY | dict(settings), out=out, report=False, **options)


def results(folder):
    digest = json.loads((folder / "summary.json").read_text())["digest"]
    return [digest, *((folder / name).read_bytes() for name in RESULTS)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return results(api.run("monee", ticks=400_000, out=tmp_path_factory.mktemp("unbroken"), report=False).folder)


def test_the_command_writes_a_whole_folder_that_repeats_itself(swarmloop, tmp_path):
    (tmp_path / "sim.py").write_text("raise SystemExit('shadowed')")
    summary = json.loads(swarmloop("run", "monee", "--ticks", 6000, "--seed", 4, "--json").stdout)
    folder = tmp_path / "runs/monee-seed4"
    assert summary == json.loads((folder / "summary.json").read_text())
    assert (summary["robots"], summary["ticks"]) == (100, 6000)
    assert "data:image/png" in (folder / "report.html").read_text()
    assert load_controller(folder / "best.json").senses == ["proximity", "pucks"]
    assert results(api.run(folder / "scenario.toml", out=tmp_path / "again", report=False).folder) == results(folder)


def test_the_books_agree_with_the_events(tmp_path):
    done, events = run(tmp_path), run_to(engine_for(busy()), 2500)
    deaths, hatchings = (events.facts[:, HATCHED] == hatched for hatched in (0, 1))
    lives, timeline = done.lives, done.timeline
    assert timeline["tick"].tolist() == [1000, 2000, 2500]
    assert timeline["hatchings"].tolist() == np.bincount(events.facts[hatchings, TICK] // 1000).tolist()
    assert lives["genome"].tolist() == events.facts[deaths, GENOME].tolist()
    assert lives["offspring"].tolist() == [(events.facts[hatchings, PARENT] == g).sum() for g in lives["genome"]]
    state = read_arrays(tmp_path / "checkpoint.npz")
    assert timeline["pucks_red"].sum() == lives["credits_red"].sum() + state["credits"][state["alive"] > 0, 1].sum()
    assert 0 < lives["distance"].mean() < 24 * 0.0296
    best, late = json.loads((tmp_path / "best.json").read_text()), lives["death"] >= 0.95 * 2500
    assert sum(best["credits"].values()) == (lives["credits_green"] + lives["credits_red"])[late].max()
    assert np.float32(best["genes"]).tolist() == events.genes[deaths][lives["genome"] == best["genome"]][0].tolist()


def test_a_finished_run_resumes_to_more_ticks(tmp_path):
    for ticks in (1, 1000, 1777, 2450, 2500):
        run(tmp_path / "parts", ticks, resume=True, threads=1 + ticks % 2)
    assert results(tmp_path / "parts") == results(run(tmp_path / "whole").folder)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes_to_the_same_files(swarmloop, tmp_path, unbroken, how, status):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [sys.executable, "-P", "-c", OFTEN, *LONG, "out"], cwd=tmp_path, preexec_fn=heed_ctrl_c
    ) as child:
        while child.poll() is None and not (tmp_path / "out/checkpoint.npz").exists():
            time.sleep(0.002)
        child.send_signal(how)
    assert child.returncode == status
    assert not (tmp_path / "out/summary.json").exists()
    swarmloop(*LONG, "out", "--resume")
    assert results(tmp_path / "out") == unbroken


def test_a_run_that_fills_the_disk_resumes_to_the_same_files(swarmloop, tmp_path, unbroken):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    assert "too large" in swarmloop(*LONG, "out", status=2, preexec_fn=small_disk).stderr
    swarmloop(*LONG, "out", "--resume")
    assert results(tmp_path / "out") == unbroken


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x55
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "again", "message"),
    [
        (None, {"resume": False}, "add --resume"),
        (None, {"settings": {"radio.loss": 0.5}}, "radio.loss = 0.0, not 0.5"),
        (None, {"seed": 2}, "seed = 1, not 2"),
        (None, {"ticks": 100}, "--ticks 2500 or more"),
        (lambda out: os.truncate(out / "checkpoint.npz", 999), {}, "damaged"),
        (lambda out: flip_a_byte(out / "lives.csv"), {}, "lives.csv is not as the checkpoint left it"),
        (lambda out: (out / "timeline.csv").unlink(), {}, "timeline.csv is not as"),
        (lambda out: (run(out / "../b", seed=2).folder / "checkpoint.npz").replace(out / "checkpoint.npz"), {}, "seed"),
    ],
)
def test_what_cannot_be_resumed_is_refused_and_left_alone(tmp_path, spoil, again, message):
    out = run(tmp_path / "a").folder
    if spoil:
        spoil(out)
    before = contents(out)
    with pytest.raises(api.UserError, match=message):
        run(out, **{"ticks": 3000, "resume": True, **again})
    assert contents(out) == before


@pytest.mark.parametrize("spoil", ["low", "high", "odd", "short", "type"])
def test_a_tampered_checkpoint_gives_our_error_or_a_run(tmp_path, spoil):
    files, arrays = contents(run(tmp_path, 45).folder), read_arrays(tmp_path / "checkpoint.npz")
    for name, table in arrays.items():
        for file, content in files.items():
            (tmp_path / file).write_bytes(content)
        low, high, odd = np.array([-1e30, 1e30, np.nan] if table.dtype.kind == "f" else [-1, 2**40, 0]).astype(
            table.dtype
        )
        spoilt = {"short": table.ravel()[1:], "type": table.astype(np.float64)}
        spoilt |= {kind: np.full_like(table, x) for kind, x in (("low", low), ("high", high), ("odd", odd))}
        np.savez(tmp_path / "checkpoint.npz", **arrays | {name: spoilt[spoil]})
        try:
            with np.errstate(all="ignore"):
                assert run(tmp_path, 90, resume=True).summary["ticks"] == 90
        except api.UserError as error:
            assert any(word in str(error) for word in ("checkpoint", "--ticks"))


def test_a_new_run_starts_from_a_saved_population(tmp_path):
    genes = read_arrays(run(tmp_path / "first").folder / "checkpoint.npz")["genes"]
    run(tmp_path / "second", 1, {"evolution.initial": tmp_path / "first", "robots.count": 25})
    np.testing.assert_array_equal(read_arrays(tmp_path / "second/checkpoint.npz")["genes"], genes[np.arange(25) % 19])
    with pytest.raises(api.UserError, match=r"evolution\.initial was evolved with controller"):
        run(tmp_path / "third", 1, {"evolution.initial": tmp_path / "first", "controller.outputs": "wheels"})


def test_a_run_resumes_after_its_first_genomes_have_moved(tmp_path):
    settings = {"evolution.initial": run(tmp_path / "first", 50).folder}
    whole = run(tmp_path / "whole", 200, settings)
    run(tmp_path / "parts", 100, settings)
    (tmp_path / "first").rename(tmp_path / "moved")
    assert results(run(tmp_path / "parts", 200, settings, resume=True).folder) == results(whole.folder)


def test_a_start_that_failed_can_be_corrected(tmp_path):
    with pytest.raises(api.UserError, match="--guests needs"):
        run(tmp_path, 10, guests=1)
    assert run(tmp_path, 10, seed=2).summary["seed"] == 2


@pytest.mark.parametrize("resume", [False, True])
def test_a_users_own_scenario_file_is_never_written_over(tmp_path, resume):
    (file := tmp_path / "scenario.toml").write_text('base = "monee"  # mine')
    with pytest.raises(api.UserError, match="holds no run"):
        api.run(file, ticks=10, out=tmp_path, resume=resume)
    assert contents(tmp_path) == {"scenario.toml": b'base = "monee"  # mine'}


@pytest.mark.parametrize(
    ("scenario", "keywords", "message"),
    [("monee", {"tick": 5}, "ticks"), ("monee", {"threads": 0}, "from 1 to"), ("worms", {"processes": True}, "swarms")],
)
def test_a_wrong_keyword_is_named(tmp_path, scenario, keywords, message):
    with pytest.raises(api.UserError, match=message):
        api.run(scenario, out=tmp_path, **keywords)


def test_the_facade_names_a_file_that_hides_one_of_ours(tmp_path):
    (tmp_path / "sim.py").touch()
    done = subprocess.run([sys.executable, "-c", "import swarmloop"], cwd=tmp_path, capture_output=True, text=True)
    assert f"{tmp_path / 'sim.py'} hides" in done.stderr


def test_it_runs_with_no_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    code = (
        "import numpy as np; from hal.exact.maths import tanh; from sim.compiler.kernels import compiled;"
        "print(round(compiled(tanh)(np.float32(1)), 3))"
    )
    homeless = {key: value for key, value in os.environ.items() if key not in ("XDG_CACHE_HOME", "SWARMLOOP_CACHE")}
    homeless |= {"HOME": str(tmp_path / "file"), "TMPDIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-P", "-c", code], env=homeless, text=True) == "0.762\n"
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.slow
@pytest.mark.parametrize(("selection", "fewest", "most"), [("market", 1000, 1700), ("random", 200, 750)])
def test_the_papers_experiment_ends_where_the_authors_code_does(tmp_path, selection, fewest, most):
    settings = {"evolution.selection": selection}
    ends = [
        api.run("monee", seed=s, settings=settings, out=tmp_path / str(s), report=False).summary for s in range(1, 9)
    ]
    assert fewest <= np.median([end["pucks_per_1000_ticks"] for end in ends]) <= most
    assert 38 <= np.median([end["inseminations_per_1000_ticks"] for end in ends]) <= 46
