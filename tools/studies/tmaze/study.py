"""This study's record: see `tools.core.study`."""

from typing import TYPE_CHECKING

from tools.core.study import Deferred, Study
from tools.studies.tmaze.scenario import Scenario

if TYPE_CHECKING:
    from tools.studies.tmaze import film, report, run
else:
    film, report, run = (Deferred(f"{__package__}.{name}") for name in ("film", "report", "run"))

_LABELS = {"best_success": "success on fresh trials", "best_states": "states of the best machine"}

STUDY = Study[Scenario](
    goal="best_success",
    warm_up=run.warm_up,
    run=run.run,
    headline=run.headline,
    label=lambda _, key: _LABELS.get(key) or key.replace("_", " ").replace("errors", "share of errors"),
    report=report.report,
    compare=report.compare,
    film=film.film,
    best_so_far=film.best_so_far,
)
