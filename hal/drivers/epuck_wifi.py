"""An e-puck2 over Wi-Fi. The robot streams its senses unasked, so only the newest packet counts."""

from collections.abc import Set
from urllib.parse import urlsplit

from hal.bodies import BODIES
from hal.drivers import epuck_codec as codec
from hal.drivers.driver import Driver, Identity
from hal.drivers.port import Port, TcpPort
from hal.drivers.wire import LinkError
from hal.errors import UserError
from hal.readings import COUNTED, Reading, built_in_senses

_PIPELINE = 3  # a packet is sampled a cycle before it is sent, and one more may be on its way
_STILL_PACKETS = 8  # 0.13 s, in which any speed above 1 mm/s moves a counter
_FRESH_S = 0.15


class EpuckWifi(Driver):
    COUNTER_BITS = 16
    REOPENS = True

    _speeds = (0, 0)
    _leds = 0
    _partial = b""
    _drained_at = 0.0

    def _new_port(self) -> Port:
        try:
            address = urlsplit(f"//{self.uri.place}")
            return TcpPort(address.hostname or "", address.port or codec.WIFI_PORT)
        except ValueError:
            raise UserError(f"{self.uri.text} is not an address like epuck+tcp://192.168.1.20.") from None

    def handshake(self) -> None:
        self._partial = b""
        self.halt()
        body = BODIES["epuck2"]
        lacking = set() if codec.has_floor(tuple(map(int, self._newest().floor))) else {"floor"}
        self.identity = Identity(body, "Wi-Fi stream", built_in_senses(body) - lacking)

    def _packets(self, deadline: float = 0) -> list[Reading]:
        packets, self._partial = codec.wifi_packets(self._partial + self.port.read(deadline))
        self._drained_at = self.port.now()
        return packets

    def _next(self, count: int) -> list[Reading]:
        """At least `count` more packets."""
        packets: list[Reading] = []
        while len(packets) < count:
            deadline = self.port.now() + self.timeout_s
            while not (more := self._packets(deadline)):
                if self.port.now() >= deadline:
                    self.turn(0, 0)  # reconnecting may take seconds, and this connection may still carry commands
                    raise LinkError(f"no packet came within {self.timeout_s:g} s")
            packets += more
        return packets

    def _newest(self) -> Reading:
        recent = self.port.now() - self._drained_at < _FRESH_S
        waiting = self._packets()
        return (waiting if waiting and recent else self._next(1))[-1]

    def sense(self, needs: Set[str]) -> Reading:
        packet = self._newest()
        return Reading(
            packet.proximity if "proximity" in needs else (),
            packet.light if "light" in needs else (),
            packet.counts if needs & COUNTED else (),
            packet.floor if "floor" in needs else (),
            packet.battery if "battery" in needs else None,
        )

    def turn(self, left: int, right: int) -> None:
        self._speeds = left, right
        self.port.write(codec.wifi_command(left, right, self._leds))

    def show(self, leds: int) -> None:
        self._leds = leds
        self.turn(*self._speeds)

    def halt(self) -> None:
        self.turn(0, 0)
        self.check()
        for _ in range(3):
            if len({tuple(packet.counts) for packet in self._next(_STILL_PACKETS)}) == 1:
                return
        raise LinkError("the wheel counters kept running after a stop")

    def check(self) -> None:
        self._packets()
        self._next(_PIPELINE)

    def advice(self) -> str:
        return (
            "Turn the selector to 15 and reset the robot, whose radio needs the Wi-Fi firmware and takes one "
            "client at a time"
        )
