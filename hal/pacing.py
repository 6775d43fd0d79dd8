"""Ticks by the clock, on absolute deadlines, so that time spent working does not add up to drift."""

import math
import time
from collections.abc import Callable, Iterator


class Pacer:
    def __init__(self, tick_s: float, wait: Callable[[float], None]) -> None:
        """`wait` is a robot's own, which keeps its command in force."""
        self._tick_s, self._wait = tick_s, wait
        self.steps = 0
        self.overruns = 0
        """Steps that were still running at the next deadline."""
        self._started = self._latest = time.monotonic()

    def ticks(self, seconds: float = math.inf) -> Iterator[None]:
        """After an overrun the next step starts at once, and deadlines that have passed are not made up for."""
        self._started = time.monotonic()
        slot = 0
        while slot * self._tick_s < seconds - 1e-9:
            self._latest = time.monotonic()
            self.steps += 1
            yield
            slot += 1
            elapsed = time.monotonic() - self._started
            if elapsed > slot * self._tick_s:
                self.overruns += 1
                slot = max(slot, int(elapsed / self._tick_s))
            self._wait(min(slot * self._tick_s, seconds) - elapsed)

    @property
    def rate_hz(self) -> float:
        return (self.steps - 1) / (self._latest - self._started) if self.steps > 1 else 0.0
