"""Users' own code against the built-in network, through `swarmloop.run`. Rates are per CPU second, best of three."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import swarmloop
from benchmarks.timing import COMMAND, EXAMPLES, Row, cost_of

_ONE_GENERATION = ["--set", "evolution.generations=1"]
_NEST = {"tasks.green.reward": "in_nest", "evolution.selection": "market"}


@swarmloop.reward
def _by_the_crowd(swarm: Any) -> Any:
    return swarm.x > swarm.x.mean()


class _Census(swarmloop.Supervisor):  # type: ignore[misc]
    def step(self, world: Any) -> None:
        world.log(east=world.x.mean())


def _seconds(scenario: str, ticks: int, **how: Any) -> tuple[float, int]:
    with tempfile.TemporaryDirectory(prefix="swarmloop-") as scratch:
        began = time.process_time()
        run = swarmloop.run(scenario, ticks=ticks, out=scratch, report=False, threads=1, **how)
        return time.process_time() - began, run.summary["robots"]


def _rate(scenario: str, ticks: int, example: Any = None, settings: dict[str, Any] | None = None) -> float:
    """Whole runs, with their set-up and files, after one that compiles."""
    how = {"plugin": EXAMPLES / f"{example}.py" if isinstance(example, str) else example or [], "settings": settings}
    _seconds(scenario, 1, **how)
    seconds, robots = min(_seconds(scenario, ticks, **how) for _ in range(3))
    return robots * ticks / seconds


def _environment(steps: int = 5000) -> tuple[float, float]:
    """Robot-steps a second, and seconds for a reset."""
    env = swarmloop.parallel_env("monee", max_cycles=steps)
    actions = dict.fromkeys(env.reset()[0], np.array([0.5, 0.6], np.float32))
    env.step(actions)
    began = time.process_time()
    env.reset()
    ready = time.process_time()
    while env.agents:
        env.step(actions)
    return steps * len(actions) / (time.process_time() - ready), ready - began


def _vector_environment(scenario: str, episodes: int, **how: Any) -> float:
    """Robot-steps a second over two rounds of episodes, with their resets."""
    envs = swarmloop.vector_env(scenario, episodes, **how)
    envs.reset(seed=1)
    envs.step(actions := envs.action_space.sample())
    began, steps = time.process_time(), 2 * envs.max_cycles
    for _ in range(steps):
        envs.step(actions)
    return steps * envs.num_envs / (time.process_time() - began)


def _first_runs() -> Iterator[Row]:
    """By the clock: how much longer a first run takes than the second, when only `monee` has been run before."""
    with tempfile.TemporaryDirectory() as scratch:
        cost_of([*COMMAND, "run", "monee", "--ticks", 1], SWARMLOOP_CACHE=f"{scratch}/monee")
        for name, example, more in (
            ("an array controller", "perceptron", []),
            ("a reward and a selection scheme", "nest", []),
            ("EvoStick, with sliding, noise, three senses and trials", "evostick", _ONE_GENERATION),
        ):
            cache, files = shutil.copytree(f"{scratch}/monee", f"{scratch}/{example}"), EXAMPLES / example
            command = [*COMMAND, "run", f"{files}.toml", "--plugin", f"{files}.py", "--ticks", 10, *more]
            first, second = (cost_of(command, SWARMLOOP_CACHE=cache).seconds for _ in range(2))
            yield f"Compiling {name}", f"{first - second:.1f} s", "under 5 s", first - second < 5


def measure() -> Iterator[Row]:
    yield from _first_runs()
    for scenario, robots, ticks in (("monee", "100", 10_000), ("monee-10k", "10,000", 200)):
        plain = _rate(scenario, ticks, "wander")
        yield f"Plain controller, {robots} robots", f"{plain:,.0f} robot-steps/s", "at least 200,000", plain >= 200_000
        network, own = (_rate(scenario, 40 * ticks, example) for example in (None, "perceptron"))
        figure = f"{own / network:.2f} of the built-in network's speed"
        yield f"Array form, {robots} robots", figure, "at least 0.5", own >= network / 2
    yield "Own selection scheme, 100 robots", f"{_rate('monee', 100_000, 'nest'):,.0f} robot-steps/s", "none", True
    share = _rate("monee", 400_000, "nest", _NEST) / _rate("monee", 400_000)
    yield "Own reward, compiled, 100 robots", f"{share:.2f} of the speed", "at least 0.9", share >= 0.9
    rate = _rate("monee", 20_000, _by_the_crowd, {"tasks.green.reward": "_by_the_crowd"})
    yield "Own reward in Python, 100 robots", f"{rate:,.0f} robot-steps/s", "none", True
    for scenario, robots, ticks in (("monee", "100", 400_000), ("monee-10k", "10,000", 8000)):
        share = _rate(scenario, ticks, _Census) / _rate(scenario, ticks)
        yield (
            f"A supervisor every 1,000 ticks, {robots} robots",
            f"{share:.2f} of the speed",
            "at least 0.9",
            share >= 0.9,
        )
    steps, reset = _environment()
    yield "PettingZoo, 100 robots", f"{steps:,.0f} robot-steps/s, {1000 * reset:.1f} ms a reset", "none", True
    maze = EXAMPLES / "kheperax"
    for name, rate in {
        "1,024 of Kheperax's mazes": _vector_environment(
            f"{maze}.toml", 1024, plugin=f"{maze}.py", senses=["lasers.distance"]
        ),
        "64 of monee-epuck": _vector_environment("monee-epuck", 64),
    }.items():
        yield f"Vector environment, {name}", f"{rate:,.0f} robot-steps/s", "at least a million", rate >= 1e6
