"""Ridge and the lasso, with the penalty chosen by cross-validation."""

from dataclasses import field
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import MultiOutputMixin
from sklearn.model_selection import GridSearchCV
from sklearn.utils import check_scalar, gen_even_slices
from sklearn.utils.parallel import Parallel, delayed

from .. import _bridge, _dualfit, _validation
from .._base import parameters
from .._bridge import Data, Floats, Limits, Report
from .._linear import Grouped, Penalised
from .._validation import HeldOutValues, Scorer, Split
from ._squares import Ridge, SparseSquares, Squares


@parameters
class RidgeCV(MultiOutputMixin, Penalised, Squares):
    """Ridge regression with the best of `alphas`, by exact leave-one-out unless `cv` is given."""

    alphas: ArrayLike = field(default=(0.1, 1.0, 10.0), kw_only=False)
    scoring: str | Scorer | None = None
    cv: Any = None
    store_cv_results: bool = False
    alpha_per_target: bool = False
    gcv_mode: str | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Chooses `alpha_`, and fits all rows with it."""
        given, (X, y, weights) = X, self._validate(X, y, sample_weight, least_rows=2)
        alphas = _validation.numbers(self.alphas, "alphas")
        if self.cv is None:
            scores = self._leave_one_out(X, y, weights, alphas)
        else:
            scores = self._folds(X, given, y, weights, alphas)
        self.alpha_ = np.take(alphas, np.nanargmax(scores, axis=0))
        self.best_score_ = np.nanmax(scores, axis=0)
        self._solve_columns(X, y, weights, self.alpha_, model="ridge")
        return self

    def _leave_one_out(
        self, X: Data, y: Floats, weights: Floats | None, alphas: list[float]
    ) -> Floats:
        """The score of each alpha, in a column for each target if each is to have its own."""
        if self.positive or self._options().keys() & {"bound", "unpenalised"}:
            raise ValueError("positive, bounds and unpenalised need folds; give cv")
        wanted = bool(self.store_cv_results) or self.scoring is not None
        errors, residuals = _dualfit.ridge_leave_one_out(
            _bridge.matrix(X), y, weights, bool(self.fit_intercept), alphas, wanted, self._limits()
        )
        errors = errors.reshape(-1, len(alphas)).T
        apart = self.alpha_per_target and errors.shape[1] > 1
        if residuals is not None:
            residuals = np.moveaxis(residuals.reshape(-1, len(alphas), len(y)), 0, -1)
            residuals = residuals.reshape(len(alphas), *y.shape)
            if self.store_cv_results:
                stored = residuals**2 if self.scoring is None else y - residuals
                self.cv_results_ = np.moveaxis(stored, 0, -1)
        if self.scoring is None or residuals is None:
            return _bridge.floats(-errors if apart else -errors.mean(axis=1))
        scorer = _validation.scorer(self.scoring)

        def score(truth: Floats, residuals: Floats) -> float:
            return HeldOutValues(truth - residuals).scored(scorer, truth, weights)

        return np.array([list(map(score, y.T, r.T)) if apart else score(y, r) for r in residuals])

    def _folds(
        self, X: Data, given: Data, y: Floats, weights: Floats | None, alphas: list[float]
    ) -> Floats:
        """The mean score of each alpha. `given` is the caller's `X`, with any columns' names."""
        if self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None")
        splits = _validation.splits(self.cv, X, y, None, classifier=False)
        # One row has no R², which scikit-learn's scorer says.
        r2 = self.scoring in (None, "r2") and all(len(rows) > 1 for _, rows in splits)
        if y.size == len(y) and (r2 or self.scoring == "neg_mean_squared_error"):
            path = self._options(model="ridge"), alphas
            folds = _path_scores(X, y.ravel(), weights, splits, path, r2, self._limits())
            means: Floats = _tabulate(self, folds).mean(axis=1)
            return means if r2 else -means
        shared = self.get_params(deep=False).keys() & Ridge().get_params()
        ridge = Ridge(**{name: getattr(self, name) for name in shared})
        search = GridSearchCV(
            ridge, {"alpha": alphas}, cv=splits, scoring=self.scoring, refit=False
        ).set_params(error_score="raise")
        # The weights are for both the fits and the scores, whatever the caller's routing.
        with config_context(enable_metadata_routing=False):
            search.fit(given, y, **({} if weights is None else {"sample_weight": weights}))
        return _bridge.floats(search.cv_results_["mean_test_score"])


@parameters
class LassoCV(Grouped, SparseSquares):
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
        lasso, limits, alphas = self._penalty(1) | {"model": "lasso"}, self._limits(), self.alphas
        options = self._options(**lasso)
        if isinstance(alphas, Integral):
            points = check_scalar(alphas, "alphas", Integral, min_val=1)
            alphas = _dualfit.path_alphas(_bridge.matrix(X), y, weights, options, points, self.eps)
        falling = sorted(_validation.numbers(alphas, "alphas"), reverse=True)
        path = options, falling
        splits = _validation.splits(self.cv, X, y, None, classifier=False)
        jobs = Parallel(n_jobs=self.n_jobs, verbose=self.verbose, prefer="threads")(
            delayed(_path_scores)(X, y, weights, splits[share], path, False, limits)
            for share in gen_even_slices(len(splits), effective_n_jobs(self.n_jobs))
        )
        self.alphas_ = np.array(falling)
        self.mse_path_ = _tabulate(self, [fold for folds in jobs for fold in folds])
        self.alpha_ = falling[self.mse_path_.mean(axis=1).argmin()]
        self._solve_columns(X, y, weights, self.alpha_, **lasso)
        return self


def _path_scores(
    X: Data,
    y: Floats,
    weights: Floats | None,
    splits: list[Split],
    path: tuple[dict[str, str], list[float]],
    r2: bool,
    limits: Limits,
) -> list[tuple[Report, Floats]]:
    return _dualfit.path_scores(_bridge.matrix(X), y, weights, splits, path, r2, limits)


def _tabulate(search: Squares, folds: list[tuple[Report, Floats]]) -> Floats:
    """The scores, in a row for each alpha and a column for each fold."""
    for fold, (report, _) in enumerate(folds):
        _bridge.warn_if_short(report, search.gap, f"{type(search).__name__}'s path on fold {fold}")
    return np.column_stack([scores for _, scores in folds])
