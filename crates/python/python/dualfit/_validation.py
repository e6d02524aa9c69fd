"""What the cross-validated estimators share: splits, lists of penalties and scoring."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv

from . import _bridge
from ._bridge import Data, Floats, Indices

Split: TypeAlias = tuple[Indices, Indices]
Scorer: TypeAlias = Callable[..., float]


def splits(
    cv: object, X: Data, y: NDArray[Any], groups: ArrayLike | None, *, classifier: bool
) -> list[Split]:
    """The training and validation rows of each fold, however `cv` gives them."""
    rows = np.arange(len(y), dtype=np.uintp)
    folds = check_cv(cv, y, classifier=classifier).split(X, y, groups)
    if found := [(rows[training], rows[validation]) for training, validation in folds]:
        return found
    raise ValueError("cv gives no splits")


def scorer(scoring: str | Scorer) -> Scorer:
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be one name or one scorer, not {scoring!r}")  # noqa: TRY004
    found: Scorer = get_scorer(scoring)
    return found


def numbers(values: ArrayLike, name: str) -> list[float]:
    array = np.atleast_1d(_bridge.floats(values))
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a list of at least one number, not {values!r}")
    return [float(value) for value in array]


class HeldOut(BaseEstimator):
    """Stands in for a fitted estimator before a scorer, with the answers that it gave."""

    def __init__(self, predictions: NDArray[Any]) -> None:
        self.predictions = predictions

    def predict(self, X: None) -> NDArray[Any]:
        return self.predictions

    def scored(self, scorer: Scorer, y: NDArray[Any], weights: Floats | None) -> float:
        return scorer(self, None, y, **({} if weights is None else {"sample_weight": weights}))


class HeldOutValues(RegressorMixin, HeldOut):
    pass


class HeldOutClasses(ClassifierMixin, HeldOut):
    def __init__(self, classes_: NDArray[Any], predictions: NDArray[Any], decision: Floats) -> None:
        self.classes_, self.predictions, self.decision = classes_, predictions, decision

    def decision_function(self, X: None) -> Floats:
        return self.decision

    def predict_proba(self, X: None) -> Floats:
        raise ValueError("this scoring needs probabilities, which SVCCV's folds do not calibrate")
