"""Standard errors, tests and confidence intervals of fits with no penalty."""

import copy
import json
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _bridge, _dualfit
from ._blocks import gathered
from ._bridge import Data, Floats, Indices
from ._linear import Linear, LinearClassifier, LinearRegressor


class Summary:
    """A table of coefficients, under statsmodels' names. It prints as R's tables do.

    Attributes
    ----------
    names : list of str
        The terms: the intercept, if there is one, and then the columns.
    params, bse, tvalues, pvalues : ndarray
        Each term's value, standard error, t or z value and two-sided p value; the last three are
        NaN for a term in dependent columns. Above two classes there is a row for each class after
        the first, with its log-odds against the first.
    statistics : dict
        The rest, such as `deviance`, `dispersion`, `r_squared` or `log_likelihood`.
    """

    def __init__(self, native: _dualfit.Statistics) -> None:
        self._native = native
        self.statistics: dict[str, Any] = json.loads(native.json())
        terms = np.array(self.statistics.pop("terms"), dtype=object)
        self.names: list[str] = [term["name"] for term in np.atleast_2d(terms)[0]]
        shape = terms.shape[1:] if terms.shape[:-1] == (1,) else terms.shape
        entries = [term | (term["estimate"] or {}) for term in terms.flat]
        self.params, self.bse, self.pvalues = (
            np.array([entry.get(key) for entry in entries], dtype=float).reshape(shape)
            for key in ("value", "standard_error", "p")
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            self.tvalues = self.params / self.bse

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """The lower and upper end of each term's interval at the level 1 − `alpha`."""
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must be between 0 and 1, not {alpha}")
        return np.reshape(self._native.intervals(1 - alpha), (*self.params.shape, 2))

    def __repr__(self) -> str:
        return self._native.text()


class Summarised(Linear):
    """A linear model that has standard errors when it has no penalty and no bounds."""

    def summary(
        self,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        *,
        errors: str | None = None,
        clusters: ArrayLike | None = None,
    ) -> Any:
        """The `Summary` of the fit, given the same data; a list of them for several targets.

        `errors` is "classical" (the default), "HC0" or "HC3". `clusters`, a label for each row,
        asks for clustered errors instead.
        """
        X, y, sample_weight, exposure, clusters = gathered(X, y, sample_weight, exposure, clusters)
        data = self._new_data(X)
        if not hasattr(self, "certificate_") or not self._models:
            raise ValueError("summary needs coef_ and intercept_ as fit left them; fit again")
        targets, weights = self._training_targets(X, y, sample_weight)
        rows = _bridge.matrix(self._unrounded(data, weights))
        count = len(targets[0])
        if errors is not None and clusters is not None:
            raise ValueError("give either errors or clusters")
        kind = (errors or "classical") if clusters is None else _numbered(clusters, count)
        if exposure is not None and not hasattr(self, "_exposure"):
            raise ValueError(f"{type(self).__name__} takes no exposure")
        times = None if exposure is None else _bridge.vector(exposure, count, "exposure")
        features = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        classes: Any = self.classes_[self._present] if hasattr(self, "classes_") else []
        names = list(features), [str(name) for name in classes]
        limits = self._limits()
        found = [
            Summary(_dualfit.Statistics(model, rows, (own, weights, times), kind, names, limits))
            for model, own in zip(self._models, targets, strict=True)
        ]
        return found[0] if len(found) == 1 else found

    def _training_targets(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[list[Any], Floats | None]:
        """Each model's target, and the weights, as `fit` makes them."""
        # Reading training data begins a fit, which must not touch this estimator.
        twin = copy.copy(self)
        if isinstance(twin, LinearClassifier):
            X, labels = twin._training_data(X, y)
            weights = twin._weights(sample_weight, X)
            positions, weights = twin._encode(labels, weights, balance_by=weights)
            return [positions], weights
        assert isinstance(twin, LinearRegressor)
        _, values, weights = twin._validate(X, y, sample_weight)
        columns = values.reshape(len(values), -1).T
        if len(columns) != len(self._models):
            raise ValueError(f"y has {len(columns)} columns, and the fit had {len(self._models)}")
        return [_bridge.floats(column) for column in columns], weights


def _numbered(clusters: ArrayLike, rows: int) -> Indices:
    """A number for each row's label."""
    labels = np.asarray(clusters, dtype=object)
    if labels.shape != (rows,):
        raise ValueError(f"clusters must have the shape ({rows},), not {labels.shape}")
    numbers: dict[object, int] = {}
    for row, label in enumerate(labels):
        # NaN and NaT are not equal to themselves, and pandas' NA does not say.
        same = operator.eq(label, label)
        if label is None or not (isinstance(same, bool | np.bool_) and same):
            raise ValueError(f"row {row}: the cluster is missing")
        numbers.setdefault(label, len(numbers))
    return np.array([numbers[label] for label in labels], dtype=np.uintp)
