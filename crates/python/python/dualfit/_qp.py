"""The general convex quadratic program."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from . import _bridge, _dualfit
from ._bridge import CHECKS, GAP, Certificate, Data, Floats, Limits


@dataclass(frozen=True)
class QpResult:
    """A point with its multipliers and certificate, or a witness that there is no optimum.

    At an optimum, Px + q + Aᵀ equality_multipliers − lower_multipliers + upper_multipliers = 0.
    If the status is "infeasible", `witness` is a y with yᵀ(Ax − b) > 0 for all x within the bounds.
    If it is "unbounded" or "not-convex", `witness` is a direction in which that shows.
    A point that is not yet feasible has no gap, and one that is not yet stationary no dual bound.
    """

    status: str
    certificate: Certificate | None = None
    x: Floats | None = None
    equality_multipliers: Floats | None = None
    lower_multipliers: Floats | None = None
    upper_multipliers: Floats | None = None
    witness: Floats | None = None


def solve_qp(
    P: Data,
    q: ArrayLike,
    A: Data = None,
    b: ArrayLike | None = None,
    lower: ArrayLike = -np.inf,
    upper: ArrayLike = np.inf,
    *,
    constant: float = 0.0,
    gap: float = GAP,
    time_limit: float | None = None,
    cache_size: float = 1024,
) -> QpResult:
    """Minimises ½xᵀPx + qᵀx + constant subject to Ax = b and lower ≤ x ≤ upper.

    `P` and `A` are dense or sparse, and `P` holds both triangles. Bounds may be infinite, and one
    number stands for a whole vector. `time_limit` is in seconds and `cache_size` in MiB.

    >>> solve_qp(np.eye(3), [-1, -0.5, 1], A=[[1, 1, 1]], b=[1], lower=0).x.round(9)
    array([0.75, 0.25, 0.  ])
    """
    if (A is None) != (b is None):
        raise ValueError("A and b must be given together")
    P = check_array(P, input_name="P", **CHECKS)
    n = P.shape[1]
    A = check_array(np.empty((0, n)) if A is None else A, ensure_min_samples=0, **CHECKS)
    status, vectors, report = _dualfit.solve_qp(
        (_bridge.matrix(P), _bridge.vector(q, n, "q"), constant),
        (_bridge.matrix(A), _bridge.vector([] if b is None else b, A.shape[0], "b")),
        (_bridge.vector(lower, n, "lower"), _bridge.vector(upper, n, "upper")),
        Limits(gap, time_limit, cache_size=cache_size),
    )
    if report is None:
        return QpResult(status, None, **vectors)
    if not report["converged"]:
        warnings.warn(f"solve_qp stopped with status {status}", ConvergenceWarning, stacklevel=2)
    return QpResult(status, _bridge.certificate(report), **vectors)
