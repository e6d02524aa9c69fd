"""Logistic and softmax regression."""

from dataclasses import field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._base import parameters
from .._bridge import Data, Floats
from .._linear import LinearClassifier


@parameters
class LogisticRegression(LinearClassifier):
    """Logistic or softmax regression: min l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2 + C Σ log-loss.

    `C=inf` is no penalty. The older `penalty`, which scikit-learn deprecates, takes precedence.
    """

    penalty: str | None = field(default="deprecated", kw_only=False)
    C: float = 1.0
    l1_ratio: float | None = 0.0
    warm_start: bool = False
    solver: str = "lbfgs"
    dual: bool = False
    intercept_scaling: float = 1
    n_jobs: int | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one linear function to two classes, and otherwise one to each."""
        chosen: dict[str, object] = {"c": self.C, "penalty": self.penalty}
        if self.penalty is None or self.C == np.inf:
            chosen = {"penalty": "none"}
        elif self.penalty in ("elasticnet", "deprecated"):
            chosen |= {"penalty": "elastic-net", "l1_ratio": self.l1_ratio or 0}
        self._fit(X, y, sample_weight, model="logistic", **chosen)
        return self

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class."""
        return self._model.probabilities(self._rows(X))

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))
