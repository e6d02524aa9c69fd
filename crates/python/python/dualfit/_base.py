"""What all estimators share: validation, limits, the call to the solver and its certificate.

Estimators are data classes, which gives them the plain constructors that scikit-learn inspects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, ClassVar, Generic, NoReturn, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_random_state, check_scalar, validation
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from . import _bridge, _choices, _dualfit, _labels
from ._blocks import chunkwise, gathered, jointly
from ._bridge import CHECKS, GAP, Certificate, Data, Floats, Indices, Limits, Matrix, Report

#: The least gap that `tol` can ask for. Rounding hides a smaller one.
LEAST_GAP = 1e-14
#: Nearly every fit can be certified to this gap, so only a `tol` that is itself smaller asks for less.
ATTAINABLE_GAP = 1e-12
#: How far the score of a class with no weight lies below the mean of the others. Its probability
#: is then about 1e-7 at most, which is within the default gap of its true limit, 0.
WEIGHTLESS = 16.0

T = TypeVar("T")


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
def parameters(cls: type[T]) -> type[T]:
    """Makes a class's annotated attributes its keyword parameters."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


def check_is_fitted(estimator: "Estimator") -> None:
    """scikit-learn's check, which takes longer than a small prediction even where it passes."""
    if not estimator.__sklearn_is_fitted__():
        validation.check_is_fitted(estimator)


