"""Logistic and softmax regression."""

import warnings
from dataclasses import field
from typing import Any, Literal, TypeAlias

import numpy as np

from .._base import Softmax, parameters
from .._cluster import DistributedClassifier
from .._summary import Summarised

Solver: TypeAlias = Literal["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"]
FREE: dict[str, object] = {"model": "logistic", "penalty": "none"}


@parameters
class LogisticRegression(DistributedClassifier, Softmax, Summarised):
    """Logistic or softmax regression: min l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2 + C Σ log-loss.

    `C=inf` is no penalty. The older `penalty`, which scikit-learn deprecates, takes precedence.
    """

    penalty: str | None = field(default="deprecated", kw_only=False)
    C: float = 1.0
    l1_ratio: float | None = 0.0
    solver: Solver = "lbfgs"
    dual: bool = False
    intercept_scaling: float = 1
    n_jobs: int | None = None

    def _objective(self) -> dict[str, object]:
        is_free = self.penalty is None or self.penalty == "none"
        if is_free and self.C not in (1, np.inf):
            warnings.warn(f"C={self.C} has no effect, since penalty is None", stacklevel=3)
        if is_free or self.C == np.inf:
            return FREE
        if self.penalty == "deprecated":
            penalty = self._penalty(self.l1_ratio or 0)
        else:
            penalty = self._named_penalty(str(self.penalty), self.l1_ratio)
            self._warn_of_ratio()
        return penalty | {"model": "logistic", "c": self.C}

    def _warn_of_ratio(self) -> None:
        """Warns where `penalty` and `l1_ratio` do not say the same."""
        if self.penalty == "elasticnet":
            if self.l1_ratio == 0 and self.feature_groups is None:
                text = "penalty='elasticnet' is plain L2 at l1_ratio=0, the default; give l1_ratio"
                warnings.warn(text, stacklevel=4)
        elif self.l1_ratio not in (None, 0, self.penalty == "l1"):
            text = f"l1_ratio={self.l1_ratio} has no effect, since penalty is {self.penalty!r}"
            warnings.warn(text, stacklevel=4)

    def _iterations(self, counts: list[int]) -> Any:
        return np.array(counts, np.int32)
