"""How ports are opened, on real pseudo-terminals."""

import os
import sys

import pytest
import serial
from rigs import emulator

from hal.drivers.epuck import Epuck
from hal.drivers.khepera import Khepera
from hal.drivers.port import SerialPort
from hal.drivers.wire import PortError
from hal.guard import Guard
from hal.uri import parse

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs pseudo-terminals")


@pytest.fixture
def terminal():
    """The name of a port that nobody reads, and a descriptor of it."""
    ends = os.openpty()
    yield os.ttyname(ends[1]), ends[1]
    for end in ends:
        os.close(end)


def test_a_khepera_gets_9600_baud_and_two_stop_bits_unless_told_otherwise(terminal):
    import termios

    port = Khepera(parse(f"khepera://{terminal[0]}")).port
    port.open()
    _, _, flags, _, _, speed, _ = termios.tcgetattr(terminal[1])
    port.close()
    assert (flags & (termios.CSIZE | termios.PARENB | termios.CSTOPB), speed) == (
        termios.CS8 | termios.CSTOPB,
        termios.B9600,
    )


def test_a_write_that_is_never_taken_ends_in_our_own_error(terminal):
    port = SerialPort(terminal[0], 115200)
    port.open()
    with pytest.raises(PortError, match="timeout"):
        port.write(bytes(2**20))
    port.close()


def test_a_port_is_configured_once_and_asked_for_low_latency(monkeypatch):
    calls, configure = [], serial.Serial._reconfigure_port
    monkeypatch.setattr(serial.Serial, "set_low_latency_mode", lambda _, on: calls.append(on))
    monkeypatch.setattr(serial.Serial, "_reconfigure_port", lambda *a, **k: calls.append("set") or configure(*a, **k))
    with emulator("epuck2-asercom2") as emulated:
        guard = Guard(Epuck(parse(emulated.uri)))
        guard.read({"proximity"})
        guard.port.close()
    assert calls == ["set", True]
