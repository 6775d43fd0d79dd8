"""The kinds of brain that a swarm's genome can describe, and their settings."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from hal.bodies import Body
from onboard.brain import Brain
from onboard.network import Network
from tools.typed import Section


class ControllerSettings(Section):
    kind: Literal["network"] = "network"
    """What the genome describes."""
    hidden: int = Field(default=0, ge=0, le=256)
    """Neurons in the network's hidden layer. With 0 it has none, as in the paper."""
    outputs: Literal["speed-turn", "wheels"] = "speed-turn"
    """What the network's two outputs set. The authors' code has speed-turn; their paper says wheels."""


class Design(NamedTuple):
    """All that a brain is built from, whether it comes from a scenario or from a saved controller."""

    controller: ControllerSettings
    body: Body
    tasks: Sequence[str]
    mutation: float = 0.0


def _network(design: Design) -> Brain:
    settings = design.controller
    return Network(design.body, len(design.tasks), settings.hidden, settings.outputs == "wheels", design.mutation)


BRAINS: dict[str, Callable[[Design], Brain]] = {"network": _network}


def build_brain(design: Design) -> Brain:
    return BRAINS[design.controller.kind](design)
