"""Kernel SVMs, kernel ridge, and compact models on a few centres."""

from typing import Any

import numpy as np
from sklearn import metrics

from ..checks import INLIERS
from ..command import versus
from ..data import ADULT, Source, checkerboard, gaussian, real, single, waves, with_gram
from ..sides import BOTH, LOGISTIC, RIDGE, Case, added, after, drop_in, estimator


def svc(data: Source, like: str = BOTH, **params: Any) -> Case:
    return drop_in(data, "svm.SVC", like=like, **params)


def kernel_ridge(rows: int) -> Case:
    options = "--model kernel-ridge --no-intercept --alpha 0.1 --gamma 0.04"
    params: dict[str, Any] = {"kernel": "rbf", "alpha": 0.1, "gamma": 0.04}
    return versus(real("diamonds", rows), options, "kernel_ridge.KernelRidge", **params)


def laplace(data: Source, gamma: float) -> Case:
    """scikit-learn has no such kernel, so it is given a function."""

    def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.exp(-gamma * metrics.euclidean_distances(a, b))

    ours = estimator("dualfit.SVC", kernel="laplace", gamma=gamma)
    return Case(data, ours, {"sklearn": estimator("sklearn.svm.SVC", kernel=kernel)})


def compact(data: Source, name: str, linear: str, centres: int, gamma: float) -> Case:
    """Against a linear model on as many Nyström features."""
    features = {"gamma": gamma, "n_components": centres, "random_state": 0}
    action = after("sklearn.kernel_approximation.Nystroem", **features)
    params: dict[str, Any] = {"fit_intercept": True} if name == "KernelRidge" else {}
    ours = estimator(f"dualfit.{name}", kernel="rbf", gamma=gamma, centres=centres, **params)
    return Case(data, ours, {"nystroem": estimator(f"sklearn.{linear}", action)})


SVMS = {
    "svc-poly": svc(real("adult", 10_000), kernel="poly", coef0=1),
    "svc-sigmoid": svc(real("adult", 6000), kernel="sigmoid", gamma=0.01),
    "svc-sparse-imdb": svc(real("imdb", 3000, 300), gamma=1),
    "svc-f32": svc(single(real("shirt", 6000, 500)), "sklearnex", C=10),
    "svc-probability": svc(real("adult", 6000), probability=True),
    "svc-probability-26-classes": svc(real("letter", 5000), "sklearn", probability=True),
    "svc-precomputed": svc(with_gram(real("adult", 6000), 0.1), "sklearn", kernel="precomputed"),
    "svc-large-c": svc(real("adult", 6000), C=10_000, gamma=0.001),
    "svc-large-gamma": svc(real("adult", 10_000), C=10, gamma=10),
    "svc-plane-100k": svc(checkerboard(100_000), C=10, gamma=4),
    "svc-200-classes": svc(gaussian(6000, 20, classes=200), "sklearn"),
    "svr-large-c": drop_in(real("diamonds", 5000), "svm.SVR", like=BOTH, C=100),
    "nu-svc": drop_in(real("adult", 10_000), "svm.NuSVC", like=BOTH, nu=0.4),
    "nu-svr": drop_in(real("diamonds", 6000), "svm.NuSVR", like=BOTH),
    "one-class": drop_in(real("shuttle", 20_000), "svm.OneClassSVM", INLIERS, nu=0.05),
} | added(
    {
        "svc-narrow-kernel": svc(real("shirt", 6000, 500), C=10, gamma=0.05),
        "svc-laplace": laplace(real("adult", 6000), 0.3),
    }
)

OTHERS = {
    "kernel-ridge-5k": kernel_ridge(5000),
    "kernel-ridge-10k": kernel_ridge(10_000),
    "kernel-ridge-20k": kernel_ridge(20_000),
} | added(
    {
        "kernel-ridge-python": drop_in(
            real("diamonds", 3000), "kernel_ridge.KernelRidge", kernel="rbf", alpha=0.1
        ),
        "compact-ridge-small": compact(real("diamonds", 5000), "KernelRidge", RIDGE, 300, 0.01),
        "compact-ridge": compact(waves(100_000), "KernelRidge", RIDGE, 500, 1 / 6),
        "compact-svc": compact(waves(50_000), "SVC", "svm.LinearSVC", 300, 1 / 6),
        "compact-logistic": compact(ADULT, "KernelLogisticRegression", LOGISTIC, 500, 0.1),
        "compact-softmax": compact(
            real("satimage"), "KernelLogisticRegression", LOGISTIC, 300, 0.5
        ),
    }
)
