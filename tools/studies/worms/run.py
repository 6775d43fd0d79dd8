"""One run of worms."""

from typing import Any

from tools.core.files import write_json
from tools.core.run.folder import RunFolder
from tools.core.run.options import Options
from tools.core.run.progress import Progress
from tools.core.run.watcher import Watcher
from tools.core.scenario.load import changed
from tools.evolve.loop import evolve
from tools.studies.worms.scenario import Scenario, write_gene
from tools.studies.worms.search import GaitSearch, diversity

GAIT_FORMAT = 1


def warm_up(scenario: Scenario) -> None:
    search = GaitSearch(changed(scenario, {"dish.beats": 1, "evolution.population": 4}))
    search.step(search.start(), 2)


def run(
    scenario: Scenario, folder: RunFolder, _options: Options, progress: Progress, viewer: Watcher | None
) -> dict[str, Any]:
    state = evolve(GaitSearch(scenario), scenario.evolution.generations, scenario, folder, progress, viewer)
    dna, distance = [write_gene(gene) for gene in state["dna"][0].tolist()], float(state["distances"][0])
    made_with = {"worm": scenario.worm.model_dump() | {"dna": dna}, "dish": scenario.dish.model_dump()}
    write_json(folder / "best.json", {"format": GAIT_FORMAT, "kind": "worm", "distance": distance, **made_with})
    return {
        "best_distance": distance,
        "mean_distance": float(state["distances"].mean()),
        "diversity": diversity(state["dna"]),
        "best_dna": dna,
    }


def headline(_scenario: Scenario, summary: dict[str, Any]) -> str:
    return (
        f"The best worm travels {summary['best_distance']:.3f} m, and the average one {summary['mean_distance']:.3f} m."
        f"\nIts gait: {', '.join(summary['best_dna'])}"
    )
