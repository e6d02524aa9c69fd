"""The default model of `dualfit fit`: a blend of linear, additive and kernel models."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from . import _bridge
from ._base import Estimator, Softmax, parameters
from ._bridge import Data, Floats

__all__ = ["AutoClassifier", "AutoRegressor"]

AUTO = [_bridge.options(model="auto")]


@parameters
class AutoClassifier(Softmax):
    """A classifier with nothing to tune, whose probabilities are calibrated. `X` needs no scaling.

    Attributes
    ----------
    blend_ : dict
        The weight of each member, by its kind.
    """

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Finds the members' hyperparameters and weights, and fits each to the gap."""
        X, labels = self._training_data(X, y)
        given = self._weights(sample_weight, X)
        self._solve(X, AUTO, *self._encode(labels, given, balance_by=given))
        self.blend_ = dict(self._model.blend)
        return self


@parameters
class AutoRegressor(RegressorMixin, Estimator):
    """A regression with nothing to tune. Neither `X` nor `y` needs scaling.

    Attributes
    ----------
    blend_ : dict
        The weight of each member, by its kind.
    """

    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Finds the members' hyperparameters and weights, and fits each to the gap."""
        X, y = self._training_data(X, y, y_numeric=True)
        self._solve(X, AUTO, _bridge.floats(y), self._weights(sample_weight, X))
        self.blend_ = dict(self._model.blend)
        return self

    def predict(self, X: Data) -> Floats:
        """The estimated mean of the target at each row."""
        return _bridge.floats(self._model.predict(self._rows(X)))
