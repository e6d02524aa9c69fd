"""The parameters that speak of single columns, as the native module's options.

Python counts columns from 0, and the options count them from 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _bridge

#: (lower, upper) for all columns, or for each of some. An end that is None is open.
Bounds: TypeAlias = tuple[Any, Any] | Mapping[Any, tuple[float | None, float | None]]


@dataclass(frozen=True)
class Columns:
    """The columns of the training rows, with their names if they have any."""

    count: int
    names: NDArray[Any] | None

    def bounds(self, bounds: Bounds) -> str:
        if isinstance(bounds, Mapping):
            lower, upper = np.full(self.count, -np.inf), np.full(self.count, np.inf)
            for j, pair in zip(self._positions(list(bounds), "bounds"), bounds.values()):
                (low,), (high,) = _ends(pair, 1)
                lower[j], upper[j] = np.maximum(lower[j], low), np.minimum(upper[j], high)
        else:
            lower, upper = _ends(bounds, self.count)
        empty = ~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)
        if empty.any():
            j = int(empty.argmax())
            name = j if self.names is None else repr(self.names[j])
            raise ValueError(f"bounds: column {name} has no number from {lower[j]} to {upper[j]}")
        bounded = np.flatnonzero(np.isfinite(lower) | np.isfinite(upper))
        return ";".join(f"{j + 1}={lower[j]}..{upper[j]}" for j in bounded)

    def unpenalised(self, columns: ArrayLike) -> str:
        return ",".join(str(j + 1) for j in self._unpenalised(columns))

    def groups(self, labels: ArrayLike) -> str:
        members = self._members(labels, "feature_groups")
        return ";".join(",".join(str(j + 1) for j in group) for group in members)

    def blocks(self, labels: ArrayLike | None, free: ArrayLike | None) -> list[int | None] | None:
        """The number of each column's penalty, or None for one that is `free`. All count from 0."""
        if labels is None and free is None:
            return None
        numbers: dict[int, int | None] = {j: j for j in range(self.count)}
        for block in [] if labels is None else self._members(labels, "feature_blocks"):
            numbers |= dict.fromkeys(block, block[0])
        numbers |= dict.fromkeys([] if free is None else self._unpenalised(free))
        return list(numbers.values())

    def _unpenalised(self, columns: ArrayLike) -> list[int]:
        given = np.atleast_1d(np.asarray(columns, dtype=object)).tolist()
        if given and all(isinstance(item, bool | np.bool_) for item in given):
            given = np.flatnonzero(self._each(given, "a mask for unpenalised")).tolist()
        return sorted(set(self._positions(given, "unpenalised")))

    def _members(self, labels: ArrayLike, parameter: str) -> list[list[int]]:
        members: dict[object, list[int]] = {}
        for j, label in enumerate(self._each(labels, parameter).tolist()):
            if label is None or (isinstance(label, float) and np.isnan(label)):
                raise ValueError(f"{parameter}: column {j} has no label; give it one of its own")
            members.setdefault(label, []).append(j)
        return list(members.values())

    def _each(self, values: ArrayLike, what: str) -> NDArray[Any]:
        array = np.asarray(values, dtype=object)
        if array.shape != (self.count,) or not all(item.__hash__ for item in array):
            raise ValueError(f"{what} must have one value for each of the {self.count} columns")
        return array

    def _positions(self, columns: list[Any], parameter: str) -> list[int]:
        named = {} if self.names is None else {name: j for j, name in enumerate(self.names)}

        def position(column: Any) -> int:
            if isinstance(column, str) and column in named:
                return named[column]
            if isinstance(column, Integral) and -self.count <= int(column) < self.count:
                return int(column) % self.count
            known = "a name in feature_names_in_, or " if named else ""
            raise ValueError(
                f"{parameter}: X has no column {column!r}; "
                f"give {known}a position from 0 to {self.count - 1}"
            )

        return [position(column) for column in columns]


def _ends(pair: Any, count: int) -> tuple[_bridge.Floats, _bridge.Floats]:
    """`count` lower ends and as many upper ones."""
    try:
        lower, upper = (np.asarray(end, dtype=object) for end in pair)
    except (TypeError, ValueError):
        raise ValueError(f"bounds must be given as (lower, upper), not as {pair!r}") from None

    def numbers(end: Any, open_end: float) -> _bridge.Floats:
        is_open = np.equal(end, np.array(None))
        return _bridge.vector(np.where(is_open, open_end, end), count, "an end of bounds")

    return numbers(lower, -np.inf), numbers(upper, np.inf)
