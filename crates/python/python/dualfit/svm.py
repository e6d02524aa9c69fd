"""Support vector machines, under the names of `sklearn.svm`.

Beside scikit-learn's parameters each takes `gap`, the relative duality gap to reach, and
`time_limit` in seconds. After `fit` it has a `certificate_`.
"""

from dataclasses import field
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin, RegressorMixin

from . import _bridge
from ._base import parameters
from ._bridge import Data, Floats
from ._kernel import KernelClassifier, KernelMachine, WithCentres
from ._linear import AnyPenalty, LinearClassifier, LinearRegressor

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"]


@parameters
class _Classifier(KernelClassifier):
    gamma: float | str = "scale"

    def _objective(self) -> dict[str, object]:
        raise NotImplementedError

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits a machine to each pair of classes."""
        X, labels = self._training_data(X, y)
        positions, weights = self._encode(labels, self._weights(sample_weight, X), balance_by=None)
        self._solve_classes(X, positions, weights, self.gamma, **self._objective())
        return self


@parameters
class SVC(_Classifier, WithCentres):
    """Soft-margin classifier: min ½‖w‖² + C Σ max(0, 1 − yf(x)), one against one.

    `C=inf` is the hard margin.
    """

    C: float = 1.0

    def _objective(self) -> dict[str, object]:
        if self.C == np.inf and self.centres is not None:
            raise ValueError("centres need a finite C")
        return {"model": "hard-margin"} if self.C == np.inf else {"model": "svc", "c": self.C}


@parameters
class NuSVC(_Classifier):
    """Classifier in which at most a share `nu` of the rows fall short of the margin."""

    nu: float = 0.5

    def _objective(self) -> dict[str, object]:
        return {"model": "nu-svc", "nu": self.nu}


@parameters
class _Regressor(RegressorMixin, KernelMachine):
    C: float = 1.0
    gamma: float | str = "scale"

    def _objective(self) -> dict[str, object]:
        raise NotImplementedError

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the tube."""
        X, y = self._training_data(X, y, y_numeric=True)
        weights = self._weights(sample_weight, X)
        self._solve_kernel(X, _bridge.floats(y), weights, self.gamma, c=self.C, **self._objective())
        return self

    def predict(self, X: Data) -> Floats:
        """f(x) for each row."""
        return _bridge.floats(self._model.predict(self._rows(X)))


@parameters
class SVR(_Regressor, WithCentres):
    """Regression: min ½‖w‖² + C Σ max(0, |y − f(x)| − epsilon)."""

    epsilon: float = 0.1

    def _objective(self) -> dict[str, object]:
        return {"model": "svr", "epsilon": self.epsilon}


@parameters
class NuSVR(_Regressor):
    """Regression with a tube that leaves out at most a share `nu` of the rows."""

    nu: float = 0.5

    def _objective(self) -> dict[str, object]:
        return {"model": "nu-svr", "nu": self.nu}


@parameters
class OneClassSVM(OutlierMixin, KernelMachine):
    """Novelty detection: a region that leaves out at most a share `nu` of the rows."""

    nu: float = 0.5
    gamma: float | str = "scale"

    def fit(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the region. `y` is ignored."""
        X = self._training_data(X)
        weights = self._weights(sample_weight, X)
        self._solve_kernel(X, None, weights, self.gamma, model="one-class", nu=self.nu)
        self.offset_: Floats = -self.intercept_
        return self

    def predict(self, X: Data) -> NDArray[np.intp]:
        """1 for each row inside the region, and -1 for a novelty."""
        return np.where(self._model.predict(self._rows(X)), 1, -1)

    def decision_function(self, X: Data) -> Floats:
        """f(x) for each row, which is negative for a novelty."""
        return _bridge.column(self._model.decision(self._rows(X)))

    def score_samples(self, X: Data) -> Floats:
        """`decision_function` before `offset_` is taken off."""
        return self.decision_function(X) + self.offset_


@parameters
class LinearSVC(LinearClassifier):
    """Linear classifier: min ½‖w‖² + C Σ loss(yf(x)), one against the rest.

    `penalty="l1"` has ‖w‖₁ in place of ½‖w‖², and "elasticnet" has `l1_ratio` of the one and the
    rest of the other. The intercept is not penalised, as it is in scikit-learn.
    """

    penalty: str = field(default="l2", kw_only=False)
    loss: str = field(default="squared_hinge", kw_only=False)
    C: float = 1.0
    l1_ratio: float = 0.5
    multi_class: str = "ovr"
    dual: Literal["auto", True, False] = "auto"
    intercept_scaling: float = 1

    _keeps_single = False

    def _objective(self) -> dict[str, object]:
        if self.multi_class != "ovr":
            raise ValueError(f"dualfit supports only multi_class='ovr', not {self.multi_class!r}")
        loss = _loss(self.loss, "hinge")
        penalty = self._named_penalty(self.penalty, self.l1_ratio)
        return penalty | {"model": "linear-svc", "c": self.C, "loss": loss}


@parameters
class LinearSVR(AnyPenalty, LinearRegressor):
    """Linear regression: min ½‖w‖² + C Σ max(0, |y − f(x)| − epsilon), or with those squared.

    `penalty` and `l1_ratio` are as in `LinearSVC`, and so is the intercept.
    """

    epsilon: float = 0.0
    C: float = 1.0
    loss: str = "epsilon_insensitive"
    penalty: str = "l2"
    l1_ratio: float = 0.5
    dual: Literal["auto", True, False] = "auto"
    intercept_scaling: float = 1.0
    verbose: int = 0
    random_state: int | np.random.RandomState | None = None

    _keeps_single = False

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the tube."""
        data, loss = self._validate(X, y, sample_weight), _loss(self.loss, "epsilon_insensitive")
        tube = {"model": "linear-svr", "c": self.C, "epsilon": self.epsilon, "loss": loss}
        self._solve_planes(*data, self._named_penalty(self.penalty, self.l1_ratio) | tube)
        # scikit-learn gives this model's intercept as an array.
        self._tabular = True
        return self


def _loss(given: str, plain: str) -> str:
    """The native name of a loss that is to be `plain` or its square."""
    name = str(given).replace("-", "_")
    if name not in (plain, f"squared_{plain}"):
        raise ValueError(f"loss must be '{plain}' or 'squared_{plain}', not {given!r}")
    return name.replace("_", "-")
