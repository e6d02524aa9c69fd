"""Gaussian discriminants, under the names of `sklearn.discriminant_analysis`."""

from dataclasses import field
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_scalar

from . import _bridge, _dualfit
from ._base import WEIGHTLESS, parameters, read_only
from ._bridge import Data, Floats
from ._gaussian import GaussianClassifier

__all__ = ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"]

#: scikit-learn's default, below which a direction of the standardised rows counts as having no spread.
RANK_TOL = 1e-4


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
class LinearDiscriminantAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Discriminant):
    """Gaussian classes that share one covariance, and the projection that separates them best.

    Parameters
    ----------
    solver : "svd", "lsqr" or "eigen"
        The fit is the same. With "svd", `transform` and `coef_` measure rows from `xbar_`.
    shrinkage : float, "auto" or None
        Moves the covariance this share of the way to a multiple of I. "auto" is Ledoit and Wolf's.
    n_components : int or None
        The columns of `transform`. By default all, which is one fewer than the classes.
    """

    solver: Literal["svd", "lsqr", "eigen"] = field(default="svd", kw_only=False)
    shrinkage: float | str | None = field(default=None, kw_only=False)
    n_components: int | None = None

    def fit(self, X: Data, y: ArrayLike) -> Self:
        """Estimates the priors, the means and the covariance."""
        shrinkage, centred = self._shrinkage(), self.solver == "svd"
        if centred and self.tol > RANK_TOL:
            self._require("drops only directions that have no spread", tol=RANK_TOL)
        found = self._estimate(X, y, None, "shared", shrinkage)
        self.priors_, self.means_, (self.covariance_,), _ = found
        fisher = _dualfit.fisher(self._model, centred)
        w, b, variances = fisher["coefficients"], fisher["intercepts"], fisher["variances"]
        w, b = self._widened(w.T, 0).T, self._widened(b[np.newaxis], WEIGHTLESS)[0]
        w, b = (w, b) if len(b) > 2 else (w[1:] - w[0], b[1:] - b[0])
        self.coef_, self.intercept_ = read_only(_bridge.floats(w)), read_only(b)
        self.xbar_, self.scalings_ = fisher["centre"], fisher["directions"].T
        count = len(variances) if self.n_components is None else self.n_components
        check_scalar(count, "n_components", Integral, min_val=1, max_val=len(variances))
        self.explained_variance_ratio_ = variances[:count] / (variances.sum() or 1)
        self._n_features_out = count
        return self

    def transform(self, X: Data) -> Floats:
        """Each row's coordinates along the first `n_components` of `scalings_`."""
        rows, directions = self._rows(X), self.scalings_[:, : self._n_features_out].T
        shifts = (self.solver == "svd") * -(directions @ self.xbar_)
        return _dualfit.plane_scores(rows, _bridge.floats(directions), shifts)

    def decision_function(self, X: Data) -> Floats:
        """The log odds of the later of two classes, or else each class's linear discriminant."""
        return _bridge.column(_dualfit.plane_scores(self._rows(X), self.coef_, self.intercept_))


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

    def fit(self, X: Data, y: ArrayLike) -> Self:
        """Estimates the priors, the means and the covariances."""
        shrinkage = self._shrinkage()
        if share := self._amount("reg_param"):
            self._require("takes either that or reg_param", shrinkage=None)
            shrinkage = "identity", share
        self.priors_, self.means_, self.covariance_, _ = self._estimate(
            X, y, None, "free", shrinkage
        )
        return self

    @property
    def scalings_(self) -> list[Floats]:
        """Each class's variances along its principal axes, falling."""
        return [_bridge.floats(np.linalg.eigvalsh(own)[::-1]) for own in self.covariance_]

    @property
    def rotations_(self) -> list[Floats]:
        """Those axes, as columns."""
        return [np.linalg.eigh(own)[1][:, ::-1] for own in self.covariance_]
