"""A scenario as a TOML file, with each key explained."""

import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Any, get_origin

import tomli_w
from pydantic import BaseModel


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        items = [inline(item) for item in value]
        line = f"[{', '.join(items)}]"
        return line if len(line) < 90 else "[\n" + "".join(f"    {item},\n" for item in items) + "]"
    if type(value) in (int, float):  # as in thousands of walls
        return str(value)
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


@cache
def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(" ".join((text or "").split()), 110, initial_indent="# ", subsequent_indent="# ")


def _lines(section: BaseModel, plain: dict[str, Any], path: str) -> Iterator[str]:
    tables: list[tuple[str, str | None, BaseModel | None, dict[str, Any]]] = []
    for key, field in type(section).model_fields.items():
        value = getattr(section, key)
        if isinstance(value, BaseModel):
            tables.append((key, field.description, value, plain[key]))
        elif isinstance(value, dict) and value and all(isinstance(item, BaseModel) for item in value.values()):
            for index, (name, item) in enumerate(value.items()):
                quoted = tomli_w.dumps({name: 0}).removesuffix(" = 0\n")
                tables.append((f"{key}.{quoted}", None if index else field.description, item, plain[key][name]))
        elif get_origin(field.annotation) is dict:  # under a header, as TOML lets nothing be added to `key = {}`
            tables.append((key, field.description, None, plain[key]))
        else:
            yield from _comment(field.description)
            yield f"# {key} = (not set)" if value is None else f"{key} = {inline(plain[key])}"
    for key, description, table, values in tables:
        yield from ("", *_comment(description), f"[{path}{key}]")
        yield from _lines(table, values, f"{path}{key}.") if table else tomli_w.dumps(values).splitlines()


def to_toml(scenario: BaseModel, table: dict[str, Any] | None = None) -> str:
    """`table` has the values to write, if they are not just the scenario's own."""
    return "\n".join(_lines(scenario, table or scenario.model_dump(mode="json", exclude_none=True), "")) + "\n"
