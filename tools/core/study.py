"""What a kind of experiment provides. Runs, sweeps, reports and the viewer work on any study through this record.

A study is a package in `STUDIES`, with its settings in `scenario.Scenario` and its record in `study.STUDY`. The
record's functions are imported when first called, so that a sweep's worker never loads the plotting library.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from hal.exact.rules import Array
from tools.core.film import Film
from tools.core.run.arm import Arm
from tools.core.run.folder import RunFolder
from tools.core.run.options import Options
from tools.core.run.progress import Progress
from tools.core.run.watcher import Watcher
from tools.core.scenario.load import STUDIES
from tools.core.scenario.schema import BaseScenario

if TYPE_CHECKING:
    from tools.core.report.page import Page

PAPERS = {"monee": "swarm", "tmaze": "tmaze", "worms": "worms"}
"""The study behind each name that `reproduce` takes. It has the experiments and claims in `reproduce.PAPER`."""

_Scenario = TypeVar("_Scenario", bound=BaseScenario)


@dataclass(frozen=True, kw_only=True)
class Study(Generic[_Scenario]):
    goal: str
    """The key of the summary by which a run is better, the higher it is."""
    check: Callable[[_Scenario], None] = lambda scenario: None
    """Raises a `UserError` for whatever only shows once the world is built, such as robots that do not fit."""
    warm_up: Callable[[_Scenario], None]
    """Compiles what `run` needs, before a sweep fans out."""
    run: Callable[[_Scenario, RunFolder, Options, Progress, Watcher | None], dict[str, Any]]
    """Runs or resumes it, and writes its files. The summary's single values are the columns of a sweep's table."""
    headline: Callable[[_Scenario, dict[str, Any]], str]
    """From the summary, the few lines that a person reads at the end."""
    label: Callable[[_Scenario, str], str]
    """A key of the summary, or a column of the timeline, in plain words with its unit."""
    report: Callable[[_Scenario, RunFolder], Page]
    compare: Callable[[Page, Sequence[Arm]], None] = lambda page, arms: None
    """Adds the study's own figures to the report of a sweep."""
    film: Callable[[_Scenario, RunFolder], Film]
    best_so_far: Callable[[_Scenario, dict[str, Array], dict[str, Array]], Film] | None = None
    """If it evolves in generations: what `--watch` shows of the latest one, from its state and the timeline."""


class Deferred:
    """Stands in for a module of functions, and imports it when one is called. mypy is shown the real module."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, function: str) -> Callable[..., Any]:
        return lambda *arguments: pkgutil.resolve_name(f"{self._module}:{function}")(*arguments)


def study_named(name: str) -> Study[Any]:
    study: Study[Any] = pkgutil.resolve_name(f"{STUDIES[name]}.study:STUDY")
    return study
