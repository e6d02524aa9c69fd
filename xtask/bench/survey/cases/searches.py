"""Searches over hyperparameters."""

from collections.abc import Callable
from typing import Any

import joblib
import numpy as np
from sklearn import model_selection

from ..command import command
from ..data import Data, Source, census, real
from ..sides import BOTH, Case, Job, Side, added, encoded, estimator, make, searching


def tuning(*searches: Callable[[Data], Any]) -> Side:
    """Several searches in turn, on all cores. The result is the last."""

    def side(data: Data) -> Job:
        def job() -> Any:
            with joblib.parallel_config(backend="threading", n_jobs=-1):
                return [search(data).fit(data.x, data.y) for search in searches][-1]

        return job

    return side


def logistic_search(_: Data) -> Any:
    """With the next three, the grids that `dualfit tune` chooses for these tables."""
    grid = {"Cs": np.geomspace(1e-3, 1e4, 15), "solver": "newton-cholesky"}
    return encoded(make("sklearn.linear_model.LogisticRegressionCV", **grid))


def svc_search(_: Data) -> Any:
    grid = {"C": np.geomspace(0.1, 1000, 5), "gamma": np.geomspace(1e-3, 1, 7)}
    return encoded(model_selection.GridSearchCV(make("sklearn.svm.SVC"), grid))


def ridge_search(data: Data) -> Any:
    return make("sklearn.linear_model.RidgeCV", alphas=len(data.y) * np.geomspace(1e-6, 100, 17))


def lasso_search(_: Data) -> Any:
    return make("sklearn.linear_model.LassoCV", alphas=17, eps=1e-4)


def svc_grid(data: Source, cs: list[float], gammas: list[float]) -> Case:
    def search(library: str) -> Side:
        grid = {"C": cs, "gamma": gammas}
        return tuning(lambda _: model_selection.GridSearchCV(make(f"{library}.svm.SVC"), grid))

    ours = estimator("dualfit.SVCCV", Cs=cs, gammas=gammas, cv=5)
    return Case(data, ours, {library: search(library) for library in BOTH.split()})


def kernel_ridge_grid(data: Source, alphas: list[float], gamma: float) -> Case:
    """dualfit leaves out each row in turn, and the peer each of five folds."""
    name, action = "sklearn.kernel_ridge.KernelRidge", searching(alpha=alphas)
    ours = estimator("dualfit.KernelRidgeCV", alphas=alphas, gammas=[gamma], fit_intercept=False)
    return Case(data, ours, {"sklearn": estimator(name, action, kernel="rbf", gamma=gamma)})


CASES = {
    "tune-5k": Case(
        census(5000), command("tune"), {"sklearn": tuning(logistic_search, svc_search)}
    ),
    "tune-30k": Case(census(30_000), command("tune"), {"sklearn": tuning(logistic_search)}),
    "tune-30k-numbers": Case(
        real("diamonds", 30_000), command("tune"), {"sklearn": tuning(ridge_search, lasso_search)}
    ),
} | added(
    {
        "grid-svc": svc_grid(real("adult", 2500), [0.1, 1, 10, 100], [0.01, 0.1, 1]),
        "grid-svc-wide": svc_grid(real("shirt", 1500), [1, 10, 100], [0.003, 0.01, 0.03]),
        "grid-kernel-ridge": kernel_ridge_grid(
            real("diamonds", 1500), [0.001, 0.01, 0.1, 1, 10], 0.01
        ),
    }
)
