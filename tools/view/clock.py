"""Pause, step and speed."""

import threading
import time

_LONGEST_GAP_S = 0.25  # time lost beyond this is not made up for


class Clock:
    """Says how many ticks are due. The page's threads set it, and the thread that moves things asks."""

    def __init__(self, rate: float) -> None:
        self.paused = False
        self.rate: float | None = rate
        """Ticks a second, or None for as many as possible."""
        self._owed, self._asked, self._lock = 0.0, time.monotonic(), threading.Lock()

    @property
    def flat_out(self) -> bool:
        return self.rate is None and not self.paused

    def pause(self, paused: bool) -> None:
        with self._lock:
            self.paused, self._owed, self._asked = paused, 0.0, time.monotonic()

    def step(self) -> None:
        with self._lock:
            self.paused, self._owed = True, self._owed + 1 if self.paused else 1

    def take(self, most: int) -> int:
        with self._lock:
            before, self._asked = self._asked, time.monotonic()
            if self.rate and not self.paused:
                self._owed = min(self._owed + self.rate * (self._asked - before), 1 + self.rate * _LONGEST_GAP_S)
            due = min(int(self._owed), most)
            self._owed -= due
            return due
