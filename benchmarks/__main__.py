"""Prints one table. Each module's `measure()` yields (measure, our figure, target, whether it is met)."""

import importlib
import multiprocessing
import sys

import click

from benchmarks import page

DEFAULT = (
    "swarm",
    "trials",
    "evolution",
    "commands",
    "plugins",
    "sizes",
    "scenarios",
    "arenas",
    "neighbours",
    "phases",
    "scaling",
    "tmaze",
    "worms",
    "tracker",
    "robots",
    "processes",
)
ON_REQUEST = ("viewer", "faults", "gap", "sweep", "reproduce_monee", "reproduce_tmaze", "reproduce_worms", "soak")
"""Those that take over two minutes, or that are an experiment."""
_MISSED = 3
"""The exit status if a target is missed."""


def _measure(name: str, write: bool) -> None:
    figures, missed = [], False
    for what, ours, target, met in importlib.import_module(f"benchmarks.{name}").measure():
        print(f"| {name} | {what} | {ours} | {target} | {('yes' if met else 'NO') * bool(target)} |", flush=True)
        figures.append((what, ours))
        missed |= not met
    if write:
        page.write(name, figures)
    sys.exit(_MISSED * missed)


@click.command(epilog=f"By default: {', '.join(DEFAULT)}. Only when named: {', '.join(ON_REQUEST)}.")
@click.argument("names", nargs=-1, type=click.Choice(DEFAULT + ON_REQUEST), metavar="[NAME]...")
@click.option("--write", is_flag=True, help="Put each one's figures into its section of docs/performance.md.")
def main(names: tuple[str, ...], write: bool) -> None:
    """Measure speed and memory. Exits 1 if a target is missed or a benchmark fails."""
    if write and (homeless := set(names) - page.sections()):
        raise click.UsageError(f"docs/performance.md has no section for {', '.join(homeless)}.")
    print("| Benchmark | Measure | Ours | Target | Met |\n|---|---|---|---|---|", flush=True)
    missed = False
    for name in names or DEFAULT:
        # A process each, as a command's peak memory starts from that of the process which launches it.
        process = multiprocessing.get_context("fork").Process(target=_measure, args=(name, write))
        process.start()
        process.join()
        if process.exitcode not in (0, _MISSED):
            print(f"| {name} | It failed | | | NO |", flush=True)
        missed |= process.exitcode != 0
    sys.exit(missed)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
