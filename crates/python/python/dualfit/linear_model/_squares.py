"""Least squares, with and without a penalty."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils import metadata_routing

from .. import _bridge
from .._base import check_is_fitted, parameters
from .._blocks import jointly
from .._bridge import Data, Floats
from .._cluster import Distributed
from .._linear import Grouped, LinearRegressor, Penalised
from .._summary import Summarised
from ._paths import enet_path
from ._spectrum import MOST_VALUES, Spectrum

OLS = {"model": "ols", "penalty": "none"}
RidgeSolver: TypeAlias = Literal[
    "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"
]


def column_options(y: Floats, alpha: ArrayLike, **options: object) -> list[Mapping[str, object]]:
    """The options for all columns of `y` at one `alpha`, or for each at its own."""
    alphas = _bridge.vector(np.squeeze(alpha), y.size // len(y), "alpha")
    alphas = alphas[:1] if (alphas == alphas[0]).all() else alphas
    return [{"alpha": a} | options if a != 0 else OLS for a in alphas]


class Squares(LinearRegressor):
    def _solve_columns(
        self, X: Data, y: Floats, weights: Floats | None, alpha: ArrayLike, **options: object
    ) -> None:
        """Fits each column of `y`, at one `alpha` or at one for each."""
        self._solve_planes(X, y, weights, *column_options(y, alpha, **options))

    def _iterations(self, counts: list[int]) -> Any:
        return counts[0] if len(counts) == 1 else np.array(counts)


@parameters
class LinearRegression(MultiOutputMixin, Distributed, Squares, Summarised):
    """Least squares: min ‖y − f(x)‖², with the least ‖w‖ if the columns are dependent."""

    tol: float = 1e-6
    copy_X: bool = True
    n_jobs: int | None = None

    @jointly
    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`."""
        X, y, weights = self._validate(X, y, sample_weight)
        self._solve_columns(X, y, weights, alpha=0)
        # Alone among scikit-learn's regressors, this one keeps a single column as a column.
        self._flat = not self._tabular
        self.rank_ = self._model.rank
        is_kept = isinstance(X, np.ndarray) and X.size <= MOST_VALUES
        self._spectrum = Spectrum(X, weights, self.fit_intercept) if is_kept else None
        return self

    @property
    def singular_(self) -> Floats:
        """The singular values of the training rows, centred and weighted as in the fit."""
        check_is_fitted(self)
        if (spectrum := getattr(self, "_spectrum", None)) is None:
            raise AttributeError(
                f"singular_ needs a fit to a dense X of at most {MOST_VALUES} values; "
                "call scipy.linalg.svdvals on the centred X"
            )
        return np.asarray(spectrum.values())


@parameters
class _Penalised(Penalised, Squares):
    random_state: int | np.random.RandomState | None = None
    copy_X: bool = True


@parameters
class Ridge(MultiOutputMixin, Distributed, _Penalised):
    """Ridge regression: min ‖y − f(x)‖² + alpha ‖w‖²."""

    alpha: ArrayLike = field(default=1.0, kw_only=False)
    solver: RidgeSolver = "auto"

    @jointly
    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`, with its own `alpha` if that is an array."""
        self._solve_columns(*self._validate(X, y, sample_weight), self.alpha, model="ridge")
        return self


@parameters
class SparseSquares(_Penalised):
    precompute: Any = False
    selection: Literal["cyclic", "random"] = "cyclic"

    path = staticmethod(enet_path)

    @property
    def dual_gap_(self) -> Any:
        """primal − dual, for each target if there are several."""
        if not hasattr(self, "certificate_"):
            raise AttributeError("dual_gap_ needs coef_ and intercept_ as fit left them")
        reports = [model.report for model in self._models]
        gaps = [np.inf if r["dual"] is None else r["primal"] - r["dual"] for r in reports]
        return gaps[0] if self._flat else np.array(gaps)

    @property
    def sparse_coef_(self) -> Data:
        """`coef_` as a sparse matrix."""
        return _bridge.csr(np.atleast_2d(self.coef_))


@parameters
class Lasso(MultiOutputMixin, Distributed, Grouped, SparseSquares):
    """The lasso: min ‖y − f(x)‖²/(2n) + alpha ‖w‖₁, or with `feature_groups` the group lasso."""

    alpha: float = field(default=1.0, kw_only=False)
    warm_start: bool = False

    __metadata_request__fit: ClassVar = {"check_input": metadata_routing.UNUSED}

    @jointly
    def fit(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Fits each column of `y`. The data are checked whatever `check_input` says."""
        X, y, weights = self._validate(X, y, sample_weight)
        self._solve_columns(X, y, weights, self.alpha, model="lasso", **self._penalty(1))
        return self


@parameters
class ElasticNet(MultiOutputMixin, Distributed, SparseSquares):
    """The elastic net: min ‖y − f(x)‖²/(2n) + alpha (l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2)."""

    alpha: float = field(default=1.0, kw_only=False)
    l1_ratio: float = 0.5
    warm_start: bool = False

    __metadata_request__fit: ClassVar = {"check_input": metadata_routing.UNUSED}

    @jointly
    def fit(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Fits each column of `y`. The data are checked whatever `check_input` says."""
        data = self._validate(X, y, sample_weight)
        self._solve_columns(*data, self.alpha, model="elastic-net", l1_ratio=self.l1_ratio)
        return self


def ridge_regression(
    X: Data,
    y: ArrayLike,
    alpha: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    return_n_iter: bool = False,
    return_intercept: bool = False,
    verbose: int = 0,
    check_input: bool = True,
    **settings: Any,
) -> Any:
    """The coefficients of `Ridge` with these `settings`, then `n_iter_` and `intercept_` if asked.

    There is an intercept only if it is to be returned.
    """
    model = Ridge(alpha, fit_intercept=return_intercept, **settings).fit(X, y, sample_weight)
    more = [np.atleast_1d(model.n_iter_)] * return_n_iter + [model.intercept_] * return_intercept
    return (model.coef_, *more) if more else model.coef_
