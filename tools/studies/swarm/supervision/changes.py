"""Which settings can change in mid-run: those that leave the robots, the pucks and their ports as they are."""

import json
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from hal.errors import UserError
from hal.exact.rules import Array
from onboard import snapshot
from tools.core.scenario.load import changed, refuse_near_misses, to_table
from tools.core.typed import flatten
from tools.studies.swarm.scenario import Scenario

CHANGEABLE = (
    *(f"tasks.*.{key}" for key in ("premium", "reward", "region", "spread", "deliver_to", "energy")),
    *(f"radio.{key}" for key in ("range", "loss", "walls_block", "bodies_block")),
    *(f"evolution.{key}" for key in ("mutation", "pressure", "selection")),
    *(f"{section}.*" for section in ("lamps", "zones", "noise", "battery", "parameters")),
    "rays.*.noise",
)


def with_changes(scenario: Scenario, settings: Mapping[str, Any]) -> Scenario:
    """Like `changed`, but it refuses a key that cannot change. Without any difference, it is the same object."""
    refuse_near_misses(scenario, settings)
    before = dict(flatten(to_table(scenario)))
    _refuse_fixed([key for key, value in flatten(settings) if key in before and before[key] != value])
    after = dict(flatten(to_table(result := changed(scenario, settings))))
    _refuse_fixed(keys := [key for key in before | after if before.get(key) != after.get(key)])
    return result if keys else scenario


def _refuse_fixed(keys: list[str]) -> None:
    for key in keys:
        if not any(fnmatchcase(key, pattern) for pattern in CHANGEABLE):
            raise UserError(f"{key} cannot change during a run. These can: {', '.join(CHANGEABLE)}.")


def differences(start: Scenario, now: Scenario) -> dict[str, Any]:
    """The sections that `with_changes` needs to get from one to the other."""
    before = to_table(start)
    return {name: section for name, section in to_table(now).items() if section != before[name]}


def as_left(scenario: Scenario, saved: Mapping[str, Array]) -> Scenario:
    """With the changes that its supervisor had made when its state was saved. Raises ValueError if that is unsound."""
    if not scenario.supervised:
        return scenario
    try:
        changes, _, _ = json.loads(snapshot.to_bytes("supervisor", saved, 2)[1])
        return with_changes(scenario, dict(changes)) if changes else scenario
    except (UserError, TypeError, RecursionError):
        raise ValueError("the supervisor's changes cannot be read") from None
