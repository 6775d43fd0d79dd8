"""The e-puck2's Wi-Fi firmware: silent until the first command, and then a stream."""

from hal.drivers.epuck_codec import ACTUATOR_BLOCK
from sim.emulators.epuck_board import Board

_COMMAND_BYTES = 2 + ACTUATOR_BLOCK.size
_IMAGE, _SENSORS, _NOTHING = 1, 2, 3


class WifiStream(Board):
    SCHEME = "epuck+tcp"
    CYCLE_S = 1 / 60

    def reboot(self) -> bytes:
        super().reboot()
        self.fixtures.selector = 15
        self.hang_up()
        self._sampled = self.sensor_block()
        return b""

    def hang_up(self) -> None:
        self._partial = self._command = b""

    def feed(self, data: bytes) -> bytes:
        self._partial += data
        while len(self._partial) >= _COMMAND_BYTES:  # its first byte is not checked, so a misaligned one applies
            self._command, self._partial = self._partial[:_COMMAND_BYTES], self._partial[_COMMAND_BYTES:]
            self.actuate(self._command[2:])
        return b""

    def stream(self) -> bytes:
        if not self._command or self._partial:  # half a command blocks the radio
            return b""
        self.actuate(self._command[2:])  # again in every cycle
        sensors, self._sampled = self._sampled, self.sensor_block()  # sampled a cycle ahead
        wanted = self._command[1]
        image = bytes([_IMAGE]) + bytes(160 * 120 * 2) if wanted & _IMAGE else b""
        packets = image + (bytes([_SENSORS]) + sensors + bytes([self.fixtures.button, 0]) if wanted & _SENSORS else b"")
        return packets or bytes([_NOTHING])
