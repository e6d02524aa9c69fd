"""Naive Bayes, under the name of `sklearn.naive_bayes`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ._base import ReadOnly, parameters
from ._bridge import Data, Floats
from ._gaussian import GaussianClassifier

__all__ = ["GaussianNB"]


@parameters
class GaussianNB(GaussianClassifier):
    """Gaussian classes within which the features are independent.

    Parameters
    ----------
    var_smoothing : float
        Every variance is raised by this many times the largest that a column has over all rows.

    Attributes
    ----------
    theta_, var_ : ndarray of shape (classes, features)
        The means and the variances.
    class_prior_, class_count_ : ndarray of shape (classes,)
        Each class's probability, and the weight of its rows.
    epsilon_ : float
        What the variances were raised by.
    """

    var_smoothing: float = 1e-9

    class_prior_ = ReadOnly[Floats]()
    theta_ = ReadOnly[Floats]()
    var_ = ReadOnly[Floats]()

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Estimates each class's prior, means and variances."""
        times = self._amount("var_smoothing", most=None)
        found = self._estimate(self._labelled(X, y, sample_weight), "diagonal", ("floor", times))
        variances, self.class_count_ = np.vstack(found.covariances), found.counts
        self.__dict__.update(class_prior_=found.priors, theta_=found.means, var_=variances)
        # Over all rows, the raised variances are at most (1 + times) ε/times.
        shares = found.counts / found.counts.sum()
        totals = shares @ (self.var_ + (self.theta_ - shares @ self.theta_) ** 2)
        self.epsilon_ = totals.max() * times / (1 + times)
        return self

    def predict_joint_log_proba(self, X: Data) -> Floats:
        """ln P(class) + ln p(row | class), for each row and class."""
        return self._logs(X, joint=True)
