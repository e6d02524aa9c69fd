"""Record scikit-learn's kernel SVMs at a tight tolerance, for the tests of dualfit-svm."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

Array = NDArray[np.float64]

RANDOM = np.random.RandomState(0)
X = RANDOM.normal(size=(60, 3)).round(3)
TARGET = (np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * RANDOM.normal(size=60)).round(3)
THREE = np.digitize(TARGET, [-0.4, 0.7])
TWO = (TARGET > 0).astype(int)
WEIGHTS = RANDOM.randint(1, 4, size=60).astype(float)
TIGHT = {"tol": 1e-12, "gamma": 0.5}


def entry(model: Any, y: NDArray[Any], weights: Array | None = None) -> dict[str, object]:
    """The fitted function on the training rows, and its support vectors."""
    model.fit(X, y, sample_weight=weights)
    values = getattr(model, "decision_function", model.predict)(X)
    return {"values": values.ravel().tolist(), "support": sorted(model.support_.tolist())}


def main() -> None:
    recorded = {
        "source": f"scikit-learn {sklearn.__version__}",
        "x": X.tolist(),
        "target": TARGET.tolist(),
        "two": TWO.tolist(),
        "three": THREE.tolist(),
        "weights": WEIGHTS.tolist(),
        "svc": entry(SVC(C=3, **TIGHT), TWO),
        "svc-linear": entry(SVC(C=3, kernel="linear", **TIGHT), TWO),
        "svc-poly": entry(SVC(C=3, kernel="poly", coef0=1, **TIGHT), TWO),
        "svc-weighted": entry(SVC(C=3, **TIGHT), TWO, WEIGHTS),
        "svc-three": entry(SVC(C=3, **TIGHT), THREE),
        "nu-svc": entry(NuSVC(nu=0.4, **TIGHT), TWO),
        "hard-margin": entry(SVC(C=1e9, **TIGHT), TWO),
        "svr": entry(SVR(C=3, epsilon=0.2, **TIGHT), TARGET),
        "nu-svr": entry(NuSVR(C=3, nu=0.4, **TIGHT), TARGET),
        "one-class": entry(OneClassSVM(nu=0.4, **TIGHT), TARGET),
    }
    path = Path(__file__).parents[2] / "fixtures/recorded/kernel_svm.json"
    path.write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    main()
