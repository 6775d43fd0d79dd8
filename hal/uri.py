"""Robot addresses. The scheme picks a back end from the `swarmloop.robots` entry points."""

from collections.abc import Collection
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

    def allow(self, *keys: str) -> None:
        """Refuse any other option."""
        for key in self.options.keys() - set(keys):
            raise UserError(f"In {self.text}, {key} is not a known option: {suggest(key, keys)}")

    def whole(self, key: str, default: int, low: int, high: int) -> int:
        text = self.options.get(key, str(default))
        if not (text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
            raise UserError(f"In {self.text}, {key} should be a whole number from {low} to {high}.")
        return int(text)

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        if key in self.options and self.options[key].lower() not in choices:
            raise UserError(f"In {self.text}, {key} is not known: {suggest(self.options[key], choices)}")
        return self.options[key].lower() if key in self.options else None


def parse(text: str) -> Uri:
    scheme, found, rest = text.strip().partition("://")
    if not found:
        raise UserError(f"{text!r} is not a robot's address: write it like sim://epuck2 or epuck:///dev/rfcomm0.")
    place, _, query = rest.partition("?")
    options = {key.strip().lower(): value.strip() for key, value in parse_qsl(query, keep_blank_values=True)}
    return Uri(text.strip(), scheme.lower(), unquote(place), options)


def connect(text: str, tick_s: float = TICK_S, max_speed: float | None = None) -> Robot:
    """The robot at an address. A back end is a function with these arguments, but for a parsed `Uri`."""
    uri = parse(text)
    back_ends = entry_points(group="swarmloop.robots")
    if uri.scheme not in back_ends.names:
        raise UserError(f"No driver is installed for {uri.scheme}:// in {text}: {suggest(uri.scheme, back_ends.names)}")
    robot: Robot = back_ends[uri.scheme].load()(uri, tick_s, max_speed)
    return robot
