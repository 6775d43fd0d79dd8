"""The report of a run of off-line evolution, and what the report of a sweep adds."""

from collections.abc import Sequence

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from tools.core.files import read_numbers
from tools.core.picture import PALETTE, Frame, Layer
from tools.core.report.page import COLOURS, Page
from tools.core.report.plots import label, legend_below, line_style
from tools.core.report.series import Series
from tools.core.run.arm import Arm
from tools.core.run.folder import RunFolder, read_arrays
from tools.core.stats import median_interval
from tools.evolve.loop import State
from tools.studies.swarm.film.drawing import bare_stage, puck_layers
from tools.studies.swarm.supervision.changes import as_left
from tools.studies.trials import wording
from tools.studies.trials.archive import as_picture, axis_names
from tools.studies.trials.framing import framed
from tools.studies.trials.scenario import Scenario
from tools.studies.trials.stored import last_state
from tools.view.painter import png

_CURVES = {"best_score": "best of a generation", "mean_score": "mean of a generation"}


def report(scenario: Scenario, folder: RunFolder) -> Page:
    page, summary = Page(f"{scenario.name}, seed {scenario.seed}"), folder.summary() or {}
    page.lead(" ".join(wording.headline(scenario, summary).splitlines()))
    page.text(" ".join(wording.about(scenario)))
    _paths(page, scenario, folder)
    _learning(page, scenario, read_numbers(folder / "timeline.csv", "generation", *_CURVES), summary["score"])
    state = last_state(scenario, folder)
    if "elites" in state:
        _archive(page, scenario, state)
    if "visited" in state:
        _visited(page, scenario, state["visited"])
    page.text(
        "To watch an episode, give this folder to `swarmloop view`. To repeat one, give its episode.toml to "
        "`swarmloop run` with a --seed from episodes.csv. best.json is for `swarmloop deploy`."
    )
    return page


def _paths(page: Page, scenario: Scenario, folder: RunFolder) -> None:
    try:
        arrays = read_arrays(folder / "paths.npz")
        best, elites = arrays["best"], arrays["elites"]
        own, others = (one[..., :2].swapaxes(1, 2).reshape(-1, one.shape[1], 2) for one in (best, elites))
        episode = as_left(scenario.episode(), arrays)
        pucks = puck_layers(episode, arrays.get("pucks", np.zeros((0, 2))))
    except (ValueError, KeyError, IndexError):
        raise UserError(f"{folder / 'paths.npz'} is damaged: delete summary.json, and --resume makes both.") from None
    ends = best[:, -1].reshape(-1, 3)
    layers = [
        Layer("", "lines", others, PALETTE["robot"], opacity=0.45),
        Layer("", "lines", own, PALETTE["radio"], opacity=0.8),
        *pucks,
    ]
    frame, seeds = (
        Frame(0, np.c_[ends, np.zeros(len(ends))], layers),
        f"seeds 1 to {len(best)}" if len(best) > 1 else "seed 1",
    )
    caption = f"Paths of the best genome in yellow, with {seeds}, and where they end."
    caption += " The pucks are where they then lie." * bool(pucks)
    caption += f" In blue, {len(elites)} elites from all over the archive." * bool(len(elites))
    page.image(png(framed(bare_stage(episode), np.vstack([*own, *others])), frame, 640), "image/png", caption)


def _learning(page: Page, scenario: Scenario, timeline: dict[str, Array], score: float) -> None:
    own = [name for name in timeline if name not in ("generation", "best_so_far", *_CURVES)]
    with page.figure("The learning curve.", (8, 3 + 1.6 * len(own)), "timeline") as figure:
        ratios = [2] + [1] * len(own)
        panels = figure.subplots(len(ratios), sharex=True, squeeze=False, height_ratios=ratios)[:, 0]
        for axes, names in zip(panels, [list(_CURVES), *([name] for name in own)], strict=True):
            for index, name in enumerate(names):
                x, (y,) = Series(timeline["generation"], timeline[name][None]).coarse(1000)
                axes.plot(x, y, label=_CURVES.get(name), marker="." * (len(x) < 20), **line_style(index))
            label(axes, "generation", "score" if names[0] in _CURVES else names[0].replace("_", " "))
            axes.label_outer()
        panels[0].axhline(score, color=COLOURS[2], linewidth=1, label="best.json on fresh seeds")
        legend_below(panels[0])
        page.data(**timeline)


def _archive(page: Page, scenario: Scenario, state: State) -> None:
    cells, ranges = as_picture(scenario, state), scenario.ranges
    caption = "The archive: the score of each cell's elite, as it was measured in training."
    caption += " Along the descriptor's further numbers, the best is shown." * (len(ranges) > 2)
    with page.figure(caption, (6.4, 5.2 if len(ranges) > 1 else 2), "archive") as figure:
        axes, scores = figure.subplots(), state["elite_scores"][cells]
        (left, right), (bottom, top) = [*ranges, [0.0, 1.0]][:2]
        picture = axes.imshow(scores, extent=(left, right, bottom, top), aspect="auto", interpolation="nearest")
        figure.colorbar(picture, label="score")
        axes.set(**dict(zip(("xlabel", "ylabel"), axis_names(scenario), strict=True)))
        axes.yaxis.set_visible(len(ranges) > 1)
        filled = cells[~np.isnan(scores)]
        numbers = {f"descriptor_{at}": column for at, column in enumerate(state["elite_descriptors"][filled].T)}
        page.data(**numbers, score=state["elite_scores"][filled])


def _visited(page: Page, scenario: Scenario, visited: Array) -> None:
    visited, names = visited[~np.isnan(visited[:, 0])], axis_names(scenario)
    x, y = visited[:, 0], visited[:, 1] if visited.shape[1] > 1 else np.arange(len(visited))
    with page.figure("The archive: descriptors drawn at random from each generation.", (6.4, 5.2), "archive") as figure:
        (axes := figure.subplots()).plot(x, y, ".", alpha=0.5)
        axes.set(xlabel=names[0], ylabel=names[1] if visited.shape[1] > 1 else "place in the archive")
        page.data(x=x, y=y)


def compare(page: Page, arms: Sequence[Arm]) -> None:
    rows = []
    for arm in arms:
        if arm.setting("evolution.target") is not None:
            needed = arm.values("evaluations")[arm.values("reached_target") == 1]
            rows.append([arm.label, f"{len(needed)} of {len(arm.runs)}", median_interval(needed)])
    if rows:
        page.heading("Reaching the target")
        page.table(["arm", "runs that reached it", "their evaluations, median"], rows)
