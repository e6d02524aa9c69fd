"""Checks of quality. Each gives a loss, so lower is better."""

from collections.abc import Callable
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from scipy.special import logsumexp

from .data import Data


class Check(NamedTuple):
    name: str
    loss: Callable[[Any, Data], SupportsFloat]
    tolerance: float = 1e-3
    relative: bool = True

    def excess(self, loss: float, reference: float) -> float:
        return (loss - reference) / (abs(reference) if self.relative and reference else 1)


def linear_values(model: Any, x: Any) -> np.ndarray:
    return np.asarray(x @ np.atleast_2d(model.coef_).astype(float).T + model.intercept_)


def penalty(model: Any, l1_ratio: float) -> float:
    w = np.asarray(model.coef_, float)
    return float(l1_ratio * np.abs(w).sum() + (1 - l1_ratio) * np.square(w).sum() / 2)


def squared_error(model: Any, data: Data) -> float:
    return float(np.square(linear_values(model, data.x) - data.y.reshape(len(data.y), -1)).sum())


def ridge_objective(alpha: float) -> Check:
    return Check("objective", lambda m, d: squared_error(m, d) + 2 * alpha * penalty(m, 0))


def lasso_objective(alpha: float, l1_ratio: float) -> Check:
    def loss(model: Any, data: Data) -> float:
        return squared_error(model, data) / (2 * len(data.y)) + alpha * penalty(model, l1_ratio)

    return Check("objective", loss)


def logistic_objective(c: float, l1_ratio: float) -> Check:
    def loss(model: Any, data: Data) -> float:
        f, positions = linear_values(model, data.x), np.unique(data.y, return_inverse=True)[1]
        f = np.column_stack([np.zeros(len(f)), f]) if f.shape[1] == 1 else f
        log_loss = (logsumexp(f, axis=1) - f[np.arange(len(f)), positions]).sum()
        return float(log_loss + penalty(model, l1_ratio) / c)

    return Check("objective", loss)


def hinge_objective(c: float, power: int) -> Check:
    def loss(model: Any, data: Data) -> float:
        f = linear_values(model, data.x)
        signs = np.where(data.y[:, None] == np.unique(data.y)[-f.shape[1] :], 1, -1)
        return float(penalty(model, 0) + c * (np.maximum(0, 1 - signs * f) ** power).sum())

    return Check("objective", loss)


def tube_objective(c: float, epsilon: float) -> Check:
    def loss(model: Any, data: Data) -> float:
        errors = np.abs(linear_values(model, data.x)[:, 0] - data.y)
        return float(penalty(model, 0) + c * np.maximum(0, errors - epsilon).sum())

    return Check("objective", loss)


TEST_SCORE = Check("test score", lambda m, d: -m.score(d.x_test, d.y_test), 0.01, relative=False)
INLIERS = Check("inliers", lambda m, d: np.mean(m.predict(d.x_test) == 1), 0.01, relative=False)
OUTPUT = Check("size of output", lambda values, _: np.sqrt(np.square(values).mean()), 0.02)
ROWS_READ = Check("rows lost", lambda table, d: len(d.y) - len(table), 0, relative=False)
VALUE = Check("objective", lambda value, _: value)
TEST_ERROR = Check(
    "test error", lambda m, d: np.mean(m.predict(d.x_test) != d.y_test), 0.01, relative=False
)
TEST_SQUARES = Check(
    "squared test error", lambda m, d: np.square(m.predict(d.x_test) - d.y_test).mean(), 0.01
)
