"""Files that people type: reading them, and turning any mistake into one sentence that names the key."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from hal.errors import UserError, suggest

MAX_FILE_BYTES = 256 * 2**20
MAX_TOML_BYTES = 4 * 2**20  # which takes seconds to parse
MAX_NESTING = 16


class KeyProblem(ValueError):
    """Raised by a section's validator to blame one of its keys: `KeyProblem("count", "must be even")`."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key} {problem}")
        self.key, self.problem = key, problem


def matching(pattern: str, wanted: str) -> AfterValidator:
    """Like a field's `pattern`, but the error says in words what the text should be."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"should be {wanted}")
        return text

    return AfterValidator(check)


def _forgiven(value: Any, kind: Any) -> Any:
    """`value` without the slips that leave no doubt: a choice in capitals or with spaces, or 1e6 for a count."""
    if isinstance(value, str) and any(get_origin(one) is Literal for one in (kind, *get_args(kind))):
        return value.strip().lower()
    if isinstance(value, float) and int in (kind, *get_args(kind)) and value.is_integer():
        return int(value)
    return value


class Section(BaseModel):
    """A table of settings. A field's docstring is its description in `init` and in the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        for key in table:
            if key not in cls.model_fields:
                raise KeyProblem(key, f"is not a known key: {suggest(str(key), cls.model_fields)}")
        return {key: _forgiven(value, cls.model_fields[key].annotation) for key, value in table.items()}


_Model = TypeVar("_Model", bound=BaseModel)


def validate(model: type[_Model], table: Any, source: object) -> _Model:
    """`table` checked against `model`. `source` names where it came from in the error."""
    try:
        return model.model_validate(table)
    except ValidationError as errors:
        error = errors.errors()[0]
    place = [part for part in error["loc"] if part != "[key]"]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, KeyProblem):
        place, problem = [*place, cause.key] if cause.key else place, cause.problem
    elif error["type"] == "missing":
        problem = "is missing: add it"
    else:
        wanted = "should be a table of keys" if error["type"] == "model_type" else str(cause or error["msg"])
        problem = f"{wanted.removeprefix('Input ').removeprefix('String ').removeprefix('List ')}"
        problem += f", but is {error['input']!r:.60}"
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).removeprefix(".")
    raise UserError(f"In {source}, {key or 'the file'} {problem}{'' if problem[-1] in '.?' else '.'}")


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key.strip().lower() in table:
            raise ValueError(f"{key} is given twice")
        table[key.strip().lower()] = value
    return table


def lower_keys(value: Any, depth: int = 0) -> Any:
    """Nested tables with every key in lower case."""
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        return _table([(key, lower_keys(item, depth + 1)) for key, item in value.items()])
    return [lower_keys(item, depth + 1) for item in value] if isinstance(value, list) else value


def read_bytes(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > most:
        limit = f"{most // 2**20} MB" if most >= 2**20 else f"{most // 2**10} kB"
        raise UserError(f"{path} is larger than the limit of {limit}.")
    return content


def _read(path: Path, language: str, parse: Callable[[str], Any], most: int) -> Any:
    try:
        return lower_keys(parse(read_bytes(path, most).decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it again with the encoding UTF-8.") from None
    except RecursionError:
        raise UserError(f"{path} is nested more deeply than the limit of {MAX_NESTING} levels.") from None
    except ValueError as error:
        raise UserError(f"{path} is not valid {language}: {error}.") from None


def read_toml(path: Path, most: int = MAX_TOML_BYTES) -> dict[str, Any]:
    table: dict[str, Any] = _read(path, "TOML", tomllib.loads, most)
    return table


def read_json(path: Path) -> Any:
    return _read(path, "JSON", lambda text: json.loads(text, object_pairs_hook=_table), MAX_FILE_BYTES)


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested tables, under dotted keys."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Values under dotted keys as nested tables: the reverse of `flatten`."""
    table: dict[str, Any] = {}
    for key, value in settings.items():
        for name in reversed(key.split(".")):
            value = {name: value}
        table = merged(table, value)
    return table


def merged(base: Any, own: Any) -> Any:
    """`own` on top of `base`, table by table."""
    both = isinstance(base, dict) and isinstance(own, dict)
    return base | {key: merged(base.get(key), value) for key, value in own.items()} if both else own
