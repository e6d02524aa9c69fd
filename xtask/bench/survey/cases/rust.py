"""Calls of the Rust library, which `xtask/src/call.rs` makes and times."""

import json
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..checks import TEST_ERROR, TEST_SQUARES
from ..command import run
from ..data import IRIS, TALL, Data, gaussian, real
from ..runner import REPEAT_SECONDS
from ..sides import Case, Job, SelfTimed, Side, added
from .classifiers import logistic
from .kernels import svc
from .squares import ridge


class Call(SelfTimed):
    def predict(self, _test_rows: Any) -> np.ndarray:
        return np.array(self.printed["predictions"])


def call(line: str) -> Side:
    def side(data: Data) -> Job:
        for name in ("x", "y", "x_test"):
            np.asarray(getattr(data, name), "<f8").tofile(name)

        def job() -> Call:
            arguments = "call", f"--seconds={REPEAT_SECONDS}", *line.split()
            printed = json.loads(run(*arguments, program="DUALFIT_XTASK"))
            return Call(printed["seconds"], printed)

        return job

    return side


def libsvm(gamma: float) -> Side:
    """scikit-learn's binding, since checking the input takes its estimator longer than the fit."""

    def side(data: Data) -> Job:
        library, y = import_module("sklearn.svm._libsvm"), data.y.astype(float)
        library.set_verbosity_wrap(0)

        def job() -> Any:
            model = library.fit(data.x, y, C=1, gamma=gamma)
            return SimpleNamespace(predict=lambda x: library.predict(x, *model[:7], gamma=gamma))

        return job

    return side


CASES = added(
    {
        "rust-tiny-svc": Case(IRIS, call("svc --gamma 0.25"), {"libsvm": libsvm(0.25)}, TEST_ERROR),
        "rust-svc": svc(real("adult", 10_000), gamma=0.1)._replace(
            ours=call("svc --gamma 0.1"), check=TEST_ERROR
        ),
        "rust-logistic": logistic(gaussian(300_000, 30, classes=2), "sklearnex lbfgs")._replace(
            ours=call("logistic"), check=TEST_ERROR
        ),
        "rust-ridge": ridge(TALL)._replace(ours=call("ridge"), check=TEST_SQUARES),
    }
)
