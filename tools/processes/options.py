"""The options of `run` that spread a swarm over processes and physical robots."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ProcessOptions:
    """Each field is a flag of `run`, and a keyword of `swarmloop.run`."""

    processes: bool = False

    @property
    def wanted(self) -> bool:
        return self.processes


def process_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return command
