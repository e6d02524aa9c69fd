"""Training rows on Dask's workers, and the native solver's questions to them."""

import functools
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from . import _bridge, _dualfit
from ._blocks import Chunked, each_chunk, first_rows, located
from ._bridge import CHECKS, Data, Floats

#: One task adds up to so many answers, or fewer if they have more than so many values in all.
FAN_IN, ADDED_VALUES = 16, 2**22


class Block(NamedTuple):
    """Some rows, laid out so that the native module can borrow them."""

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

        prepare = functools.partial(_block, version("dualfit"))
        self._blocks = dask.persist(*each_chunk(prepare, X, *vectors))
        self._starts = first_rows(X)

    def ask(self, question: bytes, size: int, target: int) -> bytes:
        """The sum of their answers of a `size`. Its order is fixed, whichever workers give them."""
        import dask

        task, add = dask.delayed(located), dask.delayed(_dualfit.add_answers)
        each = zip(self._starts, self._blocks, strict=True)
        parts = [task(_answer, start, question, target, block) for start, block in each]
        most = min(max(2, ADDED_VALUES // max(size, 1)), FAN_IN)
        while len(parts) > 1:
            parts = [add(parts[k : k + most]) for k in range(0, len(parts), most)]
        total: bytes = parts[0].compute(optimize_graph=False)
        return total


def _block(client_version: str, X: Data, y: Data, *vectors: Data) -> Block:
    if (own := version("dualfit")) != client_version:
        raise RuntimeError(f"a worker has dualfit {own}, and the client has {client_version}")
    rows = check_array(X.tocsr() if hasattr(X, "tocsr") else X, ensure_min_samples=0, **CHECKS)
    return _laid_out(rows, np.atleast_2d(np.transpose(y)), *vectors)


def _laid_out(X: Data, targets: Data, *vectors: Data) -> Block:
    weights, exposure = (own if own is None else _bridge.floats(own) for own in vectors)
    rows = X if sparse.issparse(X) else _bridge.floats(X)
    return Block(rows, _bridge.floats(targets), weights, exposure)


def _answer(question: bytes, target: int, block: Block) -> bytes:
    X, targets, weights, exposure = block
    return _dualfit.answer(question, _bridge.matrix(X), targets[target], weights, exposure)
