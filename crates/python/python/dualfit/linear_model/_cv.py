"""Ridge, the lasso and the elastic net, with the penalty chosen by cross-validation."""

from dataclasses import field
from itertools import product
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils import gen_batches, gen_even_slices
from sklearn.utils.parallel import Parallel, delayed

from .. import _bridge, _dualfit, _validation
from .._base import Estimator, parameters
from .._bridge import Data, Floats, Limits, Report
from .._linear import Grouped, Penalised
from .._validation import CrossValidated, HeldOutValues, Scorer, Split
from ._multi_task import MultiTask
from ._paths import OnPaths, Rows, enet_path, lasso_path
from ._squares import Ridge, SparseSquares, Squares


@parameters
class RidgeCV(MultiOutputMixin, CrossValidated, Penalised, Squares):
    """Ridge regression with the best of `alphas`, by exact leave-one-out unless `cv` is given."""

    alphas: ArrayLike = field(default=(0.1, 1.0, 10.0), kw_only=False)
    scoring: str | Scorer | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False
    gcv_mode: str | None = None

    def fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Chooses `alpha_`, and fits all rows with it. `params` go to the splitter."""
        given, (X, y, weights) = X, self._validate(X, y, sample_weight, least_rows=2)
        alphas = _validation.strengths(self.alphas, "alphas")
        if self.cv is None:
            self._routed(params)
            scores = self._leave_one_out(X, y, weights, alphas)
        else:
            scores = self._folds(given, (X, y, weights), alphas, params)
        places = [_validation.best(own)[0] for own in scores.reshape(len(scores), -1).T]
        self.alpha_: Any = np.take(alphas, np.reshape(places, scores.shape[1:]))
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
        # As in scikit-learn, the squared errors are multiplied by the weights, but not divided by them.
        factors = np.ones(len(y)) if weights is None else weights
        errors = errors.reshape(-1, len(alphas)).T * factors.mean()
        apart = self.alpha_per_target and errors.shape[1] > 1
        if residuals is not None:
            residuals = np.moveaxis(residuals.reshape(-1, len(alphas), len(y)), 0, -1)
            residuals = residuals.reshape(len(alphas), *y.shape)
            if self.store_cv_results:
                squares = residuals**2 * (factors if y.ndim == 1 else factors[:, np.newaxis])
                stored = squares if self.scoring is None else y - residuals
                self.cv_results_ = np.moveaxis(stored, 0, -1)
        if self.scoring is None or residuals is None:
            return _bridge.floats(-errors if apart else -errors.mean(axis=1))
        scorer = _validation.scorer(self.scoring)

        def score(truth: Floats, residuals: Floats) -> float:
            return HeldOutValues(truth - residuals).scored(scorer, truth, weights)

        return np.array([list(map(score, y.T, r.T)) if apart else score(y, r) for r in residuals])

    def _folds(
        self, given: Data, data: Rows, alphas: list[float], params: dict[str, Any]
    ) -> Floats:
        """The mean score of each alpha. `given` is the caller's `X`, with any columns' names."""
        if self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None")
        X, y, weights = data
        splits = self._splits(X, y, params)
        # One row has no R², so the default is then the squared error, as it is without `cv`.
        has_r2 = all(len(rows) > 1 for _, rows in splits)
        scoring = self.scoring or ("r2" if has_r2 else "neg_mean_squared_error")
        r2 = scoring == "r2" and has_r2
        if y.size == len(y) and (r2 or scoring == "neg_mean_squared_error"):
            path = self._options(model="ridge"), alphas
            folds = _path_scores(X, y.ravel(), weights, splits, path, r2, self._limits())
            means: Floats = _tabulate(self, folds).mean(axis=1)
            return means if r2 else -means
        ridge = self._twin(Ridge)
        return _validation.alpha_scores(ridge, (given, y, weights), alphas, splits, scoring)


@parameters
class _NetCV(CrossValidated, OnPaths):
    """A search by the mean squared error of a path on each fold.

    Parameters
    ----------
    alphas : int or array-like
        The values, or their number. They then fall from the least that makes every coefficient 0
        to `eps` times that.
    """

    alphas: ArrayLike = 100
    eps: float = 1e-3
    n_jobs: int | None = None
    verbose: int = 0

    def fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Chooses the penalty, and fits all rows with it. `params` go to the splitter."""
        X, y, weights = data = self._validate(X, y, sample_weight)
        ratios = _validation.numbers(getattr(self, "l1_ratio", 1), "l1_ratio")
        options, limits = [self._path_options(y, ratio) for ratio in ratios], self._limits()
        grids, splits = self._grids(data, self.alphas, self.eps, ratios), self._splits(X, y, params)
        shares = list(gen_even_slices(len(splits), effective_n_jobs(self.n_jobs)))
        jobs = Parallel(n_jobs=self.n_jobs, verbose=self.verbose, prefer="threads")(
            delayed(_path_scores)(X, y, weights, splits[share], path, False, limits)
            for path, share in product(zip(options, grids.tolist(), strict=True), shares)
        )
        folds = [fold for folds in jobs for fold in folds]
        paths = gen_batches(len(folds), len(splits))
        errors = np.array([_tabulate(self, folds[path]) for path in paths])
        ratio, alpha = _validation.best(-errors.mean(axis=2))
        is_shared = len(ratios) == 1 or not isinstance(self.alphas, Integral)
        self.alphas_, self.alpha_ = grids[0] if is_shared else grids, grids[ratio, alpha]
        self.mse_path_ = errors[0] if len(ratios) == 1 else errors
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[ratio]
        self._fit_at(data, self.alpha_, ratios[ratio])
        return self


