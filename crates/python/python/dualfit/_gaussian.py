"""What the classifiers share that fit a Gaussian to each class."""

from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from . import _bridge, _dualfit, _validation
from ._base import Classifier, parameters
from ._bridge import Data, Floats, Indices
from ._direct import Direct

#: The rows, each one's class as the solver numbers it, and any weights.
Labelled: TypeAlias = tuple[Data, Indices, Floats | None]


class Assumptions(NamedTuple):
    """The kind of covariance, the kind and the amount of its shrinkage, and any priors."""

    covariance: str
    shrinkage: tuple[str, float]
    priors: list[float] | None


class Estimates(NamedTuple):
    priors: Floats
    means: Floats
    #: One if it is shared, or one for each class. A diagonal one is a single row.
    covariances: list[Floats]
    #: The weight of each class's rows.
    counts: Floats


@parameters
class GaussianClassifier(Classifier, Direct):
    """A Gaussian for each class, by maximum likelihood.

    Parameters
    ----------
    priors : array-like or None
        The classes' probabilities, which are scaled to sum to 1. By default, their shares.
    """

    priors: ArrayLike | None = None

    def _amount(self, name: str, most: float | None = 1) -> float:
        return float(check_scalar(getattr(self, name), name, Real, min_val=0, max_val=most))

    def _labelled(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Labelled:
        X, labels = self._training_data(X, y)
        given = self._weights(sample_weight, X)
        return X, *self._encode(labels, given, balance_by=given)

    def _estimate(self, data: Labelled, covariance: str, shrinkage: tuple[str, float]) -> Estimates:
        X, positions, weights = data
        priors = None if self.priors is None else _validation.numbers(self.priors, "priors")
        if priors and len(priors) == len(self.classes_):
            priors = [priors[k] for k in self._present]
        features = list(getattr(self, "feature_names_in_", ()))
        names = features, list(map(str, self.classes_[self._present]))
        assumptions = Assumptions(covariance, shrinkage, priors)
        model, shares, means, covariances = _dualfit.fit_gaussians(
            _bridge.matrix(X), positions, weights, assumptions, names, self._limits()
        )
        self._keep(model)
        _bridge.warn_if_short(model.report, self.gap, type(self).__name__)
        counts = np.bincount(positions.view(np.intp), weights)
        covariances = covariances if covariance == "shared" else self._for_all(covariances)
        return Estimates(
            self._for_all(shares), self._for_all(means), covariances, self._for_all(counts)
        )

    def _for_all(self, values: ArrayLike) -> Any:
        """The values of the classes that have weight, among zeros for any others."""
        every = np.zeros((len(self.classes_), *np.shape(values)[1:]))
        every[self._present] = values
        return every

    def _logs(self, X: Data, joint: bool) -> Floats:
        return self._widened(_dualfit.gaussian_logs(self._model, self._rows(X), joint), np.inf)

    def predict_proba(self, X: Data) -> Floats:
        """The posterior probability of each class."""
        return self._probabilities(X)

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, which is finite where that underflows."""
        return self._logs(X, joint=False)
