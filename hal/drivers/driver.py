"""What the guard asks of a driver. Speeds and readings are in the wire's units, and any fault is a `LinkError`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Set
from typing import ClassVar, NamedTuple

from hal.bodies import Body
from hal.drivers.port import Port
from hal.drivers.wire import Answer, Exchange, LinkError
from hal.readings import Reading
from hal.uri import Uri

QUIET_S = 0.1
_LONGEST_BABBLE_S = 1.0  # a Khepera III's banner takes a third of this at 9600 baud


class Identity(NamedTuple):
    body: Body
    firmware: str
    offers: Set[str]


class Driver(ABC):
    OPTIONS: ClassVar[tuple[str, ...]] = ()
    """What its URIs may set, besides `timeout_ms` and `lockstep`."""
    COUNTER_BITS: ClassVar[int]
    BANNER: ClassVar[re.Pattern[bytes] | None] = None
    """Text that shows that the robot has rebooted."""

    REOPENS: ClassVar[bool] = False
    """Whether only a new connection brings the link back into step."""

    identity: Identity
    """Known after the first handshake."""

    def __init__(self, uri: Uri, port: Port | None = None) -> None:
        uri.allow(*self.OPTIONS, "timeout_ms", "lockstep")
        self.uri = uri
        self.timeout_s = uri.whole("timeout_ms", 300, 10, 5000) / 1000
        self.port = port or self._new_port()

    @abstractmethod
    def _new_port(self) -> Port: ...

    @property
    def fragile(self) -> bool:
        """Whether closing the port may crash the robot."""
        return False

    @abstractmethod
    def handshake(self) -> None:
        """Resynchronise from any state, and leave the wheels stopped. The first time, identify the robot."""

    @abstractmethod
    def sense(self, needs: Set[str]) -> Reading:
        """The counts are the robot's own, which wrap."""

    @abstractmethod
    def turn(self, left: int, right: int) -> None: ...

    @abstractmethod
    def show(self, leds: int) -> None: ...

    @abstractmethod
    def halt(self) -> None:
        """Stop the wheels, and get the robot's word for it."""

    @abstractmethod
    def check(self) -> None:
        """Make sure that the link is sound, and that what was sent so far has taken effect."""

    @abstractmethod
    def advice(self) -> str:
        """What to try when the handshake fails, given what the port has heard."""

    def _expect_silence(self) -> None:
        if self.port.read():
            raise LinkError("bytes came unasked")

    def _ask(self, exchange: Exchange[Answer]) -> Answer:
        return self._await(exchange, self._request(exchange))

    def _request(self, exchange: Exchange[Answer]) -> float:
        """Returns the deadline for the reply."""
        self._expect_silence()
        self.port.write(exchange.request)
        return self.port.now() + self.timeout_s

    def _await(self, exchange: Exchange[Answer], deadline: float) -> Answer:
        received = b""
        while (parsed := exchange.parse(received)) is None:
            late = self.port.now() > deadline
            more = self.port.read(deadline)
            received += more
            if not more or (late and exchange.parse(received) is None):
                raise LinkError(f"no {'whole ' if received else ''}reply came within {self.timeout_s:g} s")
        if parsed[1]:
            raise LinkError("a reply was too long")
        return parsed[0]

    def _until_quiet(self, patience_s: float) -> bytes:
        """All that arrives until the line goes quiet, waiting `patience_s` for the first byte."""
        received = b""
        give_up = self.port.now() + patience_s + _LONGEST_BABBLE_S
        while more := self.port.read(self.port.now() + (QUIET_S if received else patience_s)):
            received += more
            if self.port.now() > give_up:
                raise LinkError("the line never went quiet")
        return received
