"""What the cross-validated estimators share: splits, lists of penalties and scoring."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.utils import check_scalar
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from . import _bridge, _labels
from ._base import Estimator, parameters
from ._bridge import Data, Floats, Indices

Split: TypeAlias = tuple[Indices, Indices]
Scorer: TypeAlias = Callable[..., float]
E = TypeVar("E", bound=Estimator)

#: scikit-learn's default.
FOLDS = 5


@parameters
class CrossValidated(Estimator):
    """An estimator whose `fit` routes its extra arguments, such as `groups`, to the splitter."""

    cv: Any = None

    def _splits(self, X: Data, y: NDArray[Any], params: dict[str, Any]) -> list[Split]:
        cv, classifier = self.cv, is_classifier(self)
        if cv is None and classifier:
            # Stratified folds cannot outnumber the rows of the largest class.
            cv = int(np.clip(np.bincount(_labels.encode(y)[1]).max(), 2, FOLDS))
        return splits(cv, X, y, classifier=classifier, **self._routed(params))

    def _routed(self, params: dict[str, Any]) -> dict[str, Any]:
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **params).splitter.split)
        if params:
            names = ", ".join(params)
            raise ValueError(f"giving {names} is only supported if enable_metadata_routing=True")
        return {}

    def _twin(self, kind: type[E], **changes: Any) -> E:
        """An estimator of another kind, with the parameters that both have, but for `changes`."""
        names = self.get_params(deep=False).keys() & kind().get_params(deep=False)
        shared: dict[str, Any] = {name: getattr(self, name) for name in names} | changes
        return kind(**shared)

    def get_metadata_routing(self) -> MetadataRouter:
        """The splitter's requests, beside the estimator's own."""
        # A list of splits asks for nothing, and a generator of them must not be used up.
        splitter = self.cv if hasattr(self.cv, "split") else check_cv()
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(
            splitter=splitter, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )


def splits(cv: object, X: Data, y: NDArray[Any], *, classifier: bool, **params: Any) -> list[Split]:
    """The training and validation rows of each fold, however `cv` gives them."""
    rows = np.arange(len(y), dtype=np.uintp)
    folds = check_cv(cv, y, classifier=classifier).split(X, y, **params)
    if found := [(rows[training], rows[validation]) for training, validation in folds]:
        return found
    raise ValueError("cv gives no splits")


def aligned(split: Split) -> Split:
    """Arrays that have crossed a network may have lost their alignment."""
    return _bridge.indices(split[0]), _bridge.indices(split[1])


def best(scores: Floats) -> tuple[int, ...]:
    """The place of the highest score, or of the first among equals."""
    if np.isnan(scores).all():
        raise ValueError("every score is NaN: choose splits on which the scoring is defined")
    return tuple(map(int, np.unravel_index(np.nanargmax(scores), scores.shape)))


def scored(scorer: Scorer, model: object, X: Data, y: Any, weights: ArrayLike | None) -> float:
    return scorer(model, X, y, **({} if weights is None else {"sample_weight": weights}))


def scorer(scoring: str | Scorer) -> Scorer:
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be one name or one scorer, not {scoring!r}")  # noqa: TRY004
    found: Scorer = get_scorer(scoring)
    if get_config()["enable_metadata_routing"]:
        method = getattr(get_routing_for_object(found), "score", None)
        if method and method.requests.get("sample_weight") not in (None, True):
            return partial(_unweighted, found)
    return found


def _unweighted(scorer: Scorer, model: object, X: Data, y: Any, sample_weight: Any = None) -> float:
    return scorer(model, X, y)


def alpha_scores(
    model: Estimator,
    data: tuple[Data, NDArray[Any], Floats | None],
    alphas: list[float],
    splits: list[Split],
    scoring: str | Scorer,
) -> Floats:
    """The mean score of each alpha, by a fit of its own on each fold."""
    (X, y, weights), grid = data, {"alpha": alphas}
    search = GridSearchCV(
        model, grid, cv=splits, scoring=scorer(scoring), refit=False, error_score="raise"
    )
    # With no routing, the weights reach both the fits and the scorer.
    with config_context(enable_metadata_routing=False):
        search.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
    return _bridge.floats(search.cv_results_["mean_test_score"])


def numbers(values: ArrayLike, name: str) -> list[float]:
    array = np.atleast_1d(_bridge.floats(values))
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a list of at least one number, not {values!r}")
    return [float(value) for value in array]


def strengths(values: ArrayLike, name: str, *, zero: bool = True) -> list[float]:
    """At least one number, each above 0 or perhaps at it."""
    ends = "left" if zero else "neither"
    for k, value in enumerate(np.asarray(values, dtype=object).flat):
        check_scalar(value, f"{name}[{k}]", Real, min_val=0.0, include_boundaries=ends)
    return numbers(values, name)


class HeldOut(BaseEstimator):
    """Stands in for a fitted estimator before a scorer, with the answers that it gave."""

    def __init__(self, predictions: NDArray[Any]) -> None:
        self.predictions = predictions

    def predict(self, X: None) -> NDArray[Any]:
        return self.predictions

    def scored(self, scorer: Scorer, y: NDArray[Any], weights: Floats | None) -> float:
        return scored(scorer, self, None, y, weights)


class HeldOutValues(RegressorMixin, HeldOut):
    pass


class HeldOutClasses(ClassifierMixin, HeldOut):
    def __init__(self, classes_: NDArray[Any], predictions: NDArray[Any], decision: Floats) -> None:
        self.classes_, self.predictions, self.decision = classes_, predictions, decision

    def decision_function(self, X: None) -> Floats:
        return self.decision

    def predict_proba(self, X: None) -> Floats:
        raise ValueError("this scoring needs probabilities, which SVCCV's folds do not calibrate")
