"""Least squares and ridge."""

import numpy as np

from ..checks import ridge_objective
from ..data import (
    ADULT,
    DIAMONDS,
    FASHION,
    IMDB,
    SPARSE_TALL,
    TALL,
    TARGETS,
    WIDE,
    Source,
    fortran,
    gaussian,
    real,
    single,
)
from ..sides import BOTH, OLS, RIDGE, RIDGE_CV, Case, added, drop_in

ALPHAS = np.geomspace(0.01, 1e4, 20)


def ols(data: Source, like: str = BOTH) -> Case:
    return drop_in(data, OLS, ridge_objective(0), like=like)


def ridge(data: Source, alpha: float = 1, like: str = BOTH) -> Case:
    return drop_in(data, RIDGE, ridge_objective(alpha), like=like, alpha=alpha)


CASES = {
    "ols-tall": ols(TALL),
    "ols-square": ols(gaussian(5000, 2000)),
    "ols-collinear": ols(ADULT),
    "ols-wide": drop_in(WIDE, OLS),
    "ols-sparse": ols(SPARSE_TALL, "sklearn"),
    "ols-targets": ols(TARGETS),
    "ridge-tall": ridge(TALL),
    "ridge-tall-f32": ridge(single(TALL)),
    "ridge-tall-fortran": ridge(fortran(TALL)),
    "ridge-wide": ridge(WIDE, 1000, "sklearn"),
    "ridge-sparse-imdb": ridge(IMDB, like="sklearn"),
    "ridge-sparse-tall": ridge(SPARSE_TALL, like="sklearn"),
    "ridge-targets": ridge(TARGETS),
    "ridge-cv-tall": drop_in(gaussian(200_000, 50), RIDGE_CV, alphas=ALPHAS),
    "ridge-cv-wide": drop_in(WIDE, RIDGE_CV, alphas=ALPHAS),
    "ridge-cv-sparse": drop_in(real("imdb", 2000), RIDGE_CV, alphas=ALPHAS),
    "ridge-cv-folds": drop_in(DIAMONDS, RIDGE_CV, alphas=ALPHAS, cv=5),
    "ridge-cv-targets": drop_in(TARGETS, RIDGE_CV),
} | added(
    {
        "ridge-classifier": drop_in(FASHION, "linear_model.RidgeClassifier"),
        "ridge-classifier-sparse": drop_in(IMDB, "linear_model.RidgeClassifier"),
    }
)
