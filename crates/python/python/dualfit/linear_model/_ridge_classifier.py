"""Classification by ridge regression on targets of ±1."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight

from .. import _bridge, _labels, _validation
from .._base import parameters
from .._bridge import Data, Floats
from .._linear import Penalised, PlaneClassifier
from .._validation import CrossValidated, HeldOutClasses, HeldOutValues, Scorer
from ._cv import RidgeCV
from ._squares import RidgeSolver, column_options


class _Signs(PlaneClassifier, Penalised):
    """A regression for each class against the rest, or for each column of a matrix of labels."""

    _multilabel = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _validate(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Data, NDArray[Any], Floats, Floats | None]:
        """The rows, the labels, their signs, and the weights with the classes' multiplied in."""
        X, labels = self._training_data(X, y, multi_output=True)
        labels = labels.toarray() if sparse.issparse(labels) else labels
        weights = self._weights(sample_weight, X)
        self._multilabel = labels.ndim == 2 and labels.shape[1] > 1
        if self._multilabel:
            marks = labels == 1
            if not (marks | (labels == 0)).all() and not (marks | (labels == -1)).all():
                raise ValueError("a y of several columns must mark each label by 1, and else by 0")
            self.classes_ = np.arange(labels.shape[1])
        else:
            labels = column_or_1d(labels, warn=True)
            self.classes_, positions = _labels.encode(labels)
            count = len(self.classes_)
            marks = positions[:, np.newaxis] == (np.arange(count) if count > 2 else 1)
        if self.class_weight is not None:
            factors = compute_sample_weight(self.class_weight, labels)
            weights = factors * (1 if weights is None else weights)
        return X, labels, np.where(marks, 1.0, -1.0), weights

    def _solve_signs(
        self, X: Data, signs: Floats, weights: Floats | None, alpha: ArrayLike
    ) -> None:
        self._solve_planes(X, signs, weights, *column_options(signs, alpha, model="ridge"))
        # As in scikit-learn, the one function of two classes is a vector.
        self._flat = signs.shape[1] == 1

    def _decide(self, scores: Floats) -> NDArray[Any]:
        return (scores > 0).astype(np.intp) if self._multilabel else super()._decide(scores)


@parameters
class RidgeClassifier(_Signs):
    """Ridge regression on +1 for a class and −1 for the rest: min ‖y − f(x)‖² + alpha ‖w‖².

    All classes share one factorisation. `y` may be a matrix of 0 and 1, with a column for each label.
    """

    alpha: ArrayLike = field(default=1.0, kw_only=False)
    solver: RidgeSolver = "auto"
    copy_X: bool = True

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one linear function to two classes, and otherwise one to each."""
        X, _, signs, weights = self._validate(X, y, sample_weight)
        self._solve_signs(X, signs, weights, self.alpha)
        return self


@parameters
class RidgeClassifierCV(CrossValidated, _Signs):
    """`RidgeClassifier` with the best of `alphas`, by exact leave-one-out unless `cv` is given.

    Without `scoring`, leave-one-out goes by the squared error of the signs, and folds by accuracy.
    """

    alphas: ArrayLike = field(default=(0.1, 1.0, 10.0), kw_only=False)
    scoring: str | Scorer | None = None
    store_cv_results: bool = False

    def fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Chooses `alpha_`, and fits all rows with it. `params` go to the splitter."""
        given, (X, labels, signs, weights) = X, self._validate(X, y, sample_weight)
        if self.cv is None:
            self._routed(params)
            scorer = None if self.scoring is None else self._sign_scorer(labels)
            search = self._twin(RidgeCV, scoring=scorer).fit(given, signs, weights)
            self.alpha_, self.best_score_ = search.alpha_, search.best_score_
            if self.store_cv_results:
                self.cv_results_ = search.cv_results_
        else:
            if self.store_cv_results:
                raise ValueError("store_cv_results needs cv=None")
            # The classes' weights are among the rows' already, and so weigh the scores too.
            ridge = self._twin(RidgeClassifier, class_weight=None)
            alphas = _validation.strengths(self.alphas, "alphas")
            data, splits = (given, labels, weights), self._splits(X, labels, params)
            scoring = self.scoring or "accuracy"
            scores = _validation.alpha_scores(ridge, data, alphas, splits, scoring)
            (best,) = _validation.best(scores)
            self.alpha_, self.best_score_ = alphas[best], scores[best]
        self._solve_signs(X, signs, weights, self.alpha_)
        return self

    def _sign_scorer(self, labels: NDArray[Any]) -> Scorer:
        """Scores held-out values of the regressions as the classes that they decide."""
        scorer = _validation.scorer(self.scoring or "accuracy")

        def score(held: HeldOutValues, X: None, y: Floats, sample_weight: Any = None) -> float:
            scores = held.predict(X).reshape(len(labels), -1)
            answers = HeldOutClasses(self.classes_, self._decide(scores), _bridge.column(scores))
            return answers.scored(scorer, labels, sample_weight)

        return score
