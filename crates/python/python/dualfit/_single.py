"""What `float32` rows need beyond being widened."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._bridge import Data, Floats

SINGLE = np.finfo(np.float32)
#: The error that a column may carry, as a share of its norm: a few roundings.
NOISE = 4 * float(SINGLE.eps)
#: The solver finds a dependence that holds to this share by itself.
EXACT = 1e-14
#: The most that rounding a prediction may cost, as a share of the target's range.
GRAIN = 1e-3
#: Rows for each column, and at least so many in all, that are enough to show columns independent.
ROWS_EACH, FEWEST_ROWS = 4, 512


def can_hold(y: NDArray[Any], *results: Floats) -> bool:
    """Whether `float32` has the digits for a target, and the range for what was fitted to it."""
    size, spread = np.abs(y).max(axis=0), np.ptp(y, axis=0)
    resolved = ((SINGLE.eps * size <= GRAIN * spread) | (spread == 0)).all()
    return bool(resolved) and all(np.abs(values).max() < SINGLE.max for values in results)


def without_rounding(X: Data, weights: Floats | None, intercept: bool, mebibytes: float) -> Data:
    """`X`, or a copy in which columns that are dependent but for their rounding are so exactly.

    With no penalty, a fit in double precision would take that rounding for one more feature.
    Rows whose dense copies would not fit in so much memory stay as they are.
    """
    if X.dtype != np.float32:
        return X
    # The solver refuses bad weights, and says where they are.
    rows = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights > 0)
    width, room = X.shape[1], mebibytes * 2**20 / (4 * 8)
    some = rows[:: max(1, len(rows) // max(ROWS_EACH * width, FEWEST_ROWS))]
    if not 0 < len(some) * width <= room or not _shows_rounding(_dense(X[some]), intercept):
        return X
    if sparse.issparse(X) and X.shape[0] * width > room:
        return X
    values = _dense(X)
    if not np.isfinite(values).all():
        return X
    lengths = _lengths(values[rows])
    scaled = (values - intercept * values[rows].mean(axis=0)) / lengths
    _, sizes, directions = np.linalg.svd(np.linalg.qr(scaled[rows], "r"), full_matrices=False)
    lost = directions[sizes <= _noise(len(rows), width)]
    values -= scaled @ lost.T @ (lost * lengths)
    return values


def _shows_rounding(values: Floats, intercept: bool) -> bool:
    """Whether some combination of the columns is as small as their rounding, and yet not 0."""
    if not np.isfinite(values).all():
        return False
    if intercept:
        values = np.column_stack([values, np.ones(len(values))])
    scaled, noise = values / _lengths(values), _noise(*values.shape)
    gram = scaled.T @ scaled if len(scaled) >= scaled.shape[1] else scaled @ scaled.T
    try:
        # This settles most data, in a small part of the time that singular values take.
        np.linalg.cholesky(gram - noise**2 * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        sizes = np.linalg.svd(scaled, compute_uv=False)
        return bool(((EXACT * sizes[0] < sizes) & (sizes <= noise)).any())
    return False


def _noise(rows: int, columns: int) -> float:
    """The norm of the rounding in a matrix whose columns have length 1."""
    return NOISE * float(np.sqrt(max(1, columns / rows)))


def _lengths(values: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(values, axis=0)
    return np.where(lengths > 0, lengths, 1)


def _dense(X: Data) -> Floats:
    return np.array(X.toarray() if sparse.issparse(X) else X, np.float64)
