"""What the two forms of a user's controller have in common."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hal.exact import rng
from hal.exact.maths import clamp
from hal.exact.rules import Value, Whole, choose, f32, floor, rule
from hal.ports import Equipment, Port, output_ports
from onboard.plugins.files import Export
from onboard.plugins.interface import Controller
from onboard.plugins.parameters import Parameter, Parameters


@dataclass(frozen=True)
class UserBrain:
    export: Export
    equipment: Equipment
    tick_s: float
    sigma: float
    parameters: Mapping[str, Parameter]

    @property
    def needs(self) -> frozenset[str]:
        return self.export.needs(self.equipment)

    @property
    def gene_count(self) -> int:
        return int(self.export.code.genome_size)

    @property
    def settable(self) -> list[Port]:
        """The outputs that are attributes of `self`. Each keeps its value through a life."""
        ports = output_ports(self.equipment)
        return [port for port in ports if port.name not in ("wheels", "active") and all(port.shape)]

    def at_birth(self, port: Port) -> Any:
        return getattr(self.export.code, port.name, port.idle)

    def declares(self, port: Port) -> bool:
        """Whether its class gives an output a first value. An output that is never set is left to the program."""
        return self.at_birth(port) is not getattr(Controller, port.name, port.idle)

    @cached_property
    def _in_force(self) -> Parameters:
        return Parameters(self.export.parameters, self.parameters)

    def given(self, genes: Any, tick_s: float, **own: Any) -> dict[str, Any]:
        """The attributes that `self` starts with. A class may have a use of its own for the names in `own`."""
        given = {"genes": genes, "body": self.equipment.body, "tick_s": tick_s}
        if isinstance(self.export.code.parameters, dict):
            given["parameters"] = self._in_force
        return given | {name: value for name, value in own.items() if not hasattr(self.export.code, name)}

    def bad_speeds(self, returned: object) -> Exception:
        return self.export.fault(f"returned {returned!r:.60} from step: return two numbers, the left and right speed")


def in_order(speeds: Any) -> Iterable[Any]:
    """What `step` returned, or nothing if that is text, a set or the like, which would also unpack."""
    return speeds if isinstance(speeds, tuple | list | np.ndarray | Iterator) else ()


@rule
def draws_key(seed: Whole, number: Whole, tick: int) -> int:
    """`self.random()` gives `rng.uniform` of this key, counting from 0 in each tick."""
    return rng.branch(rng.stream(seed, number, rng.CONTROLLER), tick)


def within(port: Port, value: Value) -> Value:
    """An output as the world gets it: in its port's range, and idle if it is NaN. A message goes as it is."""
    if math.isinf(port.high):
        return value
    held = choose(value == value, clamp(value, f32(port.low), f32(port.high)), f32(port.idle))
    return floor(held) if port.name == "leds" else held
