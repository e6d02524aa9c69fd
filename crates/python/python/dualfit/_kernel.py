"""What kernel models share: the kernel, centres, and support vectors in scikit-learn's layout."""

import copy
import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_array, check_scalar
from sklearn.utils.metaestimators import available_if

from . import _bridge, _dualfit, _validation
from ._base import Classifier, Estimator, ReadOnly, check_is_fitted, parameters, read_only
from ._bridge import CHECKS, Data, Floats, Indices, Matrix

Kernel: TypeAlias = str | Callable[[Data, Data], Data]

#: The values of γ that a search tries by default, as multiples of the usual one.
GAMMA_FACTORS = (0.01, 0.1, 1.0, 10.0)
WITH_GAMMA = ("rbf", "laplace", "poly", "sigmoid")


@parameters
class WithKernel(Estimator):
    kernel: Kernel = "rbf"
    degree: int = 3
    coef0: float = 0.0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _training_data(self, X: Data, y: Any = "no_validation", **checks: int) -> Any:
        if not self._takes_as_given(X):
            return super()._training_data(X, y, **checks)
        # Checks see a stand-in with as many rows.
        checked = super()._training_data(np.zeros((len(X), 1)), y, **checks)
        del self.n_features_in_
        return (X, checked[1]) if isinstance(checked, tuple) else X

    def _new_data(self, X: Data) -> Data:
        check_is_fitted(self)
        return X if self._takes_as_given(X) else super()._new_data(X)

    def _takes_as_given(self, X: Data) -> bool:
        """Whether `X` holds objects, such as texts, that only the user's kernel understands."""
        if not callable(self.kernel) or sparse.issparse(X):
            return False
        try:
            array = np.asarray(X)
            return array.dtype.kind in "SU" or np.asarray(array, np.float64).ndim != 2
        except (TypeError, ValueError):
            return True

    def _kernel_options(self, X: Data, gamma: float | str) -> dict[str, str]:
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        if kernel == "laplacian":
            raise ValueError(
                "scikit-learn's 'laplacian' kernel has the L1 distance, and dualfit lacks it; "
                "'laplace' has the Euclidean one"
            )
        if kernel not in WITH_GAMMA:
            return _bridge.options(kernel=kernel)
        if gamma == "scale":
            gamma = self._usual_gamma(X, None)
        elif gamma == "auto":
            gamma = 1 / X.shape[1]
        return _bridge.options(kernel=kernel, gamma=gamma, degree=self.degree, coef0=self.coef0)

    def _usual_gamma(self, X: Data, weights: Floats | None) -> float:
        unit = _dualfit.default_gamma(_bridge.matrix(X), weights)
        return float(unit**0.5 if self.kernel == "laplace" else unit)

    def _gammas(self, X: Data, weights: Floats | None, given: ArrayLike | None) -> list[float]:
        """The values that a search tries."""
        if given is not None:
            return _validation.numbers(given, "gammas")
        scale = self._usual_gamma(X, weights)
        return [scale * factor for factor in (GAMMA_FACTORS if self.kernel in WITH_GAMMA else [1])]

    def _solve_on(
        self,
        X: Data,
        settings: dict[str, str],
        target: Floats | Indices | None,
        weights: Floats | None,
    ) -> Data:
        """Fits, and returns the rows as the solver had them."""
        self._training = copy.deepcopy(X) if callable(self.kernel) else None
        gram = self._gram(X, X)
        self._solve(gram, [settings], target, weights)
        return gram

    def _gram(self, X: Data, training: Data) -> Data:
        """The values of the user's own kernel function, or `X` itself under any other kernel."""
        if not callable(self.kernel):
            return X
        gram = check_array(self.kernel(X, training), **CHECKS)
        if gram.shape != (shape := (_bridge.count(X), _bridge.count(training))):
            raise ValueError(f"the kernel must give an array of shape {shape}, not {gram.shape}")
        return gram

    def _rows(self, X: Data) -> Matrix:
        return _bridge.matrix(self._gram(self._new_data(X), self._training))


