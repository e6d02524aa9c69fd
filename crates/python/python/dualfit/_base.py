"""What all estimators share: validation, limits, the call to the solver and its certificate.

Estimators are data classes, which gives them the plain constructors that scikit-learn inspects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _bridge, _dualfit, _labels
from ._bridge import CHECKS, GAP, Certificate, Data, Floats, Indices, Limits, Matrix

#: The least gap that `tol` can ask for. Rounding hides a smaller one.
LEAST_GAP = 1e-14

T = TypeVar("T")


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
def parameters(cls: type[T]) -> type[T]:
    """Makes a class's annotated attributes its keyword parameters."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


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
        A value below 1e-6 lowers `gap` to it. A larger one has no effect.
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
        gap = min(self.gap, max(self.tol, LEAST_GAP)) if self.tol < GAP else self.gap
        max_iter = None if self.max_iter == -1 else self.max_iter
        if max_iter is not None:
            check_scalar(max_iter, "max_iter", Integral, min_val=0)
        state = getattr(self, "random_state", None)
        seed = 0 if state is None else int(check_random_state(state).randint(2**31 - 1))
        return Limits(gap, self.time_limit, max_iter, self.cache_size, seed)

    def _training_data(self, X: Data, y: Any = "no_validation", **checks: int) -> Any:
        """Begins a fit. Until that has ended well, the estimator counts as not fitted."""
        if self.__sklearn_is_fitted__():
            del self.certificate_
        rows = self._is_plain(X) and len(X) >= checks.get("ensure_min_samples", 1)
        if rows and _is_numeric(y, 1 + checks.get("multi_output", 0)) and len(y) == len(X):
            return validate_data(self, X, y, skip_check_array=True)
        return validate_data(self, X, y, **checks, **CHECKS | {"dtype": self._dtypes})

    def _new_data(self, X: Data) -> Data:
        """New rows, checked against the training rows' features."""
        check_is_fitted(self)
        checks = CHECKS | {"dtype": self._dtypes, "skip_check_array": self._is_plain(X)}
        return validate_data(self, X, reset=False, **checks)

    def _is_plain(self, X: Data) -> bool:
        """Whether `check_array`, which takes longer than a small fit, would change nothing."""
        return _is_numeric(X, 2) and X.ndim == 2 and X.dtype in self._dtypes

    def _weights(self, sample_weight: ArrayLike | None, X: Data) -> Floats | None:
        if sample_weight is None:
            return None
        return _bridge.vector(sample_weight, X.shape[0], "sample_weight")

    def _solve(
        self,
        X: Data,
        options: Sequence[dict[str, str]],
        target: Floats | Indices | None,
        weights: Floats | None,
        exposure: Floats | None = None,
    ) -> None:
        """Fits a model to each column of `target`, with one set of options or with one for each."""
        starts = getattr(self, "_models", []) if getattr(self, "warm_start", False) else []
        rows, limits = _bridge.matrix(X), self._limits()
        report, self._models = _dualfit.fit(
            rows, options, target, weights, exposure, starts, limits
        )
        self.certificate_: Certificate = _bridge.certificate(report)
        # The certificate of a start that is optimal already counts as one iteration.
        self.n_iter_ = max(1, *(model.iterations for model in self._models))
        _bridge.warn_if_short(report, self.gap, type(self).__name__)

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
        self, y: NDArray[Any], weights: Floats | None, balance_by: Floats | None
    ) -> tuple[Indices, Floats | None]:
        """Each row's position in `classes_`, and its weight with its class's multiplied in.

        A class whose rows all weigh 0 is left out, like those rows.
        """
        classes, positions = _labels.encode(y)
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
        if len(present) == 1:
            only = classes[present[0]]
            raise ValueError(f"the rows hold one class, {only}; a classifier needs at least two")
        self.classes_: NDArray[Any] = classes[present]
        self.class_weight_: Floats = factors[present]
        if len(present) < len(classes):
            known = np.zeros(len(classes), np.intp)
            known[present] = range(len(present))
            positions = known[positions]
        return positions.view(np.uintp), weights

    def predict(self, X: Data) -> NDArray[Any]:
        """The class of each row."""
        positions = self._model.predict(self._rows(X))
        return self.classes_[positions.view(np.intp)]

    def decision_function(self, X: Data) -> Floats:
        """A score for each row, positive for the later of two classes, or else one per class."""
        return _bridge.column(self._model.decision(self._rows(X)))


def read_only(array: Floats) -> Floats:
    """Marks a copy of the model's numbers, since writing to it would change no prediction."""
    array.flags.writeable = False
    return array
