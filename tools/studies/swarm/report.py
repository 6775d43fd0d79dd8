"""The report of a swarm's run."""

from collections.abc import Iterable

import numpy as np

from tools.core.files import read_numbers
from tools.core.picture import PALETTE, Frame, Layer
from tools.core.report.page import COLOURS, Page
from tools.core.report.series import Series
from tools.core.run.arm import FinishedRun
from tools.core.run.folder import RunFolder
from tools.core.stats import number
from tools.studies.swarm import wording
from tools.studies.swarm.analysis import (
    SLICE_TICKS,
    Columns,
    ending,
    pressures,
    rate,
    read_lives,
    settled_tick,
)
from tools.studies.swarm.film.drawing import bare_stage, puck_layers
from tools.studies.swarm.film.paths import read_paths
from tools.studies.swarm.plots import PRESSURE_CAPTION, curves, offspring_panels, pressure_curves
from tools.studies.swarm.scenario import Scenario
from tools.studies.swarm.supervision.changes import as_left
from tools.studies.swarm.supervision.logged import read_logged
from tools.view.painter import png

_NAMED = dict(zip(("blue", "orange", "green", "purple", "cyan", "red", "black", "grey"), COLOURS, strict=True))
_SPREAD_CAPTION = "The spread of genomes: an insemination is a hatching that had a foreign genome to pick."


def _task_colours(tasks: Iterable[str]) -> list[str]:
    """A task named after a colour gets the palette's version of it, which colour-blind readers can tell apart."""
    spare = [colour for name, colour in _NAMED.items() if name not in tasks] or COLOURS
    return [_NAMED.get(task, spare[index % len(spare)]) for index, task in enumerate(tasks)]


def _arena(page: Page, scenario: Scenario, folder: RunFolder) -> None:
    if (end := folder.load_checkpoint(scenario)) is None:
        return
    try:
        scenario = as_left(scenario, end)
    except ValueError as error:
        raise folder.damaged(str(error)) from None
    ticks, paths = read_paths(folder)
    robots = np.c_[end["x"], end["y"], np.arctan2(end["sin"], end["cos"]), np.zeros_like(end["x"])]
    layers = [
        Layer("", "lines", paths, PALETTE["robot"], opacity=0.55),
        *puck_layers(scenario, np.c_[end["puck_x"], end["puck_y"]]),
    ]
    caption = f"The arena at the end{f', and the paths of the last {ticks:,} ticks' * (ticks > 0)}."
    page.image(png(bare_stage(scenario), Frame(scenario.ticks, robots, layers), 640), "image/png", caption)


def _timeline(page: Page, scenario: Scenario, timeline: Columns, evolved: bool) -> None:
    tasks, earned = list(scenario.tasks), wording.earnings(scenario)
    if not (tasks or evolved):
        return
    caption = f"The swarm's {earned}. " * bool(tasks) + _SPREAD_CAPTION * evolved
    with page.figure(caption.strip(), (8, 5.2 if tasks and evolved else 3), "timeline") as figure:
        panels = figure.subplots(evolved + bool(tasks), sharex=True, squeeze=False)[:, 0]
        if tasks:
            pucks = {task: rate(timeline, [f"pucks_{task}"]) for task in tasks}
            curves(page, panels[0], f"{earned} per 1,000 ticks", pucks, _task_colours(tasks))
        if evolved:
            spread = {name.replace("_", " "): rate(timeline, [name]) for name in ("inseminations", "genomes_received")}
            curves(page, panels[-1], "per 1,000 ticks", spread)
        for axes in panels:
            axes.set_ylim(bottom=0)
            axes.label_outer()
            axes.legend(handles=axes.lines, loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + len(axes.lines) // 10)


def _active(page: Page, timeline: Columns) -> None:
    with page.figure("Active robots: those that are alive and switched on.", (8, 2.4), "active") as figure:
        curves(
            page,
            axes := figure.subplots(),
            "active robots",
            {"active": Series(timeline["tick"], timeline["active"][None])},
        )
        axes.set_ylim(bottom=0)


def _logged(page: Page, logged: Columns) -> None:
    for index, name in enumerate(list(logged)[1:], 1):
        with page.figure(f"The supervisor's {name}.", (8, 2.4), f"logged-{index}") as figure:
            curves(page, figure.subplots(), name.replace("_", " "), {name: Series(logged["tick"], logged[name][None])})


def _selection(page: Page, scenario: Scenario, lives: Columns) -> None:
    end, earned = settled_tick(scenario), wording.earnings(scenario)
    if not (lives["death"] <= end).any():
        page.text(
            "No life ended early enough for its offspring to be counted: run for longer to see selection at work."
        )
        return
    with page.figure(PRESSURE_CAPTION, (8, 2.8), "selection-pressure") as figure:
        traits = {trait.replace("pucks", earned): one for trait, one in pressures(scenario, [lives]).items()}
        pressure_curves(page, axes := figure.subplots(), "log10 p", traits)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    ends = sorted({min(end, max(SLICE_TICKS, round(tick, -3))) for tick in (0, 0.3 * scenario.ticks)} | {end})
    periods = {f"up to tick {tick:,.0f}": ending(lives, tick - SLICE_TICKS, tick) for tick in ends}
    with page.figure("Who has offspring: the lives that end in 5,000 ticks.", (8, 3), "offspring") as figure:
        offspring_panels(page, figure, periods, "m", earned)


def report(scenario: Scenario, folder: RunFolder) -> Page:
    page, summary = Page(f"{scenario.name}, seed {scenario.seed}"), folder.summary() or {}
    page.lead(wording.result(scenario, summary))
    _arena(page, scenario, folder)
    scenario = scenario.model_copy(update={"ticks": summary["ticks"]})  # as a supervisor may have ended it
    needed = ("tick", "inseminations", "genomes_received", *(f"pucks_{task}" for task in scenario.tasks))
    lives = read_lives(folder)
    timeline = read_numbers(folder / "timeline.csv", *needed)
    _timeline(page, scenario, timeline, evolved := bool(lives["death"].size))
    if "active" in timeline and timeline["active"].min() < scenario.robots.count:
        _active(page, timeline)
    _logged(page, read_logged(folder))
    if evolved:
        _selection(page, scenario, lives)
    page.heading("The summary")
    page.text(f"Rates and shares are over {wording.period(scenario.ticks)}. Every setting is in scenario.toml.")
    results = FinishedRun(scenario.seed, folder, summary).results
    keys = sorted(results, key=lambda key: key in ("robot_steps_per_s", "digest"))
    page.table(("result", "value"), ((wording.label(scenario, key), _as_text(results[key])) for key in keys))
    return page


def _as_text(value: object) -> object:
    return "none" if value is None else number(value) if isinstance(value, int | float) else value