@parameters
class Estimator(BaseEstimator):
    """A model that is fitted to a certified duality gap.

    Parameters
    ----------
    gap : float
        Stop when (primal − dual)/|primal| is at most this.
    time_limit : float or None
        Seconds after which `fit` keeps the best model so far, with a `ConvergenceWarning`.
        If there is none yet, it raises a `TimeoutError`.
    max_iter : int or None
        The same for this solver's own iterations. None and -1 are no limit.
    tol : float
        A value below the default lowers `gap`, so that the error in the model falls as `tol` does.
        A larger one has no effect.
    cache_size : float
        MiB for caches and work space.

    Attributes
    ----------
    certificate_ : Certificate
        The status, the primal and dual values, the gap and the KKT residuals.
    """

    gap: float = GAP
    time_limit: float | None = None
    max_iter: int | None = None
    tol: float = 1e-4
    cache_size: float = 1024

    #: The types of `X` that go to the native module as they are. Any other becomes the first.
    _dtypes: ClassVar[list[type]] = [np.float64]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _limits(self) -> Limits:
        for name in "gap", "tol":
            if not (isinstance(value := getattr(self, name), Real) and float(value) >= 0):
                raise ValueError(f"{name} must be a number of at least 0, not {value!r}")
        is_tight = self.tol < type(self).tol
        gap = min(self.gap, max(self._gap_for_tol(), LEAST_GAP)) if is_tight else self.gap
        max_iter = None if self.max_iter == -1 else self.max_iter
        if max_iter is not None:
            check_scalar(max_iter, "max_iter", Integral, min_val=0)
        state = getattr(self, "random_state", None)
        seed = 0 if state is None else int(check_random_state(state).randint(2**31 - 1))
        return Limits(gap, self.time_limit, max_iter, self.cache_size, seed)

    def _gap_for_tol(self) -> float:
        """`tol` speaks of the error in the model, and the gap of a smooth loss is its square."""
        return max(GAP * (self.tol / type(self).tol) ** 2, min(self.tol, ATTAINABLE_GAP))

    def _training_data(self, X: Data, y: Any = "no_validation", **checks: int) -> Any:
        """Begins a fit. Until that has ended well, the estimator counts as not fitted."""
        self._forget()
        _choices.check(self)
        rows = X.shape[0] if self._is_plain(X) else 0
        is_plain = rows >= checks.get("ensure_min_samples", 1)
        if is_plain and _is_numeric(y, 1 + checks.get("multi_output", 0)) and len(y) == rows:
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_: int = X.shape[1]
            return X, y
        return validate_data(self, X, y, **checks, **CHECKS | {"dtype": self._dtypes})

    def _forget(self) -> None:
        self.__dict__.pop("certificate_", None)

    def _new_data(self, X: Data) -> Data:
        """New rows, checked against the training rows' features."""
        check_is_fitted(self)
        is_plain, is_named = self._is_plain(X), hasattr(self, "feature_names_in_")
        if is_plain and not is_named and X.shape[1] == getattr(self, "n_features_in_", None):
            return X
        checks = CHECKS | {"dtype": self._dtypes, "skip_check_array": is_plain}
        return validate_data(self, X, reset=False, **checks)

    def _is_plain(self, X: Data) -> bool:
        """Whether `check_array`, which takes longer than a small fit, would change nothing."""
        is_known = type(X) is np.ndarray or (sparse.issparse(X) and X.format in ("csr", "csc"))
        return is_known and X.ndim == 2 and X.dtype in self._dtypes and 0 not in X.shape

    def _weights(self, sample_weight: ArrayLike | None, X: Data) -> Floats | None:
        if sample_weight is None:
            return None
        return _bridge.vector(sample_weight, _bridge.count(X), "sample_weight")

    def _solve(
        self,
        X: Data,
        options: Sequence[dict[str, str]],
        target: Floats | Indices | None,
        weights: Floats | None,
        exposure: Floats | None = None,
    ) -> None:
        """Fits a model to each column of `target`, with one set of options or with one for each."""
        starts = self._starts(options[0]) if getattr(self, "warm_start", False) else []
        report, self._models = self._fit_models(X, options, (target, weights, exposure), starts)
        self.certificate_: Certificate = _bridge.certificate(report)
        # Finding that a cold start is optimal already counts as one iteration.
        least = int(not starts and self.max_iter != 0)
        self.n_iter_ = self._iterations([max(least, model.iterations) for model in self._models])
        _bridge.warn_if_short(report, self.gap, type(self).__name__)

    def _fit_models(
        self,
        X: Data,
        options: Sequence[dict[str, str]],
        vectors: tuple[Floats | Indices | None, Floats | None, Floats | None],
        starts: list[_dualfit.Model],
    ) -> tuple[Report, list[_dualfit.Model]]:
        return _dualfit.fit(_bridge.matrix(X), options, *vectors, starts, self._limits())

    def _starts(self, options: dict[str, str]) -> list[_dualfit.Model]:
        """The models that a warm start begins at."""
        return getattr(self, "_models", [])

    def _iterations(self, counts: list[int]) -> Any:
        """`n_iter_`, from the count of each model."""
        return max(counts)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    @property
    def _model(self) -> _dualfit.Model:
        check_is_fitted(self)
        return self._models[0]

    def _rows(self, X: Data) -> Matrix:
        return _bridge.matrix(self._new_data(X))


def _is_numeric(array: Data, most_axes: int) -> bool:
    plain = type(array) is np.ndarray and array.dtype.kind in "biuf"
    return plain and 0 < array.ndim <= most_axes and array.size > 0


