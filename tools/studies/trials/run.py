"""One run of off-line evolution, and its files."""

from contextlib import closing
from typing import Any

import numpy as np

from hal.exact.rules import Array
from tools.core.files import replacing, write_csv, write_text
from tools.core.picture import CROWD
from tools.core.run.folder import RunFolder
from tools.core.run.options import Options
from tools.core.run.progress import Progress
from tools.core.run.watcher import Watcher
from tools.core.scenario.load import changed
from tools.core.scenario.stored import stored_table
from tools.core.scenario.write import to_toml
from tools.core.stats import mean_interval
from tools.evolve.loop import State, evolve
from tools.studies.swarm import build
from tools.studies.swarm.saved import save_population
from tools.studies.swarm.trials import Trials
from tools.studies.trials.archive import filled_cells
from tools.studies.trials.episode import start_episode
from tools.studies.trials.scenario import Scenario
from tools.studies.trials.search import TrialsSearch

_PATH_POINTS, _MOST_PATHS, _MOST_SEEDS = 400, 48, 8
_TICKS_A_CALL = 1000  # compiled code does not see Ctrl-C
_EPISODE = "# An episode of best.json: `swarmloop run` this file with any --seed, and --watch or --processes."


def check(scenario: Scenario) -> None:
    build.check(scenario.episode())


def warm_up(scenario: Scenario) -> None:
    search = TrialsSearch(changed(scenario, {"evolution.episodes": 1, "evolution.population": 16}), 1)
    search.step(search.start(), 1)


def run(
    scenario: Scenario, folder: RunFolder, options: Options, progress: Progress, viewer: Watcher | None
) -> dict[str, Any]:
    settings, search = scenario.evolution, TrialsSearch(scenario, options.threads)
    state = evolve(search, settings.generations, scenario, folder, progress, viewer, search.has_reached_target)
    trials, finalists, seeds = search.trials, search.finalists(state), range(1, settings.test_episodes + 1)
    (scores,) = search.scores(finalists[:1], seeds)
    trials.save(finalists[0], folder / "best.json")
    save_population(folder / "population.json", trials.scenario, finalists)
    write_csv(folder / "episodes.csv", ["seed", "score"], zip(seeds, scores.tolist(), strict=True))
    _save_episode(trials, folder)
    _save_paths(trials, finalists[0], state, folder)
    score, *interval = map(float, mean_interval(scores))
    summary = {
        "score": score,
        "interval": interval,
        "training_score": float(state["best_score"]),
        "generations": int(state["generation"]),
        "evaluations": int(state["generation"]) * settings.population,
    }
    if settings.target is not None:
        summary["reached_target"] = search.has_reached_target(state)
    if "elites" in state:
        _save_archive(state, folder)
        summary["coverage"] = len(filled_cells(state)) / len(state["elites"])
        summary["mean_elite_score"] = float(np.nanmean(state["elite_scores"]))
    return summary


def _save_episode(trials: Trials, folder: RunFolder) -> None:
    evolution = trials.scenario.evolution.model_copy(update={"initial": "best.json"})
    name = f"{trials.scenario.name:.90}-best"
    episode = trials.scenario.model_copy(update={"evolution": evolution, "name": name, "seed": 1})
    write_text(folder / "episode.toml", f"{_EPISODE}\n\n{to_toml(episode, stored_table(episode))}")


def _save_archive(state: State, folder: RunFolder) -> None:
    cells = filled_cells(state)
    genomes, scores, descriptors = (state[name][cells] for name in ("elites", "elite_scores", "elite_descriptors"))
    with replacing(folder / "archive.npz") as file:
        np.savez(file, genomes=genomes, scores=scores, descriptors=descriptors)


def _save_paths(trials: Trials, best: Array, state: State, folder: RunFolder) -> None:
    """For the report, which must do without the plugins: (episodes, points, robots, 3) of the best and of elites.

    Pucks, and what a supervisor changes, differ from seed to seed. With those, it has the end of a single episode.
    """
    ticks, episodes = trials.scenario.ticks, max(1, _MOST_PATHS // trials.robots)
    every, elites = ticks if trials.robots > CROWD else -(-ticks // _PATH_POINTS), np.zeros((0, len(best)))
    if "elites" in state:
        cells = filled_cells(state)
        elites = state["elites"][cells[:: -(-len(cells) // episodes)]]
    changes = trials.scenario.supervised or any(task.pucks for task in trials.scenario.tasks.values())
    own = trials.run([best], range(1, (1 if changes else min(_MOST_SEEDS, -(-episodes // 4))) + 1), trace=every)
    end = _end_of_episode(trials, best, int(own.ticks.item())) if changes else {}
    others = trials.run(elites, [1], trace=every) if len(elites) else None
    with replacing(folder / "paths.npz") as file:
        paths = np.concatenate([own.trace[0], own.poses[0, :, None]], axis=1)
        np.savez(file, best=paths, elites=others.trace[:, 0] if others else paths[:0], **end)


def _end_of_episode(trials: Trials, genome: Array, ticks: int) -> dict[str, Any]:
    with closing(start_episode(trials.scenario.model_copy(update={"seed": 1}), genome)) as engine:
        while engine.world.tick < ticks and not engine.ended:
            engine.advance(min(ticks, engine.world.tick + _TICKS_A_CALL))
        supervisor = {name: table for name, table in engine.save().items() if name.startswith("supervisor")}
        return {"pucks": engine.world.pucks(), **supervisor}
