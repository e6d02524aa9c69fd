"""Feed-forward networks, under the names of `sklearn.neural_network`.

The problem is not convex, so `certificate_` has the objective on all rows and the largest entry of
its gradient, but no gap.
"""

import warnings
from collections.abc import Sequence
from dataclasses import field
from itertools import pairwise
from numbers import Integral
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar

from . import _bridge, _dualfit
from ._base import ReadOnly, Softmax, parameters
from ._bridge import Data, Floats, Indices
from ._direct import Direct

__all__ = ["MLPClassifier", "MLPRegressor"]

Activation: TypeAlias = Literal["relu", "tanh", "logistic", "identity", "softplus"]

#: The rows of a batch, if `batch_size` is "auto".
BATCH = 200


class Steps(NamedTuple):
    rate: float
    decays: tuple[float, float]
    epsilon: float
    batch: int
    shuffle: bool
    patience: int
    held_out: float


class Layers(NamedTuple):
    hidden: list[int]
    activation: str
    alpha: float
    tolerance: float
    steps: Steps | None


@parameters
class _Network(Direct):
    """A network that minimises (Σ loss + alpha ‖W‖²/2)/n, from a start that `random_state` draws.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
        The width of each hidden layer.
    activation : "relu", "tanh", "logistic", "identity" or "softplus"
        The hidden units' function.
    solver : "adam" or "lbfgs"
        Steps on batches of n rows, or on all rows at once.
    tol : float
        Adam stops after more than `n_iter_no_change` epochs that have each gained less than this,
        and L-BFGS when no entry of the gradient is larger.
    max_iter : int
        The most epochs or iterations. `max_fun` limits those of L-BFGS too.
    early_stopping : bool
        Adam holds out `validation_fraction` of the rows, and keeps the network of least loss there.
    learning_rate, power_t, momentum, nesterovs_momentum
        No effect, as in scikit-learn under these solvers.
    """

    hidden_layer_sizes: int | Sequence[int] = field(default=(100,), kw_only=False)
    activation: Activation = field(default="relu", kw_only=False)
    alpha: float = 1e-4
    max_iter: int = 200
    max_fun: int = 15000
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0
    solver: Literal["adam", "lbfgs"] = "adam"
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    shuffle: bool = True
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: int = 10

    coefs_ = ReadOnly[tuple[Floats, ...]]()
    intercepts_ = ReadOnly[tuple[Floats, ...]]()

    def _count(self, name: str) -> int:
        return int(check_scalar(getattr(self, name), name, Integral, min_val=1))

    def _steps(self) -> Steps | None:
        if self.solver == "lbfgs":
            return None
        held_out = self.validation_fraction if self.early_stopping else 0
        if self.early_stopping and not held_out > 0:
            raise ValueError(f"early_stopping needs a validation_fraction above 0, not {held_out}")
        return Steps(
            self.learning_rate_init,
            (self.beta_1, self.beta_2),
            self.epsilon,
            BATCH if self.batch_size == "auto" else self._count("batch_size"),
            bool(self.shuffle),
            self._count("n_iter_no_change"),
            held_out,
        )

    def _train(self, X: Data, y: Floats | Indices, weights: Floats | None, outputs: int) -> None:
        hidden = np.atleast_1d(self.hidden_layer_sizes).tolist()
        for width in hidden:
            check_scalar(width, "each of hidden_layer_sizes", Integral, min_val=1)
        layers = Layers(hidden, self.activation, self.alpha, self.tol, self._steps())
        most = min(
            self._count("max_iter"), self.max_iter if layers.steps else self._count("max_fun")
        )
        rows, limits = _bridge.matrix(X), self._limits()._replace(max_iter=most)
        model, (values, losses) = _dualfit.fit_network(
            rows, y, weights, layers, self._start(), limits
        )
        shapes = list(pairwise([X.shape[1], *hidden, outputs]))
        ends = np.cumsum([(inputs + 1) * units for inputs, units in shapes])
        parts = zip(np.split(values, ends[:-1]), shapes, strict=True)
        tables = [part.reshape(inputs + 1, units) for part, (inputs, units) in parts]
        self.__dict__["coefs_"] = tuple(own[:-1] for own in tables)
        self.__dict__["intercepts_"] = tuple(own[-1] for own in tables)
        self.n_layers_, self.n_outputs_ = len(hidden) + 2, outputs
        self._keep(model)
        self.loss_curve_ = losses or [self.certificate_.primal]
        self.loss_, self.best_loss_ = self.loss_curve_[-1], min(self.loss_curve_)
        status = self.certificate_.status
        if status == "time-limit" or (status == "iteration-limit" and self.n_iter_ == most):
            message = (
                f"{type(self).__name__} stopped with status {status}, while its loss still fell"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


@parameters
class MLPClassifier(_Network, Softmax):
    """A feed-forward network for classes, under the log-loss."""

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one output to two classes, and otherwise one to each."""
        X, labels = self._training_data(X, y)
        given = self._weights(sample_weight, X)
        positions, weights = self._encode(labels, given, balance_by=given)
        several = len(self._present) > 2
        self._train(X, positions, weights, len(self._present) if several else 1)
        self.out_activation_ = "softmax" if several else "logistic"
        return self


@parameters
class MLPRegressor(RegressorMixin, _Network):
    """A feed-forward network for a number, under half the squared error."""

    loss: str = "squared_error"

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one target, in its own units."""
        self._require("has no other loss", loss="squared_error")
        X, y = self._training_data(X, y, y_numeric=True)
        self._train(X, _bridge.floats(y), self._weights(sample_weight, X), 1)
        self.out_activation_ = "identity"
        return self

    def predict(self, X: Data) -> Floats:
        """The prediction for each row."""
        return _bridge.floats(self._model.predict(self._rows(X)))
