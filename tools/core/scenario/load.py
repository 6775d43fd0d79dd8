"""From a built-in name or a TOML file, and settings on top of it, to a checked scenario."""

import pkgutil
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from difflib import SequenceMatcher
from pathlib import Path
from string import digits
from typing import Any, TypeVar

import numpy as np

from hal.errors import UserError, suggest
from tools.core.inputs import anchored
from tools.core.scenario.schema import BaseScenario
from tools.core.typed import Section, lower_keys, merged, nested, read_toml, validate

STUDIES = {name: f"tools.studies.{name}" for name in ("swarm", "trials", "tmaze", "worms")}
"""The package of each kind of experiment: see `tools.core.study`."""
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}
_MAX_BYTES = 64 * 2**20  # enough for the most walls and start poses, as a run writes them
_Scenario = TypeVar("_Scenario", bound=BaseScenario)


def scenario_class(study: str) -> type[BaseScenario]:
    """The settings of one kind of experiment. Reading them loads nothing else of the study."""
    found: type[BaseScenario] = pkgutil.resolve_name(f"{STUDIES[study]}.scenario:Scenario")
    return found


def parse_value(text: str) -> Any:
    """A value as TOML reads it, or as Python writes `True` and `.5`. The rest is text, so `random` needs no quotes."""
    if text.strip() in ("True", "False"):
        return text.strip() == "True"
    if re.fullmatch(r"\s*-?(\.[0-9]+|[0-9]+\.)\s*", text):
        return float(text)
    try:
        return lower_keys(tomllib.loads(f"value = {text}")["value"])
    except (ValueError, RecursionError):
        return text.strip()


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """`--set key=value` options as a table of dotted keys."""
    settings = {}
    for pair in pairs:
        key, found, text = pair.partition("=")
        if not found:
            raise UserError(f"The setting {pair!r} has no value: write it like robots.count=50.")
        settings[key.strip().lower()] = parse_value(text)
    return settings


def _is_set(section: Section, key: str) -> bool:
    name, _, rest = key.partition(".")
    return _is_set(getattr(section, name), rest) if rest else name in section.model_fields_set


def changed(scenario: _Scenario, settings: Mapping[str, Any], folder: Path = Path()) -> _Scenario:
    """`scenario` with some dotted keys set, checked again. Paths in `settings` are relative to `folder`."""
    # These stay unset, so that `continuing` can tell a default from a choice.
    unset = nested({key: True for key in scenario.FORMAT_1 if not _is_set(scenario, key)})
    table = scenario.model_dump(mode="json", exclude_none=True, exclude=unset)
    if settings.get("study", scenario.study) != scenario.study:
        raise UserError("study cannot be changed by a setting: start from a scenario of the other kind.")
    for key, value in settings.items():
        *sections, last = names = key.split(".")
        if not all(names):
            raise UserError(f"The setting {key!r} lacks a name: write it like robots.count=50.")
        inner = table
        for section in sections:
            inner = inner.setdefault(section, {})
            if not isinstance(inner, dict):
                raise UserError(f"The setting {key} does not exist, because {section} is not a table of keys.")
        is_section = isinstance(vars(scenario).get(key), Section)  # whose other keys stay as they are
        inner[last] = merged(inner[last], value) if is_section else deepcopy(value)  # a later key may change it
    return _checked(type(scenario), table, "the settings", folder)


def _checked(kind: type[_Scenario], table: Any, source: object, folder: Path) -> _Scenario:
    return validate(kind, anchored(kind, table, folder), source)


def refuse_near_misses(scenario: BaseScenario, settings: Mapping[str, Any]) -> None:
    """For settings that were just typed. Stored ones are taken as they are."""
    tables = _named_tables(scenario)
    for place, name, *_ in (key.split(".") for key in settings if key.count(".") > 1):
        if place in tables and name not in tables[place] and not {place, f"{place}.{name}"} & settings.keys():
            _refuse_near_miss(place, name, tables[place], f"To add it, first --set '{place}.{name}={{}}'.")


def _refuse_near_miss(place: str, name: str, known: Iterable[str], otherwise: str) -> None:
    """A new name in a table of named things, such as tasks, adds one. A slip of the finger must not."""
    for other in known:
        numbered = name.rstrip(digits) == other.rstrip(digits)
        if not numbered and (sorted(name) == sorted(other) or SequenceMatcher(None, name, other).ratio() >= 0.75):
            raise UserError(f"{place}.{name} does not exist: did you mean {other}? {otherwise}")


def _named_tables(scenario: BaseScenario) -> dict[str, dict[str, Any]]:
    tables = {key: value for key, value in vars(scenario).items() if isinstance(value, dict)}
    return {key: table for key, table in tables.items() if all(isinstance(item, Section) for item in table.values())}


def _read(path: Path) -> Any:
    """A file's settings, on top of those of the built-in scenario that its `base` names."""
    if not (table := read_toml(path, _MAX_BYTES)):
        raise UserError(f"{path} has no settings: start one with `swarmloop init monee > {path}`.")
    if "base" not in table:
        return table
    if (base := str(table.pop("base")).strip().lower()) not in BUILT_IN:
        raise UserError(f"In {path}, base is not a built-in scenario: {suggest(base, BUILT_IN)}")
    for place, known in _named_tables(load(base)).items():
        for name in table[place] if isinstance(table.get(place), dict) and table.get("format") != 1 else ():
            if name not in known:
                _refuse_near_miss(f"In {path}, {place}", name, known, "To add it, start from `swarmloop init`.")
    inherited = _read(BUILT_IN[base])
    if str(table.get("study", inherited["study"])).strip().lower() != inherited["study"]:  # it takes only the world
        inherited = {key: value for key, value in inherited.items() if key not in ("evolution", "ticks")}
    return merged(inherited, table)


def load(
    source: str | Path,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    ticks: int | None = None,
    only: Collection[str] = (),
) -> BaseScenario:
    """With `only`, the file's other sections are left at their defaults."""
    path = BUILT_IN.get(str(source).lower(), Path(source))
    if path.is_dir():
        raise UserError(f"{path} is a folder: give a TOML file, such as a run's scenario.toml.")
    if not path.exists():
        raise UserError(f"{source} is neither a file nor a built-in scenario: {suggest(str(source), BUILT_IN)}")
    table = {"name": path.stem, **_read(path)}
    if only:
        table = {key: value for key, value in table.items() if key in only}
    study = table["study"] = str(table.get("study", "swarm")).strip().lower()
    if study not in STUDIES:
        raise UserError(f"In {source}, study is not a known kind of experiment: {suggest(study, STUDIES)}")
    scenario = _checked(scenario_class(study), table, source, path.parent)
    refuse_near_misses(scenario, settings or {})
    options = {"seed": seed, scenario.LENGTH: ticks}
    settings = {**(settings or {}), **{key: value for key, value in options.items() if value is not None}}
    return changed(scenario, settings) if settings else scenario


def plain(value: Any) -> Any:
    """Python's usual ways of writing a setting, as a scenario file would be read."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key).strip().lower(): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def from_table(table: Any, source: object, folder: Path = Path()) -> BaseScenario:
    """Paths in `table` are relative to `folder`."""
    if not isinstance(table, dict) or str(table.get("study")) not in STUDIES:
        raise UserError(f"In {source}, the scenario's study is not a known kind of experiment: restore the file.")
    return _checked(scenario_class(table["study"]), table, source, folder)


def to_table(scenario: BaseScenario) -> dict[str, Any]:
    return scenario.model_dump(mode="json", exclude_none=True)
