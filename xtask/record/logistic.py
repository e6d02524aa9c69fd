"""Record logistic regressions from scikit-learn and statsmodels: fixtures/recorded/logistic.json."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

OUTPUT = Path(__file__).resolve().parents[2] / "fixtures/recorded/logistic.json"
ROWS, FEATURES, C = 90, 5, 0.4


def penalised(
    x: NDArray[np.float64],
    y: NDArray[np.int64],
    weights: NDArray[np.float64],
    l1_ratio: float,
    intercept: bool,
) -> dict[str, Any]:
    model = LogisticRegression(
        C=C,
        l1_ratio=l1_ratio,
        fit_intercept=intercept,
        solver="saga" if l1_ratio else "newton-cholesky",
        tol=1e-13,
        max_iter=1_000_000,
        random_state=0,
    ).fit(x, y, sample_weight=weights)
    w, p = model.coef_, model.predict_proba(x)
    penalty = l1_ratio * np.abs(w).sum() + (1 - l1_ratio) * (w * w).sum() / 2
    return {
        "l1_ratio": l1_ratio,
        "intercept": intercept,
        "objective": penalty - C * weights @ np.log(p[np.arange(len(y)), y]),
        "coefficients": w.ravel().tolist(),
        "probabilities": p[:3].ravel().tolist(),
    }


def unpenalised(x: NDArray[np.float64], y: NDArray[np.int64]) -> dict[str, Any]:
    fit = sm.MNLogit(y, sm.add_constant(x)).fit(tol=1e-14, disp=False)
    return {
        "log_likelihood": fit.llf,
        "aic": fit.aic,
        "values": fit.params.T.ravel().tolist(),
        "standard_errors": fit.bse.T.ravel().tolist(),
        "p": fit.pvalues.T.ravel().tolist(),
    }


def record(classes: int) -> dict[str, Any]:
    rng = np.random.default_rng(classes)
    x = (rng.normal(size=(ROWS, FEATURES)) + rng.normal(size=(ROWS, 1)) + 0.5).round(3)
    truth = rng.normal(size=(FEATURES, classes)) * [[1], [1], [0.3], [0], [0]]
    y = np.array([rng.choice(classes, p=p) for p in softmax(x @ truth, axis=1)])
    weights = rng.uniform(0.2, 2, ROWS).round(2)
    return {
        "x": x.tolist(),
        "y": y.tolist(),
        "weights": weights.tolist(),
        "c": C,
        "penalised": [
            penalised(x, y, weights, l1_ratio, intercept)
            for l1_ratio in (0.0, 0.5, 1.0)
            for intercept in (True, False)
        ],
        "unpenalised": unpenalised(x, y),
    }


if __name__ == "__main__":
    OUTPUT.write_text(json.dumps([record(2), record(3)]) + "\n")
