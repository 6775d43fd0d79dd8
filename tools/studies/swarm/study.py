"""This study's record: see `tools.core.study`."""

from typing import TYPE_CHECKING

from tools.core.study import Deferred, Study
from tools.studies.swarm import wording
from tools.studies.swarm.scenario import Scenario

if TYPE_CHECKING:
    from tools.studies.swarm import build, comparison, report, run
    from tools.studies.swarm.film import playback
else:
    build, comparison, playback, report, run = (
        Deferred(f"{__package__}.{name}") for name in ("build", "comparison", "film.playback", "report", "run")
    )

STUDY = Study[Scenario](
    goal=wording.GOAL,
    check=build.check,
    warm_up=run.warm_up,
    run=run.run,
    headline=wording.headline,
    label=wording.label,
    report=report.report,
    compare=comparison.compare,
    film=playback.film,
)
