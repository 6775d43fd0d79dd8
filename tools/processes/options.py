"""The options of `run` that spread a swarm over processes and physical robots."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from hal.errors import UserError


@dataclass(frozen=True)
class ProcessOptions:
    """Each field is a keyword of `swarmloop.run`, and each but the last is a flag of `run`."""

    processes: bool = False
    realtime: bool = False
    robot: str | Sequence[str] = ()
    fleet: str | Path | None = None
    tracker: str | None = None
    listen: str | None = None
    guests: int | None = None
    on_fault: Callable[[str], None] | None = None
    """Told of each of the summary's `faults`."""

    @property
    def by_the_clock(self) -> bool:
        """A physical robot does not wait for a simulation, so anything to do with one means real time."""
        return any((self.realtime, self.robot, self.fleet, self.tracker, self.listen, self.guests))

    @property
    def wanted(self) -> bool:
        return self.processes or self.by_the_clock

    def check_study(self, study: str) -> None:
        if self.wanted and study != "swarm":
            flag = next(field.name for field in fields(ProcessOptions) if getattr(self, field.name))
            raise UserError(
                f"--{flag} is for swarms, and this is a {study} scenario: drop it, "
                "and put the result on a robot with `swarmloop deploy`."
            )


_FLAGS = (
    click.option("--processes", is_flag=True, help="One process for each robot, in lockstep, talking over ZeroMQ."),
    click.option("--realtime", is_flag=True, help="The same, paced by the clock. The next five imply it."),
    click.option("--robot", multiple=True, metavar="URI", help="A physical robot, by URI or fleet name. Repeatable."),
    click.option("--fleet", type=click.Path(dir_okay=False, path_type=Path), help="A file of physical robots."),
    click.option("--tracker", metavar="HOST:PORT", help="Take physical robots' poses from this publisher."),
    click.option("--listen", metavar="HOST:PORT", help="Let robots on other hosts `join` here, with the run's key."),
    click.option("--guests", type=click.IntRange(1), metavar="N", help="How many will join. [default: 1]"),
)


def process_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give `run` the flags. A run in real time carries on through faults, and fails once its results are saved."""

    @functools.wraps(command)
    def judged(**given: Any) -> None:
        faults: list[str] = []
        command(**given, on_fault=faults.append)
        if faults:
            raise UserError(f"The results are saved, but the run had a fault. {faults[-1]}")

    return functools.reduce(lambda decorated, flag: flag(decorated), reversed(_FLAGS), judged)
