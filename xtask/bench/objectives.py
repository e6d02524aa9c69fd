"""The objective that dualfit minimises, evaluated at a peer's model."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import logsumexp

# Rows of the kernel matrix that are formed at a time.
BLOCK = 256


def dense(matrix: Any) -> np.ndarray:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float)


def machines(model: Any, y: np.ndarray, regression: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each binary problem of an SVM, a column of the support vectors' coefficients, and one of
    the rows' signs, which are 0 for rows outside its pair of classes."""
    packed, classes = dense(model.dual_coef_), np.unique(y)
    if regression or len(classes) == 2:
        return packed.T, np.where(regression | (y == classes[-1]), 1.0, -1.0)[:, None]
    # LIBSVM keeps, for a support vector of class i, one coefficient per other class in order.
    own = y[model.support_]
    pairs = list(combinations(enumerate(classes), 2))
    beta = [packed[j - 1] * (own == a) + packed[i] * (own == b) for (i, a), (j, b) in pairs]
    signs = [1.0 * (y == a) - (y == b) for (_, a), (_, b) in pairs]
    return np.transpose(beta), np.transpose(signs)


def svm(model: Any, x: np.ndarray, y: np.ndarray, options: dict[str, Any]) -> float:
    """The sum over the binary problems of ½ βᵀKβ + C Σ loss."""
    regression = options["model"] == "svr"
    beta, signs = machines(model, y, regression)
    support = x[model.support_]
    norms = (support**2).sum(1)

    def kernel(rows: np.ndarray) -> np.ndarray:
        k = rows @ support.T
        if options.get("kernel") == "linear":
            return k
        k *= 2
        k -= norms
        k -= (rows**2).sum(1)[:, None]
        k *= options["gamma"]
        return np.exp(k, out=k)

    sums = np.vstack([kernel(x[i : i + BLOCK]) @ beta for i in range(0, len(x), BLOCK)])
    f = sums + np.ravel(model.intercept_)
    if regression:
        loss = np.abs(y[:, None] - f) - options["epsilon"]
    else:
        loss = np.abs(signs) - signs * f
    return float((beta * sums[model.support_]).sum() / 2 + options["c"] * loss.clip(0).sum())


def linear(w: np.ndarray, x: Any, y: np.ndarray, options: dict[str, Any]) -> float:
    """½‖w‖² + C Σ loss with no intercept, for one row of weights or one per class."""
    f = x @ w.T
    if len(w) > 1:
        loss = logsumexp(f, axis=1) - f[np.arange(len(y)), np.unique(y, return_inverse=True)[1]]
    elif options["model"] == "logistic":
        loss = np.logaddexp(0, -y * f[:, 0])
    else:
        loss = (1 - y * f[:, 0]).clip(0) ** (2 if options["loss"] == "squared-hinge" else 1)
    return float((w**2).sum() / 2 + options["c"] * loss.sum())


def ridge(model: Any, x: np.ndarray, y: np.ndarray) -> float:
    return float(((y - model.predict(x)) ** 2).sum() + model.alpha * (model.coef_**2).sum())


def lasso(w: np.ndarray, alpha: float, x: Any, y: np.ndarray) -> float:
    return float(((y - x @ w) ** 2).mean() / 2 + alpha * np.abs(w).sum())
