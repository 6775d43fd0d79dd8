"""`swarmloop report`."""

from pathlib import Path

import click

from tools.run.execute import write_report
from tools.run.folder import RunFolder, locked


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def report(folder: Path) -> None:
    """Draw the figures and statistics of a run as one HTML page."""
    run = RunFolder(folder)
    run.scenario()
    with locked(folder):
        click.echo(write_report(run))
