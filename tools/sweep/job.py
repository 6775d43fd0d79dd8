"""All that a worker is sent for one run, whether it is a process on this machine or a Dask worker on another."""

import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

from hal.errors import UserError
from tools.run.execute import Options, execute
from tools.run.progress import Progress, silent
from tools.scenario.schema import BaseScenario
from tools.studies import part
from tools.typed import validate

_version = cache(version)


def from_table(table: dict[str, Any], source: object) -> BaseScenario:
    scenario: BaseScenario = validate(part(table["study"], "scenario:Scenario"), table, source)
    return scenario


def to_table(scenario: BaseScenario) -> dict[str, Any]:
    return scenario.model_dump(mode="json", exclude_none=True)


class Outcome(NamedTuple):
    path: Path
    error: str | None


@dataclass(frozen=True)
class Job:
    """Its fields are plain JSON values."""

    version: str
    table: dict[str, Any]

    @classmethod
    def of(cls, scenario: BaseScenario) -> Self:
        return cls(_version("swarmloop"), to_table(scenario))

    def scenario(self) -> BaseScenario:
        if (here := _version("swarmloop")) != self.version:
            raise UserError(f"A worker has swarmloop {here}: install {self.version} there.")
        return from_table(self.table, "the sweep")

    def run(self, path: Path, progress: Progress = silent) -> str | None:
        """Run or resume in the folder at `path`. Returns what went wrong, if anything did."""
        try:
            execute(self.scenario(), path, Options(resume=True, report=False, threads=1), progress)
        except (UserError, OSError) as error:
            return str(error)
        except Exception as error:
            logging.getLogger("swarmloop").exception("Seed %s crashed.", self.table["seed"])
            return f"{type(error).__name__}: {error}"
        return None
