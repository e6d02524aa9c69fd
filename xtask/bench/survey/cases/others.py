"""Gaussian classifiers, the perceptron, networks and PCA."""

from typing import Any

from ..command import command, versus
from ..data import FASHION, IMDB, SHIRT, TALL_CLASSES, Source, gaussian, real
from ..sides import LDA, QDA, RIDGE, Case, added, after, drop_in, estimator


def mlp(data: Source, kind: str, width: int) -> Case:
    params: dict[str, Any] = {
        "hidden_layer_sizes": (width,),
        "activation": "tanh",
        "alpha": 0.1,
        "random_state": 0,
    }
    peers = {
        solver: estimator(f"sklearn.neural_network.MLP{kind}", solver=solver, **params)
        for solver in ("lbfgs", "adam")
    }
    return Case(data, command(f"fit --scale none --model mlp --hidden {width}"), peers)


def pca(data: Source, components: int) -> Case:
    action = after("sklearn.decomposition.PCA", n_components=components, random_state=0)
    return versus(data, f"--pca {components} --model ridge", RIDGE, action)


def network(data: Source, **params: Any) -> Case:
    return drop_in(data, "neural_network.MLPClassifier", random_state=0, **params)


CASES = {
    "lda-fashion": versus(FASHION, "--model lda", LDA, solver="lsqr"),
    "lda-tall": versus(gaussian(300_000, 30, classes=10), "--model lda", LDA, solver="lsqr"),
    "qda": versus(gaussian(30_000, 200, classes=10), "--model qda", QDA, solver="eigen"),
    "naive-bayes": versus(
        gaussian(30_000, 200, classes=10), "--model naive-bayes", "naive_bayes.GaussianNB"
    ),
    "mlp-classes": mlp(real("satimage"), "Classifier", 16),
    "mlp-numbers": mlp(real("diamonds", 10_000), "Regressor", 16),
    "pca-tall": pca(SHIRT, 50),
    "pca-square": pca(gaussian(3000, 2500, rho=0.99), 10),
    "pca-wide": pca(gaussian(1000, 4000, rho=0.99), 10),
} | added(
    {
        "lda-python": drop_in(gaussian(100_000, 50, classes=10), LDA),
        "qda-python": drop_in(gaussian(100_000, 50, classes=10), QDA),
        "naive-bayes-python": drop_in(TALL_CLASSES, "naive_bayes.GaussianNB"),
        "mlp-python": network(real("satimage"), max_iter=100),
        "mlp-python-wide": network(real("fashion10k", 5000), max_iter=15),
        "perceptron": drop_in(SHIRT, "linear_model.Perceptron"),
        "perceptron-sparse": drop_in(IMDB, "linear_model.Perceptron"),
    }
)
