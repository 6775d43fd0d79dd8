"""`swarmloop run`."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hal.cores import cores
from onboard.plugins.files import in_use
from tools.api.run import running
from tools.commands.options import port_option
from tools.commands.scenario_options import SCENARIO_HELP, set_option, ticks_option
from tools.core.run.options import MAX_THREADS, Options
from tools.core.scenario.load import load
from tools.core.study import study_named

_FLAGS = (
    click.option("--processes", is_flag=True, help="One process for each robot, in lockstep, talking over ZeroMQ."),
    click.option("--realtime", is_flag=True, help="The same, paced by the clock. The next six imply it."),
    click.option("--robot", multiple=True, metavar="URI", help="A physical robot, by URI or fleet name. Repeatable."),
    click.option("--fleet", type=click.Path(dir_okay=False, path_type=Path), help="A file of physical robots."),
    click.option("--camera", metavar="N", help="Take physical robots' poses from this overhead camera."),
    click.option("--tracker", metavar="HOST:PORT", help="Take physical robots' poses from this publisher."),
    click.option("--listen", metavar="HOST:PORT", help="Let robots on other hosts `join` here, with the run's key."),
    click.option("--guests", type=click.IntRange(1), metavar="N", help="How many will join. [default: 1]"),
)


def process_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return functools.reduce(lambda decorated, flag: flag(decorated), reversed(_FLAGS), command)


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
@port_option
@click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")
def run(
    source: str,
    seed: int | None,
    ticks: int | None,
    settings: dict[str, object],
    out: Path | None,
    watch: bool,
    port: int,
    as_json: bool,
    **how: Any,
) -> None:
    """Run a scenario, and write its results and a report to a folder."""
    scenario, options = load(source, settings, seed, ticks), Options(**how)
    preload = cores() > 1 and not (options.wanted or watch or in_use())
    with running(scenario, out, options, watch, port, preload) as done:
        if as_json:
            click.echo(json.dumps(done.summary))
        else:
            click.echo(study_named(scenario.study).headline(scenario, done.summary))
            click.echo(f"Report: {done.folder / 'report.html'}")
