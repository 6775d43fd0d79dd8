"""From moments of a swarm to frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hal.exact.rules import Array
from hal.robot import LED_BODY, LED_RING
from sim.tasks.pucks import AWAY
from tools.core.picture import ACTIVE, CROWD, HUES, INACTIVE, PALETTE, Frame, Layer, Panel, Stage, facts, hues, plot
from tools.studies.swarm import build, wording
from tools.studies.swarm.film.inspector import Inspector
from tools.studies.swarm.film.moment import Moment
from tools.studies.swarm.film.rays import ray_layers
from tools.studies.swarm.film.scenery import changing_scenery, fixed_scenery, scenery
from tools.studies.swarm.scenario import Scenario

_TRAIL_TICKS = 40
_RADII_PER_S = 24  # a speed that the eye follows with ease
_SIGNAL_TICKS = 12  # for a dot to go from sender to receiver


def bare_stage(scenario: Scenario) -> Stage:
    """All of the stage that can be known without the scenario's plugins."""
    body = scenario.design.body
    step = min(body.top_speed, scenario.robots.max_speed or np.inf) * scenario.tick_s
    rate = round(min(_RADII_PER_S * body.radius / step, 6 / scenario.tick_s), 1)
    return Stage(title=scenario.name, layers=scenery(scenario), radius=body.radius, tick_s=scenario.tick_s, rate=rate)


def puck_layers(scenario: Scenario, pucks: Array) -> list[Layer]:
    tasks = scenario.tasks
    groups = np.split(pucks, np.cumsum([task.pucks for task in tasks.values()], dtype=int))
    return [
        Layer(
            f"{name} pucks",
            "discs",
            places[places[:, 0] > AWAY],
            hue,
            size=task.radius,
            opacity=0.7,
            above=task.handling == "carry",
        )
        for (name, task), places, hue in zip(tasks.items(), groups, hues(list(tasks)), strict=False)
        if task.pucks
    ]


class Drawing:
    """A frame depends on nothing but the moments that it is given."""

    def __init__(self, scenario: Scenario, physical: Sequence[int] = (), realtime: bool = False) -> None:
        self._scenario, self._program = scenario, build.program(scenario)
        self._inspector, evolves = Inspector(scenario, self._program, realtime), self._program.broadcasts
        about = wording.about(scenario, evolves)
        self.stage = replace(bare_stage(scenario), about=about, inactive="egg" * evolves, physical=physical)
        self._first_setup = build.setup(scenario) if scenario.supervised else None
        if self._first_setup:
            self.stage = replace(self.stage, layers=fixed_scenery(scenario))
        self.history = _TRAIL_TICKS + 1 if scenario.robots.count <= CROWD else 1
        """How many moments a frame can use."""

    def frame(self, moments: Sequence[Moment], robot: int | None, state: Mapping[str, Array] | None) -> Frame:
        """The last of some consecutive moments. `state` is the engine's snapshot just after it, if there is one."""
        moment, evolves = moments[-1], self._program.broadcasts
        trails = np.stack([one.robots[:, :2] for one in moments], axis=1) if len(moments) > 1 else np.zeros((0, 2, 2))
        layers = [
            *(changing_scenery(self._scenario, moment.setup or self._first_setup) if self._first_setup else ()),
            Layer("trails", "lines", trails, PALETTE["robot"], size=self.stage.radius / 2, opacity=0.3, glides=True),
            *puck_layers(self._scenario, moment.pucks),
            *(self._broadcasts(moment) if evolves else ()),
            *self._messages(moment),
            *self._leds(moment),
            *self._batteries(moment),
        ]
        if robot is None or robot >= len(moment.robots):
            return Frame(moment.tick, moment.robots, layers, [self._lately(moments)] if evolves else ())
        if moment.inputs is not None:
            layers += ray_layers(self._program, moment.robots[robot, :3], moment.inputs[:, robot])
        return Frame(moment.tick, moment.robots, layers, self._inspector.panels(moment, robot, state), selected=robot)

    def _heard(self, moment: Moment) -> Array:
        if self._scenario.evolution.eggs == "wait" or self._scenario.evolution.program != "eggs":
            return np.asarray(moment.heard[moment.robots[moment.heard[:, 1], 3] == ACTIVE])
        return moment.heard

    def _broadcasts(self, moment: Moment) -> list[Layer]:
        heard, radius = self._heard(moment), self.stage.radius
        ends = moment.robots[heard[:, ::-1], :2]
        dots = ends[:, 0] + ((moment.tick + heard[:, 1:]) % _SIGNAL_TICKS / _SIGNAL_TICKS) * (ends[:, 1] - ends[:, 0])
        return [
            Layer("genomes on air", "lines", ends, PALETTE["radio"], size=radius / 4, opacity=0.6),
            Layer("genomes on air", "discs", dots, PALETTE["radio"], radius / 2),
        ]

    def _messages(self, moment: Moment) -> list[Layer]:
        """A line from each robot to where it hears each neighbour, which noise and delay may put off the mark."""
        if moment.neighbours is None:
            return []
        robots, (slot, robot) = moment.robots, np.nonzero(np.isfinite(moment.neighbours[..., 0]))
        way = moment.neighbours[slot, robot] @ (1, 1j) * np.exp(1j * robots[robot, 2])
        ends = np.stack([robots[robot, :2], robots[robot, :2] + np.c_[way.real, way.imag]], axis=1)
        return [Layer("messages", "lines", ends, HUES["purple"], opacity=0.4)]

    def _leds(self, moment: Moment) -> list[Layer]:
        """A ring for the ring of LEDs, and a glow for the body's. Each has a point for every robot, to glide."""
        if moment.leds is None or len(moment.robots) > CROWD:
            return []
        leds, places = moment.leds, moment.robots[:, :2]
        ring, body = (np.where(leds[:, None] & led, places, np.nan) for led in (LED_RING, LED_BODY))
        return [
            Layer("LEDs", "glows", body, HUES["cyan"], 2.4 * self.stage.radius, glides=True),
            Layer("LEDs", "rings", ring, HUES["cyan"], size=1.2 * self.stage.radius, opacity=0.7, glides=True),
        ]

    def _batteries(self, moment: Moment) -> list[Layer]:
        """A gauge under each robot."""
        if moment.charge is None or len(moment.robots) > CROWD:
            return []
        radius = self.stage.radius
        left = moment.robots[:, :2] - (radius, 1.7 * radius)
        whole, charged = (
            np.stack([left, left + np.outer(share, (2 * radius, 0))], axis=1)
            for share in (np.ones(len(left)), moment.charge)
        )
        return [
            Layer("batteries", "lines", whole, PALETTE["wall"], radius / 3, glides=True, above=True),
            Layer("batteries", "lines", charged, HUES["yellow"], radius / 3, glides=True, above=True),
        ]

    def _lately(self, moments: Sequence[Moment]) -> Panel:
        lines = {
            "eggs": [(one.robots[:, 3] == INACTIVE).sum() for one in moments],
            "genomes on air": [len(self._heard(one)) for one in moments],
        }
        if len(moments) == 1:
            return facts("Now", {name: f"{counts[0]:,}" for name, counts in lines.items()})
        ago = np.arange(1 - len(moments), 1)
        return {"title": "Lately", "plot": plot("", "ticks from now", ago, lines, [PALETTE["egg"], PALETTE["radio"]])}
