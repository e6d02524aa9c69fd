"""Record scikit-learn's PCA, scalers and metrics, for the tests of dualfit-datasets."""

import json
from pathlib import Path

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler


def pca(x: NDArray[np.float64]) -> dict[str, object]:
    fitted = PCA(2, svd_solver="full").fit(x)
    return {
        "variances": (fitted.explained_variance_ * (len(x) - 1) / len(x)).tolist(),
        "components": fitted.components_.ravel().tolist(),
        "first": fitted.transform(x)[0].tolist(),
    }


def scores() -> dict[str, object]:
    random = np.random.default_rng(0)
    weights, truth = random.integers(0, 4, 24).astype(float), random.integers(0, 3, 24)
    counts = (
        random.integers(1, 5, (24, 3)) + 2 * np.eye(3)[truth]
    )  # small counts, so scores tie
    p = counts / counts.sum(axis=1, keepdims=True)
    given, y, f = p.argmax(axis=1), p[:, 0], p[:, 0] + 0.3 * p[:, 1]
    by = {"sample_weight": weights}
    macro = metrics.precision_recall_fscore_support(truth, given, average="macro", **by)
    return {
        "weights": weights.tolist(),
        "truth": truth.tolist(),
        "probabilities": p.ravel().tolist(),
        "expected": [
            metrics.accuracy_score(truth, given, **by),
            metrics.balanced_accuracy_score(truth, given, **by),
            *macro[:3],
            metrics.log_loss(truth, p, **by),
            metrics.roc_auc_score(truth, p, multi_class="ovr", **by),
            metrics.roc_auc_score(truth == 1, p[:, 1], **by),
            metrics.mean_squared_error(y, f, **by),
            metrics.mean_absolute_error(y, f, **by),
            metrics.r2_score(y, f, **by),
        ],
    }


def main() -> None:
    x = load_iris().data
    weights = np.arange(len(x)) % 3
    recorded = {
        "source": f"scikit-learn {sklearn.__version__}",
        "pca": pca(x),
        "wide-pca": pca(x.reshape(4, -1)),
        "standard": StandardScaler()
        .fit(x, sample_weight=weights)
        .transform(x)[0]
        .tolist(),
        "minmax": MinMaxScaler().fit(x[weights > 0]).transform(x)[0].tolist(),
        "maxabs": MaxAbsScaler().fit(x[weights > 0]).transform(x)[0].tolist(),
        "metrics": scores(),
    }
    path = Path(__file__).parents[2] / "fixtures/recorded/datasets.json"
    path.write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    main()
