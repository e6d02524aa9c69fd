"""Record scikit-learn's and SciPy's Gaussian classifiers on Iris, for the tests of dualfit-bayes."""

import json
from pathlib import Path

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB

Array = NDArray[np.float64]

# The first 130 rows make the classes unequal, so that priors and pooling matter.
X, Y = (part[:130] for part in load_iris(return_X_y=True))
PRIORS = np.bincount(Y) / len(Y)


def entry(
    means: Array, covariances: list[Array], posteriors: Array | None = None
) -> dict[str, object]:
    """The negative log-likelihood and every fifth row's posteriors, by SciPy unless given."""
    joint = np.log(PRIORS) + np.column_stack(
        [
            multivariate_normal(m, c).logpdf(X)
            for m, c in zip(means, covariances, strict=True)
        ]
    )
    if posteriors is None:
        posteriors = softmax(joint, axis=1)
    return {
        "objective": -joint[np.arange(len(Y)), Y].sum(),
        "posteriors": posteriors[::5].tolist(),
    }


def main() -> None:
    lda = LinearDiscriminantAnalysis(solver="lsqr").fit(X, Y)
    naive = GaussianNB(var_smoothing=0).fit(X, Y)
    # A mixture of one component is the maximum-likelihood Gaussian, which divides by n.
    free = [
        GaussianMixture(reg_covar=0).fit(X[Y == k]).covariances_[0] for k in range(3)
    ]
    diagonal = np.diag(np.diag(lda.covariance_))
    recorded = {
        "source": f"scikit-learn {sklearn.__version__}",
        "spherical": entry(lda.means_, [np.eye(4) * np.trace(lda.covariance_) / 4] * 3),
        "shared": entry(lda.means_, [lda.covariance_] * 3, lda.predict_proba(X)),
        "free": entry(lda.means_, free),
        "diagonal": entry(
            naive.theta_, [np.diag(v) for v in naive.var_], naive.predict_proba(X)
        ),
        "free-shrunk": entry(lda.means_, [0.7 * c + 0.3 * diagonal for c in free]),
    }
    path = Path(__file__).parents[2] / "fixtures/recorded/bayes.json"
    path.write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    main()
