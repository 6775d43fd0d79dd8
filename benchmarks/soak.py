"""A real-time mixed swarm with messages, objects and a camera, on bad links. It runs only when asked for by name.

It takes 30 minutes, or as many as the environment's SOAK_MINUTES says. Every minute a robot process is killed and the
camera freezes.
"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
from scipy.interpolate import make_interp_spline

import swarmloop
from benchmarks.timing import Row
from hal.bodies import BODIES
from hal.link.client import release
from hal.uri import parse
from sim.emulators import FIRMWARES
from sim.emulators.cable import Cable, FaultRates
from sim.emulators.server import Emulator
from sim.robot import LoneRobot
from sim.setup import Setup
from sim.space.arena import Arena
from tests.lab.camera_rig import small, stream_frame, stream_header

SWARM = Path(__file__).with_name("soak_swarm")
PHYSICAL = "epuck1-btcom", "epuck2-asercom2", "epuck2-wifi", "khepera3"
ROBOTS = 12
FAULTS = FaultRates(lose=0.002, garble=0.002, stall=0.001, reboot=0.0002, disconnect=0.0002)
_EMULATOR_TICK_S, _FRAME_S, _SAMPLE_S, _MISHAP_S, _FROZEN_S = 0.05, 0.15, 1.0, 60.0, 3.0


class _Lab:
    """Emulated robots under a rendered camera. Each is fenced into a quarter of the floor, as they differ in body."""

    def __init__(self) -> None:
        self.camera = small()
        pen = np.divide(self.camera.floor, 2)
        self._corners = np.c_[np.mgrid[:2, :2].reshape(2, -1).T * pen, np.zeros(4)]
        self._robots, self.emulators = [], []
        for seed, (body, boot) in enumerate(FIRMWARES[name] for name in PHYSICAL):
            start = np.array([[*pen / 2, seed]])
            self._robots.append(LoneRobot(Setup(Arena(*pen), BODIES[body], start, seed=seed, tick_s=_EMULATOR_TICK_S)))
            self.emulators.append(Emulator(Cable(boot(self._robots[-1]), faults=FAULTS, seed=seed), _EMULATOR_TICK_S))
        self.history: list[tuple[float, np.ndarray]] = []
        """The clock and the true poses, at each frame."""
        self.driving_blind: list[int] = []
        """How many robots were still driving at the end of each freeze."""

    def driving(self) -> int:
        return sum(any(each.firmware.speeds) for each in self.emulators)

    def film(self, pipe: Path) -> None:
        with suppress(BrokenPipeError), pipe.open("wb") as stream:
            stream.write(stream_header(self.camera.size))
            floor, freeze_at = self.camera.scene(()), time.monotonic() + 1.5 * _MISHAP_S
            while True:
                time.sleep(_FRAME_S - time.monotonic() % _FRAME_S)
                now, poses = time.monotonic(), np.vstack([one.world.poses() for one in self._robots]) + self._corners
                self.history.append((now, poses))
                if now > freeze_at + _FROZEN_S:
                    self.driving_blind.append(self.driving())
                    freeze_at += _MISHAP_S
                if now < freeze_at:
                    scene = self.camera.with_robots(floor.copy(), enumerate(poses.tolist()))
                    stream.write(stream_frame(self.camera.expose(scene)))


def _megabytes(process: psutil.Process) -> float:
    """Its own memory. Pages of libraries come and go as the system pleases, and say nothing of a leak."""
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e6


def _watch(launcher: psutil.Popen) -> tuple[np.ndarray, set[psutil.Process], int]:
    """Megabytes and descriptors of the whole family whenever it was complete, all who were in it, and the kills.

    A link process that outlives its robot's is no longer the launcher's descendant, but still one of the family.
    """
    samples, everyone, lots, kills = [], {launcher}, random.Random(1), 0
    kill_at = time.monotonic() + _MISHAP_S
    while launcher.poll() is None:
        with suppress(psutil.NoSuchProcess):
            everyone.update(launcher.children(recursive=True))
            family = [process for process in everyone if process.is_running()]
            if len(family) >= 1 + ROBOTS + len(PHYSICAL):
                samples.append([sum(map(_megabytes, family)), sum(p.num_fds() for p in family)])
                if time.monotonic() > kill_at:
                    lots.choice(launcher.children()).kill()
                    kills, kill_at = kills + 1, kill_at + _MISHAP_S
        time.sleep(_SAMPLE_S)
    return np.array(samples), everyone, kills


def _exercised(run: swarmloop.Run, lab: _Lab) -> Iterator[Row]:
    """Only the last quarter counts, so that what has stalled shows."""
    late = {name: column[-len(column) // 4 :] for name, column in run.logged.items()}
    echoes, pickups, x, y = (
        np.array([late[f"{name}{robot}"] for robot in range(len(PHYSICAL))]) for name in ("echoes", "pickups", "x", "y")
    )
    for what, totals, form in (
        ("Metres that each emulated robot drove in the last quarter", np.hypot(np.diff(x), np.diff(y)).sum(1), ".0f"),
        ("Messages that each heard and repeated in it", np.ptp(echoes, axis=1), ",.0f"),
        ("Pucks that each picked up in it", np.ptp(pickups, axis=1), ".0f"),
    ):
        yield what, f"{totals.min():{form}} to {totals.max():{form}}", "1 or more", totals.min() >= 1
    delivered = run.timeline["pucks_food"][run.timeline["tick"] > late["tick"][0]].sum()
    pushed = np.ptp(late["pushed"])
    ours = f"{delivered:.0f}, {pushed:.1f} m"
    yield "Pucks delivered, and how far boxes were pushed, in it", ours, "some", delivered > 0 and pushed > 0
    clock, poses = zip(*lab.history, strict=True)
    true = make_interp_spline(clock, poses, k=1)(late["clock"]).T
    median, most = 1000 * np.percentile(np.hypot(x - true[0], y - true[1]), [50, 100])
    ours = f"{median:.0f} mm, {most:.0f} mm"
    yield "Tracked against true places in it: median, worst", ours, "20 mm, 100 mm", median < 20 and most < 100


def measure() -> Iterator[Row]:
    minutes, lab = float(os.environ.get("SOAK_MINUTES", 30)), _Lab()
    with tempfile.TemporaryDirectory(prefix="swarmloop-") as scratch, ExitStack() as stack:
        folder, uris = Path(scratch), [stack.enter_context(each).uri for each in lab.emulators]
        fleet = [{"name": name, "uri": uris[index], "tracker": index} for index, name in enumerate(PHYSICAL)]
        os.mkfifo(pipe := folder / "camera.y4m")
        threading.Thread(target=lab.film, args=[pipe], daemon=True).start()
        command = [sys.executable, "-P", "-m", "tools", "run", f"{SWARM}.toml", f"--plugin={SWARM}.py"]
        command += [f"--fleet={lab.camera.lab(folder, fleet).path}", f"--camera={pipe}", f"--out={folder / 'run'}"]
        launcher = psutil.Popen([*command, f"--ticks={round(600 * minutes) + 100}"], stdout=subprocess.DEVNULL)
        samples, everyone, kills = _watch(launcher)
        if launcher.returncode:
            raise subprocess.CalledProcessError(launcher.returncode, command)
        turning = lab.driving()
        release(parse(uris[PHYSICAL.index("epuck2-wifi")]))  # whose connection is meant to stay open
        left = len(psutil.wait_procs(everyone, timeout=5)[1])
        run = swarmloop.load(folder / "run")
        errors, rejoins = sum(robot["errors"] for robot in run.summary["physical"]), run.summary["rejoins"]
        survived = f"{errors:,} link errors, {kills} kills, {rejoins} rejoins"
        yield f"Soak of {minutes:g} minutes", survived, "all come back", errors > 0 and rejoins >= kills >= minutes - 1
        yield from _exercised(run, lab)
    _, early, _, late = (np.median(part, axis=0) for part in np.array_split(samples, 4))
    memory = f"{early[0]:.0f}, {late[0]:.0f} MB"
    yield "Private memory, second and last quarter", memory, "within 1%", late[0] < 1.01 * early[0]
    yield "File descriptors, the same", f"{early[1]:.0f}, {late[1]:.0f}", "no more", late[1] <= early[1]
    blind = sum(lab.driving_blind)
    ours = f"{blind} in {len(lab.driving_blind)} freezes"
    yield f"Robots driving after the camera has been frozen for {_FROZEN_S:g} s", ours, "0", blind == 0
    yield "Robots driving at the end", str(turning), "0", turning == 0
    yield "Processes left", str(left), "0", left == 0
