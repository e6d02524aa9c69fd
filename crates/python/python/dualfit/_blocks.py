"""Dask's arrays and frames as chunks of whole rows.

Dask is imported only once one of its collections has been seen.
"""

import copy
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from ._bridge import Data

#: A Dask array, whose chunks hold whole rows.
Chunked: TypeAlias = Any
P = ParamSpec("P")
T = TypeVar("T")


def is_chunked(X: Data) -> bool:
    """Whether it is one of Dask's collections, such as an array, a frame or a series."""
    # xarray's arrays have Dask's protocol too, even if they hold NumPy's.
    return type(X).__module__.startswith("dask.")


def kept(*values: Data) -> tuple[Data, ...]:
    """The values, with Dask's collections among them computed together and left where they are.

    A shuffle can put the rows in another order each time, which would part them from their targets.
    """
    return _together("persist", values)


def jointly(method: Callable[P, T]) -> Callable[P, T]:
    """Makes a method take its arguments as they are `kept`."""

    @functools.wraps(method)
    def together(*args: Any, **named: Any) -> T:
        values = kept(*args, *named.values())
        return method(*values[: len(args)], **dict(zip(named, values[len(args) :], strict=True)))

    return together


def gathered(*values: Data) -> tuple[Data, ...]:
    """The values, with Dask's collections among them computed together and brought here."""
    return _together("compute", values)


def _together(action: str, values: Sequence[Data]) -> tuple[Data, ...]:
    """Frames and arrays go apart, since Dask gives a mixture of them back in the wrong order."""
    kinds: dict[bool, list[int]] = {}
    for place, value in enumerate(values):
        if is_chunked(value):
            kinds.setdefault(_is_frame(value), []).append(place)
    done: dict[int, Data] = {}
    for places in kinds.values():
        import dask

        done.update(zip(places, getattr(dask, action)(*(values[k] for k in places)), strict=True))
    return tuple(done.get(place, value) for place, value in enumerate(values))


def _is_frame(values: Data) -> bool:
    return hasattr(values, "map_partitions")


def header(X: Data) -> Data:
    """No rows, under the columns of `X`."""
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but has {X.ndim} axes")
    return X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))


def as_array(values: Data) -> Chunked:
    """A collection as an array. The lengths of its chunks may be unknown."""
    array = values.map_partitions(_values) if _is_frame(values) else values
    if array.ndim == 2 and array.numblocks[1] > 1:
        return array.rechunk({1: -1} if np.isnan(array.shape[0]) else {0: "auto", 1: -1})
    return array


def _values(part: Data) -> Data:
    """A frame's partition as floats, or that of a series with NaN for whatever is missing."""
    if part.ndim == 1:
        return part.to_numpy(object, na_value=np.nan) if part.hasnans else np.asarray(part)
    is_single = (part.dtypes == np.float32).all()
    return part.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan)


def counted(values: Data) -> Chunked:
    """The same with known lengths."""
    array = as_array(values)
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def aligned(values: Data, rows: Chunked, name: str, most_axes: int = 1) -> Chunked:
    """Something with an entry for each of the `rows`, in their chunks.

    One number stands for all, except as `y`.
    """
    import dask.array

    array: Data = counted(values) if is_chunked(values) else np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError(f"{name} must not be complex")
    if array.ndim == 0 and name != "y":
        return dask.array.full(len(rows), float(array), chunks=rows.chunks[:1])
    if not 0 < array.ndim <= most_axes or len(array) != len(rows):
        raise ValueError(f"X has {len(rows)} rows, but {name} has shape {array.shape}")
    chunks = (rows.chunks[0], *array.shape[1:])
    return array.rechunk(chunks) if is_chunked(array) else dask.array.from_array(array, chunks)


def each_chunk(function: Callable[..., T], first: Chunked, *others: Chunked | None) -> list[Any]:
    """Tasks that apply a function to each chunk of some aligned arrays."""
    import dask

    absent, starts = [None] * first.numblocks[0], first_rows(first)
    each = (absent if own is None else own.to_delayed().flat for own in (first, *others))
    return [dask.delayed(located)(function, *parts) for parts in zip(starts, *each, strict=True)]


def first_rows(array: Chunked) -> list[int]:
    """Where each chunk begins."""
    return list(itertools.accumulate(array.chunks[0][:-1], initial=0))


def located(function: Callable[..., T], first_row: int, *parts: Any) -> T:
    """Calls a function on a chunk, and adds the chunk's place to an error."""
    try:
        return function(*parts)
    except ValueError as error:
        raise ValueError(f"in the chunk whose row 0 is row {first_row}: {error}") from None


def chunkwise(method: Callable[[Any, Data], T]) -> Callable[[Any, Data], T]:
    """Makes a method of rows give a lazy Dask array for a Dask array or frame."""

    @functools.wraps(method)
    def either(self: Any, X: Data) -> Any:
        if not is_chunked(X):
            return method(self, X)
        check_is_fitted(self)
        validate_data(self, header(X), reset=False, skip_check_array=True)
        # The names have been checked, and a later fit must not change these results.
        own, rows = copy.deepcopy(self), as_array(X)
        vars(own).pop("feature_names_in_", None)
        kind = np.float32 if rows.dtype == np.float32 else np.float64
        none = np.asarray(method(own, np.zeros((1, rows.shape[1]), kind)))[:0]

        def of_chunk(chunk: Data) -> Any:
            return either(own, chunk) if chunk.shape[0] else none

        shape = {"chunks": (rows.chunks[0], *none.shape[1:]), "drop_axis": [1][none.ndim - 1 :]}
        return rows.map_blocks(of_chunk, meta=none, **shape)

    return either
