"""What every robot of a swarm has on board, as plain data.

It is apart from the scenario because the schema's libraries would take a robot process from 30 MB to 55 MB.
"""

from functools import partial
from typing import Any, NamedTuple

from hal.bodies import BODIES, Body
from hal.rules import f32
from onboard import selection
from onboard.brain import Brain
from onboard.life import Cycle, Species
from onboard.machine_brain import MachineBrain
from onboard.network import Network


class Kit(NamedTuple):
    """Each field is a scenario's setting, or a table of them, already checked. `tools.processes.briefing` makes it."""

    seed: int
    tick_s: float
    robots: int
    model: str
    max_speed: float | None
    delay: int
    premiums: dict[str, float]
    controller: dict[str, Any]
    fsm: dict[str, Any]
    evolution: dict[str, Any]

    @property
    def body(self) -> Body:
        return BODIES[self.model]

    def species(self) -> Species:
        """The plugins that it names must be in use."""
        rules = self.evolution
        ticks = rules["life_ticks"], rules["egg_ticks"]
        cycle = Cycle(self.seed, self.robots, *ticks, rules["eggs"] == "wait", f32(rules["specialisation"]))
        return Species(self._brain(), cycle, self._selection(), len(self.premiums), rules["pool_size"])

    def _brain(self) -> Brain:
        settings, tasks, mutation = self.controller, list(self.premiums), self.evolution["mutation"]
        if settings["kind"] == "network":
            return Network(self.body, len(tasks), settings["hidden"], settings["outputs"] == "wheels", mutation)
        if settings["kind"] == "fsm":
            return MachineBrain(self.body, tasks, **self.fsm)
        from tools.plugins import arrays, files, interface, plain

        part = files.parts("controller")[settings["kind"]]
        kind = arrays.ArrayBrain if issubclass(part.code, interface.ArrayController) else plain.PlainBrain
        return kind(part, self.body, self.tick_s, mutation)

    def _selection(self) -> selection.Selection:
        name = self.evolution["selection"]
        if name == "random":
            return selection.at_random
        if name in ("market", "no-market"):
            premiums = list(self.premiums.values())
            return partial(selection.by_credits, premiums, name == "market", self.evolution["pressure"])
        from tools.plugins import files, hooks

        return partial(hooks.selecting, files.parts("selection")[name])
