"""The coefficients of a linear estimator, which are all that it predicts from."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite

from . import _bridge, _dualfit
from ._base import Classifier, Estimator, check_is_fitted
from ._blocks import chunkwise
from ._bridge import Certificate, Data, Floats


class Planes(Estimator):
    """Linear functions, whose `coef_` and `intercept_` can be set or edited in place."""

    #: A row for each function, and its intercept.
    _coef: Data
    _intercept: NDArray[Any]
    #: Whether `coef_` is shown as a vector, and `intercept_` as an array.
    _flat, _tabular = False, True
    #: The checksum of the functions that the solver gave.
    _solved: int | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_coef")

    @property
    def coef_(self) -> Data:
        """The coefficients: a vector for one target, and otherwise a row for each function."""
        check_is_fitted(self)
        return self._coef[0] if self._flat else self._coef

    @coef_.setter
    def coef_(self, values: Data) -> None:
        values = values if sparse.issparse(values) else _numbers(values, "coef_", most_axes=2)
        self._flat = values.ndim < 2
        self._coef = values.reshape(1, -1) if self._flat else values

    @property
    def intercept_(self) -> Any:
        """The intercept of each row of `coef_`."""
        if not hasattr(self, "_intercept"):
            check_is_fitted(self)
            raise AttributeError("intercept_ has not been set; set it beside coef_, if only to 0")
        return self._intercept if self._tabular else self._intercept[0]

    @intercept_.setter
    def intercept_(self, values: ArrayLike) -> None:
        array = _numbers(values, "intercept_", most_axes=1)
        self._intercept, self._tabular = np.atleast_1d(array), array.ndim == 1

    @property
    def certificate_(self) -> Certificate:
        """That of the last fit, for as long as `coef_` and `intercept_` are the ones it found."""
        check_is_fitted(self)
        if "certificate_" not in self.__dict__ or self._is_edited():
            raise AttributeError("coef_ and intercept_ are not a solver's, so have no certificate")
        found: Certificate = self.__dict__["certificate_"]
        return found

    @certificate_.setter
    def certificate_(self, certificate: Certificate) -> None:
        self.__dict__.update(certificate_=certificate, _solved=None)

    def _is_edited(self) -> bool:
        return self._solved is not None and self._solved != self._checksum()

    def _checksum(self) -> int:
        total = zlib.crc32(self._intercepts().data)
        # A sparse matrix may be far too large to be made dense at once.
        for part in sparse.csr_array(self._coef) if sparse.issparse(self._coef) else [self._coef]:
            # Adding 0 takes the sign off a zero, as a sparse matrix does.
            total = zlib.crc32(_bridge.floats(_bridge.dense(part) + 0.0).data, total)
        return total

    def _intercepts(self) -> Floats:
        count, given = self._coef.shape[0], np.squeeze(self.intercept_)
        return _bridge.vector(given, count, "intercept_")

    def _functions(self) -> tuple[Floats, Floats]:
        """The coefficients and intercepts as the native module takes them."""
        check_is_fitted(self)
        return _bridge.floats(_bridge.dense(self._coef)), self._intercepts()

    def _values(self, X: Data, finite: bool = True) -> Floats:
        """Each function's values at validated rows, in a column."""
        if not sparse.issparse(self._coef):
            # A slice of a larger array is read where it lies.
            in_place = not sparse.issparse(X) and X.dtype == np.float64 and X.flags.aligned
            rows = X if in_place else _bridge.matrix(X)
            return _dualfit.plane_scores(rows, *self._functions(), finite)
        assert_all_finite(X, input_name="X")
        values = _bridge.dense(X @ sparse.csr_array(self._coef, dtype=np.float64).T) + self._intercepts()
        if finite and not np.isfinite(values).all():
            raise ValueError("the values of coef_ and intercept_ at these rows are not finite")
        return _bridge.floats(values)

    def _typed(self, values: Floats, X: Data) -> Floats:
        """Results for `X`, which are `float32` if it and the coefficients are."""
        return values.astype(np.result_type(X.dtype, self._coef.dtype, np.float32), copy=False)

    def _forget(self) -> None:
        """Keeps only what a warm start needs, which is the solver's models unless they are stale."""
        if getattr(self, "warm_start", False) and self.__sklearn_is_fitted__():
            self.__dict__.setdefault("_intercept", np.zeros(self._coef.shape[0]))
            is_stale = self._solved is None or not self._models or self._is_edited()
            self._given = self._functions() if is_stale else None
        super()._forget()
        for name in "_coef", "_intercept", "_solved":
            self.__dict__.pop(name, None)

    def _starts(self, options: dict[str, str]) -> list[_dualfit.Model]:
        given = self.__dict__.pop("_given", None)
        if given is None:
            return super()._starts(options)
        if not all(np.isfinite(values).all() for values in given):
            raise ValueError("a warm start needs finite numbers in coef_ and intercept_")
        w, b = given[0], given[1] * (options["no-intercept"] == "false")
        if hasattr(self, "classes_"):
            return [_dualfit.start(options, w, b)]
        return [_dualfit.start(options, w[k : k + 1], b[k : k + 1]) for k in range(len(b))]


class HighestPlane(Classifier, Planes):
    """One linear function for two classes, and otherwise one for each."""

    @chunkwise
    def predict(self, X: Data) -> NDArray[Any]:
        """The class with the highest score."""
        return self._decide(self._scores(X))

    def _decide(self, scores: Floats) -> NDArray[Any]:
        if not hasattr(self, "classes_"):
            raise AttributeError("classes_ has not been set; set it beside coef_ and intercept_")
        if (count := len(self.classes_)) != max(2, scores.shape[1]) and count > 1:
            raise ValueError(f"coef_ has {scores.shape[1]} rows, which do not suit {count} classes")
        places = scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).view(np.int8)
        return np.asarray(self.classes_).take(places)

    def _scores(self, X: Data) -> Floats:
        X = self._new_data(X)
        return self._typed(self._values(X), X)


def _numbers(values: ArrayLike, name: str, most_axes: int) -> NDArray[Any]:
    """An array of floats, which is the caller's own if that is one."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.ndim > most_axes or not array.size:
        raise ValueError(f"{name} must hold numbers, along at most {most_axes} axes")
    return array if array.dtype.kind == "f" else array.astype(np.float64)
