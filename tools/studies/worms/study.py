"""This study's record: see `tools.core.study`."""

from typing import TYPE_CHECKING

from tools.core.study import Deferred, Study
from tools.studies.worms.scenario import Scenario

if TYPE_CHECKING:
    from tools.studies.worms import film, report, run
else:
    film, report, run = (Deferred(f"{__package__}.{name}") for name in ("film", "report", "run"))

STUDY = Study[Scenario](
    goal="best_distance",
    warm_up=run.warm_up,
    run=run.run,
    headline=run.headline,
    label=lambda _, key: key.replace("_", " ") + " (m)" * key.endswith("distance"),
    report=report.report,
    film=film.film,
    best_so_far=film.best_so_far,
)
