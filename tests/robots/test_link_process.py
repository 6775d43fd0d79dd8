"""However a controller ends, the wheels stop. These use real processes, signals and pseudo-terminals.

How soon they stop is measured by `benchmarks/robots.py`.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import serial
from rigs import emulator, eventually, link_process

from hal.drivers.wire import LinkError, PortError, StopError
from hal.link.channel import address
from hal.link.client import release
from hal.robot import LED_RING, Command
from hal.uri import connect, parse
from sim.emulators.cable import FaultRates

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs pseudo-terminals")

FORWARD = Command(0.016, 0.016, LED_RING)
CONTROLLER = """
import signal, sys
from hal.robot import Command
from hal.uri import connect

def hang(*_):
    while True:
        signal.pause()

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGUSR1, hang)
signal.signal(signal.SIGUSR2, lambda *_: 1 / 0)
with connect(sys.argv[1]) as robot:
    robot.adopt("red", None)
    while True:
        robot.read({"proximity"})
        robot.drive(Command(0.016, 0.016))
        robot.wait(0.05)
"""


@contextmanager
def controlling(emulated):
    """A controller in a process group of its own, once it has set the robot going."""
    command = [sys.executable, "-P", "-c", CONTROLLER, emulated.uri]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            eventually(lambda: any(emulated.firmware.speeds))
            yield process
        finally:
            process.kill()


def set_going(robot, firmware):
    eventually(lambda: robot.read(set()) and robot.drive(FORWARD) and any(firmware.speeds))


def go_deaf_while_driving(firmware):
    feed = firmware.feed
    firmware.feed = lambda data: b"" if any(firmware.speeds) else feed(data)


ENDINGS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "SIGSTOP", "SIGUSR1", "SIGUSR2"]


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        *(("epuck2-asercom2", ending) for ending in ENDINGS),
        *((name, ending) for name in ("epuck2-wifi", "khepera2", "khepera4") for ending in ("SIGKILL", "SIGSTOP")),
    ],
)
def test_the_wheels_stop_whatever_happens_to_the_controllers_process_group(name, ending):
    with emulator(name) as emulated, controlling(emulated) as process:
        os.killpg(process.pid, getattr(signal, ending))
        eventually(lambda: not any(emulated.firmware.speeds))
        process.kill()
        eventually(lambda: name in ("khepera4", "epuck2-wifi") or not link_process(emulated.uri))
    eventually(lambda: not link_process(emulated.uri))  # one that is kept ends when its port is gone


def test_a_stop_that_cannot_be_confirmed_after_a_kill_is_announced_by_name():
    emulated = emulator("khepera2")
    go_deaf_while_driving(emulated.firmware)
    with emulated, controlling(emulated) as process:
        process.kill()
        assert "red: STOP NOT CONFIRMED" in process.stderr.readline()


def test_closing_stops_the_wheels_puts_the_leds_out_and_frees_the_port():
    with emulator("epuck1-asercom") as emulated:
        with connect(emulated.uri) as robot:
            set_going(robot, emulated.firmware)
            with pytest.raises(serial.SerialException):
                serial.Serial(parse(emulated.uri).place, exclusive=True)
        assert emulated.firmware.speeds == [0, 0]
        eventually(lambda: not emulated.firmware.leds)
        with connect(emulated.uri) as robot:
            assert robot.body.name == "epuck1"


def test_a_link_process_follows_its_robot_to_a_new_device_name():
    """Or the robot that gets the old name would be refused as in use, and this one could not be found."""
    with emulator("khepera2", faults=FaultRates(disconnect=1e-12)) as emulated, connect(emulated.uri) as robot:
        link, before = link_process(emulated.uri), address(parse(emulated.uri))
        emulated.cable.unplugged = True
        eventually(lambda: not emulated.cable.unplugged)
        set_going(robot, emulated.firmware)
        expected = sorted([before, address(parse(emulated.uri))])  # this controller's connection, and the listener
        eventually(lambda: sorted(end.laddr for end in link.net_connections("unix") if end.laddr) == expected)


def test_a_port_that_another_program_holds_is_refused():
    with (
        emulator("khepera2") as emulated,
        serial.Serial(parse(emulated.uri).place, exclusive=True),
        pytest.raises(PortError, match="another program has it open"),
    ):
        connect(emulated.uri)


def test_a_second_controller_is_refused():
    with emulator("khepera2") as emulated, connect(emulated.uri) as first:
        with pytest.raises(LinkError, match="in use by another swarmloop command"):
            connect(emulated.uri)
        set_going(first, emulated.firmware)


def test_waiting_keeps_a_command_in_force_and_sleeping_does_not(caplog):
    with emulator("khepera3") as emulated, connect(emulated.uri) as robot:

        def lasts_a_wait():
            set_going(robot, emulated.firmware)
            robot.wait(0.7)
            return any(emulated.firmware.speeds)

        eventually(lasts_a_wait)  # a loaded machine can make any one wait late
        eventually(lambda: not any(emulated.firmware.speeds))
        robot.read(set())
        assert robot.health.interventions
        assert "was stopped for a moment" in caplog.text


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_wheels_stop_if_the_link_process_itself_is_ended(ending):
    with emulator("epuck2-asercom2") as emulated, connect(emulated.uri) as robot:
        set_going(robot, emulated.firmware)
        link_process(emulated.uri).send_signal(ending)
        with pytest.raises(PortError, match="died, and the robot was stopped"):
            eventually(lambda: robot.drive(FORWARD) is None)
        assert emulated.firmware.speeds == [0, 0]


@pytest.mark.parametrize("name", ["epuck2-asercom2", "epuck2-wifi", "khepera2"])
def test_a_dropped_connection_is_reopened_and_shows_in_the_health(name):
    with emulator(name, faults=FaultRates(disconnect=1e-12)) as emulated, connect(emulated.uri) as robot:
        set_going(robot, emulated.firmware)
        emulated.cable.unplugged = True
        eventually(lambda: robot.read({"proximity"}) and robot.health.reconnects)
        assert emulated.firmware.speeds == [0, 0]
        set_going(robot, emulated.firmware)
        time.sleep(0.02)
        health = robot.health
        assert health.errors and health.last_error and health.rate_hz > 0 and health.silent_s >= 0.02


def test_a_robot_that_is_gone_makes_closing_an_error():
    with emulator("khepera2") as emulated:
        go_deaf_while_driving(emulated.firmware)
        with pytest.raises(StopError, match=parse(emulated.uri).place), connect(emulated.uri) as robot:
            robot.drive(Command())
            robot.drive(Command(0.016, 0.016))


def test_a_khepera4s_port_stays_open_between_commands_until_it_is_released():
    with emulator("khepera4") as emulated:
        emulated.firmware.crashes_on_close = True
        for _ in range(2):
            with connect(emulated.uri) as robot:
                set_going(robot, emulated.firmware)
            assert (emulated.firmware.speeds, emulated.firmware.crashed) == ([0, 0], False)
        assert release(parse(emulated.uri))
        eventually(lambda: emulated.firmware.crashed and not link_process(emulated.uri))
        assert not release(parse(emulated.uri))


def test_the_wheels_stop_if_the_link_process_is_ended_while_it_is_stopping_them():
    with emulator("khepera2") as emulated:
        firmware, feed, missed = emulated.firmware, emulated.firmware.feed, []
        drive = [sys.executable, "-P", "-m", "tools", "drive", emulated.uri, "--left", "0.02", "--seconds", "60"]
        with subprocess.Popen(drive, stderr=subprocess.DEVNULL) as controller:
            eventually(lambda: any(firmware.speeds))
            link = link_process(emulated.uri)

            def lose_the_first_stop(data):
                if missed or b"D,0,0" not in data:
                    return feed(data)
                missed.append(data)
                link.terminate()
                return b""

            firmware.feed = lose_the_first_stop
            controller.kill()
        eventually(lambda: missed and not any(firmware.speeds))
