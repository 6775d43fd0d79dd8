"""`swarmloop run`."""

import json
from pathlib import Path
from typing import Any

import click

from tools.processes.options import process_options
from tools.run.api import running
from tools.run.execute import MAX_THREADS, Options
from tools.scenario.command import SCENARIO_HELP, set_option, ticks_option
from tools.scenario.load import load
from tools.studies import part


@click.command(epilog=SCENARIO_HELP)
@click.argument("source", metavar="SCENARIO")
@click.option("--seed", type=int, help="Fixes every random draw.")
@ticks_option
@set_option
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: runs/NAME-seedN]")
@click.option("--resume", is_flag=True, help="Carry on from the folder's checkpoint, to the same or a larger --ticks.")
@click.option("--threads", type=click.IntRange(1, MAX_THREADS), help="Cores for one run. [default: as many as pay off]")
@process_options
@click.option("--watch", is_flag=True, help="Show the run live in the browser.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")
def run(
    source: str,
    seed: int | None,
    ticks: int | None,
    settings: dict[str, object],
    out: Path | None,
    watch: bool,
    as_json: bool,
    **how: Any,
) -> None:
    """Run a scenario, and write its results and a report to a folder."""
    scenario = load(source, settings, seed, ticks)
    with running(scenario, out, Options(**how), watch) as done:
        if as_json:
            click.echo(json.dumps(done.summary))
        else:
            click.echo(f"{part(scenario.study, 'run:headline')(done.summary)}\nReport: {done.folder / 'report.html'}")
