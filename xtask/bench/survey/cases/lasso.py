"""The lasso and the elastic net, with their paths and searches."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from objectives import dense

from ..checks import Check, lasso_objective, squared_error
from ..data import (
    IMDB,
    SPARSE_TALL,
    TALL,
    TARGETS,
    WIDE,
    Data,
    Source,
    fortran,
    gaussian,
    real,
    unit_alpha,
)
from ..peers import ADELIE, adelie, adelie_cv, adelie_matrix
from ..sides import (
    LASSO,
    LASSO_CV,
    NET,
    Case,
    Job,
    Side,
    added,
    among,
    drop_in,
    estimator,
)


def lasso(data: Source, alpha: float, peers: str, l1_ratio: float = 1) -> Case:
    """`alpha` is a share of the one at which the lasso's coefficients are all zero."""
    params: dict[str, Any] = {"alpha": alpha, "l1_ratio": l1_ratio}
    known = {
        "sklearn": estimator(f"sklearn.{NET}", **params),
        "sklearn-gram": estimator(f"sklearn.{NET}", precompute=True, **params),
        "celer": estimator("celer.ElasticNet", **params),
        "skglm": estimator("skglm.ElasticNet", **params),
        "glum": estimator("glum.GeneralizedLinearRegressor", **params),
        "adelie": adelie("gaussian", lambda _: alpha, l1_ratio),
    }
    ours = estimator(f"dualfit.{NET}", **params)
    ours = estimator(f"dualfit.{LASSO}", alpha=alpha) if l1_ratio == 1 else ours
    return Case(unit_alpha(data), ours, among(known, peers), lasso_objective(alpha, l1_ratio))


def lasso_cv(data: Source, eps: float, peers: str) -> Case:
    known = {
        "sklearn": estimator(f"sklearn.{LASSO_CV}", eps=eps),
        "adelie": adelie_cv(eps),
    }
    ours = estimator(f"dualfit.{LASSO_CV}", eps=eps)
    return Case(data, ours, among(known, peers))


def path(data: Source, eps: float, peers: str) -> Case:
    """The lasso of a centred target at 100 penalties, down to `eps` of the largest."""
    alphas = np.geomspace(1, eps, 100)

    def side(module: str, coefficients: Callable[[Any, Any, np.ndarray], Any]) -> Side:
        def prepare(data: Data) -> Job:
            library, y = import_module(module), data.y - data.y.mean()
            return lambda: coefficients(library, data.x, y)

        return prepare

    def lasso_path(library: Any, x: Any, y: np.ndarray) -> Any:
        return library.lasso_path(x, y, alphas=alphas)[1]

    def celer_path(library: Any, x: Any, y: np.ndarray) -> Any:
        return library.celer_path(x, y, "lasso", alphas=alphas, tol=1e-4, prune=1)[1]

    def grpnet(library: Any, x: Any, y: np.ndarray) -> Any:
        problem = adelie_matrix(x), library.glm.gaussian(y)
        return library.grpnet(*problem, lmda_path=alphas, intercept=False, **ADELIE).betas.T

    def loss(coefficients: Any, data: Data) -> float:
        w = dense(coefficients)
        residuals = data.x @ w - (data.y - data.y.mean())[:, None]
        return float(
            np.mean(np.square(residuals).mean(axis=0) / 2 + alphas * np.abs(w).sum(axis=0))
        )

    known = {
        "sklearn": side("sklearn.linear_model", lasso_path),
        "celer": side("celer", celer_path),
        "adelie": side("adelie", grpnet),
    }
    check = Check("mean objective", loss)
    return Case(unit_alpha(data), side("dualfit", lasso_path), among(known, peers), check)


def multi_task(data: Source, alpha: float) -> Case:
    def loss(model: Any, data: Data) -> float:
        norms = np.linalg.norm(model.coef_, axis=0)
        return squared_error(model, data) / (2 * len(data.y)) + alpha * norms.sum()

    more = {"skglm": estimator("skglm.MultiTaskLasso", alpha=alpha)}
    name, check = "linear_model.MultiTaskLasso", Check("objective", loss)
    return drop_in(unit_alpha(data), name, check, more=more, alpha=alpha)


CASES = {
    "lasso-tall": lasso(TALL, 0.01, "sklearn-gram glum"),
    "lasso-wide": lasso(WIDE, 0.05, "adelie celer skglm sklearn"),
    "lasso-few-active": lasso(fortran(gaussian(10_000, 2000)), 0.1, "sklearn adelie celer"),
    "lasso-correlated": lasso(gaussian(3000, 3000, rho=0.95), 0.002, "adelie celer sklearn"),
    "lasso-sparse-imdb": lasso(IMDB, 0.02, "adelie sklearn celer skglm"),
    "lasso-sparse-tall": lasso(SPARSE_TALL, 0.001, "sklearn adelie celer"),
    "lasso-targets": lasso(TARGETS, 0.05, "sklearn-gram"),
    "net-wide": lasso(WIDE, 0.1, "adelie celer sklearn", l1_ratio=0.1),
    "net-sparse-imdb": lasso(IMDB, 0.02, "adelie sklearn celer", l1_ratio=0.5),
    "lasso-cv-tall": lasso_cv(gaussian(100_000, 100), 1e-3, "sklearn"),
    "lasso-cv-wide": lasso_cv(gaussian(300, 5000, rho=0.6), 1e-2, "adelie sklearn"),
    "lasso-cv-sparse": lasso_cv(real("imdb", 2000), 5e-2, "adelie"),
} | added(
    {
        "net-cv": drop_in(
            gaussian(5000, 300, 0.8), "linear_model.ElasticNetCV", l1_ratio=[0.5, 0.9, 1]
        ),
        "lasso-multi-task": multi_task(gaussian(1000, 3000, rho=0.6, targets=20), 0.2),
        "lasso-path-tall": path(gaussian(50_000, 200), 1e-3, "sklearn adelie"),
        "lasso-path-wide": path(WIDE, 2e-2, "adelie celer sklearn"),
        "lasso-path-sparse": path(real("imdb", 5000), 5e-2, "adelie celer sklearn"),
    }
)
