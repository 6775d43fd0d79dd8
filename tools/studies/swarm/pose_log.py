"""`poses.csv`: where each robot is at the start, and after every `log.poses_every` ticks."""

from collections.abc import Mapping

import numpy as np

from hal.exact.rules import Array
from onboard.snapshot import Snapshot, fill
from sim.world import World
from tools.core.run.csv_lines import csv_lines
from tools.core.run.folder import RunFolder
from tools.core.run.log import Log

FILE = "poses.csv"


class PoseLog:
    def __init__(self, every: int, folder: RunFolder, saved: Mapping[str, Array] | None) -> None:
        """Raises ValueError if `saved` lacks this log's mark. Nothing is written before `open`."""
        mark = np.zeros(2, np.int64)
        if saved is not None:
            fill({"poses_mark": mark}, saved)
        self._every, self._log, self._new = every, Log(folder / FILE, mark), saved is None

    def open(self, world: World) -> None:
        self._log.open("tick,robot,x,y,heading")
        if self._new:
            self.record(world)

    def due(self, tick: int) -> int:
        """The first tick after this one that has rows."""
        return (tick // self._every + 1) * self._every

    def record(self, world: World) -> None:
        if world.tick % self._every == 0:
            columns = np.full(world.count, world.tick), np.arange(world.count), *world.poses().T
            self._log.write(csv_lines(("%d", "%d", "%.9g", "%.9g", "%.6f"), *columns))

    def save(self) -> Snapshot:
        return {"poses_mark": self._log.mark()}
