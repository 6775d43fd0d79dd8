"""`run --watch`."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from hal.exact.rules import Array
from tools.core.film import Film
from tools.core.picture import Frame
from tools.core.run.folder import RunFolder
from tools.core.run.watcher import Watcher
from tools.core.scenario.schema import BaseScenario
from tools.core.study import study_named
from tools.view.films import film_of, outcome_of
from tools.view.show import Playback, Show

if TYPE_CHECKING:
    from tools.view.server import Server

_BROWSER_STARTS_IN_S = 3.0
_NEW_BEST_EVERY_S = 2.0
_log = logging.getLogger("swarmloop")


class Viewer(Watcher):
    def __init__(self, scenario: BaseScenario, folder: RunFolder, port: int, resources: ExitStack) -> None:
        self.server: Server | None = None
        self.backdrop = lambda region: []
        self._best: _BestSoFar | None = None
        self._scenario, self._folder, self._port, self._resources = scenario, folder, port, resources

    @property
    def present(self) -> bool:
        return self.server is not None and self.server.attended

    def open_page(self, show: Show) -> None:
        """Open the page, and wait for it, since a run may be over in a second. One in real time cannot wait."""
        from tools.view.server import serving  # which a run that nobody watches need not wait for

        self.server = server = self._resources.enter_context(serving(show, self._port))
        _log.info("Watch at %s", server.url)
        server.open_browser()
        if show.clock and not self._arrives(_BROWSER_STARTS_IN_S):
            advice = "Waiting for that page to be opened. From another machine, first: ssh -L %d:127.0.0.1:%d HOST"
            _log.info(advice, *[server.server_address[1]] * 2)
            self._arrives(math.inf)

    def _arrives(self, within_s: float) -> bool:
        deadline = time.monotonic() + within_s
        while not self.present and time.monotonic() < deadline:
            time.sleep(0.02)
        return self.present

    def generation(self, state: dict[str, Array], columns: Sequence[str], timeline: Array, last: int) -> None:
        news = state, dict(zip(columns, timeline.T, strict=True))
        if self._best is None:
            self._best = _BestSoFar(self._scenario, news, last)
            self.open_page(self._best)
        self._best.news = news

    def play_back(self) -> None:
        """Show the finished run for as long as a page stays open."""
        if self.server and not self.present:
            return
        film = self._resources.enter_context(closing(film_of(self._folder)))
        show = Playback(film, outcome_of(self._folder, just_now=True))
        if self.server and self._best is None:  # the page stays where the run has ended
            show.seek(film.ticks[-1])
            show.clock.pause(True)
        if self.server:
            self.server.show = show
        else:  # it was finished already
            self.open_page(show)
        if self.present:
            _log.info("The run is over, and the page can play it back. Close the page or press Ctrl-C to end.")
        while self.present:
            time.sleep(0.1)


@contextmanager
def watching(scenario: BaseScenario, folder: RunFolder, port: int = 0) -> Iterator[Viewer]:
    with ExitStack() as resources:
        yield (viewer := Viewer(scenario, folder, port, resources))
        with suppress(KeyboardInterrupt):
            viewer.play_back()


class _BestSoFar(Playback):
    """A film that loops. The server's threads make it again every few seconds, so evolution never waits."""

    def __init__(self, scenario: BaseScenario, news: tuple[dict[str, Array], dict[str, Array]], last: int) -> None:
        self._scenario, self.news, self._last = scenario, news, last
        self._chosen: int | None = None
        super().__init__(self._film())

    def choose(self, place: int) -> None:
        super().choose(place)
        self._chosen = place

    def _film(self) -> Film:
        self._filmed, self._due = self.news, time.monotonic() + _NEW_BEST_EVERY_S
        best_so_far = study_named(self._scenario.study).best_so_far
        assert best_so_far, "a study that evolves in generations has one"
        film = best_so_far(self._scenario, *self._filmed)
        return film if self._chosen is None else film.chosen(self._chosen)

    def frame(self, robot: int | None, seen: int | None) -> Frame | None:
        if not self.clock.paused and time.monotonic() > self._due and self.news is not self._filmed:
            with self.film_lock:
                self.film = self._context.run(self._film)
                self.stage = self.film.stage
        return super().frame(robot, seen)

    def _at_the_end(self) -> None:
        self._tick = self.film.ticks.start

    def status(self) -> dict[str, Any]:
        done = len(next(iter(self.news[1].values())))
        return super().status() | {"mode": "evolving", "progress": f"generation {done:,} of {self._last:,}"}
