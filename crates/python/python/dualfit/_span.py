"""The directions in which rows vary within their classes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from ._bridge import Floats, check_weights, dense
from ._gaussian import Labelled

#: scikit-learn's default, below which a direction of the standardised rows counts as having no spread.
RANK_TOL = 1e-4
#: A spread of this share of a column's size is what rounding leaves around a constant.
ROUNDING = 2 * float(np.finfo(float).eps)
#: The dense copies of the rows that their decomposition holds.
COPIES = 6


class Span(NamedTuple):
    #: The mean of each class that has weight.
    means: Floats
    #: Rows whose Gram matrix is the covariance within the classes.
    deviations: Floats
    #: Columns along which that covariance is I, and which span its range once it is standardised.
    basis: Floats
    #: Each row's coordinates along them, measured from the first mean.
    coordinates: Floats


def span(data: Labelled, mebibytes: float) -> Span:
    X, positions, weights = data
    (rows, width), classes = X.shape, positions.view(np.intp)
    if (needed := COPIES * 8 * rows * width / 2**20) > mebibytes:
        raise ValueError(
            f"the covariance is singular, and finding its range needs {needed:.0f} MiB; "
            "raise cache_size, or use fewer features"
        )
    assert_all_finite(X, input_name="X")
    X = dense(X)
    weights = np.ones(rows) if weights is None else weights
    check_weights(weights)
    if not weights.any():
        raise ValueError("every weight must be a finite number of at least 0, and some above 0")
    shares = weights / np.bincount(classes, weights)[classes]
    averaging = sparse.csr_array((shares, (classes, np.arange(rows))))
    means = averaging @ X
    # A second pass takes out the rounding of the first, so that a constant has no spread.
    means += averaging @ (X - means[classes])
    deviations = (X - means[classes]) * np.sqrt(weights / weights.sum())[:, np.newaxis]
    spreads = np.hypot.reduce(deviations, axis=0)
    spreads[spreads <= ROUNDING * np.abs(means).max(axis=0)] = np.inf
    _, sizes, directions = np.linalg.svd(deviations / spreads, full_matrices=False)
    if not (kept := sizes > RANK_TOL).any():
        raise ValueError("no column varies within the classes, so there is no variance to estimate")
    basis = (directions[kept] / spreads).T / sizes[kept]
    return Span(means, deviations, basis, (X - means[0]) @ basis)
