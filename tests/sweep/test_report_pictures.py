"""A report's picture is of the world as the run left it."""

import numpy as np
import pytest

import swarmloop
from tests.plugins.plugin_rigs import write
from tools.core.run.folder import RunFolder
from tools.core.study import study_named
from tools.view.painter import png

SCENARIO = """
ticks = 20
seed = 5
arena = { width = 2.0, height = 2.0 }
robots.count = 1
tasks.food.pucks = 2
lamps.sun.at = [0.1, 0.1]
zones.home.circle = [0.5, 0.5, 0.2]
"""
SEARCH = 'study = "trials"\nevolution = { population = 4, generations = 1, test_episodes = 2 }'
MOVER = """
class Mover(swarmloop.Supervisor):
    every = 20

    def step(self, world):
        if world.tick:
            world.set("lamps.sun.at", [1.9, 1.8])
            world.set("zones.home.circle", [1.5, 1.4, 0.2])
            world.move_puck("food", [0, 1], [0.25, 0.75], 1.5)
"""


@pytest.mark.parametrize("study", ["swarm", "trials"])
def test_pucks_zones_and_lamps_are_drawn_where_they_were_left(study, tmp_path, monkeypatch):
    (tmp_path / "mine.toml").write_text(SCENARIO + SEARCH * (study == "trials"))
    run = swarmloop.run(tmp_path / "mine.toml", plugin=write(tmp_path, MOVER), out=tmp_path / "run", report=False)
    drawn, folder = {}, RunFolder(run.folder)

    def painted(stage, frame, width):
        drawn.update({(layer.name, layer.shape): layer.points for layer in (*stage.layers, *frame.layers)})
        return png(stage, frame, width)

    monkeypatch.setattr(f"tools.studies.{study}.report.png", painted)
    study_named(study).report(folder.scenario(), folder)  # without the plugin
    assert drawn["lamps", "discs"].tolist() == [[1.9, 1.8]]
    assert np.allclose(drawn["zones", "labels"], [1.5, 1.4], atol=0.01)
    assert drawn["food pucks", "discs"].tolist() == [[0.25, 1.5], [0.75, 1.5]]
