"""What the linear estimators share: their coefficients, and the options that shape them."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import assert_all_finite, get_tags

from . import _bridge, _dualfit, _single
from ._base import WEIGHTLESS, Classifier, check_is_fitted, parameters
from ._blocks import chunkwise, gathered, is_chunked, jointly
from ._bridge import Data, Floats, Indices
from ._columns import Bounds, Columns
from ._planes import HighestPlane, Planes


@parameters
class Linear(Planes):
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
    #: Whether `float32` rows give `float32` coefficients, as they do in scikit-learn's twin.
    _keeps_single: ClassVar[bool] = True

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
        is_free = all(each.get("penalty") == "none" for each in options)
        rows = self._unrounded(X, weights) if is_free else X
        self._solve(rows, [self._options(**each) for each in options], y, weights, exposure)
        w, b = self._laid_out(*_dualfit.planes(self._models))
        kind = np.float32 if self._can_round(X, y, weights, exposure, (w, b)) else np.float64
        self._coef, self._intercept = w.astype(kind, copy=False), b.astype(kind, copy=False)
        is_regression = not isinstance(self, Classifier)
        self._tabular = y.ndim == 2 or not is_regression
        self._flat = is_regression and len(b) == 1
        self._solved = self._checksum()

    def _can_round(
        self,
        X: Data,
        y: Floats | Indices,
        weights: Floats | None,
        exposure: Floats | None,
        functions: tuple[Floats, Floats],
    ) -> bool:
        """Whether the certificate would hold for the functions as `float32`."""
        # Rounding can carry a coefficient over its bound.
        is_wanted = self._keeps_single and X.dtype == np.float32 and self.bounds is None
        if not is_wanted or is_chunked(X) or not _single.can_hold(y, *functions):
            return False
        rows = _single.telling_rows(X)
        scores, shifts = _single.rounded_scores(X[rows], *functions)
        with np.errstate(all="ignore"):
            if exposure is not None:
                scores += np.log(exposure[rows, np.newaxis])
            misfits, curvatures = self._misfits(y[rows].reshape(len(scores), -1), scores)
            counts = None if weights is None else weights[rows]
            return _single.is_within(self.gap, curvatures * shifts**2, misfits, counts)

    def _misfits(self, y: Data, scores: Floats) -> tuple[Data, Data]:
        """About twice each row's loss, and its second derivative in the score."""
        return (y - scores) ** 2, 1

    def _unrounded(self, X: Data, weights: Floats | None) -> Data:
        """The rows for a fit with no penalty."""
        return _single.without_rounding(X, weights, self.fit_intercept, self.cache_size)

    def _laid_out(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        """The estimator's functions, from the solver's."""
        return w, b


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

    def _named_penalty(self, name: str, l1_ratio: Any) -> dict[str, object]:
        if name == "elasticnet" and l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an l1_ratio, from 0 for L2 to 1 for L1")
        ratios = {"l2": 0, "l1": 1, "elasticnet": l1_ratio}
        if name not in ratios:
            raise ValueError(f"penalty must be 'l2', 'l1' or 'elasticnet', not {name!r}")
        return self._penalty(ratios[name])


class PlaneClassifier(HighestPlane, Linear):
    """A classifier that takes the linear models' parameters."""

    def sparsify(self) -> Self:
        """Makes `coef_` a sparse matrix, and lets go of the solver's own dense copy."""
        check_is_fitted(self)
        self.coef_, self._models = _bridge.csr(self._coef), []
        return self

    def densify(self) -> Self:
        """Makes `coef_` an array again."""
        if sparse.issparse(self.coef_):
            self.coef_ = self.coef_.toarray()
        return self


class LinearClassifier(PlaneClassifier, AnyPenalty):
    def _objective(self) -> dict[str, object]:
        raise NotImplementedError

    @jointly
    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one linear function to two classes, and otherwise one to each."""
        X, labels = self._training_data(X, y)
        given, objective = self._weights(sample_weight, X), self._objective()
        fewest = 1 if self.fit_intercept else 2
        positions, weights = self._encode(labels, given, balance_by=given, fewest=fewest)
        if len(self._present) == 1:
            self._always(self._present[0], X, weights)
        else:
            self._solve_planes(X, positions, weights, objective)
        return self

    def _misfits(self, y: Data, scores: Floats) -> tuple[Data, Data]:
        """Only their ratio counts, and the log-loss is never below its second derivative."""
        return np.ones_like(scores), 1

    def _always(self, position: int, X: Data, weights: Any) -> None:
        """Predicts the one class that has weight, for which there is no problem to solve."""
        assert_all_finite(X, input_name="X")
        _bridge.check_weights(weights)
        b = np.where(np.arange(len(self.classes_)) == position, 0, -WEIGHTLESS)
        self.intercept_ = np.diff(b) if len(b) == 2 else b
        self.coef_ = np.zeros((len(self.intercept_), X.shape[1]))
        self._models, self.n_iter_ = [], self._iterations([0])

    def _laid_out(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        if len(self._present) == len(self.classes_):
            return w, b
        return self._widened(w.T, 0).T.copy(), self._widened(b[np.newaxis], WEIGHTLESS)[0]

    def _starts(self, options: dict[str, str]) -> list[_dualfit.Model]:
        """None, if this fit leaves out a class, and so has other functions than the last."""
        starts = super()._starts(options)
        return starts if len(self._present) == len(self.classes_) else []

    def _forget(self) -> None:
        # Models that left out a class are no start for a fit that has it.
        if len(getattr(self, "_present", ())) < len(getattr(self, "classes_", ())):
            self._models = []
        super()._forget()


class LinearRegressor(RegressorMixin, Linear):
    """A linear function for each column of the target."""

    def _validate(
        self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None, least_rows: int = 1
    ) -> tuple[Data, Floats, Floats | None]:
        several = get_tags(self).target_tags.multi_output
        X, y = self._training_data(
            X, y, multi_output=several, y_numeric=True, ensure_min_samples=least_rows
        )
        return X, y if is_chunked(y) else _bridge.floats(y), self._weights(sample_weight, X)

    @chunkwise
    def predict(self, X: Data) -> Floats:
        """The prediction for each row, in a column for each target if there are several."""
        X = self._new_data(X)
        values = self._values(X, finite=False)
        return self._typed(values[:, 0] if self._flat else values, X)

    @jointly
    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², as a mean over any several targets."""
        y, predicted, weights = gathered(y, self.predict(X), sample_weight)
        return float(r2_score(y, predicted, sample_weight=weights))
