"""Reading tables, and saving, loading and exporting models."""

from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn import datasets

from ..checks import ROWS_READ, TEST_ERROR, TEST_SQUARES
from ..command import MODEL, command, write_table
from ..data import Data, Source, census, gaussian, real
from ..sides import (
    RIDGE,
    Case,
    Job,
    Side,
    added,
    estimator,
    find,
    make,
    pickling,
    reloading,
)
from .kernels import svc


def reading(data: Source, file: str, *readers: str) -> Case:
    """dualfit's time includes finding the columns' types, and leaves out the fit that follows."""

    def peer(reader: str) -> Side:
        def side(data: Data) -> Job:
            read, path = find(reader), write_table(file, data.x, data.y)
            return lambda: read(path)

        return side

    ours = command("fit --model ridge --iteration-limit 1", "read_seconds", file)
    return Case(data, ours, {name.rpartition(".")[0]: peer(name) for name in readers}, ROWS_READ)


def csv(data: Source, file: str = "train.csv") -> Case:
    return reading(data, file, "polars.read_csv", "pyarrow.csv.read_csv")


def libsvm(data: Source) -> Case:
    def peer(data: Data) -> Job:
        path = write_table("train.svm", data.x, data.y)
        return lambda: datasets.load_svmlight_file(path)[1]

    return reading(data, "train.svm")._replace(peers={"sklearn": peer})


def loading(data: Data) -> Job:
    command("fit --scale none --model svc")(data)()
    return lambda: make("dualfit.load", path=MODEL)


def saving(data: Source) -> Case:
    """Each job gives the function that opens its file, for the check."""

    def ours(data: Data) -> Job:
        model = loading(data)()

        def job() -> Job:
            model.save("copy.json")
            return lambda: make("dualfit.load", path="copy.json")

        return job

    def dumping(model: Any, data: Data) -> Job:
        model.fit(data.x, data.y)

        def job() -> Job:
            joblib.dump(model, "copy.joblib")
            return lambda: joblib.load("copy.joblib")

        return job

    check = TEST_ERROR._replace(loss=lambda load, data: TEST_ERROR.loss(load(), data))
    return Case(data, ours, {"joblib": estimator("sklearn.svm.SVC", dumping)}, check)


def onnx(data: Source, name: str) -> Case:
    """From a fitted regressor to a file, which onnxruntime then runs for the check."""
    path = Path("model.onnx")

    def ours(model: Any, data: Data) -> Job:
        model.fit(data.x, data.y)
        return lambda: find("dualfit.export_onnx")(model, path)

    def skl2onnx(model: Any, data: Data) -> Job:
        model.fit(data.x, data.y)
        convert, row = find("skl2onnx.to_onnx"), data.x[:1].astype("f4")
        return lambda: path.write_bytes(convert(model, row).SerializeToString())

    def loss(_: Any, data: Data) -> float:
        session = find("onnxruntime.InferenceSession")(path)
        (given,) = session.get_inputs()
        x = data.x_test.astype("f8" if given.type == "tensor(double)" else "f4")
        return float(np.square(session.run(None, {given.name: x})[0].ravel() - data.y_test).mean())

    peers = {"skl2onnx": estimator(f"sklearn.{name}", skl2onnx)}
    return Case(data, estimator(f"dualfit.{name}", ours), peers, TEST_SQUARES._replace(loss=loss))


TABLES = {
    "csv-floats": csv(gaussian(250_000, 20)),
    "csv-categories": csv(census(30_000, 15)),
} | added(
    {
        "csv-gzip": csv(census(30_000, 8), "train.csv.gz"),
        "parquet-floats": reading(
            gaussian(250_000, 20),
            "train.parquet",
            "polars.read_parquet",
            "pyarrow.parquet.read_table",
        ),
        "parquet-categories": reading(
            census(30_000, 15), "train.parquet", "polars.read_parquet", "pyarrow.parquet.read_table"
        ),
        "libsvm-sparse": libsvm(real("imdb", 5000)),
        "excel": reading(census(5000), "train.xlsx", "polars.read_excel"),
    }
)

IMAGES = real("fashion10k", 4000, 300)
MODELS = {
    "model-pickle": svc(IMAGES, "sklearn", action=pickling),
    "model-load": Case(
        IMAGES, loading, {"joblib": estimator("sklearn.svm.SVC", reloading)}, TEST_ERROR
    ),
} | added(
    {
        "model-save": saving(IMAGES),
        "onnx-ridge": onnx(real("diamonds", 4000), RIDGE),
        "onnx-svr": onnx(real("shirt", 2000, 300), "svm.SVR"),
    }
)
