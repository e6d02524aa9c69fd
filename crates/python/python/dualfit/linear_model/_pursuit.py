"""Basis pursuit."""

import warnings
from dataclasses import field
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from .. import _bridge, _dualfit
from .._base import parameters
from .._bridge import Data, Report
from .._linear import LinearRegressor


@parameters
class BasisPursuit(LinearRegressor):
    """The exact fit of least L1 norm: min ‖w‖₁ subject to f(x) = y.

    If no f meets the targets it warns, and takes the least ‖w‖₁ among the least-squares fits.
    For noisy targets use `Lasso`.

    Attributes
    ----------
    exact_ : bool
        Whether the targets are met. If not, `certificate_` is for the fitted values as targets.
    """

    positive: bool = field(default=False, init=False)
    bounds: None = field(default=None, init=False)

    # Rounded coefficients would miss the targets.
    _keeps_single: ClassVar[bool] = False

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one target. Where it is met, a weight matters only in being 0 or not."""
        self._solve_planes(*self._validate(X, y, sample_weight), {})
        if not self.exact_:
            warnings.warn(
                "no combination of the columns meets every target, so BasisPursuit has fitted "
                "least squares; use Lasso for noisy targets",
                stacklevel=2,
            )
        return self

    def _fit_models(
        self, X: Data, options: Any, vectors: Any, starts: Any
    ) -> tuple[Report, list[_dualfit.Model]]:
        (y, weights, _), intercept = vectors, bool(self.fit_intercept)
        model, self.exact_ = _dualfit.pursue(
            _bridge.matrix(X), y, weights, intercept, self._limits()
        )
        return model.report, [model]