@parameters
class Classifier(ClassifierMixin, Estimator):
    class_weight: Mapping[Any, float] | str | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0

    def _encode(
        self, y: NDArray[Any], weights: Floats | None, balance_by: Floats | None, fewest: int = 2
    ) -> tuple[Indices, Floats | None]:
        """Each row's class as the solver numbers it, and its weight with its class's multiplied in.

        The solver has only the classes of some weight, whose positions in `classes_` are `_present`.
        An ensemble that draws rows by their weights needs the others to keep their columns.
        """
        return self._number(*_labels.encode(y), weights, balance_by, fewest)

    def _number(
        self,
        classes: NDArray[Any],
        positions: NDArray[np.intp],
        weights: Floats | None,
        balance_by: Floats | None,
        fewest: int,
    ) -> tuple[Indices, Floats | None]:
        """The same for labels that are given by their positions among the classes."""
        factors, present = np.ones(len(classes)), np.arange(len(classes))
        if self.class_weight is not None:
            totals = np.bincount(positions, balance_by)
            with np.errstate(divide="ignore"):
                factors = compute_class_weight(
                    self.class_weight, classes=classes, y=classes, sample_weight=totals
                )
            # Balancing gives an infinite factor to a class of no weight.
            factors[np.isinf(factors)] = 0
            weights = factors[positions] * (1 if weights is None else weights)
        if weights is not None:
            present = np.flatnonzero(np.bincount(positions, weights != 0))
        if len(classes) == 1 or 0 < len(present) < fewest:
            only = classes[present[0] if len(present) else 0]
            raise ValueError(f"the rows hold one class, {only}; a classifier needs at least two")
        self.classes_: NDArray[Any] = classes
        self.class_weight_: Floats = factors
        self._present = present
        if len(present) < len(classes):
            known = np.zeros(len(classes), np.intp)
            known[present] = range(len(present))
            positions = known[positions]
        return positions.view(np.uintp), weights

    @chunkwise
    def predict(self, X: Data) -> NDArray[Any]:
        """The class of each row."""
        positions = self._model.predict(self._rows(X))
        return self.classes_[self._present][positions.view(np.intp)]

    @chunkwise
    def decision_function(self, X: Data) -> Floats:
        """A score for each row, positive for the later of two classes, or else one per class."""
        return _bridge.column(self._scores(X))

    @jointly
    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows, by weight, whose class is predicted."""
        y, predicted, weights = gathered(y, self.predict(X), sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def _scores(self, X: Data) -> Floats:
        return self._widened(self._model.decision(self._rows(X)), WEIGHTLESS)

    def _widened(self, scores: Floats, margin: float) -> Floats:
        """The solver's columns, and for each class of no weight their mean less `margin`."""
        if len(self._present) == len(self.classes_):
            return scores
        if scores.shape[1] == 1:
            # Halves differ by the score, so that their softmax is its logistic function.
            scores = scores * [-0.5, 0.5]
        every = np.tile(scores.mean(axis=1, keepdims=True) - margin, len(self.classes_))
        every[:, self._present] = scores
        return every

    def _probabilities(self, X: Data) -> Floats:
        """The model's probabilities, and 0 for each class of no weight."""
        own = self._model.probabilities(self._rows(X))
        if len(self._present) == len(self.classes_):
            return own
        every = np.zeros((len(own), len(self.classes_)))
        every[:, self._present] = own
        return every


class Softmax(Classifier):
    """A classifier whose probabilities are the softmax of its scores."""

    @chunkwise
    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class."""
        scores = self._scores(X)
        return _dualfit.softmax(scores).astype(scores.dtype, copy=False)

    @chunkwise
    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, which stays finite where that rounds to 0."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        return np.asarray(log_softmax(scores, axis=1))


def read_only(value: T) -> T:
    """Marks a copy of the model's numbers, since writing to it would change no prediction."""
    parts: tuple[Data, ...] = value if isinstance(value, tuple) else (value,)
    for part in parts:
        if isinstance(array := part.data if sparse.issparse(part) else part, np.ndarray):
            array.flags.writeable = False
    return value


class ReadOnly(Generic[T]):
    """An attribute that is such a copy. `fit` puts it in the estimator's `__dict__`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Estimator | None, owner: type | None = None) -> T:
        if estimator is None:
            return self  # type: ignore[return-value]
        if self.name not in vars(estimator):
            raise AttributeError(
                f"{type(estimator).__name__} has no {self.name} before it is fitted"
            )
        value: T = vars(estimator)[self.name]
        # A pickle forgets the mark, so it is made at each reading.
        return read_only(value)

    def __set__(self, estimator: Estimator, value: T) -> NoReturn:
        who = type(estimator).__name__
        raise AttributeError(f"{self.name} is read-only, since {who} would not predict from it")
