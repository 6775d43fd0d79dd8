"""The `swarmloop` command. A subcommand's module is imported only when it is run, so that `--help` is quick."""

import atexit
import gc
import logging
import os
import pkgutil
import sys
from typing import Any

import click

from hal.errors import UserError
from tools.commands.plugin_option import PLUGIN

COMMANDS = {
    "run": ("tools.commands.run:run", "Run a scenario."),
    "sweep": ("tools.commands.sweep:sweep", "Run a scenario over seeds and a grid of settings."),
    "evaluate": ("tools.commands.evaluate:evaluate", "Score a saved controller over many seeds, with evolution off."),
    "reproduce": ("tools.commands.reproduce:reproduce", "Repeat a paper's experiments and judge its claims."),
    "init": ("tools.commands.init:init", "Print a commented scenario file to start from."),
    "check": ("tools.commands.check:check", "Test a plugin: finite output, and the same result in every mode."),
    "report": ("tools.commands.report:report", "Draw the figures and statistics of a folder as one HTML page."),
    "show": ("tools.commands.show:show", "Draw a scenario's arena and start, without running it."),
    "view": ("tools.commands.view:view", "Play a run back in the browser."),
    "probe": ("tools.commands.probe:probe", "List serial ports, or identify a robot and show its senses."),
    "drive": ("tools.commands.drive:drive", "Turn a robot's wheels for a while."),
    "calibrate": ("tools.commands.calibrate:calibrate", "Measure a robot's sensor baselines and wheel geometry."),
    "deploy": ("tools.commands.deploy:deploy", "Run a controller on a robot."),
    "markers": ("tools.commands.markers:markers", "Write a PDF of markers for the floor and the robots."),
    "lens": ("tools.commands.lens:lens", "Measure the overhead camera's lens from a chessboard."),
    "track": ("tools.commands.track:track", "Follow the robots' markers with a camera, and publish their poses."),
    "fit": ("tools.commands.fit:fit", "Measure how a robot differs from its simulated body, and write a body file."),
    "join": ("tools.commands.join:join", "Add a robot on this host to a swarm that runs on another."),
    "release": ("tools.commands.release:release", "Close a robot's link that was kept open between commands."),
    "emulate": ("tools.commands.emulate:emulate", "Put a simulated robot behind a pseudo-terminal."),
    "replay": ("tools.commands.replay:replay", "Feed a recording to its controller and compare the commands."),
}
_TAKE_PLUGINS = {"run", "sweep", "evaluate", "init", "check", "show", "view", "deploy", "join", "replay"}
_SIMULATORS_LIBRARIES = {"numba", "llvmlite", "scipy", "matplotlib", "shapely", "contourpy", "PIL", "yaml"}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # imports make some 300,000, and hardly any garbage


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        command = pkgutil.resolve_name(COMMANDS[cmd_name][0])
        if cmd_name in _TAKE_PLUGINS and PLUGIN not in command.params:
            command.params.append(PLUGIN)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            _leave(f"Error: {error}", 2)
        except click.UsageError as error:
            _leave(f"Error: {error.format_message()} See `{(error.ctx or ctx).command_path} --help`.", 2)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            _leave(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.", 2)
        except ModuleNotFoundError as error:
            if (library := str(error.name).partition(".")[0]) not in _SIMULATORS_LIBRARIES:
                raise
            _leave(
                f"Error: This needs {library}, which is not installed. The simulator does not run on a 32-bit system "
                "or an Intel Mac: there, use the commands for physical robots, such as deploy and join.",
                2,
            )
        except KeyboardInterrupt as interrupt:
            _leave(f"Interrupted. {interrupt}".strip(), 130)


def _leave(message: str, status: int) -> None:
    click.echo(message, err=True)
    sys.exit(status)


class _StandardError(logging.Handler):
    """Looks the stream up for each message, so that a progress bar can keep messages above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="swarmloop")
def swarmloop() -> None:
    """Evolve robot controllers, and run them unchanged in a simulator, as processes and on real robots."""
    logger = logging.getLogger("swarmloop")
    logger.setLevel(logging.INFO)
    logger.handlers = [_StandardError()]


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing of ours uses them, and they spin as NumPy loads
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python searches every module for garbage on its way out
    swarmloop(prog_name="swarmloop")
