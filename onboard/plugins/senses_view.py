"""The `senses` that a user's controller is handed: its ports by name, and the nearest thing on each side."""

from collections import namedtuple
from collections.abc import Iterable, Set
from functools import lru_cache, reduce
from itertools import repeat
from typing import Any, NoReturn

import numpy as np

from hal.bodies import Body
from hal.exact.rules import Array, lesser
from hal.ports import Layout
from onboard.brains.machine_brain import SECTORS, rays_in


def sides(body: Body) -> Array:
    """A row of rays for each of `SECTORS`. A short row repeats itself."""
    rows = [rays_in(sector, body) for sector in SECTORS]
    return np.array([np.resize(row, max(map(len, rows))) for row in rows])


def _absent(record: Any, name: str) -> NoReturn:
    raise AttributeError(
        f"senses has no {name!r}, only {', '.join(record._fields)}: a sense must be named in its needs"
    )


@lru_cache
def _record(*names: str) -> Any:
    return type("Sight", (namedtuple("Sight", names),), {"__slots__": (), "__getattr__": _absent})


def _records(kind: Any, fields: list[Iterable[Any]]) -> Iterable[Any]:
    """Makes named tuples, more quickly than their constructor does."""
    return map(tuple.__new__, repeat(kind), zip(*fields, strict=False))


class SensesBuilder:
    def __init__(self, layout: Layout, needs: Set[str], body: Body) -> None:
        self._layout, self._sides = layout, sides(body) if "proximity" in needs else None
        ports: dict[str, list[str]] = {}
        for name, port in layout.ports.items():
            if port.sense in needs:
                ports.setdefault(port.sense, []).append(name)
        self._senses = [
            (names, None if names == [sense] else _record(*(name.partition(".")[2] for name in names)))
            for sense, names in ports.items()
        ]
        self._sight = _record(*ports, *(() if self._sides is None else SECTORS))

    def of(self, inputs: Array) -> Iterable[Any]:
        """For each column of a table of inputs. The readings are copies, which a controller may keep."""

        count, layout = inputs.shape[1], self._layout

        def by_robot(name: str) -> Array:
            return inputs[layout.rows[name]].T.copy().reshape(count, *layout.ports[name].shape)

        fields = [
            _records(record, [*map(by_robot, names)]) if record else by_robot(names[0])
            for names, record in self._senses
        ]
        if self._sides is not None:
            nearest = np.minimum.reduce(inputs[layout.rows["proximity"]].take(self._sides.T, axis=0))
            fields += [side.flat for side in nearest]
        return _records(self._sight, fields) if fields else [self._sight()] * count

    def whole(self, inputs: Array) -> Any:
        """One `senses` for a whole table, with the robot as the last axis, or for a column of traced values."""

        def read(name: str) -> Any:
            return self._layout.view(inputs, name)[()]

        fields = [record._make(map(read, names)) if record else read(names[0]) for names, record in self._senses]
        if self._sides is not None:
            fields += [reduce(lesser, read("proximity")[np.unique(rays)]) for rays in self._sides]
        return self._sight._make(fields)
