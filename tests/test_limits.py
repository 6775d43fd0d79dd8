"""Past each stated limit there is a refusal in our own words, with little memory and CPU time to give it in."""

import math
import multiprocessing
import os
import resource
from pathlib import Path

import psutil
import pytest

import swarmloop
from swarm_comm.frames import Malformed
from swarm_comm.tracker import read_poses
from tests.plugins.plugin_rigs import controller, write
from tools.robots.fleet import load_fleet
from tools.tracking.source import Source


def run(settings, plugin=None, scenario="monee-epuck"):
    plugins = [write(Path(), plugin)] if plugin else []
    swarmloop.run(scenario, settings=settings, plugin=plugins, ticks=1, report=False)


def search(**settings):
    run({f"evolution.{key}": value for key, value in settings.items()}, scenario=file("s.toml", b'study = "trials"'))


def file(name, start, size=0):
    """It is filled up with zeros, which take no room on disk."""
    Path(name).write_bytes(start)
    os.truncate(name, max(size, len(start)))
    return Path(name)


def ring(corners):
    return [[1 + math.cos(math.tau * at / corners), 1 + math.sin(math.tau * at / corners)] for at in range(corners)]


CHATTY = controller("return 0, 0", "needs, message_size = ('neighbours',), 64")
SWARM = {"robots.count": 30_000, "arena.width": 100, "arena.height": 100, "radio.slots": 256}
LOGGER = "class Mine(swarmloop.Supervisor):\n    def step(self, world): world.log(**{f'n{n}': 0 for n in range(65)})"
CASES = {
    "scenario": (lambda: run({}, scenario=file("s.toml", b"", 2**34)), "limit of 64 MB"),
    "body": (lambda: run({"robots.body": file("b.toml", b"", 2**34)}), "limit of 4 MB"),
    "fleet": (lambda: load_fleet(file("f.toml", b"", 2**34)), "limit of 4 MB"),
    "yaml": (lambda: run({"arena.image": file("m.yaml", b"", 2**34)}), "limit of 64 kB"),
    "map": (lambda: run({"arena.image": file("m.pgm", b"P5 30000 30000 255 ")}), "limit of 4,096 pixels"),
    "specks": (
        lambda: run({"arena.image": file("m.pbm", b"P4 800 150 " + (b"\x80" * 100 + bytes(100)) * 75)}),
        "5,000",
    ),
    "floor": (lambda: run({"arena.floor_image": file("m.pgm", b"P5 9000 9000 255 ")}), "limit of 4,096 pixels"),
    "outline": (lambda: run({"arena.outline": ring(10_001)}), "at most 10000"),
    "corners": (lambda: run({"zones": {name: {"polygon": ring(5001)} for name in "ab"}}), "limit of 10,000"),
    "zones": (lambda: run({"zones": {f"z{n}": {"circle": [1, 1, 1]} for n in range(257)}}), "at most 256"),
    "lamps": (lambda: run({"lamps": {f"l{n}": {"at": [1, 1]} for n in range(257)}}), "at most 256"),
    "message": (lambda: run({}, CHATTY.replace("64", "65")), "message_size.*64"),
    "messages": (lambda: run(SWARM, CHATTY), "over 2 GB"),
    "generation": (lambda: search(population=100_000, episodes=100_000), "limit of 8 GB"),
    "covariance": (lambda: search(population=100_000, algorithm="cma-es"), "limit is 100,000,000"),
    "log": (lambda: run({}, LOGGER), "limit of 64 logged names"),
    "still": (lambda: Source(str(file("a.pgm", b"P5 30000 30000 255 ")), (1, 1)), "limit of 8,192 pixels"),
    "video": (lambda: Source(str(file("a.y4m", b"YUV4MPEG2 W9000 H200 F30:1 Cmono\nFRAME\n")), (1, 1)), "8,192"),
    "poses": (lambda: read_poses(b" " * 2**18 + b"{}"), "too large"),
}


def refused_under_caps(attempt, words):
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    with pytest.raises((swarmloop.UserError, Malformed), match=words):
        attempt()


@pytest.mark.parametrize("name", CASES)
def test_what_is_past_a_limit_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (child := multiprocessing.get_context("fork").Process(target=refused_under_caps, args=CASES[name])).start()
    child.join(300)
    child.kill()
    assert child.exitcode == 0
