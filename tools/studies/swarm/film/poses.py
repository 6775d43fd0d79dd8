"""`poses.bin`: each tick of a run that cannot be simulated again, because the clock or a real robot had a say in it.

After a line of JSON, it has records of one size (see `_record`), so any tick is found without reading the others.
"""

import bisect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from sim.world import World
from tools.core.files import replacing, writing
from tools.core.film import Film
from tools.core.picture import Frame, Plot
from tools.core.run.folder import RunFolder
from tools.studies.swarm.film.drawing import Drawing
from tools.studies.swarm.film.moment import Moment, slots_of
from tools.studies.swarm.film.timeline import Timeline
from tools.studies.swarm.scenario import Scenario

FILE, FORMAT = "poses.bin", 2
_NOBODY = -1
_MOST_SLOTS = 8


def _record(scenario: Scenario, header: dict[str, Any]) -> np.dtype[np.void]:
    """`heard` is one of the senders that each robot heard. `charge` is NaN while the world has no batteries."""
    robots, pucks = scenario.robots.count, sum(task.pucks for task in scenario.tasks.values())
    tables = ("robots", "<f4", (robots, 4)), ("pucks", "<f4", (pucks, 2)), ("heard", "<i4", (robots,))
    if header["format"] == 1:
        return np.dtype([("tick", "<i8"), *tables])
    slots = range(_MOST_SLOTS + 1)[header["slots"]]
    more = ("leds", "u1", (robots,)), ("charge", "<f2", (robots,)), ("neighbours", "<f2", (slots, robots, 2))
    return np.dtype([("tick", "<i8"), *tables, *more])


def _read(path: Path, scenario: Scenario) -> tuple[dict[str, Any], int, Array]:
    """The header, where the records start, and those that are whole."""
    with path.open("rb") as file:
        line = file.readline(2**20)
    try:
        header = json.loads(line)
        if header["format"] not in (1, FORMAT):
            raise UserError(f"{path} has format {header['format']}, which needs a newer swarmloop: upgrade it.")
        header["physical"], record = list(map(int, header["physical"])), _record(scenario, header)
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
        raise UserError(f"{path} is damaged: restore it, or delete it and do without playing this run back.") from None
    count = (path.stat().st_size - len(line)) // record.itemsize
    return header, len(line), np.memmap(path, record, "r", len(line), count) if count else np.zeros(0, record)


def refuse_stand_ins(scenario: Scenario, folder: RunFolder, physical: Sequence[int]) -> None:
    """Simulated robots must not finish, and write over, the only record of a run with physical ones."""
    if (folder / FILE).exists() and len(physical) < (before := len(_read(folder / FILE, scenario)[0]["physical"])):
        raise UserError(
            f"{folder.path} was run with {before} physical robot{'s' * (before > 1)}, and this would simulate "
            f"{before - len(physical)} instead: resume with the same --robot, --fleet or --listen. To carry on in "
            f"simulation, copy the folder, delete {FILE} in the copy, and resume that."
        )


class PoseRecorder:
    def __init__(self, scenario: Scenario, folder: RunFolder, world: World, physical: Sequence[int]) -> None:
        """Drops what was recorded from the world's tick on, as a resumed run does those ticks again, in whatever mode.

        A file keeps the format in which it was begun.
        """
        self._path, slots = folder / FILE, min(slots_of(world.setup), world.count - 1, _MOST_SLOTS)
        if not self._path.exists():
            self._write_header({"format": FORMAT, "physical": list(physical), "slots": slots}, b"")
        if len((header := _read(self._path, scenario)[0])["physical"]) < len(physical):  # as more have now joined
            self._write_header(header | {"physical": list(physical)}, self._path.read_bytes().partition(b"\n")[2])
        _, start, records = _read(self._path, scenario)
        self._format = header["format"]
        self._record: Array = np.zeros((), records.dtype)
        length = start + bisect.bisect_left(records["tick"], world.tick) * records.itemsize
        del records
        with writing(self._path, "ab") as file:
            file.truncate(length)

    def _write_header(self, header: dict[str, Any], records: bytes) -> None:
        with replacing(self._path) as file:
            file.writelines([json.dumps(header).encode(), b"\n", records])

    def write(self, moment: Moment) -> None:
        record = self._record
        record["tick"], record["robots"], record["pucks"], record["heard"] = *moment[:3], _NOBODY
        record["heard"][moment.heard[:, 0]] = moment.heard[:, 1]
        if self._format > 1:
            record["leds"], record["charge"] = moment.leds, np.nan if moment.charge is None else moment.charge
            if moment.neighbours is not None:
                record["neighbours"] = moment.neighbours[: len(record["neighbours"])]
        with writing(self._path, "ab") as file:
            file.write(record.tobytes())


class Recorded(Film):
    def __init__(self, scenario: Scenario, folder: RunFolder) -> None:
        header, _, self._records = _read(folder / FILE, scenario)
        ticks = self._records["tick"]
        if not len(ticks) or ticks[0] > ticks[-1]:
            raise UserError(f"{folder / FILE} holds no ticks: run it again with --resume.")
        self._drawing, self._timeline = Drawing(scenario, header["physical"]), Timeline(scenario, folder)
        self._format = header["format"]
        self.stage, self.ticks = self._drawing.stage, range(ticks[0], ticks[-1] + 1)

    def frame(self, tick: int, robot: int | None) -> Frame:
        ticks = range(max(self.ticks.start, tick + 1 - self._drawing.history), tick + 1)
        return self._drawing.frame(list(map(self._moment, ticks)), robot, None)

    def _moment(self, tick: int) -> Moment:
        record = self._records[bisect.bisect_right(self._records["tick"], tick) - 1]
        eggs = np.flatnonzero((record["heard"] >= 0) & (record["heard"] < len(record["heard"])))
        heard = np.column_stack([eggs, record["heard"][eggs]])
        moment = Moment(tick, record["robots"], record["pucks"], heard)
        if self._format == 1:
            return moment
        return moment._replace(
            leds=record["leds"],
            charge=None if np.isnan(record["charge"]).any() else record["charge"],
            neighbours=record["neighbours"] if record["neighbours"].size else None,
        )

    def plots(self) -> list[Plot]:
        return self._timeline.plots()
