"""Least squares, with and without a penalty."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from .. import _bridge
from .._base import parameters
from .._bridge import Data, Floats
from .._linear import Grouped, LinearRegressor, Penalised
from .._summary import Summarised

OLS = {"model": "ols", "penalty": "none"}


class Squares(LinearRegressor):
    def _solve_columns(
        self, X: Data, y: Floats, weights: Floats | None, alpha: ArrayLike, **options: object
    ) -> None:
        """Fits each column of `y`, at one `alpha` or at one for each."""
        alphas = _bridge.vector(np.squeeze(alpha), y.size // len(y), "alpha")
        alphas = alphas[:1] if (alphas == alphas[0]).all() else alphas
        each = [{"alpha": a} | options if a != 0 else OLS for a in alphas]
        self._solve_planes(X, y, weights, *each)


@parameters
class LinearRegression(MultiOutputMixin, Squares, Summarised):
    """Least squares: min ‖y − f(x)‖², with the least ‖w‖ if the columns are dependent."""

    tol: float = 1e-6
    copy_X: bool = True
    n_jobs: int | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`."""
        self._solve_columns(*self._validate(X, y, sample_weight), alpha=0)
        # Alone among scikit-learn's regressors, this one keeps a single column as a column.
        self._flat = not self._tabular
        self.rank_ = self._model.rank
        return self


@parameters
class _Penalised(Penalised, Squares):
    random_state: int | np.random.RandomState | None = None
    copy_X: bool = True


@parameters
class Ridge(MultiOutputMixin, _Penalised):
    """Ridge regression: min ‖y − f(x)‖² + alpha ‖w‖²."""

    alpha: ArrayLike = field(default=1.0, kw_only=False)
    solver: str = "auto"

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`, with its own `alpha` if that is an array."""
        self._solve_columns(*self._validate(X, y, sample_weight), self.alpha, model="ridge")
        return self


@parameters
class SparseSquares(_Penalised):
    precompute: Any = False
    selection: str = "cyclic"

    @property
    def dual_gap_(self) -> Any:
        """primal − dual, for each target if there are several."""
        check_is_fitted(self)
        reports = [model.report for model in self._models]
        gaps = [np.inf if r["dual"] is None else r["primal"] - r["dual"] for r in reports]
        return gaps[0] if self._flat else np.array(gaps)

    @property
    def sparse_coef_(self) -> Data:
        """`coef_` as a sparse matrix."""
        return sparse.csr_array(np.atleast_2d(self.coef_))


@parameters
class Lasso(MultiOutputMixin, Grouped, SparseSquares):
    """The lasso: min ‖y − f(x)‖²/(2n) + alpha ‖w‖₁, or with `feature_groups` the group lasso."""

    alpha: float = field(default=1.0, kw_only=False)
    warm_start: bool = False

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`."""
        X, y, weights = self._validate(X, y, sample_weight)
        self._solve_columns(X, y, weights, self.alpha, model="lasso", **self._penalty(1))
        return self


@parameters
class ElasticNet(MultiOutputMixin, SparseSquares):
    """The elastic net: min ‖y − f(x)‖²/(2n) + alpha (l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2)."""

    alpha: float = field(default=1.0, kw_only=False)
    l1_ratio: float = 0.5
    warm_start: bool = False

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`."""
        data = self._validate(X, y, sample_weight)
        self._solve_columns(*data, self.alpha, model="elastic-net", l1_ratio=self.l1_ratio)
        return self
