"""The search over C and γ that shares work, in units that joblib can send anywhere."""

from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.utils.parallel import Parallel, delayed

from . import _bridge, _dualfit, _validation
from ._base import LEAST_GAP, parameters
from ._bridge import Data, Floats, Indices, Limits, Report
from ._kernel import KernelClassifier, WithCentres
from ._validation import HeldOutClasses, Scorer, Split

#: The refit aims at this share of the gap. Beside the search that costs little, and it makes the
#: decision values independent of the rows' order and weighting to about seven digits.
REFIT_SHARE = 1e-2


@parameters
class SVCCV(KernelClassifier, WithCentres):
    """`SVC` with the best of `Cs` and `gammas`, by cross-validation.

    A unit of work is one γ and one fold. It keeps its kernel values through all of `Cs`, and starts
    each fit from the last. Units run through joblib, so `joblib.parallel_config(backend="dask")`
    spreads them over a cluster. Their results do not depend on where they run.

    Parameters
    ----------
    Cs : array-like
        The values of C.
    gammas : array-like or None
        The values of γ. By default 0.01, 0.1, 1 and 10 times 1/(d · Var X).
    cv, scoring, n_jobs, verbose
        As in `GridSearchCV`. The scorer sees held-out predictions and decision values.

    Attributes
    ----------
    best_params_, best_score_, best_index_, cv_results_
        As in `GridSearchCV`.
    C_, gamma_ : float
        The winner. The other attributes are those of an `SVC` fitted to all rows with it.
    """

    Cs: ArrayLike = (0.1, 1.0, 10.0, 100.0)
    gammas: ArrayLike | None = None
    cv: Any = None
    scoring: str | Scorer | None = None
    n_jobs: int | None = None

    def fit(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Scores every C and γ, and fits all rows with the best. `groups` goes to the splitter."""
        X, labels = self._training_data(X, y)
        given = self._weights(sample_weight, X)
        positions, weights = self._encode(labels, given, balance_by=None)
        cs, gammas = _validation.numbers(self.Cs, "Cs"), self._gammas(X, given, self.gammas)
        splits = _validation.splits(self.cv, X, labels, classifier=True, groups=groups)
        scorer = _validation.scorer(self.scoring or "accuracy")
        gram, limits = self._gram(X, X), super()._limits()
        units = list(product(gammas, range(len(splits))))
        # Dask sends a large argument to each worker once, if every call has that same object.
        results = Parallel(n_jobs=self.n_jobs, verbose=self.verbose)(
            delayed(_score_path)(
                gram,
                positions,
                weights,
                given,
                splits[fold],
                self.classes_[self._present],
                self._kernel_options(X, gamma),
                cs,
                scorer,
                limits,
            )
            for gamma, fold in units
        )
        for (gamma, fold), (report, _) in zip(units, results, strict=True):
            _bridge.warn_if_short(report, self.gap, f"SVCCV's path for γ={gamma} on fold {fold}")
        scores = np.array([scores for _, scores in results]).T.reshape(-1, len(splits))
        self._rank(list(product(cs, gammas)), scores)
        self._solve_classes(X, positions, weights, self.gamma_, model="svc", c=self.C_)
        return self

    def _limits(self) -> Limits:
        """Those of the refit."""
        limits = super()._limits()
        return limits._replace(gap=min(limits.gap, max(self.gap * REFIT_SHARE, LEAST_GAP)))

    def _rank(self, points: list[tuple[float, float]], scores: Floats) -> None:
        """Tabulates the scores, a row for each point and a column for each fold."""
        means = scores.mean(axis=1)
        (self.best_index_,) = _validation.best(means)
        params = [{"C": c, "gamma": gamma} for c, gamma in points]
        self.cv_results_: dict[str, Any] = {
            "param_C": np.array(points)[:, 0],
            "param_gamma": np.array(points)[:, 1],
            "params": params,
            **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": rankdata(np.nan_to_num(-means, nan=np.inf), "min").astype(np.intp),
        }
        self.best_params_, self.best_score_ = params[self.best_index_], means[self.best_index_]
        self.C_, self.gamma_ = points[self.best_index_]


def _score_path(
    X: Data,
    y: Indices,
    weights: Floats | None,
    score_weights: Floats | None,
    split: Split,
    classes: NDArray[Any],
    kernel: dict[str, str],
    cs: list[float],
    scorer: Scorer,
    limits: Limits,
) -> tuple[Report, list[float]]:
    """One unit: the score of each C, for one kernel on one fold."""
    y, split = _bridge.indices(y), _validation.aligned(split)
    weights = None if weights is None else _bridge.floats(weights)
    report, path = _dualfit.svc_path(_bridge.matrix(X), y, weights, split, kernel, cs, limits)
    truth, counts = classes[y[split[1]]], None if score_weights is None else score_weights[split[1]]
    answers = (HeldOutClasses(classes, classes[k], _bridge.column(values)) for k, values in path)
    return report, [answer.scored(scorer, truth, counts) for answer in answers]