@parameters
class WithCentres(WithKernel):
    """A kernel model that can be compact.

    Parameters
    ----------
    centres : int or None
        Restricts the model to a sum over at most so many training rows. The fit then takes time in
        proportion to the rows, and `certificate_` is that of the restricted problem.
    full_gap : bool
        Also finds `full_certificate_`, which bounds the distance from the optimum without that
        restriction. It takes time in proportion to the square of the rows.
    """

    centres: int | None = None
    full_gap: bool = False

    def _kernel_options(self, X: Data, gamma: float | str) -> dict[str, str]:
        options = super()._kernel_options(X, gamma)
        if self.centres is None:
            return options
        check_scalar(self.centres, "centres", Integral, min_val=1)
        return options | _bridge.options(centres=self.centres)

    def _solve_on(
        self,
        X: Data,
        settings: dict[str, str],
        target: Floats | Indices | None,
        weights: Floats | None,
    ) -> Data:
        self.__dict__.pop("full_certificate_", None)
        gram = super()._solve_on(X, settings, target, weights)
        if self.full_gap and self.centres is None:
            self.full_certificate_ = self.certificate_
        elif self.full_gap:
            rows, limits = _bridge.matrix(gram), self._limits()
            report = _dualfit.certify_unrestricted(self._models, rows, target, weights, limits)
            self.full_certificate_ = _bridge.certificate(report)
        return gram


@parameters
class KernelMachine(WithKernel):
    tol: float = 1e-3
    max_iter: int | None = -1
    shrinking: bool = True
    verbose: int = 0

    def _gap_for_tol(self) -> float:
        """At the kinks of these losses, the gap is of the same order as the error."""
        return self.tol

    dual_coef_ = ReadOnly[Data]()
    intercept_ = ReadOnly[Floats]()

    def _solve_kernel(
        self,
        X: Data,
        target: Floats | Indices | None,
        weights: Floats | None,
        gamma: float | str,
        **options: object,
    ) -> None:
        self.shape_fit_: tuple[int, ...] = getattr(X, "shape", None) or (len(X),)
        settings = self._kernel_options(X, gamma) | _bridge.options(**options)
        gram = self._solve_on(X, settings, target, weights)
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
        self._sign = -1 if len(support["intercepts"]) > 1 else 1
        self._sparse = sparse.issparse(X) and not callable(self.kernel)
        self.__dict__["dual_coef_"] = self._like_rows(self._sign * support["multipliers"])
        self.__dict__["intercept_"] = self._sign * support["intercepts"]

    def _like_rows(self, values: Floats) -> Data:
        """A matrix that is sparse if the training rows were."""
        return _bridge.csr(values) if self._sparse else values

    @property
    def support_vectors_(self) -> Data:
        """The training rows of `support_`. Under a precomputed kernel there are none."""
        check_is_fitted(self)
        if self._vectors is None:
            self._vectors = self._gather_vectors()
        return read_only(self._vectors)

    def _gather_vectors(self) -> Data:
        vectors = self._model.vectors()
        if self._kernel == "precomputed":
            return np.empty((0, 0))
        if isinstance(vectors, tuple):
            shape = len(self.support_), self.shape_fit_[1]
            return _bridge.csr(vectors, shape=shape)[self._order]
        return self._like_rows(vectors[self._order])

    @property
    def coef_(self) -> Data:
        """Under the linear kernel, the coefficients of each machine."""
        check_is_fitted(self)
        if self._kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        planes = self._sign * _dualfit.planes(self._models)[0]
        return read_only(planes if is_regressor(self) else self._like_rows(planes))


@parameters
class KernelClassifier(Classifier, KernelMachine):
    probability: Literal[True, False, "deprecated"] = False
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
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
        self._solve_kernel(X, y, weights, gamma, probability=self._calibrates, **options)
        self._calibrated = self._calibrates

    def _iterations(self, counts: list[int]) -> Any:
        return np.array(counts, np.int32)

    def predict(self, X: Data) -> NDArray[Any]:
        """The class that wins most of its pairs."""
        check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(self.classes_) > 2:
            return np.asarray(self.classes_[self._scores(X).argmax(axis=1)])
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
        check_is_fitted(self)
        if not self._calibrated:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._probabilities(X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))
