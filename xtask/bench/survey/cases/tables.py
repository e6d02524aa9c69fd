"""Fits to raw data frames, and the default model."""

from typing import Any

from sklearn import compose, pipeline

from ..checks import TEST_ERROR, TEST_SCORE, Check
from ..data import Data, Source, census, converted, real, reviews
from ..sides import (
    LOGISTIC,
    Case,
    Job,
    Side,
    added,
    estimator,
    find,
    fitting,
    make,
    on_table,
    searching,
)


def frame_fit(**options: Any) -> Side:
    def side(data: Data) -> Job:
        fit, frame = find("dualfit.fit"), data.x.assign(target=data.y)
        return lambda: fit(frame, target="target", **options)

    return side


def frame_logistic(data: Source) -> Case:
    peers = {
        solver: estimator(f"sklearn.{LOGISTIC}", on_table(fitting), solver=solver)
        for solver in ("lbfgs", "newton-cholesky")
    }
    return Case(data, frame_fit(model="logistic"), peers, TEST_ERROR)


def text(data: Source) -> Case:
    def tf_idf(model: Any, data: Data) -> Job:
        words = make("sklearn.feature_extraction.text.TfidfVectorizer", sublinear_tf=True)
        columns = compose.make_column_transformer((words, "text"))
        return fitting(pipeline.make_pipeline(columns, model), data)

    peer = estimator(f"sklearn.{LOGISTIC}", tf_idf)
    return Case(data, frame_fit(model="logistic"), {"sklearn": peer}, TEST_ERROR)


def auto(data: Source, ours: Side, kind: str, check: Check) -> Case:
    """Against gradient boosting at its defaults, and with a small search."""
    name = f"sklearn.ensemble.HistGradientBoosting{kind}"
    search = searching(max_leaf_nodes=[4, 31], learning_rate=[0.05, 0.1])
    peers = {
        "boosting": estimator(name, random_state=0),
        "boosting-tuned": estimator(name, search, random_state=0),
    }
    return Case(data, ours, peers, check)


def auto_table(rows: int) -> Case:
    """Boosting takes text only as pandas' categories."""

    def categories(x: Any) -> Any:
        return x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))

    data = converted(census(rows), categories)
    return auto(data, frame_fit(model="auto"), "Classifier", TEST_ERROR)


CASES = added(
    {
        "frame-small": frame_logistic(census(1000)),
        "frame-large": frame_logistic(census(30_000, 4)),
        "text-small": text(reviews(1000)),
        "text-large": text(reviews(15_000)),
        "auto-table-small": auto_table(1000),
        "auto-table": auto_table(10_000),
        "auto-numbers": auto(
            real("diamonds", 4000), estimator("dualfit.AutoRegressor"), "Regressor", TEST_SCORE
        ),
    }
)
