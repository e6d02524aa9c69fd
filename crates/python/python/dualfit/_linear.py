"""What the linear estimators share: their coefficients, and the options that shape them."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from . import _bridge, _dualfit
from ._base import Classifier, Estimator, parameters, read_only
from ._bridge import Data, Floats, Indices


@parameters
class Linear(Estimator):
    fit_intercept: bool = True

    _dtypes: ClassVar[list[type]] = [np.float64, np.float32]

    def _options(self, **options: object) -> dict[str, str]:
        return _bridge.options(no_intercept=not self.fit_intercept, **options)

    def _solve_planes(
        self, X: Data, y: Floats | Indices, weights: Floats | None, *options: Mapping[str, object]
    ) -> None:
        self._solve(X, [self._options(**each) for each in options], y, weights)
        self._coef, self._intercept = _dualfit.planes(self._models)
        self._tabular, self._flat = y.ndim == 2, len(self._models) == 1


class LinearClassifier(Classifier, Linear):
    def _fit(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None, **options: object
    ) -> None:
        X, labels = self._training_data(X, y)
        weights = self._weights(sample_weight, X)
        self._solve_planes(X, *self._encode(labels, weights, balance_by=weights), options)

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
