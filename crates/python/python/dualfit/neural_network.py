"""Feed-forward networks, under the names of `sklearn.neural_network`.

They are fitted to all rows at once by L-BFGS. The problem is not convex, so `certificate_` has
the objective and the largest entry of its gradient, but no gap.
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
from ._base import Softmax, parameters, read_only
from ._bridge import Data, Floats, Indices
from ._direct import Direct

__all__ = ["MLPClassifier", "MLPRegressor"]

Activation: TypeAlias = Literal["relu", "tanh", "logistic", "identity", "softplus"]

#: The parameters of scikit-learn's solvers that take small batches.
STOCHASTIC = (
    *("solver", "batch_size", "learning_rate", "learning_rate_init", "power_t", "momentum"),
    *("nesterovs_momentum", "early_stopping", "beta_1", "beta_2", "epsilon"),
)


class Layers(NamedTuple):
    hidden: list[int]
    activation: str
    alpha: float
    tolerance: float


@parameters
class _Network(Direct):
    """A network that minimises (Σ loss + alpha ‖W‖²/2)/n, from a start that `random_state` draws.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
        The width of each hidden layer.
    activation : "relu", "tanh", "logistic", "identity" or "softplus"
        The hidden units' function.
    tol : float
        Stop when no entry of the gradient is larger.
    max_iter, max_fun : int
        The most iterations is the lesser of these.
    """

    hidden_layer_sizes: int | Sequence[int] = field(default=(100,), kw_only=False)
    activation: Activation = field(default="relu", kw_only=False)
    alpha: float = 1e-4
    max_iter: int | None = 200
    max_fun: int = 15000
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0
    solver: str = "lbfgs"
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

    def _train(self, X: Data, y: Floats | Indices, weights: Floats | None, outputs: int) -> None:
        defaults = {name: getattr(_Network, name) for name in STOCHASTIC}
        self._require("is fitted to all rows at once, by L-BFGS", **defaults)
        hidden = np.atleast_1d(self.hidden_layer_sizes).tolist()
        for width in hidden:
            check_scalar(width, "each of hidden_layer_sizes", Integral, min_val=1)
        most, limits = check_scalar(self.max_fun, "max_fun", Integral, min_val=1), self._limits()
        most = most if limits.max_iter is None else min(most, limits.max_iter)
        layers, limits = (
            Layers(hidden, self.activation, self.alpha, self.tol),
            limits._replace(max_iter=most),
        )
        model, values = _dualfit.fit_network(
            _bridge.matrix(X), y, weights, layers, self._start(), limits
        )
        shapes = list(pairwise([X.shape[1], *hidden, outputs]))
        ends = np.cumsum([(inputs + 1) * units for inputs, units in shapes])
        parts = zip(np.split(read_only(values), ends[:-1]), shapes, strict=True)
        tables = [part.reshape(inputs + 1, units) for part, (inputs, units) in parts]
        self.coefs_, self.intercepts_ = [own[:-1] for own in tables], [own[-1] for own in tables]
        self.n_layers_, self.n_outputs_ = len(hidden) + 2, outputs
        self._keep(model)
        self.loss_, status = self.certificate_.primal, self.certificate_.status
        # At the precision limit no step lowers the objective, as on a rectifier's kink.
        if status not in ("stationary", "precision-limit"):
            slope = self.certificate_.kkt.stationarity
            message = f"{type(self).__name__} stopped with status {status} and a gradient of"
            warnings.warn(f"{message} {slope:.3g}; tol is {self.tol:g}", ConvergenceWarning, 3)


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
