"""`swarmloop.parallel_env`: a swarm's world behind PettingZoo's parallel API."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array, f32
from hal.ports import USUAL_NEEDS
from onboard.plugins.files import Paths, Plugin, using
from onboard.snapshot import Snapshot
from sim.world import World
from tools.studies.swarm.film.drawing import Drawing
from tools.studies.swarm.film.moment import Moment
from tools.studies.swarm.learning import LearnersWorld, following_seed, load_for_learning
from tools.studies.swarm.scenario import Scenario
from tools.studies.swarm.starts import OtherRooms
from tools.view.painter import Painter

try:
    from gymnasium.logger import warn
    from gymnasium.spaces import Box
    from pettingzoo import ParallelEnv
except ImportError:
    raise ImportError("parallel_env needs PettingZoo: in swarmloop's folder, pip install '.[pettingzoo]'.") from None

ByAgent = dict[str, Any]
_SAVE_EVERY = 256
_PICTURE_WIDTH = 640


class SwarmEnv(ParallelEnv):  # type: ignore[misc]
    def __init__(self, scenario: Scenario, plugins: list[Plugin], max_cycles: int, render_mode: str | None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise UserError(f"render_mode is {render_mode!r}: give 'rgb_array' or None.")
        self.metadata = {"name": "swarmloop_v0", "render_modes": ["rgb_array"], "render_fps": 1 / scenario.tick_s}
        self.render_mode = render_mode
        self.scenario, self.max_cycles, self._plugins = scenario, max_cycles, plugins
        self.possible_agents = [f"robot_{index}" for index in range(scenario.robots.count)]
        self.agents: list[str] = []
        self._learners, count = LearnersWorld(scenario, plugins, 1), scenario.robots.count
        spaces = {agent: self._learners.spaces() for agent in self.possible_agents}
        self.observation_spaces = {agent: observed for agent, (observed, _) in spaces.items()}
        self.action_spaces = {agent: acted for agent, (_, acted) in spaces.items()}
        low, high = [0, 0, -np.pi], [scenario.arena.width, scenario.arena.height, np.pi]
        self.state_space = Box(np.full((count, 3), low, f32), np.full((count, 3), high, f32))
        self.np_random = np.random.default_rng()
        """For wrappers. The world's own draws are keyed by the episode's seed."""
        self._seed, self._seeded = 0, False
        # A dict is copied much more quickly than it is filled.
        self._no_rewards, *self._flags = (dict.fromkeys(self.possible_agents, value) for value in (0.0, False, True))
        self._painter: tuple[Drawing, Painter] | None = None
        # A world is saved between an act and an observe, but is copied after the observe. So a copy starts from the
        # last save, and repeats the steps since.
        self._saved: Snapshot = {}
        self._actions_since: list[Array] = []

    def __getstate__(self) -> dict[str, Any]:
        sources = [(plugin.path, plugin.files) for plugin in self._plugins]
        return vars(self) | {"_plugins": sources, "_learners": None, "_painter": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _plugins=[Plugin(*source) for source in state["_plugins"]])
        self._learners = LearnersWorld(self.scenario, self._plugins, 1)
        if self._saved:
            self._begin()
            learners = self._learners
            learners.world.restore(self._saved)
            learners.observe()
            for shares in self._actions_since:
                learners.act(shares)
                learners.observe()

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: object = None) -> tuple[ByAgent, ByAgent]:
        """Once a seed has been given, each episode follows from the last. Until then, they are unpredictable."""
        if seed is not None:
            self._seed, self._seeded = int(seed) % 2**63, True
        else:
            self._seed = following_seed(self._seed if self._seeded else None)
        self._begin()
        self.agents, self.np_random = self.possible_agents.copy(), np.random.default_rng(self._seed % 2**64)
        return self._observe(), {agent: {} for agent in self.agents}

    def _begin(self) -> None:
        episode = np.array([self._seed]), np.array([True])
        try:
            self._learners.reset(*episode)
        except OtherRooms:
            self._learners = LearnersWorld(self.scenario.model_copy(update={"seed": self._seed}), self._plugins, 1)
            self._learners.reset(*episode)

    def _observe(self) -> ByAgent:
        if (world := self._learners.world).tick % _SAVE_EVERY == 0:
            self._saved, self._actions_since = world.save(), []
        observations: ByAgent = self._no_rewards.copy()
        observations.update(zip(self.possible_agents, self._learners.observe()[0], strict=False))
        return observations

    def _shares(self, actions: Mapping[str, Any]) -> Array:
        try:
            shares = np.array([actions[agent] for agent in self.agents], f32)
        except KeyError as missing:
            raise UserError(f"There is no action for {missing}: give one for each of env.agents.") from None
        except (TypeError, ValueError):
            shares = np.zeros(0, f32)
        if shares.shape != (len(self.agents), 2) or not np.isfinite(shares).all():
            raise UserError("An action is not two finite numbers: give the left and right wheel's, from -1 to 1.")
        return shares

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        learners, agents = self._learners, self.agents
        if not agents:
            raise UserError("No episode is under way: call reset() first.")
        learners.act(shares := self._shares(actions))
        self._actions_since.append(shares)
        observations, rewards = self._observe(), self._no_rewards.copy()
        earned = learners.rewards()[0]
        for robot in np.flatnonzero(earned).tolist():
            rewards[agents[robot]] = earned.item(robot)
        done, over = bool(learners.done()[0]), bool(learners.world.tick >= self.max_cycles)
        if done or over:
            self.agents = []
        return observations, rewards, self._flags[done].copy(), self._flags[over].copy(), {a: {} for a in agents}

    def state(self) -> Array:
        """(robots, 3): x, y and heading."""
        return self._begun().poses()

    def _begun(self) -> World:
        if not self._saved:
            raise UserError("There is no world yet: call reset() first.")
        return self._learners.world

    def render(self) -> Array | None:
        """(height, width, 3) bytes of red, green and blue."""
        if self.render_mode is None:
            warn("There is nothing to render: give parallel_env render_mode='rgb_array'.")
            return None
        if self._painter is None:
            with using(self._plugins):
                self._painter = (drawing := Drawing(self.scenario)), Painter(drawing.stage, _PICTURE_WIDTH)
        drawing, painter = self._painter
        return np.array(painter.paint(drawing.frame([self._moment()], None, None)))

    def _moment(self) -> Moment:
        world = self._begun()
        robots = np.column_stack([world.poses(), np.zeros(world.count)])
        return Moment(tick=world.tick, robots=robots, pucks=world.pucks(), heard=np.zeros((0, 2), int))


def parallel_env(
    scenario: str | Path = "monee",
    *,
    settings: Mapping[str, Any] | None = None,
    plugin: Paths = (),
    senses: Sequence[str] = USUAL_NEEDS,
    max_cycles: int = 1000,
    render_mode: str | None = None,
) -> SwarmEnv:
    """A swarm scenario as a PettingZoo parallel environment. An episode lasts `max_cycles` ticks."""
    return SwarmEnv(*load_for_learning(scenario, settings, plugin, senses), max_cycles, render_mode)
