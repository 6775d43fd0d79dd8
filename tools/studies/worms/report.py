"""The report of a run of worms."""

import io

import numpy as np

from hal.exact.rules import Array
from onboard.brains.gait import meaning
from tools.core.files import read_numbers
from tools.core.report.page import COLOURS, Page
from tools.core.report.plots import line_style
from tools.core.run.folder import RunFolder
from tools.studies.worms.film import film
from tools.studies.worms.replay import bodies, last_generation
from tools.studies.worms.run import headline
from tools.studies.worms.scenario import Scenario, write_gene
from tools.view import gif

_FILM_S = 4
_POSES = 16
_MARKERS = {"relaxed": "o", "left": "^", "right": "v", "both": "s"}


def report(scenario: Scenario, folder: RunFolder) -> Page:
    page, worm, evolution = Page(f"{scenario.name}, seed {scenario.seed}"), scenario.worm, scenario.evolution
    seconds, dna = scenario.dish.beats * worm.beat_s, last_generation(scenario, folder)
    page.lead(headline(scenario, folder.summary() or {}).splitlines()[0])
    page.text(
        f"{evolution.population} worms with {worm.joints} joints and {worm.dna_length} genes, each "
        f"{(worm.joints + 1) * worm.segment_length:.3g} m long, crawl for {seconds:g} s. The crossover is "
        f"{evolution.crossover}."
    )
    dish, animation = film(scenario, folder), io.BytesIO()
    gif.export(dish, gif.Clip(start=0, seconds=_FILM_S, speed=len(dish.ticks) / _FILM_S, width=480), animation)
    caption = (
        f"The fastest worms at {seconds / _FILM_S:g} times their speed, with the best in yellow. Each is simulated "
        "alone, so they never collide."
    )
    page.image(animation.getvalue(), "image/gif", caption)
    _timeline(page, read_numbers(folder / "timeline.csv"))
    _gait(page, scenario, dna[0])
    return page


def _timeline(page: Page, timeline: dict[str, Array]) -> None:
    page.heading("Evolution")
    caption = "Distance from the start, and diversity: the share of a worm's gene pairs that another worm lacks."
    with page.figure(caption, name="timeline") as figure:
        distance, diversity = figure.subplots(1, 2)
        for index, name in enumerate(("best", "mean", "newborn")):
            distance.plot(timeline["generation"], timeline[f"{name}_distance"], label=name, **line_style(index))
        distance.set(xlabel="generation", ylabel="distance, m", ylim=(0, None))
        figure.legend(loc="outside upper left", ncols=3)
        diversity.plot(timeline["generation"], timeline["diversity"])
        diversity.set(xlabel="generation", ylabel="diversity", ylim=(0, 1))
        page.data(**timeline)


def _gait(page: Page, scenario: Scenario, dna: Array) -> None:
    page.heading("The best worm")
    page.text(", ".join(map(write_gene, dna.tolist())))
    with page.figure("Its genes, and its body through the trial, with a dot for the head.", name="best") as figure:
        genes, path = figure.subplots(1, 2, width_ratios=(1, 2))
        joints, contractions = map(np.array, zip(*map(meaning, dna.tolist()), strict=True))
        for name, marker in _MARKERS.items():
            genes.plot(np.flatnonzero(contractions == name) + 1, joints[contractions == name] + 1, marker, label=name)
        page.data(beat=np.arange(len(dna)) + 1, joint=joints + 1, muscles=contractions)
        genes.set(xlabel="beat", ylabel="joint", ylim=(scenario.worm.joints + 0.5, 0.5))
        genes.locator_params(integer=True)
        figure.legend(loc="outside upper left", ncols=4, columnspacing=0.5, handletextpad=0)
        for number, (pose,) in enumerate(bodies(scenario, dna[None], _POSES), 1):
            path.plot(*pose.T, "o-", markevery=[0], markersize=4, color=COLOURS[0], alpha=0.1 + 0.9 * number / _POSES)
            page.data(pose=number, point=np.arange(len(pose)), x=pose[:, 0], y=pose[:, 1])
        path.set(xlabel="x, m", ylabel="y, m")
        path.set_aspect("equal", "datalim")
