"""A penalty for each column, tuned by the hypergradient."""

import warnings
from dataclasses import field
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar

from .. import _bridge, _dualfit, _validation
from .._base import parameters
from .._bridge import Data, Report
from .._linear import LinearRegressor
from .._validation import CrossValidated


class Plan(NamedTuple):
    l1_ratio: float
    intercept: bool
    blocks: list[int | None] | None
    spread: float


@parameters
class MultiPenaltyCV(CrossValidated, LinearRegressor):
    """Ridge, the lasso or the elastic net, with a cross-validated penalty for each column.

    It solves min ‖y − f(x)‖²/(2n) + Σ alphaⱼ (l1_ratio |wⱼ| + (1 − l1_ratio) wⱼ²/2). The search starts
    at the best alpha that all columns could share, and moves all penalties at once along the
    gradient of the folds' mean squared error. `max_iter` limits its steps.

    Parameters
    ----------
    l1_ratio : float
        0 is ridge, and 1 is the lasso.
    feature_blocks : array-like or None
        A label for each column. Columns with equal labels share one penalty.
    unpenalised : array-like or None
        Columns that escape the penalty: names, positions or a mask.
    spread : float
        How far the penalties may stray from the shared one without evidence: the standard deviation
        of a Gaussian prior on their logarithms. A large one lets them fit the folds' noise.

    Attributes
    ----------
    alpha_ : ndarray
        The penalty of each column.
    shared_alpha_ : float
        Where the search started.
    mse_path_ : ndarray
        The folds' error there, and after each step. The later ones flatter the model, since the
        penalties were chosen on the same rows.
    """

    l1_ratio: float = 0.0
    feature_blocks: ArrayLike | None = None
    unpenalised: ArrayLike | None = None
    spread: float = 0.5

    # There is no hypergradient under bounds.
    positive: bool = field(default=False, init=False)
    bounds: None = field(default=None, init=False)

    _keeps_single: ClassVar[bool] = False

    def fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Chooses `alpha_`, and fits all rows with it. `params` go to the splitter."""
        X, y, weights = self._validate(X, y, sample_weight, least_rows=2)
        plan, splits = self._plan(), list(map(_validation.aligned, self._splits(X, y, params)))
        found = _dualfit.tune_penalties(_bridge.matrix(X), y, weights, splits, plan, self._limits())
        self._models = [found["model"]]
        self._solve_planes(X, y, weights, {})
        self.alpha_, self.shared_alpha_ = found["alphas"], found["shared_alpha"]
        self.mse_path_, self.n_iter_ = found["errors"], max(1, len(found["errors"]) - 1)
        if (status := found["status"]) != "stationary":
            text = f"MultiPenaltyCV's search stopped with status {status}, at its best so far"
            warnings.warn(text, ConvergenceWarning, stacklevel=2)
        return self

    def _fit_models(self, *_: Any) -> tuple[Report, list[_dualfit.Model]]:
        """The search has fitted all rows already."""
        return self._models[0].report, self._models

    def _plan(self) -> Plan:
        check_scalar(self.l1_ratio, "l1_ratio", Real, min_val=0, max_val=1)
        check_scalar(self.spread, "spread", Real)
        blocks = self._columns.blocks(self.feature_blocks, self.unpenalised)
        return Plan(self.l1_ratio, bool(self.fit_intercept), blocks, self.spread)
