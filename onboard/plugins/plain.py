"""A plain Python `Controller` as a brain: an instance for each robot, called one after another."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hal.errors import UserError
from hal.exact import rng
from hal.exact.rules import Value, f32
from hal.ports import LEDS, Layout, Port, output_layout
from onboard.brain import BoundBrain, BrainState
from onboard.brains.gaussian import gaussian_genes
from onboard.plugins import attributes
from onboard.plugins.senses_view import SensesBuilder
from onboard.plugins.user_brain import UserBrain, draws_key, in_order, within

_OWN_DRAWS = 2**40  # a branch of the birth's key that no gene uses
_AT_ONCE = 512  # robots, whose instances and readings stay in the processor's cache from one pass to the next
_pack_speeds = struct.Struct("2d").pack  # which takes any number, but no text


@dataclass(frozen=True)
class PlainBrain(UserBrain):
    @property
    def memory_size(self) -> int:
        return 0

    @cached_property
    def ends_lives(self) -> bool:
        """Mail must then be worked out for every robot in every tick, so the plugin has to mention it."""
        return any("end_life" in source for source in self.export.plugin.files.values())

    def bind(self, state: BrainState, layout: Layout) -> BoundBrain:
        instances = _Instances(self, state, layout)
        return BoundBrain(instances.think, instances.conceive, instances.mutate, instances)


class _Random:
    """One robot's `self.random`. `clock` holds the tick."""

    def __init__(self, seed: int, number: int, clock: list[int]) -> None:
        self._owner, self._clock = (seed, number), clock
        self._tick = self._key = self._drawn = -1

    def __call__(self) -> Value:
        if self._tick != (tick := self._clock[0]):
            self._tick, self._key, self._drawn = tick, draws_key(*self._owner, tick), -1
        self._drawn += 1
        return rng.uniform(self._key, self._drawn)


class _Instances:
    """An instance is made at its first step, when its genes are final."""

    def __init__(self, brain: PlainBrain, state: BrainState, layout: Layout) -> None:
        self._brain, self._state, self._senses_builder = (
            brain,
            state,
            SensesBuilder(layout, brain.needs, brain.equipment.body),
        )
        self._conceive, self._mutate = gaussian_genes(state.genes, brain.sigma)
        width = len(state.speed_factor)
        self._keys, self._living = [0] * width, list[Any]([None] * width)
        self._given, self._clock = [dict[str, Any]()] * width, [0]
        self._attributes = self._given.copy()
        """Each instance's `vars`."""
        ports = output_layout(brain.equipment)
        self._outputs = [(port, ports.view(state.outputs, port.name)) for port in brain.settable]
        self._classes = brain.export.plugin.own(type)

    def conceive(self, robot: int, key: int) -> None:
        self._conceive(robot, key)
        self._keys[robot], self._living[robot] = rng.branch(key, _OWN_DRAWS), None

    def mutate(self, robot: int, key: int) -> None:
        self._mutate(robot, key)
        self._keys[robot], self._living[robot] = rng.branch(key, _OWN_DRAWS), None

    def _blank(self, robot: int) -> Any:
        """An instance whose `__init__` has not been called."""
        brain, genes = self._brain, np.frombuffer(self._state.genes[:, robot].tobytes(), f32)  # read-only for good
        instance = object.__new__(brain.export.code)
        seed, number = int(self._state.seed[robot]), int(self._state.number[robot])
        self._given[robot] = brain.given(genes, brain.tick_s, number=number, random=_Random(seed, number, self._clock))
        own = self._attributes[robot] = vars(instance)
        own.update(self._given[robot], _key=self._keys[robot])
        for port, _ in self._outputs:
            if brain.declares(port) or not hasattr(instance, port.name):
                own[port.name] = np.full(port.shape, brain.at_birth(port), f32)[()]
        return instance

    def think(self, first: int, last: int, tick: int) -> None:
        self._clock[0] = tick
        try:
            with np.errstate(all="ignore"):
                for start in range(first, last, _AT_ONCE):
                    self._think(start, min(start + _AT_ONCE, last))
        except UserError:
            self._state.outputs[:LEDS, first:last] = 0
            raise

    def _think(self, first: int, last: int) -> None:
        living, returned = self._living, []
        try:
            for robot, senses in enumerate(self._senses_builder.of(self._state.inputs[:, first:last]), first):
                if (instance := living[robot]) is None:
                    instance = living[robot] = self._blank(robot)
                    instance.__init__()
                returned.append(instance.step(senses))
        except (Exception, SystemExit) as error:
            raise self._brain.export.plugin.blame(error) from error
        self._drive(returned, first, last)
        attributes = self._attributes[first:last]
        for port, rows in self._outputs:
            name = port.name
            if values := [own[name] for own in attributes if name in own]:
                setting: slice | list[int] = slice(first, last)
                if len(values) < len(attributes):
                    setting = [robot for robot, own in enumerate(attributes, first) if name in own]
                rows[..., setting] = self._output(port, values)

    def _output(self, port: Port, values: list[Any]) -> Value:
        if port.name == "end_life" and not self._brain.ends_lives:
            raise self._brain.export.fault("sets self.end_life from outside its plugin: give it `end_life = False`")
        try:
            if port.name == "say":  # one of the wrong size is for the world to drop and count
                values = [value if len(value) == port.shape[0] else np.full(port.shape, np.nan) for value in values]
            table = np.array(values).astype(f32, casting="same_kind").reshape(len(values), *port.shape)
        except (TypeError, ValueError):
            wanted = f"{port.shape[0]} numbers" if port.shape else "a number"
            raise self._brain.export.fault(f"has set self.{port.name} to something that is not {wanted}") from None
        return np.moveaxis(within(port, table), 0, -1)

    def _drive(self, returned: list[Any], first: int, last: int) -> None:
        packed = bytearray()
        for speeds in returned:
            try:
                left, right = speeds if type(speeds) is tuple else in_order(speeds)
                packed += _pack_speeds(left, right)
            except (TypeError, ValueError, OverflowError, struct.error):
                raise self._brain.bad_speeds(speeds) from None
        self._state.outputs[:LEDS, first:last] = np.frombuffer(packed).reshape(-1, 2).T

    def save(self) -> list[bytes]:
        try:
            return [attributes.pack(self._own(robot), self._classes) for robot in range(self._state.size)]
        except attributes.Unsavable as why:
            raise self._brain.export.fault(f"cannot be saved in a checkpoint, as {why}: {attributes.SAVABLE}") from None

    def _own(self, robot: int) -> dict[str, Any]:
        if (instance := self._living[robot]) is None:
            return {"_key": self._keys[robot], "_unborn": True}
        given = self._given[robot]
        return {name: value for name, value in vars(instance).items() if name not in given or value is not given[name]}

    def restore(self, saved: Sequence[bytes]) -> None:
        for robot, packed in enumerate(saved):
            own = attributes.unpack(packed, self._classes)
            if type(key := own.get("_key")) is not int or key < 0:
                raise ValueError("a controller has no key for its random numbers")
            self._keys[robot], self._living[robot] = key, None
            if "_unborn" not in own:
                self._living[robot] = self._blank(robot)
                vars(self._living[robot]).update(own)
