"""The values that pass between Python and the native module."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning

#: An array-like, a SciPy sparse matrix or a data frame.
Data: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.uintp]
Matrix: TypeAlias = (
    Floats | NDArray[np.float32] | tuple[bool, int, Indices, NDArray[np.uint32], Floats]
)
#: P, A and G; q, b, h_lower, h, lower and upper; and the constant. None leaves one as it is.
QpData: TypeAlias = tuple[tuple[Matrix | None, ...], tuple[Floats | None, ...], float | None]

#: How scikit-learn is to validate data. The native module looks for NaN, and says where it is.
CHECKS: dict[str, Any] = {
    "accept_sparse": ("csr", "csc"),
    "dtype": np.float64,
    "ensure_all_finite": False,
}
GAP = 1e-6


class Kkt(NamedTuple):
    """The largest violation of each Karush-Kuhn-Tucker condition."""

    stationarity: float
    primal_feasibility: float
    dual_feasibility: float
    complementarity: float


@dataclass(frozen=True)
class Certificate:
    """Two numbers that bracket the optimal value: dual ≤ optimum ≤ primal.

    For several problems the values are sums, and the status, gap and residuals are the worst.
    `dual` and `relative_gap` are None where no bound exists, as under an indefinite kernel.
    `gap_to_gain` is the gap as a share of what there was to gain over the intercept alone, where
    the problem has such a baseline.
    """

    status: str
    primal: float
    dual: float | None
    relative_gap: float | None
    kkt: Kkt
    gap_to_gain: float | None = None


class Report(TypedDict):
    status: str
    converged: bool
    primal: float
    dual: float | None
    relative_gap: float | None
    gap_to_gain: float | None
    reached: float
    kkt: tuple[float, float, float, float]


class Limits(NamedTuple):
    gap: float
    time_limit: float | None
    max_iter: int | None = None
    cache_size: float = 1024
    seed: int = 0


def certificate(report: Report) -> Certificate:
    values = report["primal"], report["dual"], report["relative_gap"]
    return Certificate(report["status"], *values, Kkt(*report["kkt"]), report["gap_to_gain"])


def warn_if_short(report: Report, gap: float, what: str) -> None:
    """Warns unless the solver finished, or reached `gap` on its way to a smaller one."""
    status, found = report["status"], report["relative_gap"]
    if not report["converged"] and report["reached"] > gap:
        reached = "no dual bound" if found is None else f"a relative gap of {found:.3g}"
        if found is not None and abs(found) <= gap:
            reached += f", but {report['gap_to_gain']:.3g} of what there was to gain (gap_to_gain)"
        message = f"{what} stopped with status {status} and {reached}; the target was {gap:g}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)


def matrix(X: Data) -> Matrix:
    """Validated data as the native module borrows it. Values in one block are not copied."""
    if not sparse.issparse(X):
        if X.flags.aligned and X.flags.forc and X.dtype in (np.float64, np.float32):
            whole: Floats = X
            return whole
        return floats(X)
    if max(X.shape) > np.iinfo(np.uint32).max:
        raise ValueError(f"a matrix cannot have 2³² or more rows or columns, as {X.shape} has")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    by_rows, stored = X.format == "csr", X.indices[: X.nnz]
    stored = stored.view(np.uint32) if stored.itemsize == 4 else stored
    columns = block(stored, np.uint32)
    return by_rows, X.shape[by_rows], indices(X.indptr), columns, floats(X.data[: X.nnz])


def count(X: Data) -> int:
    """The number of rows."""
    return int(X.shape[0]) if sparse.issparse(X) else len(X)


def csr(*parts: Any, **shape: Any) -> Data:
    """A CSR matrix or array, whichever scikit-learn is set to return."""
    is_array = get_config().get("sparse_interface") == "sparray"
    return (sparse.csr_array if is_array else sparse.csr_matrix)(*parts, **shape)


def floats(values: ArrayLike) -> Floats:
    return block(values, np.float64)


def block(values: ArrayLike, kind: type) -> NDArray[Any]:
    """An aligned array in C order, which is `values` if that is one."""
    array: NDArray[Any] = np.asanyarray(values, kind, "C")
    return array if array.flags.aligned else array.copy()


def dense(values: Data) -> NDArray[Any]:
    return np.asarray(values.toarray() if sparse.issparse(values) else values)


def check_weights(weights: Floats) -> None:
    """Refuses bad weights that are used before the native module sees them, or without it."""
    if (bad := weights[~((0 <= weights) & (weights < np.inf))]).size:
        raise ValueError(f"every weight must be a finite number of at least 0, not {bad[0]}")


def indices(values: ArrayLike) -> Indices:
    return block(values, np.uintp)


def vector(values: ArrayLike, length: int, name: str) -> Floats:
    """`length` numbers, for which a single one may stand."""
    array = np.asarray(values, dtype=np.float64)
    if array.shape not in ((), (length,)):
        raise ValueError(f"{name} must be one number or {length}, but has shape {array.shape}")
    return floats(array) if array.ndim else np.full(length, array)


def options(**values: object) -> dict[str, str]:
    """Options as the command line writes them, which the native module parses and checks."""

    def text(value: object) -> str:
        if isinstance(value, bool | np.bool_):
            return str(value).lower()
        return str(float(value) if isinstance(value, np.floating) else value)

    return {name.replace("_", "-"): text(value) for name, value in values.items()}


def column(values: Floats) -> Floats:
    """A matrix of one column as a vector, and any other as it is."""
    return values[:, 0] if values.shape[1] == 1 else values
