"""Any engine, with a user's supervisor stepped between its ticks.

A change of settings builds the world and the robots' program again, and restores their state. So it needs no code for
each setting, and is as exact as a resume.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from hal.errors import UserError
from hal.exact import rng
from hal.exact.rules import Array
from onboard import snapshot
from onboard.plugins import attributes
from onboard.plugins.files import exports, in_use, using
from onboard.plugins.parameters import Parameters
from sim.engines.engine import Engine, Events
from tools.studies.swarm import build
from tools.studies.swarm.scenario import Scenario
from tools.studies.swarm.supervision.changes import as_left, differences
from tools.studies.swarm.supervision.view import WorldView


class Supervised(Engine):
    """It needs `begin` or `resume` before it can advance."""

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        export = exports("supervisor")[scenario.supervisor.kind]
        self._engine, self.world, self.realtime = engine, engine.world, engine.realtime
        self._export, self._plugins, self._classes = export, in_use(), export.plugin.own(type)
        self._every: int = scenario.supervisor.every or export.code.every
        self._at_start = self._scenario = scenario
        self._names = set[str]()
        self._supervisor: Any = None

    def rewind(self) -> None:
        """Go back to the scenario's own settings, for another episode."""
        self._enforce(self._at_start)

    def begin(self) -> None:
        """Make the supervisor, and step it at tick 0."""
        self._make({"_key": int(rng.stream(int(self.world.scene.robots.seed[0]), 0, rng.SUPERVISOR))})
        self.ended, self.logged, self._names = False, [], set()
        self._call(self._supervisor.__init__)
        self._step()

    def _make(self, own: Mapping[str, Any]) -> None:
        self._supervisor = object.__new__(self._export.code)
        vars(self._supervisor).update(own)

    def _call(self, method: Any, *given: Any) -> None:
        if isinstance(self._export.code.parameters, dict):
            vars(self._supervisor)["parameters"] = Parameters(self._export.parameters, self._scenario.parameters)
        try:
            method(*given)
        except (Exception, SystemExit) as error:
            raise self._export.plugin.blame(error) from error

    def _step(self) -> None:
        view = WorldView(self._engine, self._scenario, self._names)
        self._call(self._step_with_plugins, view)
        if view.logged:
            self.logged.append((view.tick, view.logged))
            self._names.update(view.logged)
        self.ended = view.ended
        try:
            self._enforce(view.scenario)
        except (UserError, ValueError) as error:
            raise self._export.fault(f"made a change in tick {view.tick} that the run cannot take ({error})") from error

    def _step_with_plugins(self, view: WorldView) -> None:
        """Playback and trials have threads of their own, in which no plugins are in use."""
        with using(self._plugins):
            self._supervisor.step(view)

    def _enforce(self, scenario: Scenario) -> None:
        if scenario is self._scenario:
            return
        with using(self._plugins):
            before, now = self._at_start.onboard_settings(), scenario.onboard_settings()
            on_board = {name: value for name, value in now._asdict().items() if value != getattr(before, name)}
            self._engine.rebuild(build.setup(scenario, self.world.setup.poses), now.program(), on_board)
        self._scenario = scenario

    def advance(self, stop: int) -> Events:
        world, events, self.logged = self.world, [], []
        while True:
            since = world.tick
            due = (since // self._every + 1) * self._every
            events.append(self._engine.advance(min(stop, due)))
            if world.tick == due:
                self._step()
            if world.tick != due or due >= stop or self.ended or self.realtime:
                return events[0] if len(events) == 1 else Events(*map(np.concatenate, zip(*events, strict=True)))

    def save(self) -> snapshot.Snapshot:
        own = {name: value for name, value in vars(self._supervisor).items() if not isinstance(value, Parameters)}
        try:
            packed = attributes.pack(own, self._classes)
        except attributes.Unsavable as why:
            raise self._export.fault(f"cannot be saved in a checkpoint, as {why}: {attributes.SAVABLE}") from None
        changes = {} if self._scenario is self._at_start else differences(self._at_start, self._scenario)
        rest = json.dumps([changes, sorted(self._names), self.ended]).encode()
        return self._engine.save() | snapshot.from_bytes("supervisor", [packed, rest])

    def restore(self, saved: Mapping[str, Array]) -> None:
        self._engine.restore(saved)

    def resume(self, saved: Mapping[str, Array]) -> None:
        with using(self._plugins):
            scenario = as_left(self._at_start, saved)
        packed, rest = snapshot.to_bytes("supervisor", saved, 2)
        try:
            _, names, ended = json.loads(rest)
            self._names, self.ended, self.logged = set(names), bool(ended), []
        except TypeError:
            raise ValueError("the supervisor's logged names cannot be read") from None
        if scenario != self._scenario:
            self._enforce(scenario)
        self._make(attributes.unpack(packed, self._classes))
        self._engine.resume(saved)

    def links(self) -> list[dict[str, Any]]:
        return self._engine.links()

    def stop_all(self, stopped: bool) -> None:
        self._engine.stop_all(stopped)

    def interrupt(self) -> None:
        self._engine.interrupt()

    def notes(self) -> dict[str, Any]:
        return self._engine.notes() | ({"ended_at": self.world.tick} if self.ended else {})

    def close(self) -> None:
        self._engine.close()
