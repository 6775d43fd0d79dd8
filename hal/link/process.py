"""The link process. It serves one controller at a time, and stops the wheels when that goes away or falls silent.

It ends with its controller, except in two cases, in which it waits for the next, until it is released or its port
is gone: closing the port would harm the robot, or a stop is unconfirmed. It then keeps trying to stop the robot.

It greets a caller with `[VERSION, busy]` at once, and with `[]` when the caller's turn has come. A request is
`[number, verb, *arguments]`. Its reply is `[number, result, error, faults]`, where `error` is null or the name of an
error's class with its text.
"""

import pkgutil
import signal
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from queue import Empty
from typing import Any

from hal.child import ENDING_SIGNALS, Parent
from hal.drivers import DRIVERS
from hal.drivers.driver import BaseDriver
from hal.drivers.emulator_clock import EmulatorClock
from hal.drivers.installed import Installed
from hal.drivers.wire import LinkError, PortError, StopError
from hal.errors import UserError
from hal.guard import LEASE_S, Guard, unconfirmed
from hal.link.alerts import Alerts
from hal.link.callers import Callers
from hal.link.channel import receive, send
from hal.robot import Calibration, Command, Senses
from hal.uri import Uri, parse

_FIRST_CALL_S = 10.0
_IDLE_S = 0.2


