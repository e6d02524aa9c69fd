"""Linear models, under the names of `sklearn.linear_model`.

Beside scikit-learn's parameters each takes `gap`, the relative duality gap to reach, and
`time_limit` in seconds. After `fit` it has a `certificate_`.
"""

from dataclasses import field
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import config_context
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.model_selection import GridSearchCV
from sklearn.utils import check_scalar, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from . import _bridge, _dualfit, _validation
from ._base import Estimator, LinearClassifier, parameters, read_only
from ._bridge import Data, Floats, Limits, Report
from ._validation import HeldOutValues, Scorer, Split

__all__ = [
    "ElasticNet",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "Ridge",
    "RidgeCV",
]


@parameters
class _Regressor(RegressorMixin, Estimator):
    """A linear function for each column of the target."""

    fit_intercept: bool = True

    def _validate(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None, least_rows: int = 1
    ) -> tuple[Data, Floats, Floats | None]:
        several = get_tags(self).target_tags.multi_output
        X, y = self._training_data(
            X, y, multi_output=several, y_numeric=True, ensure_min_samples=least_rows
        )
        return X, _bridge.floats(y), self._weights(sample_weight, X)

    def _solve_columns(
        self, X: Data, y: Floats, weights: Floats | None, alpha: ArrayLike, **options: object
    ) -> None:
        def settings(alpha: float) -> dict[str, str]:
            chosen = {"model": "ols"} if alpha == 0 else options
            return _bridge.options(alpha=alpha, no_intercept=not self.fit_intercept, **chosen)

        columns = _columns(y)
        alphas = _bridge.vector(np.squeeze(alpha), len(columns), "alpha")
        self._solve(X, list(zip(map(settings, alphas), columns, strict=True)), weights)
        coefficients, intercepts = zip(*(model.planes() for model in self._models), strict=True)
        self._coef, self._intercept = np.vstack(coefficients), np.hstack(intercepts)
        self._tabular = y.ndim == 2
        self._flat = len(columns) == 1

    @property
    def coef_(self) -> Floats:
        """The coefficients, in a row for each target if there are several."""
        check_is_fitted(self)
        return read_only(self._coef[0] if self._flat else self._coef)

    @property
    def intercept_(self) -> Any:
        """The intercept, or an array of them if the target was a matrix."""
        check_is_fitted(self)
        return read_only(self._intercept) if self._tabular else self._intercept[0]

    def predict(self, X: Data) -> Floats:
        """f(x) for each row, in a column for each target if there are several."""
        rows = self._rows(X)
        values = _bridge.floats(np.column_stack([model.predict(rows) for model in self._models]))
        return values[:, 0] if self._flat else values


def _columns(y: Floats) -> list[Floats]:
    return [_bridge.floats(column) for column in y.reshape(len(y), -1).T]


@parameters
class LinearRegression(MultiOutputMixin, _Regressor):
    """Least squares: min ‖y − f(x)‖², with the least ‖w‖ if the columns are dependent."""

    tol: float = 1e-6
    positive: bool = False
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
class _Penalised(_Regressor):
    positive: bool = False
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
class RidgeCV(MultiOutputMixin, _Regressor):
    """Ridge regression with the best of `alphas`, by exact leave-one-out unless `cv` is given."""

    alphas: ArrayLike = field(default=(0.1, 1.0, 10.0), kw_only=False)
    scoring: str | Scorer | None = None
    cv: Any = None
    store_cv_results: bool = False
    alpha_per_target: bool = False
    gcv_mode: str | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Chooses `alpha_`, and fits all rows with it."""
        X, y, weights = self._validate(X, y, sample_weight, least_rows=2)
        alphas = _validation.numbers(self.alphas, "alphas")
        scores = (self._leave_one_out if self.cv is None else self._folds)(X, y, weights, alphas)
        self.alpha_ = np.take(alphas, np.nanargmax(scores, axis=0))
        self.best_score_ = np.nanmax(scores, axis=0)
        self._solve_columns(X, y, weights, self.alpha_, model="ridge")
        return self

    def _leave_one_out(
        self, X: Data, y: Floats, weights: Floats | None, alphas: list[float]
    ) -> Floats:
        """The score of each alpha, in a column for each target if each is to have its own."""
        rows, problem = _bridge.matrix(X), (bool(self.fit_intercept), alphas, self._limits())
        results = [_dualfit.ridge_leave_one_out(rows, y, weights, *problem) for y in _columns(y)]
        errors, residuals = (np.stack(parts, axis=-1) for parts in zip(*results, strict=True))
        residuals = residuals.reshape(len(alphas), *y.shape)
        if self.store_cv_results:
            stored = residuals**2 if self.scoring is None else y - residuals
            self.cv_results_ = np.moveaxis(stored, 0, -1)
        apart = self.alpha_per_target and errors.shape[1] > 1
        if self.scoring is None:
            return _bridge.floats(-errors if apart else -errors.mean(axis=1))
        scorer = _validation.scorer(self.scoring)

        def score(truth: Floats, residuals: Floats) -> float:
            return HeldOutValues(truth - residuals).scored(scorer, truth, weights)

        return np.array([list(map(score, y.T, r.T)) if apart else score(y, r) for r in residuals])

    def _folds(self, X: Data, y: Floats, weights: Floats | None, alphas: list[float]) -> Floats:
        if self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None")
        shared = self.get_params(deep=False).keys() & Ridge().get_params()
        ridge = Ridge(**{name: getattr(self, name) for name in shared})
        search = GridSearchCV(
            ridge, {"alpha": alphas}, cv=self.cv, scoring=self.scoring, refit=False
        ).set_params(error_score="raise")
        # The weights are for both the fits and the scores, whatever the caller's routing.
        with config_context(enable_metadata_routing=False):
            search.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
        return _bridge.floats(search.cv_results_["mean_test_score"])


@parameters
class _Sparse(_Penalised):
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
class Lasso(MultiOutputMixin, _Sparse):
    """The lasso: min ‖y − f(x)‖²/(2n) + alpha ‖w‖₁."""

    alpha: float = field(default=1.0, kw_only=False)
    warm_start: bool = False

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`."""
        self._solve_columns(*self._validate(X, y, sample_weight), self.alpha, model="lasso")
        return self


