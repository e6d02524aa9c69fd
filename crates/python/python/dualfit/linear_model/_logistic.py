"""Logistic and softmax regression."""

from dataclasses import field

import numpy as np

from .._base import parameters
from .._bridge import Data, Floats
from .._linear import LinearClassifier
from .._summary import Summarised


@parameters
class LogisticRegression(LinearClassifier, Summarised):
    """Logistic or softmax regression: min l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2 + C Σ log-loss.

    `C=inf` is no penalty. The older `penalty`, which scikit-learn deprecates, takes precedence.
    """

    penalty: str | None = field(default="deprecated", kw_only=False)
    C: float = 1.0
    l1_ratio: float | None = 0.0
    solver: str = "lbfgs"
    dual: bool = False
    intercept_scaling: float = 1
    n_jobs: int | None = None

    def _objective(self) -> dict[str, object]:
        if self.penalty is None or self.penalty == "none" or self.C == np.inf:
            return {"model": "logistic", "penalty": "none"}
        name = "elasticnet" if self.penalty == "deprecated" else self.penalty
        return self._named_penalty(name, self.l1_ratio or 0) | {"model": "logistic", "c": self.C}

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class."""
        return self._model.probabilities(self._rows(X))

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))
