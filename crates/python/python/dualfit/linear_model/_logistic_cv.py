"""Logistic regression with the penalty chosen by cross-validation."""

from copy import copy
from itertools import product
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import brier_score_loss, log_loss, make_scorer
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed

from .. import _bridge, _dualfit, _validation
from .._base import Softmax, parameters
from .._bridge import Data, Floats, Limits, Report
from .._linear import LinearClassifier
from .._validation import CrossValidated, Scorer, Split
from ._logistic import FREE, LogisticRegression, Solver

#: The range of the values of C that are given by their number, in powers of ten.
DECADES = (-4, 4)


class Fold(NamedTuple):
    """One path: for each C its functions, with the intercepts last, its score and iterations."""

    #: One for the finite values of C and one for no penalty, where there was a problem to solve.
    reports: list[Report]
    planes: Floats
    scores: list[float]
    iterations: list[int]


@parameters
class LogisticRegressionCV(CrossValidated, LinearClassifier, Softmax):
    """`LogisticRegression` with the best of `Cs` and `l1_ratios`, by a path of C on each fold.

    Parameters
    ----------
    Cs : int or array-like
        The values of C, or their number from 1e-4 to 1e4.
    l1_ratios : array-like or None
        The shares of the L1 penalty. None is L2 alone.
    scoring : str, callable or None
        Accuracy by default. `score` uses it too.
    refit : bool
        Whether to fit all rows with the best values, or else to average each fold's best model.
    use_legacy_attributes : bool
        Whether `scores_` and `coefs_paths_` are dicts by class, and `C_` and `l1_ratio_` arrays,
        as in scikit-learn up to 1.9.
    """

    Cs: ArrayLike = 10
    l1_ratios: ArrayLike | None = None
    penalty: Literal["deprecated", "l2", "l1", "elasticnet"] = "deprecated"
    scoring: str | Scorer | None = None
    refit: bool = True
    use_legacy_attributes: bool = True
    n_jobs: int | None = None
    solver: Solver = "lbfgs"
    dual: bool = False
    intercept_scaling: float = 1

    def fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Scores every pair of values, and fits with the best. `params` go to the splitter."""
        X, labels = self._training_data(X, y)
        given = self._weights(sample_weight, X)
        positions, weights = self._encode(labels, given, balance_by=given)
        cs, ratios = self._cs(), self._ratios()
        splits = self._splits(X, labels, params)
        objectives = [self._penalty(ratio) | {"model": "logistic"} for ratio in ratios]
        paths = [
            (self._stand_in(ratio), self._options(**objective))
            for ratio, objective in zip(ratios, objectives, strict=True)
        ]
        data = X, np.searchsorted(self.classes_, labels), weights, given
        free, scorer, limits = self._options(**FREE), self._scorer(), self._limits()
        folds = Parallel(n_jobs=self.n_jobs, verbose=self.verbose, prefer="threads")(
            delayed(_score_path)(*data, split, model, (options, cs), free, scorer, limits)
            for split, (model, options) in product(splits, paths)
        )
        reports, *tables = zip(*folds, strict=True)
        for unit, own in enumerate(reports):
            where = f"LogisticRegressionCV's path on fold {unit // len(ratios)}"
            for report in own:
                _bridge.warn_if_short(report, self.gap, where)
        shape = len(splits), len(ratios)
        planes, scores, iterations = (np.reshape(t, shape + np.shape(t[0])) for t in tables)
        if self.refit:
            ratio, c = _validation.best(scores.mean(axis=0))
            objective = FREE if cs[c] == np.inf else objectives[ratio] | {"c": cs[c]}
            self._solve_planes(X, positions, weights, objective)
            self.C_: Any = cs[c]
            self.l1_ratio_: Any = ratios[ratio]
        else:
            each, c_each = np.transpose([_validation.best(fold) for fold in scores])
            mean = planes[range(len(splits)), each, c_each].mean(axis=0)
            self.coef_, self.intercept_ = _bridge.floats(mean[:, :-1]), mean[:, -1].copy()
            self.C_, self.l1_ratio_ = np.take(cs, c_each).mean(), np.take(ratios, each).mean()
            self._models = []
        self.Cs_, self.l1_ratios_ = np.array(cs), np.array(ratios)
        self._publish(planes if self.fit_intercept else planes[..., :-1], scores, iterations)
        return self

    def _stand_in(self, l1_ratio: float) -> LogisticRegression:
        """The estimator that the scorer is shown, once it has a fold's C and coefficients."""
        model = self._twin(LogisticRegression, l1_ratio=l1_ratio, penalty="deprecated")
        model.classes_, model.n_features_in_ = self.classes_, self.n_features_in_
        return model

    def _cs(self) -> list[float]:
        cs = self.Cs
        if isinstance(cs, Integral):
            cs = np.logspace(*DECADES, check_scalar(cs, "Cs", Integral, min_val=1))
        return _validation.strengths(cs, "Cs", zero=False)

    def _ratios(self) -> list[float]:
        if self.penalty in ("l2", "l1"):
            return [float(self.penalty == "l1")]
        if self.l1_ratios is None and self.penalty == "elasticnet":
            raise ValueError("penalty='elasticnet' needs l1_ratios")
        ratios = 0 if self.l1_ratios is None else self.l1_ratios
        return _validation.strengths(ratios, "l1_ratios")

    def _scorer(self) -> Scorer:
        """The losses are told all the classes, since a fold's rows may lack a rare one."""
        losses = {"neg_log_loss": log_loss, "neg_brier_score": brier_score_loss}
        if not (isinstance(self.scoring, str) and self.scoring in losses):
            return _validation.scorer(self.scoring or "accuracy")
        known = {"labels": self.classes_}
        if self.scoring == "neg_brier_score" and len(self.classes_) == 2:
            known["pos_label"] = self.classes_[1]
        settings = {"response_method": "predict_proba", "greater_is_better": False}
        return _validation.scorer(make_scorer(losses[self.scoring], **settings, **known))

    def _publish(self, planes: Floats, scores: Floats, iterations: NDArray[Any]) -> None:
        """Sets the tables, whose first axes are the fold, the ratio and C."""
        self.coefs_paths_: Any = planes
        self.scores_: Any = scores
        self.n_iter_: Any = iterations
        if not self.use_legacy_attributes:
            return

        def legacy(table: NDArray[Any]) -> NDArray[Any]:
            return table[:, 0] if self.l1_ratios is None else table.swapaxes(1, 2)

        keys = self.classes_[-planes.shape[3] :]
        self.coefs_paths_ = {key: legacy(planes[:, :, :, k]) for k, key in enumerate(keys)}
        self.scores_, self.n_iter_ = dict.fromkeys(keys, legacy(scores)), legacy(iterations)[None]
        self.C_, self.l1_ratio_ = np.full(len(keys), self.C_), np.full(len(keys), self.l1_ratio_)

    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The value of `scoring`."""
        return _validation.scored(self._scorer(), self, X, y, sample_weight)


def _score_path(
    X: Data,
    y: NDArray[np.intp],
    weights: Floats | None,
    score_weights: Floats | None,
    split: Split,
    model: LogisticRegression,
    path: tuple[dict[str, str], list[float]],
    free: dict[str, str],
    scorer: Scorer,
    limits: Limits,
) -> Fold:
    """One unit: all values of C, for one penalty on one fold. An infinite C has the options `free`."""
    (training, validation), (options, cs), model = split, path, copy(model)
    rows, own = X[training], np.ones(len(training)) if weights is None else weights[training]
    model._present = np.flatnonzero(np.bincount(y[training], own))
    reports: list[Report] = []
    # The coefficients, the intercepts and the iterations at each C.
    fits: dict[float, tuple[Floats, Floats, int]] = {}
    if len(model._present) == 1:
        model._always(model._present[0], rows, own)
        fits = dict.fromkeys(cs, (model.coef_, model.intercept_, 0))
    else:
        data = _bridge.indices(y[training]), None if weights is None else own
        if finite := [c for c in cs if c != np.inf]:
            points = _dualfit.path(_bridge.matrix(rows), *data, (options, finite), None, limits)
            w = points["coefficients"].reshape(len(finite), -1, X.shape[1])
            b = points["intercepts"].reshape(len(finite), -1)
            for k, c in enumerate(finite):
                fits[c] = *model._laid_out(w[k], b[k]), points["iterations"][k]
            reports.append(points["report"])
        if np.inf in cs:
            exact = _bridge.matrix(model._unrounded(rows, own))
            report, found = _dualfit.fit(exact, [free], *data, None, [], limits)
            fits[np.inf] = *model._laid_out(*_dualfit.planes(found)), found[0].iterations
            reports.append(report)
    counts = None if score_weights is None else score_weights[validation]
    held_out, planes, scores = (X[validation], model.classes_[y[validation]], counts), [], []
    for model.C in cs:
        model.coef_, model.intercept_, _ = fits[model.C]
        planes.append(np.column_stack([model.coef_, model.intercept_]))
        scores.append(_validation.scored(scorer, model, *held_out))
    return Fold(reports, np.array(planes), scores, [fits[c][2] for c in cs])
