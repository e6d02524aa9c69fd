"""Regression that outliers in the target do not sway."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _bridge
from .._base import parameters
from .._bridge import Data
from .._linear import AnyPenalty, LinearRegressor


@parameters
class QuantileRegressor(AnyPenalty, LinearRegressor):
    """A `quantile` of the target: min mean pinball loss + alpha ‖w‖₁.

    An `l1_ratio` below 1 mixes in ‖w‖²/2, as in `ElasticNet`.
    """

    quantile: float = 0.5
    alpha: float = 1.0
    l1_ratio: float = 1.0
    solver: Literal["highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex"] = "highs"
    solver_options: dict[str, Any] | None = None

    _keeps_single = False

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the quantile."""
        data = self._validate(X, y, sample_weight)
        penalty = self._weighted_penalty(self.alpha, self.l1_ratio)
        self._solve_planes(*data, penalty | {"model": "quantile", "quantile": self.quantile})
        return self


@parameters
class HuberRegressor(AnyPenalty, LinearRegressor):
    """Huber regression with a fitted scale σ: min Σ (σ + σ H((y − f(x))/σ)) + alpha ‖w‖².

    H(z) is z² up to |z| = `epsilon`, and goes on straight from there.

    Parameters
    ----------
    delta : float or None
        A fixed threshold in the target's units, in place of `epsilon` · σ. The objective is then
        the mean of r²/2 within it and of delta · |r| − delta²/2 beyond, plus `alpha` times the
        penalty of `ElasticNet`. `l1_ratio` and `feature_groups` need it.

    Attributes
    ----------
    scale_ : float
        σ, or `delta`/`epsilon`.
    outliers_ : array of bool
        The training rows whose residuals are beyond the threshold.
    """

    epsilon: float = 1.35
    alpha: float = 0.0001
    delta: float | None = None
    l1_ratio: float = 0.0
    tol: float = 1e-5

    _keeps_single = False

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the coefficients and the scale together."""
        X, y, weights = self._validate(X, y, sample_weight)
        if not 1 <= _bridge.vector(self.epsilon, 1, "epsilon")[0] < np.inf:
            raise ValueError(f"epsilon must be a finite number of at least 1, not {self.epsilon}")
        penalty = self._weighted_penalty(self.alpha, self.l1_ratio)
        if self.delta is None and penalty["penalty"] not in ("l2", "none"):
            raise ValueError("l1_ratio and feature_groups need a fixed threshold; give delta")
        threshold = {"epsilon": self.epsilon} if self.delta is None else {"delta": self.delta}
        self._solve_planes(X, y, weights, penalty | threshold | {"model": "huber"})
        self.scale_ = self._model.scale if self.delta is None else self.delta / self.epsilon
        residuals = y - self._model.predict(_bridge.matrix(X))
        self.outliers_: NDArray[np.bool_] = np.abs(residuals) > self.epsilon * self.scale_
        return self
