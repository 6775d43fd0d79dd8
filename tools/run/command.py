"""`swarmloop run`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from tools.processes.options import process_options
from tools.run.execute import Options, execute
from tools.run.folder import RunFolder, default_path
from tools.run.progress import progress_bar
from tools.scenario.command import SCENARIO_HELP, set_option, ticks_option
from tools.scenario.load import load
from tools.studies import part
from tools.view.watch import watching


@click.command(epilog=SCENARIO_HELP)
@click.argument("source", metavar="SCENARIO")
@click.option("--seed", type=int, help="Fixes every random draw.")
@ticks_option
@set_option
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: runs/NAME-seedN]")
@click.option("--resume", is_flag=True, help="Carry on from the folder's checkpoint, to the same or a larger --ticks.")
@click.option("--threads", type=click.IntRange(1, 256), help="Cores for one run. [default: as many as pay off]")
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
    scenario, options = load(source, settings, seed, ticks), Options(**how)
    out = out or default_path(f"{scenario.name}-seed{scenario.seed}", options.resume)
    with watching(scenario, RunFolder(out)) if watch else nullcontext() as audience:
        try:
            with progress_bar(scenario.name) as progress:
                summary = execute(scenario, out, options, audience.following(progress) if audience else progress)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"Add --resume to the same command to carry on in {out}.") from None
        if as_json:
            click.echo(json.dumps(summary))
        else:
            click.echo(f"{part(scenario.study, 'run:headline')(summary)}\nReport: {out / 'report.html'}")
