"""What the linear estimators share: their coefficients, and the options that shape them."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from . import _bridge, _dualfit
from ._base import Classifier, Estimator, parameters, read_only
from ._bridge import Data, Floats, Indices
from ._columns import Bounds, Columns


@parameters
class Linear(Estimator):
    """A model that is linear in the columns of `X`.

    Parameters
    ----------
    positive : bool
        Keeps every coefficient at 0 or above.
    bounds : (lower, upper), dict or None
        The coefficients' range. Each end is a number, one for each column, or None for no limit.
        A dict gives such a pair for some columns, by name or position.
    """

    fit_intercept: bool = True
    positive: bool = False
    bounds: Bounds | None = None

    _dtypes: ClassVar[list[type]] = [np.float64, np.float32]

    @property
    def _columns(self) -> Columns:
        return Columns(self.n_features_in_, getattr(self, "feature_names_in_", None))

    def _options(self, **options: object) -> dict[str, str]:
        """`options`, with those that all linear models take."""
        if self.bounds is not None and (bounds := self._columns.bounds(self.bounds)):
            options["bound"] = bounds
        flags = {"no_intercept": not self.fit_intercept, "non_negative": bool(self.positive)}
        return _bridge.options(**flags, **options)

    def _solve_planes(
        self,
        X: Data,
        y: Floats | Indices,
        weights: Floats | None,
        *options: Mapping[str, object],
        exposure: Floats | None = None,
    ) -> None:
        self._solve(X, [self._options(**each) for each in options], y, weights, exposure)
        self._coef, self._intercept = _dualfit.planes(self._models)
        self._tabular, self._flat = y.ndim == 2, len(self._models) == 1


@parameters
class Penalised(Linear):
    """A linear model with a penalty.

    Parameters
    ----------
    unpenalised : array-like or None
        Columns that escape the penalty: names, positions or a mask.
    """

    unpenalised: ArrayLike | None = None

    def _options(self, **options: object) -> dict[str, str]:
        free = self.unpenalised is not None and self._columns.unpenalised(self.unpenalised)
        if free and options.get("penalty") != "none":
            options["unpenalised"] = free
        return super()._options(**options)


@parameters
class Grouped(Penalised):
    """A linear model that can keep or drop columns in groups.

    Parameters
    ----------
    feature_groups : array-like or None
        A label for each column. The penalty is then Σ √|g| ‖w_g‖ over the groups g of equal labels.
    """

    feature_groups: ArrayLike | None = None

    def _penalty(self, l1_ratio: float) -> dict[str, object]:
        """The options of l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖²/2, or else of the groups."""
        if self.feature_groups is None:
            pure = {0.0: "l2", 1.0: "l1"}.get(l1_ratio)
            return {"penalty": pure} if pure else {"penalty": "elastic-net", "l1_ratio": l1_ratio}
        if l1_ratio not in (0, 1):
            raise ValueError(f"feature_groups cannot be mixed with an l1_ratio of {l1_ratio}")
        return {"penalty": "group", "penalty_group": self._columns.groups(self.feature_groups)}


@parameters
class AnyPenalty(Grouped):
    """A linear model that takes every penalty, and can start from its last fit."""

    warm_start: bool = False

    def _weighted_penalty(self, alpha: float, l1_ratio: float) -> dict[str, object]:
        penalty = self._penalty(l1_ratio)
        return {"penalty": "none"} if alpha == 0 else penalty | {"alpha": alpha}

    def _named_penalty(self, name: str, l1_ratio: float) -> dict[str, object]:
        ratios = {"l2": 0, "l1": 1, "elasticnet": l1_ratio}
        if name not in ratios:
            raise ValueError(f"penalty must be 'l2', 'l1' or 'elasticnet', not {name!r}")
        return self._penalty(ratios[name])


class LinearClassifier(Classifier, AnyPenalty):
    def _objective(self) -> dict[str, object]:
        raise NotImplementedError

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one linear function to two classes, and otherwise one to each."""
        X, labels = self._training_data(X, y)
        weights = self._weights(sample_weight, X)
        self._solve_planes(X, *self._encode(labels, weights, balance_by=weights), self._objective())
        return self

    @property
    def coef_(self) -> Floats:
        """One row of coefficients for two classes, and otherwise one per class."""
        check_is_fitted(self)
        return read_only(self._coef)

    @property
    def intercept_(self) -> Floats:
        """The intercept of each row of `coef_`."""
        check_is_fitted(self)
        return read_only(self._intercept)


class LinearRegressor(RegressorMixin, Linear):
    """A linear function for each column of the target."""

    def _validate(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None, least_rows: int = 1
    ) -> tuple[Data, Floats, Floats | None]:
        several = get_tags(self).target_tags.multi_output
        X, y = self._training_data(
            X, y, multi_output=several, y_numeric=True, ensure_min_samples=least_rows
        )
        return X, _bridge.floats(y), self._weights(sample_weight, X)

    @property
    def coef_(self) -> Floats:
        """The coefficients, in a row for each target if there are several."""
        check_is_fitted(self)
        return read_only(self._coef[0] if self._flat else self._coef)

    @property
    def intercept_(self) -> Any:
        """The intercept, or an array of them if the target was a matrix."""
        check_is_fitted(self)
        return read_only(self._intercept) if self._tabular else self._intercept[0]

    def predict(self, X: Data) -> Floats:
        """The prediction for each row, in a column for each target if there are several."""
        rows = self._rows(X)
        if len(self._models) == 1:
            values = _bridge.floats(self._models[0].predict(rows))
            return values if self._flat else values[:, np.newaxis]
        values = _dualfit.plane_values(rows, *map(_bridge.floats, (self._coef, self._intercept)))
        return values.reshape(len(self._models), -1).T
