"""Frozen dataclasses of settings, filled from TOML or JSON tables and checked."""

import dataclasses
import math
import typing
from collections.abc import Mapping
from types import NoneType
from typing import Any, Literal, TypeVar

from mots_cli.core.errors import MotsError

Settings = TypeVar("Settings")
Bounds = tuple[float, float]
TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def bounded(default: Any, low: float, high: float = math.inf) -> Any:
    """A field whose numbers `override` keeps within `low` to `high`."""
    return dataclasses.field(default=default, metadata={"bounds": (low, high)})


def override(base: Settings, table: Mapping[str, Any], source: object) -> Settings:
    """`base` with the table's values. A value of None keeps the base's, so unset options can be passed as they are."""
    current: Any = base
    fields = {field.name: field for field in dataclasses.fields(current)}
    changes = {}
    for name, value in table.items():
        if name not in fields:
            raise MotsError(f"{source}: unknown setting {name!r}; choose from {', '.join(fields)}")
        if value is None:
            continue
        if dataclasses.is_dataclass(getattr(base, name)) and isinstance(value, Mapping):
            changes[name] = override(getattr(base, name), value, source)
            continue
        try:
            changes[name] = _checked(value, type_when_set(fields[name]), fields[name].metadata.get("bounds"))
        except ValueError as error:
            raise MotsError(f"{source}: {name} must be {error}, not {value!r}") from None
    return dataclasses.replace(current, **changes)


def type_when_set(field: dataclasses.Field) -> Any:
    """The field's type, without the `| None` of a setting that may be left unset."""
    members = typing.get_args(field.type)
    return next(member for member in members if member is not NoneType) if NoneType in members else field.type


def describe_bounds(bounds: Bounds) -> str:
    low, high = bounds
    return f"at least {low}" if high == math.inf else f"from {low} to {high}"


def _checked(value: Any, kind: Any, bounds: Bounds | None) -> Any:
    """`value` as a `kind`. Raises ValueError with what it should have been."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"one of {', '.join(arguments)}")
        return value
    if origin is tuple:
        any_length = arguments[-1] is Ellipsis
        if not isinstance(value, list | tuple) or not (any_length or len(value) == len(arguments)):
            raise ValueError("a list" if any_length else f"a list of {len(arguments)}")
        return tuple(_checked(item, arguments[0], bounds) for item in value)
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ValueError(TYPE_NAMES.get(kind, "a table"))
    if kind is float and not math.isfinite(value):
        raise ValueError("a finite number")
    if bounds and not bounds[0] <= value <= bounds[1]:
        raise ValueError(describe_bounds(bounds))
    return kind(value)
