"""Generalised linear models of counts and amounts."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import mean_tweedie_deviance
from sklearn.utils import Tags, check_consistent_length, column_or_1d

from .. import _bridge
from .._base import parameters
from .._blocks import aligned, counted, gathered, is_chunked, jointly, kept
from .._bridge import Data, Floats
from .._cluster import Distributed
from .._linear import AnyPenalty, LinearRegressor
from .._summary import Summarised


@parameters
class _Glm(Distributed, AnyPenalty, LinearRegressor, Summarised):
    """min mean deviance/2 + alpha (l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2)."""

    alpha: float = 1.0
    l1_ratio: float = 0.0
    solver: Literal["lbfgs", "newton-cholesky"] = "lbfgs"
    verbose: int = 0

    @property
    def _power(self) -> float:
        """That of the mean in the variance."""
        raise NotImplementedError

    def _objective(self) -> dict[str, object]:
        family = {1.0: "poisson", 2.0: "gamma"}.get(self._power)
        loss = {"model": family} if family else {"model": "tweedie", "power": self._power}
        return self._weighted_penalty(self.alpha, self.l1_ratio) | loss

    def _misfits(self, y: Data, scores: Floats) -> tuple[Data, Data]:
        if self._power == 0:
            return super()._misfits(y, scores)
        means = np.exp(scores)
        return (y - means) ** 2 / means**self._power, means ** (2 - self._power)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self._power != 0
        return tags

    @jointly
    def fit(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Fits the mean `exposure` · exp(f(x)), as for counts over unequal times."""
        X, y, weights = self._validate(X, y, sample_weight)
        self._solve_planes(X, y, weights, self._objective(), exposure=self._exposure(exposure, y))
        return self

    def _exposure(self, exposure: ArrayLike | None, rows: Floats) -> Floats | None:
        if exposure is None:
            return None
        if self._power == 0:
            raise ValueError("an exposure needs the log link, and so a power from 1 to 2")
        if is_chunked(rows):
            values: Floats = aligned(exposure, rows, "exposure").astype(float)
        else:
            values = _bridge.vector(exposure, len(rows), "exposure")
        if (bad := ~np.isfinite(values) | (values < 0)).any():
            row = int(bad.argmax())
            value = float(values[row])
            raise ValueError(f"row {row}: the exposure {value} is negative or not finite")
        return values

    def predict(self, X: Data, exposure: ArrayLike | None = None) -> Floats:
        """The mean for each row, at its `exposure` or else at 1."""
        if is_chunked(X) and exposure is not None:
            X, exposure = kept(X, exposure)
        scores = super().predict(X)
        rates = scores if self._power == 0 else np.exp(scores)
        rates = counted(rates) if is_chunked(rates) and exposure is not None else rates
        factors = self._exposure(exposure, rates)
        return rates if factors is None else rates * factors

    @jointly
    def score(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        """D²: the share that the model explains of the deviance of an intercept alone."""
        means = self.predict(X, exposure)
        means, y, sample_weight, exposure = gathered(means, y, sample_weight, exposure)
        power, y = self._power, _bridge.floats(column_or_1d(y))
        check_consistent_length(means, y)
        weights = self._weights(sample_weight, y)
        deviance = mean_tweedie_deviance(y, means, sample_weight=weights, power=power)
        times = _bridge.vector(1 if exposure is None else exposure, len(y), "exposure")
        shares = times ** (2 - power) * (1 if weights is None else weights)
        rate = np.average(y / times, weights=shares)
        if rate == 0 and power != 0:
            # Every target is 0, which an intercept alone fits as closely as one likes.
            return -np.inf
        null = mean_tweedie_deviance(y, rate * times, sample_weight=weights, power=power)
        return float(1 - np.divide(deviance, null))


@parameters
class PoissonRegressor(_Glm):
    """Counts, with a log link: min mean deviance/2 + alpha ‖w‖²/2.

    `l1_ratio` mixes in ‖w‖₁, as in `ElasticNet`.
    """

    @property
    def _power(self) -> float:
        return 1


@parameters
class GammaRegressor(_Glm):
    """Positive amounts, with a log link: min mean deviance/2 + alpha ‖w‖²/2.

    `l1_ratio` mixes in ‖w‖₁, as in `ElasticNet`.
    """

    @property
    def _power(self) -> float:
        return 2


@parameters
class TweedieRegressor(_Glm):
    """A variance that grows as a `power` of the mean: min mean deviance/2 + alpha ‖w‖²/2.

    The power is from 1 to 2 with the log link, or 0 with the identity, which is least squares.
    `l1_ratio` mixes in ‖w‖₁, as in `ElasticNet`.
    """

    power: float = 0.0
    link: Literal["auto", "identity", "log"] = "auto"

    @property
    def _power(self) -> float:
        return self.power

    def _objective(self) -> dict[str, object]:
        power = _bridge.vector(self.power, 1, "power")[0]
        link = ("identity" if power <= 0 else "log") if self.link == "auto" else self.link
        if link == "log" and 1 <= power <= 2:
            return super()._objective()
        if link == "identity" and power == 0:
            penalty = self._weighted_penalty(self.alpha, self.l1_ratio)
            if penalty["penalty"] == "none":
                return penalty | {"model": "ols"}
            if penalty["penalty"] == "group":
                return penalty | {"model": "lasso"}
            return {"model": "elastic-net", "alpha": self.alpha, "l1_ratio": self.l1_ratio}
        convex = link == "identity" and 0 < power <= 1
        fault = "is not defined for every mean" if convex else "is not convex, so it has no gap"
        raise ValueError(
            f"the deviance of power={self.power} under the {link} link {fault}; "
            "choose a power from 1 to 2 with the log link, or 0 with the identity"
        )
