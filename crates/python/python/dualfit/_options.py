"""The options of `fit` and `tune`, from Python's values to those that the native module takes."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from . import _dualfit
from ._bridge import GAP


class Shared(NamedTuple):
    target: str | None
    weights: str | None
    exposure: str | None
    ignore: list[str]
    categorical: list[str]
    numeric: list[str]
    text: list[str]
    reference: list[tuple[str, str]]
    missing: list[str]
    gap: float
    time_limit: str | None
    iteration_limit: int | None
    memory: str | None
    seed: int
    validate: bool
    options: dict[str, str]


class OfFit(NamedTuple):
    resume: "_dualfit.Pipeline | None"
    errors: str | None
    cluster: str | None
    confidence: float | None
    full_gap: bool


class OfSearch(NamedTuple):
    models: list[str]
    params: list[str]
    search: str | None
    trials: int | None
    journal: str | os.PathLike[str] | None
    folds: str | None
    holdout: float | None
    test: float
    groups: str | None
    is_time_ordered: bool
    time_column: str | None
    no_stratify: bool
    metric: str | None
    one_se: bool


def shared(
    target: object,
    *,
    weights: object = None,
    exposure: object = None,
    ignore: object = None,
    categorical: object = None,
    numeric: object = None,
    text: object = None,
    reference: Mapping[Any, object] | None = None,
    missing: object = None,
    gap: float = GAP,
    time_limit: float | str | timedelta | None = None,
    iteration_limit: int | None = None,
    memory: int | str | None = None,
    seed: int = 0,
    validate: bool = False,
    **options: object,
) -> Shared:
    """The options that both commands have. The native module checks those of the model."""
    if isinstance(time_limit, timedelta):
        time_limit = time_limit.total_seconds()
    # To scikit-learn's users, no penalty is None.
    options |= {name: "none" for name in ("penalty", "scale") if options.get(name, "") is None}
    given = {name.lower(): value for name, value in options.items() if value is not None}
    return Shared(
        target=",".join(_targets(target)) or None,
        weights=column("weights", weights),
        exposure=column("exposure", exposure),
        ignore=texts(ignore),
        categorical=texts(categorical),
        numeric=texts(numeric),
        text=texts(text),
        reference=[(str(name), str(level)) for name, level in dict(reference or {}).items()],
        missing=texts(missing),
        gap=float(gap),
        time_limit=optional(time_limit),
        iteration_limit=whole("iteration_limit", iteration_limit, 0),
        memory=optional(memory),
        seed=whole("seed", seed, 0) or 0,
        validate=bool(validate),
        options={name.replace("_", "-"): _spell(name, value) for name, value in given.items()},
    )


def params(param: Mapping[str, object] | Iterable[str] | str | None) -> list[str]:
    """Each option to search, as `--param` takes it."""
    if not isinstance(param, Mapping):
        return texts(param)
    return [f"{name}={_spell(name, values)}" for name, values in param.items()]


def column(option: str, name: object) -> str | None:
    """A column's name, which a column's values must not pass for."""
    if _is_many(name) and not isinstance(name, tuple):
        raise TypeError(f"{option} takes the name of a column, not a {type(name).__name__}")
    return optional(name)


def optional(value: object) -> str | None:
    return None if value is None else str(value)


def whole(option: str, value: object, least: int) -> int | None:
    if value is None:
        return None
    if not isinstance(value, Integral) or not least <= int(value) < 2**64:
        raise ValueError(f"{option} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def exclusive(**options: object) -> None:
    """Refuses more than one of these options."""
    given = [name for name, value in options.items() if value is not None and value is not False]
    if len(given) > 1:
        raise ValueError(f"give either {given[0]} or {given[1]}")


def texts(values: Any) -> list[str]:
    """One value or several, as a list."""
    if values is None:
        return []
    return [str(value) for value in values] if _is_many(values) else [str(values)]


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _targets(target: object) -> list[str]:
    return texts(target if isinstance(target, list | tuple) else column("target", target))


def _spell(name: str, value: Any) -> str:
    """An option's value as the command line writes it."""
    if isinstance(value, bool | np.bool_) and name != "positive_class":
        return str(value).lower()
    if name == "bound" and isinstance(value, Mapping):
        return ";".join(f"{column}={_range(ends)}" for column, ends in value.items())
    if isinstance(value, Mapping):
        return ",".join(f"{key}={item}" for key, item in value.items())
    if not _is_many(value):
        return str(value)
    items = list(value)
    separator = ";" if name == "bound" or any(map(_is_many, items)) else ","
    return separator.join(_spell("", item) for item in items)


def _range(ends: Any) -> str:
    if isinstance(ends, str):
        return ends
    if not _is_many(ends) or len(ends) != 2:
        raise ValueError(f"bound takes a pair such as (0, None) for each column, not {ends!r}")
    return "..".join("" if end is None else str(end) for end in ends)
