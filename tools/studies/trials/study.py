"""This study's record: see `tools.core.study`."""

from typing import TYPE_CHECKING

from tools.core.study import Deferred, Study
from tools.studies.trials import wording
from tools.studies.trials.scenario import Scenario

if TYPE_CHECKING:
    from tools.studies.trials import film, report, run
else:
    film, report, run = (Deferred(f"{__package__}.{name}") for name in ("film", "report", "run"))

STUDY = Study[Scenario](
    goal="score",
    check=run.check,
    warm_up=run.warm_up,
    run=run.run,
    headline=wording.headline,
    label=wording.label,
    report=report.report,
    compare=report.compare,
    film=film.film,
    best_so_far=film.best_so_far,
)
