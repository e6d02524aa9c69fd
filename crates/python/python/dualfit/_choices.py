"""Checks of the parameters whose annotations list their values. The native module checks numbers."""

from collections.abc import Hashable
from dataclasses import fields
from functools import cache
from typing import Any, Literal, get_args, get_origin


def check(estimator: Any) -> None:
    """Refuses a `bool` or `Literal` parameter that has none of its values."""
    for name, choices in _choices(type(estimator)).items():  # type: ignore[arg-type]
        value = getattr(estimator, name)
        if not isinstance(value, Hashable) or value not in choices:
            *first, last = map(repr, choices)
            raise ValueError(f"{name} must be {', '.join(first)} or {last}, not {value!r}")


@cache
def _choices(cls: type) -> dict[str, tuple[object, ...]]:
    kinds = {field.name: field.type for field in fields(cls)}
    listed = {name: get_args(kind) for name, kind in kinds.items() if get_origin(kind) is Literal}
    return listed | {name: (True, False) for name, kind in kinds.items() if kind is bool}
