"""A swarm as it runs. The run's thread leaves copies of what is wanted, and the page's threads draw them."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from onboard.snapshot import Snapshot
from sim.engines.engine import Engine
from tools.core.picture import Frame
from tools.core.run.folder import RunFolder
from tools.core.run.watcher import Watcher
from tools.studies.swarm.film import poses
from tools.studies.swarm.film.drawing import Drawing
from tools.studies.swarm.film.moment import Moment, capture_tick, with_links
from tools.studies.swarm.film.paths import PathRecorder
from tools.studies.swarm.film.timeline import Timeline
from tools.studies.swarm.scenario import Scenario
from tools.view.clock import Clock
from tools.view.show import FRAME_S, PATIENCE_S, Show

Advance = Callable[[int], None]
"""Runs towards a tick, and writes the logs."""

_INSPECTION_SHARE = 0.02  # of the time of a run at full speed, at most, goes into snapshots for the selected robot
_REST_PER_THING_S = 50e-6  # between frames at full speed, since drawing them takes cores that the run could use


def observed(
    advance: Advance, engine: Engine, scenario: Scenario, folder: RunFolder, viewer: Watcher | None
) -> Advance:
    """`advance`, with the last paths stored, every pose if the run cannot be repeated, and shown to any viewer."""
    if engine.realtime or (folder / poses.FILE).exists():
        recorder = poses.PoseRecorder(scenario, folder, engine.world, [link["index"] for link in engine.links()])

    paths = PathRecorder(scenario, folder, engine.world)

    def sampled(stop: int) -> None:
        advance(paths.limit(stop))
        paths.note()

    def one_tick() -> Moment | None:
        moment = capture_tick(engine.world, sampled)
        if moment and engine.realtime:
            recorder.write(moment := with_links(moment, engine.links()))
        return moment

    def onwards(stop: int) -> None:
        one_tick() if engine.realtime else sampled(stop)

    if viewer is None:
        return onwards
    live = Live(engine, scenario, folder, viewer, onwards, one_tick)
    viewer.open_page(live)
    if live.clock and viewer.present:
        logging.getLogger("swarmloop").info("It is slowed down to watch. Choose full speed on the page, or close it.")
    return live.advance


class _Shot(NamedTuple):
    """One tick as it is shown. It is replaced as a whole, so a frame and its panels are always of the same tick."""

    moments: tuple[Moment, ...]
    state: Snapshot | None

    @property
    def tick(self) -> int:
        return self.moments[-1].tick


class Live(Show):
    def __init__(
        self,
        engine: Engine,
        scenario: Scenario,
        folder: RunFolder,
        viewer: Watcher,
        onwards: Advance,
        one_tick: Callable[[], Moment | None],
    ) -> None:
        self._engine, self._viewer, self._onwards, self._one_tick = engine, viewer, onwards, one_tick
        self._drawing = Drawing(scenario, [link["index"] for link in engine.links()], engine.realtime)
        self._timeline, self._last = Timeline(scenario, folder), scenario.ticks - 1
        self.stage, self._stopped = self._drawing.stage, False
        self.clock = None if engine.realtime else Clock(self.stage.rate)
        self._shot: _Shot | None = None
        self._state_due = self._frame_due = 0.0
        self._news, self._frame_wanted, self._state_wanted = threading.Condition(), True, False

    def _current(self) -> _Shot | None:
        """The shot, unless the run has moved on from it."""
        shot = self._shot
        return shot if shot and shot.tick == self._engine.world.tick - 1 else None

    def advance(self, stop: int) -> None:
        """Run towards `stop`. While it is paused or paced it may not move at all, but it always returns soon."""
        tick = self._engine.world.tick
        if self.clock is None:
            self._show(tick + 1, 1)
        elif not self.clock.flat_out and self._viewer.present:
            time.sleep(FRAME_S / 2)
            self._show(tick + (self.clock.take(stop - tick) if self._current() else 1), self._drawing.history)
        elif stop > self._last or (self._frame_wanted and time.monotonic() > self._frame_due):
            self._show(stop, 1, thrifty=True)
        else:
            self._onwards(stop)

    def _show(self, stop: int, captured: int, thrifty: bool = False) -> None:
        """Run towards `stop`, the last `captured` ticks one by one, and leave a shot of where that ends."""
        world, deadline = self._engine.world, time.monotonic() + PATIENCE_S
        while world.tick < stop - captured and not self._engine.ended and time.monotonic() < deadline:
            self._onwards(stop - captured)
        shot = self._current()
        while world.tick < stop and not self._engine.ended and (moment := self._one_tick()):
            shot = _Shot((*(shot.moments if shot else ()), moment)[-self._drawing.history :], None)
            if time.monotonic() > deadline:
                break
        if shot is None:
            return
        began, latest = time.monotonic(), shot.moments[-1]
        self._frame_due = began + _REST_PER_THING_S * (len(latest.robots) + len(latest.pucks))
        affordable = not thrifty or began > self._state_due or shot.tick == self._last
        if self._state_wanted and shot.state is None and affordable:
            shot = shot._replace(state=self._engine.save())
            self._state_due = began + (time.monotonic() - began) / _INSPECTION_SHARE
        if shot is not self._shot:
            with self._news:
                self._shot, self._frame_wanted, self._state_wanted = shot, False, False
                self._news.notify_all()

    def frame(self, robot: int | None, seen: int | None) -> Frame | None:
        def will_do() -> _Shot | None:
            shot = self._current() if self._shot is earlier else self._shot
            if shot and shot.tick != seen and (robot is None or shot.state is not None):
                return shot
            self._frame_wanted, self._state_wanted = True, self._state_wanted or robot is not None
            return None

        with self._news:
            earlier = self._shot
            shot = self._news.wait_for(will_do, PATIENCE_S)
        frame = shot and self._drawing.frame(shot.moments, robot, shot.state)
        return frame and replace(frame, layers=[*self._viewer.backdrop(self.stage.bounds), *frame.layers])

    def status(self) -> dict[str, Any]:
        robots = {"links": self._engine.links(), "stopped": self._stopped}
        return {"mode": "live", "first": 0, "last": self._last, "plots": self._timeline.plots(), **robots}

    def stop_robots(self, stopped: bool) -> None:
        self._engine.stop_all(stopped)
        self._stopped = stopped
