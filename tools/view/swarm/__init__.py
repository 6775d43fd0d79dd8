"""A swarm, live or afterwards."""

from tools.run.folder import RunFolder
from tools.swarm.scenario import Scenario
from tools.view.show import Film


def film(scenario: Scenario, folder: RunFolder) -> Film:
    from tools.view.swarm import poses, replay  # which import the run, as it does this package

    return (poses.Recorded if (folder / poses.FILE).exists() else replay.Resimulated)(scenario, folder)
