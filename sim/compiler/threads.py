"""Threads that run one kernel in step, each on its own robots, and how many of them a busy machine has room for."""

import ctypes
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

from sim.compiler.linking import in_python_hook
from sim.compiler.team import Abandoned, Team, abandon

_WINDOW_S = 0.15
_OWN_CORE = 0.8
"""The least share of the time that a thread with a core to itself runs for. It spins while it waits for the others."""
_TEAMWORK = 0.85  # what a thread in a team gets done, against one alone
_PATIENCE_S = 0.3  # about what it costs to share the robots out again, twice
_FIRST_RETRY_S, _LAST_RETRY_S = 2.0, 60.0
_POLL_S = 0.1  # on Windows, Ctrl-C does not end a wait


class BackOff:
    """Picks a team's size. A team waits for its slowest thread, so one that shares a core holds up all the others.

    It sits out a short disturbance, such as a browser that draws a frame. Once it has fallen behind what the threads
    with a core to themselves would have done alone, it keeps only those. While they keep their cores, it tries all the
    threads again at growing intervals.
    """

    def __init__(self, most: int) -> None:
        self.most = self.size = most
        self._retry_s, self._until_retry_s = _FIRST_RETRY_S, 0.0
        self._behind_s = 0.0
        self._seconds, self._worked = 0.0, [0.0] * most

    def note(self, seconds: float, worked: Sequence[float]) -> None:
        """One call took `seconds`, of which each thread ran for `worked`."""
        self._seconds += seconds
        self._worked = [total + more for total, more in zip(self._worked, worked, strict=False)]
        if self._seconds < _WINDOW_S:
            return
        with_core = sum(total > _OWN_CORE * self._seconds for total in self._worked)
        if with_core == self.size:
            self._behind_s, self._until_retry_s = 0.0, self._until_retry_s - self._seconds
            if self.size == self.most:
                self._retry_s = _FIRST_RETRY_S
            elif self._until_retry_s <= 0:
                self.size = self.most
        elif (fewer := max(1, with_core)) < self.size:
            # The thread that ran least hardly waited, so its time was work.
            lost = self._seconds - _TEAMWORK * min(self._worked) * self.size / fewer
            self._behind_s = max(self._behind_s + lost, 0.0)
            if self._behind_s > _PATIENCE_S:
                self.size, self._behind_s, self._until_retry_s = fewer, 0.0, self._retry_s
                self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)
        self._seconds, self._worked = 0.0, [0.0] * self.size


def _timed(job: Callable[..., Any], numbers: Sequence[int]) -> tuple[Any, float]:
    """Its result, and the seconds for which this thread ran."""
    began = time.thread_time()
    return job(*numbers), time.thread_time() - began


def _serve(tasks: "SimpleQueue[Callable[[], None] | None]") -> None:
    with suppress(Abandoned):
        for task in iter(tasks.get, None):
            task()
            del task  # or an idle thread would keep its world alive


class _Worker:
    """A thread that lasts, as a new one often starts out on a core that is taken. It does not delay the exit."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread = Thread(target=_serve, args=[self._tasks], daemon=True)
        self._thread.start()
        weakref.finalize(self, self._tasks.put, None)

    def submit(self, team: Team, job: Callable[..., Any], numbers: Sequence[int]) -> "Future[tuple[Any, float]]":
        future: Future[tuple[Any, float]] = Future()

        def task() -> None:
            try:
                future.set_result(_timed(job, numbers))
            except Abandoned:
                future.set_result((None, 0.0))
            except BaseException as error:
                abandon(team)
                future.set_exception(error)

        self._tasks.put(task)
        return future

    def interrupt(self) -> None:
        """Raise `Abandoned` in a hook that it is running in Python, such as a user's endless loop.

        Anywhere else, numba's own handling of an exception would meet it, and crash.
        """
        frame = sys._current_frames().get(ident := self._thread.ident or 0)
        if frame and frame.f_back and in_python_hook(frame.f_back):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), ctypes.py_object(Abandoned))


class Threads:
    """Runs a team's jobs. The caller only waits, so that it sees Ctrl-C whatever they do."""

    def __init__(self, team: Team) -> None:
        self._team, self._workers = team, list[_Worker]()
        self._back_off: BackOff | None = None

    def back_off_when_busy(self) -> None:
        self._back_off = BackOff(self._team.size)

    @property
    def wanted(self) -> int:
        """How many jobs the work should be split into."""
        return self._back_off.size if self._back_off else self._team.size

    def run(self, jobs: Sequence[Callable[..., Any]], *numbers: int) -> Any:
        """Call each job in a thread of its own, and return the first one's result."""
        if self._team.size == 1:
            return jobs[0](*numbers)
        began = time.perf_counter()
        outcomes = self._together(jobs, numbers) if len(jobs) > 1 else [_timed(jobs[0], numbers)]
        if self._back_off and len(jobs) == self._back_off.size:
            self._back_off.note(time.perf_counter() - began, [worked for _, worked in outcomes])
        return outcomes[0][0]

    def _together(self, jobs: Sequence[Callable[..., Any]], numbers: Sequence[int]) -> list[tuple[Any, float]]:
        self._workers += [_Worker() for _ in range(len(self._workers), len(jobs))]
        self._team.board[:] = 0
        futures = []
        try:
            for worker, job in zip(self._workers, jobs, strict=False):
                futures.append(worker.submit(self._team, job, numbers))
            while wait(futures, _POLL_S).not_done:
                pass
        except BaseException:
            abandon(self._team)
            while self._workers:
                self._workers.pop().interrupt()
            wait(futures, 1.0)
            raise
        return [future.result() for future in futures]
