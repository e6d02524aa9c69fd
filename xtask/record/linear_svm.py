"""Record scikit-learn's linear SVMs on a small seeded table, for the tests of dualfit-svm."""

import json
from pathlib import Path

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

RANDOM = np.random.RandomState(0)
X = RANDOM.normal(size=(60, 3)).round(2)
VALUES = (X @ [1.0, -2.0, 0.5] + 1 + RANDOM.normal(size=60)).round(2)
CLASSES = np.digitize(VALUES, [0.0, 2.0])
WEIGHTS = RANDOM.choice([0.5, 1.0, 3.0], size=60)


def planes(model: BaseEstimator, y: np.ndarray) -> list[list[float]]:
    """Each plane's coefficients, followed by its intercept."""
    model.fit(X, y, sample_weight=WEIGHTS)
    w = np.atleast_2d(model.coef_)
    return np.column_stack([w, np.broadcast_to(model.intercept_, len(w))]).tolist()


def against_rest(model: BaseEstimator) -> list[list[float]]:
    return [planes(model, CLASSES == k)[0] for k in range(3)]


def main() -> None:
    # LIBLINEAR penalises its intercept, so it stands only for the fits without one.
    exact = {"C": 2.0, "tol": 1e-6, "max_iter": 10_000_000}
    liblinear = {**exact, "fit_intercept": False, "random_state": 0}
    recorded = {
        "source": f"scikit-learn {sklearn.__version__}",
        "x": X.ravel().tolist(),
        "values": VALUES.tolist(),
        "classes": CLASSES.tolist(),
        "weights": WEIGHTS.tolist(),
        "hinge": against_rest(SVC(kernel="linear", **exact)),
        "hinge, no intercept": against_rest(LinearSVC(loss="hinge", **liblinear)),
        "squared hinge, no intercept": against_rest(LinearSVC(dual=True, **liblinear)),
        "tube": planes(SVR(kernel="linear", epsilon=0.3, **exact), VALUES),
        "tube, no intercept": planes(LinearSVR(epsilon=0.3, **liblinear), VALUES),
    }
    path = Path(__file__).parents[2] / "fixtures/recorded/linear_svm.json"
    path.write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    main()
