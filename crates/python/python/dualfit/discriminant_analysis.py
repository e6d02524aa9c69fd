"""Gaussian discriminants, under the names of `sklearn.discriminant_analysis`."""

from dataclasses import field
from numbers import Integral
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_scalar

from . import _bridge, _dualfit
from ._base import WEIGHTLESS, Classifier, ReadOnly, Softmax, parameters, read_only
from ._bridge import Data, Floats
from ._gaussian import GaussianClassifier, Labelled
from ._planes import HighestPlane
from ._span import RANK_TOL, span

__all__ = ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"]

#: Each class's coefficients and intercept, and the means' variance along each of `scalings_`.
Found: TypeAlias = tuple[Floats, Floats, Floats]


@parameters
class _Discriminant(GaussianClassifier):
    solver: str = "svd"
    shrinkage: float | str | None = None
    store_covariance: bool = False
    covariance_estimator: Any = None

    def _shrinkage(self) -> tuple[str, float]:
        self._require("estimates covariances itself; use shrinkage", covariance_estimator=None)
        if self.shrinkage == "auto":
            return "ledoit-wolf", 0
        return "sphere", 0 if self.shrinkage is None else self._amount("shrinkage")


@parameters
class _Order:
    """The linear discriminant's positional parameters. A data class orders them by its last base."""

    solver: Any
    shrinkage: Any
    priors: Any
    n_components: Any
    store_covariance: Any
    tol: Any
    covariance_estimator: Any


@parameters
class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, HighestPlane, Softmax, _Discriminant, _Order
):
    """Gaussian classes that share one covariance, and the projection that separates them best.

    Parameters
    ----------
    solver : "svd", "lsqr" or "eigen"
        With "svd", `transform` and `coef_` measure rows from `xbar_`, and a singular covariance is
        fitted within its range. Otherwise the fit is the same.
    shrinkage : float, "auto" or None
        Moves the covariance this share of the way to a multiple of I. "auto" is Ledoit and Wolf's.
    n_components : int or None
        The columns of `transform`. By default all, which is one fewer than the classes.
    """

    solver: Literal["svd", "lsqr", "eigen"] = field(default="svd", kw_only=False)
    shrinkage: float | str | None = field(default=None, kw_only=False)
    priors: ArrayLike | None = field(default=None, kw_only=False)
    n_components: int | None = field(default=None, kw_only=False)
    store_covariance: bool = field(default=False, kw_only=False)
    tol: float = field(default=RANK_TOL, kw_only=False)
    covariance_estimator: Any = field(default=None, kw_only=False)

    def fit(self, X: Data, y: ArrayLike) -> Self:
        """Estimates the priors, the means and the covariance."""
        shrinkage, centred = self._shrinkage(), self.solver == "svd"
        if centred and self.tol > RANK_TOL:
            self._require("drops only directions that have no spread", tol=RANK_TOL)
        data = self._labelled(X, y)
        if centred and shrinkage == ("sphere", 0):
            w, b, variances = self._fit_unshrunk(data)
        else:
            w, b, variances = self._fit_columns(data, shrinkage)
        count = len(variances) if self.n_components is None else self.n_components
        check_scalar(count, "n_components", Integral, min_val=1, max_val=len(variances))
        self.explained_variance_ratio_ = variances[:count] / (variances.sum() or 1)
        self._n_features_out = count
        w, b = self._widened(w.T, 0).T, self._widened(b[np.newaxis], WEIGHTLESS)[0]
        w, b = (w, b) if len(b) > 2 else (w[1:] - w[0], b[1:] - b[0])
        self.coef_, self.intercept_ = _bridge.floats(w), b
        self._solved = self._checksum()
        return self

    def _fit_columns(self, data: Labelled, shrinkage: tuple[str, float] = ("sphere", 0)) -> Found:
        found = self._estimate(data, "shared", shrinkage)
        self.priors_, self.means_, (self.covariance_,), _ = found
        # Two functions differ by the same about any origin, and least is lost about the centre.
        fisher = _dualfit.fisher(self._models[0], self.solver == "svd" or len(self.classes_) == 2)
        self.xbar_, self.scalings_ = fisher["centre"], fisher["directions"].T
        return fisher["coefficients"], fisher["intercepts"], fisher["variances"]

    def _fit_unshrunk(self, data: Labelled) -> Found:
        """Fits the columns, or if their covariance is singular, the coordinates in its range."""
        rows, width = data[0].shape
        try:
            if width <= rows - len(self._present):
                return self._fit_columns(data)
        except ValueError as error:
            if "the covariance is singular" not in str(error):
                raise
        means, deviations, basis, coordinates = span(data, self.cache_size)
        w, b, variances = self._fit_columns((coordinates, *data[1:]))
        self._models, self.means_, w = [], self._for_all(means), w @ basis.T
        self.xbar_, scalings = self.priors_ @ self.means_, basis @ self.scalings_
        largest = np.take_along_axis(scalings, np.abs(scalings).argmax(axis=0)[np.newaxis], 0)
        self.scalings_ = scalings * np.sign(largest)
        del self.covariance_
        if self.store_covariance:
            self.covariance_ = deviations.T @ deviations
        return w, b - w @ means[0], variances

    def _scores(self, X: Data) -> Floats:
        """The solver's model measures rows from a mean, so that a large offset costs no digits."""
        is_solvers = getattr(self, "_models", None) and hasattr(self, "certificate_")
        return Classifier._scores(self, X) if is_solvers else super()._scores(X)

    def transform(self, X: Data) -> Floats:
        """Each row's coordinates along the first `n_components` of `scalings_`."""
        rows, directions = self._rows(X), self.scalings_[:, : self._n_features_out].T
        shifts = (self.solver == "svd") * -(directions @ self.xbar_)
        return _dualfit.plane_scores(rows, _bridge.floats(directions), shifts)

    def decision_function(self, X: Data) -> Floats:
        """The log odds of the later of two classes, or else each class's linear discriminant."""
        return _bridge.column(super()._scores(X))


@parameters
class QuadraticDiscriminantAnalysis(_Discriminant):
    """Gaussian classes, each with a covariance of its own.

    Parameters
    ----------
    reg_param : float
        Moves each covariance this share of the way to I.
    shrinkage : float, "auto" or None
        The same towards a multiple of I that has its trace. "auto" is Ledoit and Wolf's share.
    """

    reg_param: float = 0.0
    solver: Literal["svd", "eigen"] = "svd"

    priors_ = ReadOnly[Floats]()
    means_ = ReadOnly[Floats]()
    covariance_ = ReadOnly[Floats]()

    def fit(self, X: Data, y: ArrayLike) -> Self:
        """Estimates the priors, the means and the covariances."""
        shrinkage = self._shrinkage()
        if share := self._amount("reg_param"):
            self._require("takes either that or reg_param", shrinkage=None)
            shrinkage = "identity", share
        found = self._estimate(self._labelled(X, y), "free", shrinkage)
        self.__dict__.update(
            priors_=found.priors, means_=found.means, covariance_=found.covariances
        )
        return self

    @property
    def scalings_(self) -> tuple[Data, ...]:
        """Each class's variances along its principal axes, falling."""
        return read_only(tuple(np.linalg.eigvalsh(own)[::-1] for own in self.covariance_))

    @property
    def rotations_(self) -> tuple[Data, ...]:
        """Those axes, as columns."""
        return read_only(tuple(np.linalg.eigh(own)[1][:, ::-1] for own in self.covariance_))
