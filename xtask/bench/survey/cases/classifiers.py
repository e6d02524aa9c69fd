"""Logistic regression and linear SVMs."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..checks import hinge_objective, logistic_objective, tube_objective
from ..data import (
    ADULT,
    CLICKS,
    DIAMONDS,
    IMDB,
    LETTER,
    SHIRT,
    TALL_CLASSES,
    TOPICS,
    Source,
    clicks,
    converted,
    fortran,
    gaussian,
    real,
    single,
)
from ..peers import adelie, liblinear, per_row
from ..sides import LOGISTIC, Case, added, among, drop_in, estimator


def logistic(data: Source, peers: str, c: float = 1, l1_ratio: float = 0) -> Case:
    params: dict[str, Any] = {"C": c, "l1_ratio": l1_ratio}
    known = {
        solver: estimator(f"sklearn.{LOGISTIC}", solver=solver, max_iter=5000, **params)
        for solver in ("lbfgs", "newton-cg", "newton-cholesky", "saga")
    } | {
        "lbfgs-tight": estimator(f"sklearn.{LOGISTIC}", tol=1e-6, max_iter=5000, **params),
        "newton-cg-tight": estimator(f"sklearn.{LOGISTIC}", solver="newton-cg", tol=1e-6, **params),
        "sklearnex": estimator(f"sklearnex.{LOGISTIC}", C=c, max_iter=5000),
        "liblinear": liblinear(f"-s {6 if l1_ratio else 0} -R -e 1e-3 -c {c}"),
        "liblinear-dual": liblinear(f"-s 7 -c {c}"),
        "skglm": per_row("skglm.SparseLogisticRegression", c, l1_ratio=l1_ratio, tol=1e-6),
        "glum": per_row("glum.GeneralizedLinearRegressor", c, l1_ratio=l1_ratio, family="binomial"),
        "adelie": adelie("binomial", lambda n: 1 / (c * n), l1_ratio),
    }
    ours = estimator(f"dualfit.{LOGISTIC}", **params)
    return Case(data, ours, among(known, peers), logistic_objective(c, l1_ratio))


def linear_svc(data: Source, peers: str, c: float = 1, loss: str = "squared_hinge") -> Case:
    known = {
        "liblinear": estimator("sklearn.svm.LinearSVC", C=c, loss=loss),
        "liblinear-primal": liblinear(f"-s 2 -R -e 1e-3 -c {c}"),
        "liblinear-dual": liblinear(f"-s {3 if loss == 'hinge' else 1} -c {c}"),
        "rehline": estimator("rehline.plq_Ridge_Classifier", loss={"name": "svm"}, C=c),
    }
    ours = estimator("dualfit.svm.LinearSVC", C=c, loss=loss)
    check = hinge_objective(c, 1 if loss == "hinge" else 2)
    return Case(data, ours, among(known, peers), check)


def linear_svr(data: Source, peers: str) -> Case:
    known = {
        "liblinear": estimator("sklearn.svm.LinearSVR", epsilon=0.1),
        "rehline": estimator("rehline.plq_Ridge_Regressor", loss={"name": "svr", "epsilon": 0.1}),
    }
    ours = estimator("dualfit.svm.SVR", kernel="linear")
    return Case(data, ours, among(known, peers), tube_objective(1, 0.1))


def logistic_cv(data: Source) -> Case:
    name = "linear_model.LogisticRegressionCV"
    more = {"newton-cholesky": estimator(f"sklearn.{name}", solver="newton-cholesky")}
    return drop_in(data, name, more=more)


LOGISTIC_CASES = {
    "logistic-tall": logistic(TALL_CLASSES, "sklearnex lbfgs glum"),
    "logistic-tall-f32": logistic(single(TALL_CLASSES), "sklearnex lbfgs"),
    "logistic-tall-fortran": logistic(fortran(TALL_CLASSES), "sklearnex lbfgs"),
    "logistic-unpenalised": logistic(TALL_CLASSES, "lbfgs newton-cholesky", np.inf),
    "logistic-wide": logistic(gaussian(500, 20_000, classes=2), "lbfgs newton-cg"),
    "logistic-square": logistic(gaussian(10_000, 2000, classes=2), "sklearnex lbfgs"),
    "logistic-csr-adult": logistic(converted(ADULT, sp.csr_matrix), "liblinear newton-cholesky"),
    "logistic-imdb-intercept": logistic(IMDB, "liblinear-dual liblinear"),
    "logistic-clicks": logistic(CLICKS, "liblinear-dual liblinear lbfgs"),
    "logistic-l1-imdb": logistic(IMDB, "liblinear adelie skglm", 4, 1),
    "logistic-l1-clicks": logistic(clicks(100_000, 20, 5000), "liblinear adelie", 1, 1),
    "logistic-l1-dense": logistic(SHIRT, "adelie liblinear", 0.1, 1),
    "logistic-l1-tall": logistic(gaussian(300_000, 30, classes=2), "glum adelie liblinear", 1, 1),
    "logistic-net-imdb": logistic(IMDB, "adelie skglm", 4, 0.5),
    "softmax-sparse": logistic(TOPICS, "newton-cg-tight lbfgs-tight lbfgs", 10),
    "softmax-tall": logistic(gaussian(200_000, 30, classes=10), "sklearnex lbfgs"),
    "softmax-100-classes": logistic(gaussian(20_000, 100, classes=100), "sklearnex lbfgs"),
    "softmax-unpenalised": logistic(LETTER, "newton-cholesky lbfgs", np.inf),
    "softmax-l1": logistic(real("satimage"), "saga", 1, 1),
} | added({"logistic-cv": logistic_cv(real("adult", 10_000))})

SVM_CASES = {
    "linear-svc-letter": linear_svc(LETTER, "liblinear"),
    "linear-svc-fashion": linear_svc(real("fashion10k", 5000), "liblinear", 0.01),
    "linear-svc-topics": linear_svc(TOPICS, "liblinear"),
    "linear-svc-large-c": linear_svc(ADULT, "liblinear-primal liblinear", 1000),
    "linear-svc-large-c-imdb": linear_svc(IMDB, "liblinear-dual liblinear", 100),
    "linear-svc-clicks": linear_svc(CLICKS, "liblinear-primal liblinear-dual", 0.1),
    "linear-svc-wide": linear_svc(gaussian(500, 20_000, classes=2), "liblinear"),
    "linear-svc-tall": linear_svc(TALL_CLASSES, "liblinear"),
    "linear-svc-tall-hinge": linear_svc(
        gaussian(200_000, 30, classes=2), "rehline liblinear", 0.01, "hinge"
    ),
    "linear-svr": linear_svr(DIAMONDS, "rehline liblinear"),
    "linear-svr-imdb": linear_svr(IMDB, "liblinear"),
}