@parameters
class ElasticNet(MultiOutputMixin, _Sparse):
    """The elastic net: min ‖y − f(x)‖²/(2n) + alpha (l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2)."""

    alpha: float = field(default=1.0, kw_only=False)
    l1_ratio: float = 0.5
    warm_start: bool = False

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`."""
        data = self._validate(X, y, sample_weight)
        self._solve_columns(*data, self.alpha, model="elastic-net", l1_ratio=self.l1_ratio)
        return self


@parameters
class LassoCV(_Sparse):
    """The lasso with the best of `alphas`, by the mean squared error of a path on each fold."""

    alphas: ArrayLike = 100
    eps: float = 1e-3
    cv: Any = None
    n_jobs: int | None = None
    verbose: int = 0
    precompute: Any = "auto"

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Chooses `alpha_`, and fits all rows with it."""
        X, y, weights = self._validate(X, y, sample_weight)
        intercept, limits, alphas = bool(self.fit_intercept), self._limits(), self.alphas
        if isinstance(alphas, Integral):
            points = check_scalar(alphas, "alphas", Integral, min_val=1)
            rows = _bridge.matrix(X)
            alphas = _dualfit.lasso_alphas(rows, y, weights, intercept, points, self.eps)
        path = sorted(_validation.numbers(alphas, "alphas"), reverse=True)
        results = Parallel(n_jobs=self.n_jobs, verbose=self.verbose, prefer="threads")(
            delayed(_lasso_errors)(X, y, weights, split, intercept, path, limits)
            for split in _validation.splits(self.cv, X, y, None, classifier=False)
        )
        for fold, (report, _) in enumerate(results):
            _bridge.warn_if_short(report, self.gap, f"LassoCV's path on fold {fold}")
        self.alphas_ = np.array(path)
        self.mse_path_ = np.column_stack([errors for _, errors in results])
        self.alpha_ = path[self.mse_path_.mean(axis=1).argmin()]
        self._solve_columns(X, y, weights, self.alpha_, model="lasso")
        return self


def _lasso_errors(
    X: Data,
    y: Floats,
    weights: Floats | None,
    split: Split,
    intercept: bool,
    alphas: list[float],
    limits: Limits,
) -> tuple[Report, Floats]:
    return _dualfit.lasso_errors(_bridge.matrix(X), y, weights, split, intercept, alphas, limits)


@parameters
class LogisticRegression(LinearClassifier):
    """Logistic or softmax regression: min l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2 + C Σ log-loss.

    `C=inf` is no penalty. The older `penalty`, which scikit-learn deprecates, takes precedence.
    """

    penalty: str | None = field(default="deprecated", kw_only=False)
    C: float = 1.0
    l1_ratio: float | None = 0.0
    fit_intercept: bool = True
    warm_start: bool = False
    solver: str = "lbfgs"
    dual: bool = False
    intercept_scaling: float = 1
    n_jobs: int | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one linear function to two classes, and otherwise one to each."""
        chosen: dict[str, object] = {"c": self.C, "penalty": self.penalty}
        if self.penalty is None or self.C == np.inf:
            chosen = {"penalty": "none"}
        elif self.penalty in ("elasticnet", "deprecated"):
            chosen |= {"penalty": "elastic-net", "l1_ratio": self.l1_ratio or 0}
        options = _bridge.options(model="logistic", no_intercept=not self.fit_intercept, **chosen)
        self._fit(X, y, sample_weight, options)
        return self

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class."""
        return self._model.probabilities(self._rows(X))

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))
