"""Rosenblatt's perceptron."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar

from .. import _bridge, _dualfit
from .._base import WEIGHTLESS, parameters
from .._bridge import Data
from .._direct import Direct
from .._linear import PlaneClassifier


class Rule(NamedTuple):
    intercept: bool
    shuffle: bool
    rate: float
    #: The epochs that may pass without a gain, and the share of the rows that counts as one.
    patience: tuple[int, float] | None


@parameters
class Perceptron(PlaneClassifier, Direct):
    """Adds each row that it gets wrong to its class's function, and takes it from the best rival's.

    It keeps the functions that made the fewest mistakes at the end of an epoch. Their weighted
    number is `certificate_.primal`, and there is no gap.

    Parameters
    ----------
    max_iter : int
        The most epochs.
    tol : float or None
        Stop after `n_iter_no_change` epochs that have each lowered the share of mistakes by at most
        this. With None, only `max_iter` or the separation of the classes ends the fit.
    eta0 : float
        Multiplies every update.
    """

    max_iter: int = 1000
    tol: Any = 1e-3
    n_iter_no_change: int = 5
    shuffle: bool = True
    eta0: float = 1.0
    random_state: int | np.random.RandomState | None = 0
    warm_start: bool = False
    penalty: str | None = None
    alpha: float = 1e-4
    l1_ratio: float = 0.15
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_jobs: int | None = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits one linear function to two classes, and otherwise one to each."""
        self._require("has no penalty; LinearSVC has", penalty=None)
        self._require("has no constraints; LinearSVC has", positive=False, bounds=None)
        self._require("holds out no rows", early_stopping=False)
        for name in ("max_iter", "n_iter_no_change"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        X, labels = self._training_data(X, y)
        given = self._weights(sample_weight, X)
        positions, weights = self._encode(labels, given, balance_by=given)
        patience = None if self.tol is None else (self.n_iter_no_change, self.tol)
        rule = Rule(bool(self.fit_intercept), bool(self.shuffle), self.eta0, patience)
        rows, limits = _bridge.matrix(X), replace(self, tol=0)._limits()
        model = _dualfit.fit_perceptron(rows, positions, weights, rule, self._start(), limits)
        w, b = _dualfit.planes([model])
        self.coef_, self.intercept_ = self._widened(w.T, 0).T, self._widened(b[None], WEIGHTLESS)[0]
        self._keep(model)
        self._solved = self._checksum()
        self.t_ = model.iterations * len(positions) + 1.0
        status = self.certificate_.status
        is_cut = patience and status == "iteration-limit" and self.n_iter_ == self.max_iter
        if is_cut or status == "time-limit":
            message = f"Perceptron stopped with status {status}, while its mistakes still fell"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self