class RobotLink:
    def __init__(self) -> None:
        self.busy = False
        """Whether a controller has the robot. If not, the next one's turn comes once an attempt to reach it ends."""
        self._driver: BaseDriver | None = None
        """The latest, which outlasts its controller."""
        self._kept = False
        """Whether the port must stay open."""
        self._warned = False
        """Whether the user has been told of a stop that is still unconfirmed."""
        self._guard: Guard | None = None
        self._lockstep: EmulatorClock | None = None
        self._name = ""
        self._alerts = Alerts()

    @property
    def _unconfirmed(self) -> bool:
        """Whether the robot may be moving, and there is still hope of reaching it."""
        return bool(self._driver and self._driver.driving and not self._driver.port.gone)

    @property
    def stays(self) -> bool:
        return self._kept or self._unconfirmed

    @property
    def uri_to_follow(self) -> Uri | None:
        """That of a port which is opened again if it is lost, and may then be another device."""
        driver = self._driver
        return driver.uri if driver and not self._kept else None

    def serve(self, connection: Connection) -> None:
        """One controller, from the start of its turn to the stop after it has gone."""
        try:
            with suppress(EOFError, OSError):
                send(connection)
                self._alerts.take_terminal(connection)
                self._answer_requests(connection)
        finally:
            self.busy = False
            self._end_session()

    def _answer_requests(self, connection: Connection) -> None:
        while True:
            if not connection.poll(LEASE_S):  # from our reply, as time spent on the robot is not the controller's
                if self._guard:
                    self._unheard(self._guard.lapse)
                continue
            number, verb, *arguments = receive(connection)
            result = error = None
            try:
                result = self._do(verb, arguments)
            except UserError as problem:
                error = type(problem).__name__, self._explained(problem)
                self._warned |= isinstance(problem, StopError)
            send(connection, number, result, error, self._guard and self._guard.faults)
            self._report_stop()
            if verb == "close":  # whatever came of its stop, the controller has heard of it and says so
                self._guard = None

    def _do(self, verb: str, arguments: list[Any]) -> Any:
        if verb == "open":
            return self._open(*arguments)
        if verb == "release":
            return self._release()
        guard = self._guard
        assert guard
        if verb == "read":
            reading = guard.read(frozenset(arguments))
            return reading.as_plain() if isinstance(reading, Senses) else reading
        if verb == "drive":
            return guard.drive(Command(*arguments))
        if verb == "adopt":
            self._name, calibration = arguments
            guard.driver.adopt(self._name, calibration and Calibration(*calibration))
        elif verb == "hold":
            guard.check()
        elif verb == "stop" or guard.driver.driving or guard.leds:
            guard.leds = 0
            guard.stop()
        return None

    def _open(self, text: str, tick_s: float, max_speed: float | None, driving: bool = False) -> Any:
        """With `driving`, it takes over from a link process that died."""
        uri = parse(text)
        driver = self._take_over(uri, tick_s, max_speed)
        driver.driving |= driving
        if "lockstep" in uri.options and uri.scheme in DRIVERS:
            self._lockstep = EmulatorClock(uri.whole("lockstep", 0, 1, 65535), tick_s)
        try:
            self._guard = Guard(driver, max_speed, self._lockstep)
        except UserError as error:
            if self._driver and self._driver.port is not driver.port:
                driver.port.close()
            self._kept = driver.port.is_open and (self._kept or driver.fragile)
            if self._kept and not isinstance(error, StopError):
                raise type(error)(f"{error} Its port stays open until `swarmloop release`.") from None
            raise
        self._driver, self._kept = driver, driver.fragile or driver.KEEPS_PORT
        self.busy = True
        body, firmware, offers = driver.identity
        return asdict(body), firmware, sorted(offers), self._kept, driver.fragile

    def _take_over(self, uri: Uri, tick_s: float, max_speed: float | None) -> BaseDriver:
        """A driver for a new controller, which inherits a port that is kept open, and any doubt about the wheels."""
        driver: BaseDriver = (
            pkgutil.resolve_name(DRIVERS[uri.scheme])(uri)
            if uri.scheme in DRIVERS
            else Installed(uri, tick_s, max_speed)
        )
        if former := self._driver:
            if former.uri.port != uri.port or (self._kept and type(former.port) is not type(driver.port)):
                raise LinkError(f"{uri.text} is held open as {former.uri.text}: `swarmloop release` it first.")
            if self._kept:
                driver.port = former.port
            else:
                former.port.close()
            driver.driving = former.driving
        if not (former and former.driving):  # or this may be the wrong driver, and the former is known to be right
            self._driver = driver
        return driver

    def _release(self) -> None:
        former, self._driver, self._kept, self._warned = self._driver, None, False, False
        if former:
            former.port.close()
            if former.driving:
                raise unconfirmed(f"Nothing is trying to reach {former.uri.text} any more.")

    def _explained(self, error: UserError) -> str:
        text = f"{self._name}: {error}" if self._name else str(error)
        if isinstance(error, StopError) and self._unconfirmed:
            text += " swarmloop keeps trying in the background, until `swarmloop release`, and will say if it succeeds."
        return text

    def _unheard(self, stop: Callable[[], object]) -> None:
        """Stop a robot whose controller is silent or gone. No one is listening, so the outcome goes to the terminal."""
        try:
            stop()
        except StopError as error:
            if not self._warned:
                self._alerts.say(self._explained(error))
            self._warned = True
        except UserError:
            pass  # the wheels are known to be still, and the controller's next request will fail too
        self._report_stop()

    def _report_stop(self) -> None:
        if self._warned and self._driver and not self._driver.driving:
            self._alerts.say(f"{self._name or self._driver.uri.text} answers again, and its wheels are stopped.")
            self._warned = False

    def _end_session(self) -> None:
        if self._guard and (self._guard.driver.driving or self._guard.leds):
            self._guard.leds = 0
            self._unheard(self._guard.stop)
        if self._lockstep:
            self._lockstep.close()
        self._guard = self._lockstep = None
        if not self._unconfirmed:
            self._name = ""
        self._alerts.controller_is_gone(more_to_say=self._unconfirmed)

    def idle(self) -> None:
        """Between controllers."""
        driver = self._driver
        assert driver
        if self._unconfirmed:
            self._unheard(lambda: Guard(driver, patient=False).stop())
            self._alerts.controller_is_gone(more_to_say=self._unconfirmed)
            return
        try:
            driver.idle()
        except PortError:
            self._kept = False

    def close(self) -> None:
        self._end_session()  # again, if a signal cut the stop short
        if self._driver:
            self._driver.port.close()


def _leave(*_: object) -> None:
    for number in ENDING_SIGNALS:  # a second signal must not cut the stop short
        signal.signal(number, signal.SIG_IGN)
    sys.exit()


def main(address: str) -> None:
    parent, link = Parent(detached=True), RobotLink()
    for number in ENDING_SIGNALS:
        signal.signal(number, _leave)
    try:
        callers = Callers(address, lambda: link.busy, lambda: link.uri_to_follow)
    except OSError:
        return  # another command has just started a link to this port
    with closing(callers), closing(link), suppress(Empty):
        parent.send("listening")
        with callers.waiting.get(timeout=_FIRST_CALL_S) as caller:
            link.serve(caller)
        while link.stays:
            try:
                with callers.waiting.get(timeout=_IDLE_S) as caller:
                    link.serve(caller)
            except Empty:
                link.idle()


if __name__ == "__main__":
    main(sys.argv[1])
