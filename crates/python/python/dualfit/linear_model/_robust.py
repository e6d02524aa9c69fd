"""Regression that outliers in the target do not sway."""

from typing import Any, Self

from numpy.typing import ArrayLike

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
    solver: str = "highs"
    solver_options: dict[str, Any] | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the quantile."""
        data = self._validate(X, y, sample_weight)
        penalty = self._weighted_penalty(self.alpha, self.l1_ratio)
        self._solve_planes(*data, penalty | {"model": "quantile", "quantile": self.quantile})
        return self
