"""The Khepera's line protocol. The same letter means different things to different models.

A reply has no checksum, so its letter, its number of fields and their range are all checked.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from hal.bodies import BODIES, Body
from hal.drivers.wire import Exchange, LinkError, in_range
from hal.robot import LED_BODY, LED_RING

BANNER = re.compile(rb"KHEPERA|Khepera3 OS|Serial Communication|Communication Protocol")
END_LINE = b"\n"
_LINE = re.compile(rb"[^\n]*\n")
_FIELDS = re.compile(rb"([a-z])((?:,(?:0|-?[1-9][0-9]{0,9}))*)\r\n")
_LONG = -(2**31), 2**31 - 1


class Dialect(NamedTuple):
    ring: int
    """Sensors around the rim. Those after them look at the floor."""
    sensors: int
    full_scale: int
    counters: str
    prefix: str = ""
    """Marks a 32-bit argument."""
    stamps: tuple[int, ...] = (0,)
    """How many time stamps may follow the sensors."""
    light_letters: str = "o"
    """What the reply to O may start with."""


_CLASSIC = Dialect(ring=8, sensors=8, full_scale=1023, counters="H")
DIALECTS = {
    "khepera1": _CLASSIC,
    "khepera2": _CLASSIC,
    "khepera3": Dialect(
        ring=9, sensors=11, full_scale=4095, counters="R", prefix="l", stamps=(0, 1), light_letters="on"
    ),
    "khepera4": Dialect(ring=8, sensors=12, full_scale=1023, counters="R"),
}


def _version(reply: bytes) -> tuple[Body, str]:
    if found := re.fullmatch(rb"b,(\d\.\d+,\d\.\d+)\r\n", reply):
        return BODIES["khepera2"], found[1].decode()
    if found := re.fullmatch(rb"b,([A-Z],\d\d?)\r\n", reply):
        return BODIES["khepera4"], found[1].decode()
    if found := re.fullmatch(rb"b,((\d\d?),\d\d?)\r\n", reply):
        body = BODIES["khepera3"]
        old_gearing = replace(body, speed_step=1 / 144010, pulse=0.1288 / 2764)
        return (body if int(found[2]) >= 3 else old_gearing), found[1].decode()
    raise LinkError("the reply to B was not a Khepera's version")


VERSION = Exchange(b"B\n", _LINE, _version)
"""The only request that is safe on every model. It gives a II for a I, which the wire cannot tell apart."""


def _fields(reply: bytes, letters: str, counts: Container[int]) -> list[int]:
    found = _FIELDS.fullmatch(reply)
    if not found or found[1].decode() not in letters or found[2].count(b",") not in counts:
        raise LinkError(f"the reply to {letters[0].upper()} was malformed")
    return [int(field) for field in found[2].split(b",")[1:]]


def _query(request: str, counts: Container[int], low: int, high: int) -> Exchange[Sequence[int]]:
    letter = request[0].lower()
    return Exchange(f"{request}\n".encode(), _LINE, lambda reply: in_range(_fields(reply, letter, counts), low, high))


def _order(letter: str, *arguments: object) -> Exchange[list[int]]:
    request = ",".join(map(str, (letter, *arguments)))
    return Exchange(f"{request}\n".encode(), _LINE, lambda reply: _fields(reply, letter.lower(), (0,)))


SPEEDS = _query("E", (2,), *_LONG)
# For the III and IV alone: a I or II takes A as its gains.
RESET_MOTORS, END_DEMO = _order("M"), _order("A", 2)
CHARGE = Exchange(b"V,5\n", _LINE, lambda reply: in_range(_fields(reply, "v", (1, 2))[:1], 0, 100)[0] / 100)


def set_speeds(dialect: Dialect, left: int, right: int) -> Exchange[list[int]]:
    return _order("D", f"{dialect.prefix}{left}", f"{dialect.prefix}{right}")


@cache
def counters(dialect: Dialect) -> Exchange[Sequence[int]]:
    return _query(dialect.counters, (2,), *_LONG)


@cache
def infrared(dialect: Dialect, letter: str) -> Exchange[Sequence[int]]:
    """Proximity for N and ambient light for O: the ring's sensors, then the floor's."""
    letters = dialect.light_letters if letter == "O" else "n"
    counts = [dialect.sensors + stamps for stamps in dialect.stamps]

    def decode(reply: bytes) -> Sequence[int]:
        return in_range(_fields(reply, letters, counts)[: dialect.sensors], 0, dialect.full_scale)

    return Exchange(f"{letter}\n".encode(), _LINE, decode)


def light_layout(dialect: Dialect) -> Exchange[tuple[str, int]]:
    """The letter and the number of time stamps in the reply to O, on which the III's manual and server disagree.

    It fails on a Koala, which gives a Khepera's version but has more sensors.
    """
    counts = [dialect.sensors + stamps for stamps in dialect.stamps]

    def decode(reply: bytes) -> tuple[str, int]:
        return chr(reply[0]), len(_fields(reply, dialect.light_letters, counts)) - dialect.sensors

    return Exchange(b"O\n", _LINE, decode)


def set_leds(model: str, leds: int) -> list[Exchange[list[int]]]:
    ring, body = int(bool(leds & LED_RING)), int(bool(leds & LED_BODY))
    if model == "khepera4":  # red on both sides, green at the back
        return [_order("K", *(63 * ring, 0, 0) * 2, 0, 63 * body, 0)]
    letter = "K" if model == "khepera3" else "L"
    return [_order(letter, 0, ring), _order(letter, 1, body)]
