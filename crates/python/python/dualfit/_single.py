"""What `float32` rows need beyond being widened."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._blocks import Chunked, each_chunk, gathered
from ._bridge import Data, Floats, dense

SINGLE = np.finfo(np.float32)
#: The error that a column may carry, as a share of its norm: a few roundings.
NOISE = 4 * float(SINGLE.eps)
#: The solver finds a dependence that holds to this share by itself.
EXACT = 1e-14
#: The most that rounding a prediction may cost, as a share of the target's range.
GRAIN = 1e-3
#: Rows for each column, and at least so many in all, that are enough to show columns independent.
ROWS_EACH, FEWEST_ROWS = 4, 512
#: The share of the gap that rounding the coefficients may add by the objective's curvature. With
#: the slope that is left at the solver's own point, that makes about a fifth of the gap.
GAP_SHARE = 1e-2


def can_hold(y: NDArray[Any], *results: Floats) -> bool:
    """Whether `float32` has the digits for a target, and the range for what was fitted to it."""
    low, high = y.min(axis=0).astype(float), y.max(axis=0).astype(float)
    size, spread = np.maximum(-low, high), high - low
    resolved = ((SINGLE.eps * size <= GRAIN * spread) | (spread == 0)).all()
    return bool(resolved) and all(np.abs(values).max() < SINGLE.max for values in results)


def telling_rows(X: Data) -> slice:
    """Rows that show the columns' sizes. Of sparse ones, that takes them all."""
    return slice(None) if sparse.issparse(X) else _sample(len(X), 0)


def rounded_scores(X: Data, w: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The functions' values as `float32`, and how far rounding the coefficients moves them."""
    single = w.astype(np.float32)
    with np.errstate(all="ignore"):
        shifts = X @ (single - w).astype(np.float32).T + (b.astype(np.float32) - b)
        return X @ single.T + b, shifts


def is_within(gap: float, rises: Floats, losses: Floats, weights: Floats | None) -> bool:
    """Whether the largest rise in a row's loss is small against the gap of a typical row."""
    if weights is not None:
        rises, losses = ((weights * values.T).T[weights > 0] for values in (rises, losses))
    if not len(rises):
        return False
    return bool((rises.max(axis=0) <= GAP_SHARE * gap * np.median(losses, axis=0)).all())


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
    some = rows[_sample(len(rows), width)]
    if not 0 < len(some) * width <= room or not _shows_rounding(_dense(X[some]), intercept):
        return X
    if sparse.issparse(X) and X.shape[0] * width > room:
        return X
    values = _dense(X)
    return _mended(values, _triangle(values, weights), len(rows), intercept)


def chunks_without_rounding(X: Chunked, weights: Any, intercept: bool, mebibytes: float) -> Chunked:
    """The same for a Dask array of dense chunks, of which only a sample leaves the cluster."""
    if X.dtype != np.float32 or sparse.issparse(X._meta):
        return X
    if (some := X[_sample(*X.shape)]).size > mebibytes * 2**20 / (4 * 8):
        return X
    some = some if weights is None else some[weights[_sample(*X.shape)] > 0]
    if len(sample := _dense(some.compute())) and not _shows_rounding(sample, intercept):
        return X
    triangles = np.vstack(gathered(*each_chunk(_triangle, X, weights)))
    triangle = np.asarray(np.linalg.qr(triangles, "r"))
    return _mended(X.astype(np.float64), triangle, len(X), intercept)


def _sample(rows: int, width: int) -> slice:
    return slice(None, None, max(1, rows // max(ROWS_EACH * width, FEWEST_ROWS)))


def _triangle(X: Data, weights: Floats | None) -> Floats:
    """R of [1 X] = QR, over the rows that have weight."""
    values = X if weights is None else X[weights > 0]
    return np.asarray(np.linalg.qr(np.column_stack([np.ones(len(values)), values]), "r"))


def _mended(values: Data, triangle: Floats, rows: int, intercept: bool) -> Data:
    """Some values less their parts along the directions in which their triangle is only rounding."""
    if not (len(triangle) and np.isfinite(triangle).all()):
        return values
    lengths, means = _lengths(triangle[:, 1:]), intercept * triangle[0, 1:] / triangle[0, 0]
    centred = triangle[int(intercept) :, 1:] / lengths
    _, sizes, directions = np.linalg.svd(centred, full_matrices=False)
    lost = directions[sizes <= _noise(rows, len(lengths))]
    return values - (values - means) @ (lost / lengths).T @ (lost * lengths)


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
    return dense(X).astype(np.float64)