@parameters
class _OneTargetCV(_NetCV, SparseSquares):
    precompute: Any = "auto"

    def _fit_at(self, data: Rows, alpha: float, ratio: float) -> None:
        X, y, weights = data
        self._solve_columns(X, y, weights, alpha, **self._net(ratio))


@parameters
class LassoCV(Grouped, _OneTargetCV):
    """The lasso with the best of `alphas`, by the mean squared error of a path on each fold."""

    path = staticmethod(lasso_path)

    def _net(self, l1_ratio: float) -> dict[str, object]:
        return self._penalty(1) | {"model": "lasso"}


@parameters
class ElasticNetCV(_OneTargetCV):
    """The elastic net with the best of `alphas` and of `l1_ratio`, which is a number or a list."""

    l1_ratio: ArrayLike = 0.5

    path = staticmethod(enet_path)


@parameters
class MultiTaskLassoCV(_NetCV, MultiTask):
    """The multi-task lasso with the best of `alphas`, by the mean squared error of all targets."""

    path = staticmethod(lasso_path)


@parameters
class MultiTaskElasticNetCV(_NetCV, MultiTask):
    """The multi-task elastic net with the best of `alphas` and of `l1_ratio`."""

    l1_ratio: ArrayLike = 0.5

    path = staticmethod(enet_path)


def _path_scores(
    X: Data,
    y: Floats,
    weights: Floats | None,
    splits: list[Split],
    path: tuple[dict[str, str], list[float]],
    r2: bool,
    limits: Limits,
) -> list[tuple[Report, Floats]]:
    y, splits = _bridge.floats(y), list(map(_validation.aligned, splits))
    weights = None if weights is None else _bridge.floats(weights)
    return _dualfit.path_scores(_bridge.matrix(X), y, weights, splits, path, r2, limits)


def _tabulate(search: Estimator, folds: list[tuple[Report, Floats]]) -> Floats:
    """The scores, in a row for each alpha and a column for each fold."""
    for fold, (report, _) in enumerate(folds):
        _bridge.warn_if_short(report, search.gap, f"{type(search).__name__}'s path on fold {fold}")
    return np.column_stack([scores for _, scores in folds])
