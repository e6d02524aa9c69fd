"""Kernel ridge and kernel logistic regression."""

from dataclasses import field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from . import _bridge, _dualfit, _validation
from ._base import ReadOnly, Softmax, parameters
from ._bridge import Data, Floats
from ._kernel import Kernel, WithCentres

__all__ = ["KernelLogisticRegression", "KernelRidge", "KernelRidgeCV"]


@parameters
class _Ridge(MultiOutputMixin, RegressorMixin, WithCentres):
    fit_intercept: bool = False
    coef0: float = 1

    dual_coef_ = ReadOnly[Floats]()
    intercept_ = ReadOnly[Floats]()

    def _validate(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None, least_rows: int = 1
    ) -> tuple[Data, Floats, Floats | None]:
        checks = {"multi_output": True, "y_numeric": True, "ensure_min_samples": least_rows}
        X, y = self._training_data(X, y, **checks)
        return X, _bridge.floats(y), self._weights(sample_weight, X)

    def _options(self, X: Data, gamma: float | str | None) -> dict[str, str]:
        own = _bridge.options(model="kernel-ridge", no_intercept=not self.fit_intercept)
        return self._kernel_options(X, "auto" if gamma is None else gamma) | own

    def _solve_ridge(
        self, X: Data, y: Floats, weights: Floats | None, options: dict[str, str], alpha: float
    ) -> None:
        self._solve_on(X, options | _bridge.options(alpha=alpha), y, weights)
        self._tabular = y.ndim == 2
        rows, multipliers, intercepts = zip(*(model.sum() for model in self._models), strict=True)
        self.support_: NDArray[np.intp] = rows[0].astype(np.intp)
        if options["kernel"] == "linear" and self.centres is None:
            # The solver found w, and at the optimum the multipliers are the residuals over α.
            self.support_ = np.arange(len(y))
            fitted = np.column_stack([model.predict(_bridge.matrix(X)) for model in self._models])
            residuals = y.reshape(fitted.shape) - fitted
            multipliers = tuple(residuals.T * (1 if weights is None else weights) / alpha)
        self.__dict__["dual_coef_"] = self._shaped(np.column_stack(multipliers))
        self.__dict__["intercept_"] = self._shaped(np.array([np.concatenate(intercepts)]))[0]

    def _shaped(self, columns: Floats) -> Floats:
        return columns if self._tabular else columns[:, 0]

    def predict(self, X: Data) -> Floats:
        """f(x) for each row."""
        rows = self._rows(X)
        return self._shaped(np.column_stack([model.predict(rows) for model in self._models]))


@parameters
class KernelRidge(_Ridge):
    """Kernel ridge regression: min Σ (y − f(x))² + alpha ‖f‖².

    As in scikit-learn there is no intercept, unless `fit_intercept` is set. The function is the sum
    of `dual_coef_` times the kernel at the training rows `support_`, plus `intercept_`.
    """

    alpha: float = field(default=1, kw_only=False)
    kernel: Kernel = "linear"
    gamma: float | str | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits a function to each column of `y`."""
        X, y, weights = self._validate(X, y, sample_weight)
        self._solve_ridge(X, y, weights, self._options(X, self.gamma), self.alpha)
        return self


@parameters
class KernelRidgeCV(_Ridge):
    """`KernelRidge` with the best of `alphas` and `gammas`, by exact leave-one-out.

    All of `alphas` share one factorisation. Beyond some thousands of rows it needs `centres`.

    Attributes
    ----------
    alpha_, gamma_, best_score_
        The winner, and minus its mean squared error.
    mse_path_ : ndarray
        The error for each γ, in a column for each alpha.
    """

    alphas: ArrayLike = field(default=(0.001, 0.01, 0.1, 1.0, 10.0), kw_only=False)
    gammas: ArrayLike | None = None
    fit_intercept: bool = True

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Chooses `alpha_` and `gamma_`, and fits all rows with them."""
        X, y, weights = self._validate(X, y, sample_weight, least_rows=2)
        alphas = _validation.numbers(self.alphas, "alphas")
        gammas = self._gammas(X, weights, self.gammas)
        rows, limits = _bridge.matrix(self._gram(X, X)), self._limits()
        each = [self._options(X, gamma) for gamma in gammas]
        find = _dualfit.kernel_leave_one_out
        errors = [find(rows, y, weights, own, alphas, limits) for own in each]
        self.mse_path_ = np.array(errors)
        best, at = divmod(int(self.mse_path_.argmin()), len(alphas))
        self.gamma_, self.alpha_, self.best_score_ = gammas[best], alphas[at], -errors[best][at]
        self._solve_ridge(X, y, weights, each[best], self.alpha_)
        return self


@parameters
class KernelLogisticRegression(Softmax, WithCentres):
    """Logistic or softmax regression with a kernel: min ½‖f‖² + C Σ log-loss, on `centres`.

    Each function is the sum of a row of `dual_coef_` times the kernel at the training rows
    `support_`, plus its `intercept_`.
    """

    C: float = 1.0
    gamma: float | str = "scale"
    centres: int = 1000
    fit_intercept: bool = True

    dual_coef_ = ReadOnly[Floats]()
    intercept_ = ReadOnly[Floats]()

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one function to two classes, and otherwise one to each."""
        X, labels = self._training_data(X, y)
        if self.kernel == "linear":
            raise ValueError("the linear kernel is LogisticRegression")
        given = self._weights(sample_weight, X)
        own = _bridge.options(model="logistic", c=self.C, no_intercept=not self.fit_intercept)
        gamma = self._usual_gamma(X, given) if self.gamma == "scale" else self.gamma
        options = self._kernel_options(X, gamma) | own
        self._solve_on(X, options, *self._encode(labels, given, balance_by=given))
        rows, weights, intercepts = self._model.sum()
        self.support_: NDArray[np.intp] = rows.astype(np.intp)
        self.__dict__.update(dual_coef_=weights.reshape(len(intercepts), -1), intercept_=intercepts)
        return self
