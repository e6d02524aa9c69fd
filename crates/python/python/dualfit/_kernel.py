"""What the kernel SVMs share: the kernel, and the support vectors in scikit-learn's layout."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from . import _bridge, _dualfit
from ._base import Classifier, Estimator, parameters, read_only
from ._bridge import CHECKS, Data, Floats, Indices, Matrix

WITH_GAMMA = ("rbf", "poly", "sigmoid")


@parameters
class KernelMachine(Estimator):
    kernel: str | Callable[[Data, Data], Data] = "rbf"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    max_iter: int | None = -1
    shrinking: bool = True
    verbose: int = 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _kernel_options(self, X: Data, gamma: float | str) -> dict[str, str]:
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        if kernel not in WITH_GAMMA:
            return _bridge.options(kernel=kernel)
        if gamma == "scale":
            gamma = _dualfit.default_gamma(_bridge.matrix(X), None)
        elif gamma == "auto":
            gamma = 1 / X.shape[1]
        return _bridge.options(kernel=kernel, gamma=gamma, degree=self.degree, coef0=self.coef0)

    def _solve_kernel(
        self,
        X: Data,
        target: Floats | Indices | None,
        weights: Floats | None,
        gamma: float | str,
        **options: object,
    ) -> None:
        self.shape_fit_: tuple[int, int] = X.shape
        self._training = X.copy() if callable(self.kernel) else None
        settings = self._kernel_options(X, gamma) | _bridge.options(**options)
        gram = self._gram(X, X)
        self._solve(gram, [settings], target, weights)
        finished = target is None and self._model.report["converged"]
        if finished and (doubt := self._model.degeneracy(_bridge.matrix(gram))):
            warnings.warn(doubt, stacklevel=3)
        self._kernel = settings["kernel"]
        self.fit_status_ = int(not self._model.report["converged"])
        support = self._model.support()
        self.support_ = support["rows"].astype(np.intp)
        self.n_support_ = support["counts"].astype(np.intp)
        # They can be as large as the data, so they are copied out only when asked for.
        self._vectors: Data = None
        self._order = support["order"].astype(np.intp)
        # Above two classes, scikit-learn counts the earlier class of a pair as positive.
        self._sign = -1 if len(self.n_support_) > 2 else 1
        self.dual_coef_ = read_only(self._sign * support["multipliers"])
        self.intercept_ = read_only(self._sign * support["intercepts"])

    def _gram(self, X: Data, training: Data) -> Data:
        """The values of the user's own kernel function, or `X` itself under any other kernel."""
        return check_array(self.kernel(X, training), **CHECKS) if callable(self.kernel) else X

    def _rows(self, X: Data) -> Matrix:
        return _bridge.matrix(self._gram(self._new_data(X), self._training))

    @property
    def support_vectors_(self) -> Data:
        """The training rows of `support_`. Under a precomputed kernel there are none."""
        check_is_fitted(self)
        if self._vectors is None:
            self._vectors = self._gather_vectors()
        return self._vectors

    def _gather_vectors(self) -> Data:
        vectors = self._model.vectors()
        if self._kernel == "precomputed":
            return np.empty((0, 0))
        if isinstance(vectors, tuple):
            shape = len(self.support_), self.shape_fit_[1]
            return sparse.csr_array(vectors, shape=shape)[self._order]
        return read_only(vectors[self._order])

    @property
    def coef_(self) -> Floats:
        """Under the linear kernel, the coefficients of each machine."""
        check_is_fitted(self)
        if self._kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return read_only(self._sign * _dualfit.planes(self._models)[0])


@parameters
class KernelClassifier(Classifier, KernelMachine):
    probability: bool | str = False
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    tol: float = 1e-3
    max_iter: int | None = -1

    @property
    def _calibrates(self) -> bool:
        # scikit-learn's own default, which comes along when its parameters are copied.
        return self.probability != "deprecated" and bool(self.probability)

    def _solve_classes(
        self, X: Data, y: Indices, weights: Floats | None, gamma: float | str, **options: object
    ) -> None:
        if (shape := self.decision_function_shape) not in ("ovr", "ovo"):
            raise ValueError(f"decision_function_shape must be 'ovr' or 'ovo', not {shape!r}")
        if self.break_ties and shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        self._solve_kernel(X, y, weights, gamma, probability=self._calibrates, **options)

    def predict(self, X: Data) -> NDArray[Any]:
        """The class that wins most of its pairs."""
        check_is_fitted(self)
        if self.break_ties and len(self.classes_) > 2:
            return np.asarray(self.classes_[self._model.decision(self._rows(X)).argmax(axis=1)])
        return super().predict(X)

    def decision_function(self, X: Data) -> Floats:
        """A score for each class, or for each pair if `decision_function_shape` is "ovo"."""
        if self.decision_function_shape == "ovr":
            return super().decision_function(X)
        values = self._model.pair_decision(self._rows(X))
        return _bridge.column(self._sign * values)

    def _has_probabilities(self) -> bool:
        if not self._calibrates:
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probabilities)
    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class, by Platt scaling and pairwise coupling."""
        return self._model.probabilities(self._rows(X))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self._model.probabilities(self._rows(X)))
