"""A reproduction's folder: what was asked for, a sweep for each scenario, and the report with its verdicts."""

import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from hal.errors import UserError, suggest
from tools.core.files import write_csv, write_json, write_text
from tools.core.report.page import Page
from tools.core.report.paper import Claim, Experiment, Paper
from tools.core.run.arm import Arm
from tools.core.scenario.load import STUDIES, load
from tools.core.study import PAPERS
from tools.core.typed import Section, read_json, validate
from tools.sweep.engine import seed_range
from tools.sweep.folder import Sweep

HEADER = ("Claim", "The paper", "Ours", "Verdict")


def rows(claims: Sequence[Claim]) -> list[tuple[str, ...]]:
    return [(claim.claim, claim.paper, claim.ours, claim.verdict) for claim in claims]


def find_paper(name: str) -> Paper:
    if name not in PAPERS:
        raise UserError(f"{name} is not a paper that can be reproduced: {suggest(name, PAPERS)}")
    paper: Paper = pkgutil.resolve_name(f"{STUDIES[PAPERS[name]]}.reproduce:PAPER")
    return paper


class Reproduction(Section):
    FILE: ClassVar[str] = "reproduce.json"

    format: Literal[1] = 1
    paper: str
    seeds: int = Field(ge=1)
    only: list[str] = Field(default_factory=list)
    """The names of the experiments to do. By default, all."""
    settings: dict[str, Any] = Field(default_factory=dict)
    ticks: int | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        return validate(cls, read_json(path / cls.FILE), path / cls.FILE)

    def save(self, path: Path) -> None:
        write_json(path / self.FILE, self.model_dump(mode="json"))

    def added_to(self, earlier: Self) -> Self:
        """All that a folder has been asked for. Its report and verdicts cover that."""
        only = sorted({*self.only, *earlier.only}) if self.only and earlier.only else []
        return self.model_copy(update={"only": only, "seeds": max(self.seeds, earlier.seeds)})

    def experiments(self) -> list[Experiment]:
        known = {experiment.name: experiment for experiment in find_paper(self.paper).experiments}
        for name in self.only:
            if name not in known:
                raise UserError(f"{self.paper} has no experiment {name}: choose from {', '.join(known)}.")
        return [experiment for name, experiment in known.items() if name in self.only or not self.only]

    def plan(self, path: Path) -> tuple[list[Sweep], dict[str, list[Arm]]]:
        """The sweep of each scenario, and the arms of each experiment. No sweep is saved."""
        sweeps: dict[str, Sweep] = {}
        arms: dict[str, list[Arm]] = {}
        for experiment in self.experiments():
            arms[experiment.name] = []
            for source, combinations in experiment.arms.items():
                if source not in sweeps:
                    sweeps[source] = Sweep.claim(path / source, load(source, self.settings, ticks=self.ticks))
                seeds = seed_range(sweeps[source].scenario, self.seeds, len(combinations))
                arms[experiment.name] += [sweeps[source].add(settings, seeds) for settings in combinations]
        return list(sweeps.values()), arms

    def report(self, path: Path) -> tuple[Path, list[Claim]]:
        """Write the page, the figures and the verdicts. Returns the page's path and the claims."""
        paper, (_, arms) = find_paper(self.paper), self.plan(path)
        page, claims = Page(paper.title), list[Claim]()
        page.text(f"{paper.citation} Seeds for each setting: {self.seeds}. The verdicts are at the end.")
        if changes := {**self.settings, **({"--ticks": self.ticks} if self.ticks else {})}:
            page.text(f"These runs depart from the paper: {', '.join(f'{k} = {v}' for k, v in changes.items())}.")
        lacking = {name: arm.label for name, group in arms.items() for arm in group if not arm.runs}
        if len(lacking) == len(arms):
            raise UserError(f"No run with {lacking.popitem()[1]} is finished in {path}: run swarmloop reproduce again.")
        for experiment in self.experiments():
            if label := lacking.get(experiment.name):
                page.text(f"Experiment {experiment.name} is left out: no run with {label} is finished.")
                continue
            for arm in arms[experiment.name]:
                if len(arm.runs) < self.seeds:
                    page.text(f"Only {len(arm.runs)} runs with {arm.label} are finished.")
            claims += experiment.report(page, arms[experiment.name])
        page.heading("Verdicts")
        page.text("Brackets hold 95% intervals. A claim is undecided if the runs neither confirm it nor rule it out.")
        page.table(HEADER, rows(claims))
        write_csv(path / "verdicts.csv", HEADER, rows(claims))
        lines = (HEADER, ["---"] * len(HEADER), *rows(claims))
        write_text(path / "verdicts.md", "".join(f"| {' | '.join(line)} |\n" for line in lines))
        return page.publish(path), claims
