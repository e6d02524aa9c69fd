"""Dask's arrays and frames as blocks of whole rows, and the native solver's questions to them.

Dask is imported only once one of its collections has been seen.
"""

import copy
import functools
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _bridge, _dualfit
from ._bridge import CHECKS, Data, Floats

#: A Dask array, whose chunks hold whole rows.
Chunked: TypeAlias = Any
T = TypeVar("T")

#: The answers that one task adds, which bounds what a worker holds of them.
FAN_IN = 16


def is_chunked(X: Data) -> bool:
    """Whether it is one of Dask's arrays, frames or series."""
    return hasattr(X, "__dask_graph__") and hasattr(X, "ndim")


def header(X: Data) -> Data:
    """No rows, under the columns of `X`."""
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but has {X.ndim} axes")
    return X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))


def as_array(values: Data) -> Chunked:
    """A collection as an array. The lengths of its chunks may be unknown."""
    array = values.map_partitions(np.asarray) if hasattr(values, "map_partitions") else values
    if array.ndim == 2 and array.numblocks[1] > 1:
        return array.rechunk({1: -1} if np.isnan(array.shape[0]) else {0: "auto", 1: -1})
    return array


def counted(values: Data) -> Chunked:
    """The same with known lengths. Chunks that have to be made for that are kept."""
    array = as_array(values)
    return array.persist().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def aligned(values: Data, rows: Chunked, name: str, most_axes: int = 1) -> Chunked:
    """Something with an entry for each of the `rows`, in their chunks. One number stands for all."""
    import dask.array

    array: Data = counted(values) if is_chunked(values) else np.asarray(values)
    if array.ndim == 0:
        return dask.array.full(len(rows), float(array), chunks=rows.chunks[:1])
    if array.ndim > most_axes or len(array) != len(rows):
        raise ValueError(f"X has {len(rows)} rows, but {name} has shape {array.shape}")
    chunks = (rows.chunks[0], *array.shape[1:])
    return array.rechunk(chunks) if is_chunked(array) else dask.array.from_array(array, chunks)


def _chunks(first: Chunked, *others: Chunked | None) -> Iterator[tuple[Any, ...]]:
    """The chunks of some aligned arrays as tasks, side by side."""
    absent = [None] * first.numblocks[0]
    each = (absent if own is None else own.to_delayed().flat for own in (first, *others))
    return zip(*each, strict=True)


def each_chunk(function: Callable[..., T], *arrays: Chunked | None) -> tuple[T, ...]:
    """What a function makes of each chunk of some aligned arrays."""
    import dask

    return tuple(dask.compute(*(dask.delayed(function)(*parts) for parts in _chunks(*arrays))))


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


class Block(NamedTuple):
    """Some rows, laid out so that the native module can borrow them."""

    first_row: int
    X: Data
    #: A row for each target.
    targets: Floats
    weights: Floats | None
    exposure: Floats | None

    def __reduce__(self) -> tuple[Any, ...]:
        # Arrays that come from another worker need not be aligned.
        return _laid_out, tuple(self)


class Blocks:
    """Training rows, which the cluster keeps for as long as this lives."""

    def __init__(self, X: Chunked, *vectors: Chunked | None) -> None:
        import dask

        firsts, ours = np.cumsum([0, *X.chunks[0][:-1]]).tolist(), version("dualfit")
        each = zip(firsts, _chunks(X, *vectors), strict=True)
        self._blocks = dask.persist(*(dask.delayed(_block)(ours, k, *parts) for k, parts in each))

    def ask(self, question: bytes, target: int) -> bytes:
        """The sum of their answers. Its order is fixed, whichever workers give them."""
        import dask

        answer, add = dask.delayed(_answer), dask.delayed(_dualfit.add_answers)
        parts = [answer(question, target, block) for block in self._blocks]
        while len(parts) > 1:
            parts = [add(parts[k : k + FAN_IN]) for k in range(0, len(parts), FAN_IN)]
        total: bytes = parts[0].compute(optimize_graph=False)
        return total


def _block(client_version: str, first_row: int, X: Data, y: Data, *vectors: Data) -> Block:
    if (own := version("dualfit")) != client_version:
        raise RuntimeError(f"a worker has dualfit {own}, and the client has {client_version}")
    rows = check_array(X.tocsr() if hasattr(X, "tocsr") else X, ensure_min_samples=0, **CHECKS)
    return _laid_out(first_row, rows, np.atleast_2d(np.transpose(y)), *vectors)


def _laid_out(first_row: int, X: Data, targets: Data, *vectors: Data) -> Block:
    weights, exposure = (own if own is None else _bridge.floats(own) for own in vectors)
    rows = X if sparse.issparse(X) else _bridge.floats(X)
    return Block(first_row, rows, _bridge.floats(targets), weights, exposure)


def _answer(question: bytes, target: int, block: Block) -> bytes:
    first_row, X, targets, weights, exposure = block
    try:
        return _dualfit.answer(question, _bridge.matrix(X), targets[target], weights, exposure)
    except ValueError as error:
        raise ValueError(f"in the chunk whose row 0 is row {first_row}: {error}") from None
