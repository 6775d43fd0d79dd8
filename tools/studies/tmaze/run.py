"""One T-maze run."""

from pathlib import Path
from typing import Any

from tools.core.run.folder import RunFolder
from tools.core.run.options import Options
from tools.core.run.progress import Progress
from tools.core.run.watcher import Watcher
from tools.evolve.loop import evolve
from tools.studies.tmaze.front import best, finalists, front
from tools.studies.tmaze.scenario import Scenario
from tools.studies.tmaze.search import MachineSearch


def machine_path(folder: RunFolder, states: int) -> Path:
    return folder / f"machine-{states}.json"


def warm_up(scenario: Scenario) -> None:
    search = MachineSearch(scenario)
    state = search.start()
    for generation in (1, 2):
        search.step(state, generation)


def run(
    scenario: Scenario, folder: RunFolder, _options: Options, progress: Progress, viewer: Watcher | None
) -> dict[str, Any]:
    state = evolve(MachineSearch(scenario), scenario.evolution.generations, scenario, folder, progress, viewer)
    by_size = finalists(scenario, state)
    members = front(by_size)
    for states in range(1, scenario.fsm.max_states + 1):  # a shorter run may have had another front
        machine_path(folder, states).unlink(missing_ok=True)
    for member in members:
        member.machine.save(machine_path(folder, member.states))
    chosen = best(members)
    chosen.machine.save(folder / "best.json")
    return {
        "best_states": chosen.states,
        "best_success": chosen.success,
        "front": [{"states": member.states, "success": member.success} for member in members],
        "by_size": [{"states": one.size, "success": one.success, "tested": one.tested} for one in by_size],
    }


def headline(_scenario: Scenario, summary: dict[str, Any]) -> str:
    rows = (
        f"{member['states']:6}  {member['success']:7.3f}{'  best.json' * (member['states'] == summary['best_states'])}"
        for member in summary["front"]
    )
    return "\n".join(["States  Success on fresh trials", *rows])
