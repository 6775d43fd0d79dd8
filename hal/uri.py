"""Robot addresses. The scheme picks a back end from the `swarmloop.robots` entry points."""

from importlib.metadata import entry_points
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from hal.errors import UserError, suggest
from hal.robot import Robot

TICK_S = 0.1


class Uri(NamedTuple):
    text: str
    scheme: str
    place: str
    """A port, a host or a body's name."""
    options: dict[str, str]


def parse(text: str) -> Uri:
    scheme, found, rest = text.strip().partition("://")
    if not found:
        raise UserError(f"{text!r} is not a robot's address: write it like sim://epuck2 or epuck:///dev/rfcomm0.")
    place, _, query = rest.partition("?")
    return Uri(text, scheme.lower(), unquote(place), dict(parse_qsl(query, keep_blank_values=True)))


def connect(text: str, tick_s: float = TICK_S, max_speed: float | None = None) -> Robot:
    """The robot at an address. A back end is a function with these arguments, but for a parsed `Uri`."""
    uri = parse(text)
    back_ends = entry_points(group="swarmloop.robots")
    if uri.scheme not in back_ends.names:
        raise UserError(f"No driver is installed for {uri.scheme}:// in {text}: {suggest(uri.scheme, back_ends.names)}")
    robot: Robot = back_ends[uri.scheme].load()(uri, tick_s, max_speed)
    return robot
