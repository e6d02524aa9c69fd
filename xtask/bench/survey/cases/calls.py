"""The cost of a call: fits of tiny tables, and predictions."""

from importlib import import_module
from typing import Any

import joblib
import numpy as np
import pandas as pd

from ..checks import OUTPUT, Check
from ..command import MODEL, command, run, write_table
from ..data import (
    ADULT,
    CANCER,
    DIABETES,
    DIAMONDS,
    DIGITS,
    FASHION,
    IMDB,
    IRIS,
    LETTER,
    TALL,
    TALL_CLASSES,
    TARGETS,
    TOPICS,
    Data,
    Source,
    census,
    fortran,
    real,
    single,
)
from ..sides import (
    LDA,
    LOGISTIC,
    RIDGE,
    RIDGE_CV,
    Action,
    Case,
    Job,
    Side,
    added,
    drop_in,
    encoded,
    estimator,
    make,
    on_table,
    predicting,
    searching,
)
from .classifiers import linear_svc, logistic
from .kernels import svc
from .lasso import lasso, lasso_cv
from .squares import ols, ridge

ONE_ROW, PROBABILITIES = predicting(rows=1, fit_rows=2000), predicting("predict_proba")
DECISIONS = predicting("decision_function", fit_rows=2000)


def predict(data: Source, name: str, action: Action, like: str = "sklearn", **params: Any) -> Case:
    return drop_in(data, name, OUTPUT, action, like, **params)


def saved(line: str, rows: int | None = None) -> Side:
    """`predict_proba` of a model file, on a data frame."""

    def side(data: Data) -> Job:
        command(line)(data.head(5000))()
        model, frame = make("dualfit.load", path=MODEL), data.x[:rows]
        return lambda: model.predict_proba(frame)

    return side


def frame_predict(rows: int | None) -> Case:
    peer = estimator(f"sklearn.{LOGISTIC}", on_table(predicting("predict_proba", rows)))
    return Case(census(30_000, 4), saved("fit --model logistic", rows), {"sklearn": peer}, OUTPUT)


def command_predict(data: Source) -> Case:
    """From a model file and a CSV file to a CSV file of classes.

    dualfit's time is that of its whole process. The peer's process has started and done its imports.
    """

    def ours(data: Data) -> Job:
        command("fit --model logistic")(data.head(5000))()
        new = write_table("new.csv", data.x, data.y)
        return lambda: run("predict", MODEL, new, "-o", "classes.csv")

    def peer(data: Data) -> Job:
        model, polars = encoded(make(f"sklearn.{LOGISTIC}")), import_module("polars")
        joblib.dump(model.fit(data.x[:5000], data.y[:5000]), "model.joblib")
        new = write_table("new.csv", data.x, data.y)

        def job() -> None:
            classes = joblib.load("model.joblib").predict(polars.read_csv(new).to_pandas())
            polars.DataFrame({"prediction": classes}).write_csv("classes.csv")

        return job

    def error(_: None, data: Data) -> float:
        return float(np.mean(pd.read_csv("classes.csv")["prediction"] != data.y))

    check = Check("error", error, 0.01, relative=False)
    return Case(data, ours, {"sklearn": peer}, check)


TINY = {
    "tiny-svc": svc(IRIS, "sklearn"),
    "tiny-svr": drop_in(DIABETES, "svm.SVR", C=100),
    "tiny-linear-svc": linear_svc(IRIS, "liblinear"),
    "tiny-logistic": logistic(IRIS, "newton-cholesky lbfgs"),
    "tiny-logistic-digits": logistic(DIGITS, "newton-cg lbfgs"),
    "tiny-ols": ols(DIABETES, "sklearn"),
    "tiny-ridge": ridge(DIABETES, like="sklearn"),
    "tiny-ridge-cv": drop_in(DIABETES, RIDGE_CV),
    "tiny-lasso": lasso(DIABETES, 0.01, "sklearn"),
    "tiny-lasso-cv": lasso_cv(DIABETES, 1e-3, "sklearn"),
    "tiny-grid-search": svc(CANCER, "sklearn", action=searching(C=[0.1, 1, 10], gamma=[0.01, 0.1])),
} | added(
    {
        "tiny-kernel-ridge": drop_in(DIABETES, "kernel_ridge.KernelRidge", kernel="rbf"),
        "tiny-lda": drop_in(CANCER, LDA),
        "tiny-naive-bayes": drop_in(IRIS, "naive_bayes.GaussianNB"),
    }
)

PREDICTION = {
    "predict-one-ridge": predict(DIAMONDS, RIDGE, ONE_ROW),
    "predict-one-logistic-sparse": predict(IMDB, LOGISTIC, ONE_ROW),
    "predict-one-softmax": predict(real("fashion10k", 500), LOGISTIC, ONE_ROW),
    "predict-one-svc-wide": predict(FASHION, "svm.SVC", ONE_ROW),
    "predict-one-svc": predict(ADULT, "svm.SVC", ONE_ROW),
    "predict-one-svc-sparse": predict(real("imdb", 500), "svm.SVC", ONE_ROW),
    "predict-one-frame": frame_predict(1),
    "predict-frame": frame_predict(None),
    "predict-ridge": predict(TALL, RIDGE, predicting()),
    "predict-ridge-fortran": predict(fortran(TALL), RIDGE, predicting()),
    "predict-ridge-f32": predict(single(TALL), RIDGE, predicting()),
    "predict-ridge-targets": predict(TARGETS, RIDGE, predicting(fit_rows=500)),
    "predict-logistic": predict(TALL_CLASSES, LOGISTIC, PROBABILITIES),
    "predict-logistic-sparse": predict(IMDB, LOGISTIC, PROBABILITIES),
    "predict-softmax": predict(FASHION, LOGISTIC, predicting("predict_proba", fit_rows=500)),
    "predict-softmax-sparse": predict(TOPICS, LOGISTIC, predicting("predict_proba", fit_rows=500)),
    "predict-svc-26-classes": predict(LETTER, "svm.SVC", DECISIONS),
    "predict-svc-sparse": predict(real("imdb", 1000), "svm.SVC", DECISIONS),
} | added(
    {
        "predict-command-small": command_predict(census(1000)),
        "predict-command": command_predict(census(30_000, 4)),
    }
)
