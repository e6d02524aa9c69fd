"""Peers for linear models that do not follow scikit-learn's interface or its objectives."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .data import Data
from .sides import Job, Side, fitting, make

ADELIE = {"early_exit": False, "progress_bar": False}


class Plane(NamedTuple):
    coef_: np.ndarray
    intercept_: Any


def liblinear(flags: str) -> Side:
    """LIBLINEAR's own package, on two classes. Converting the data to its format is not timed."""

    def side(data: Data) -> Job:
        library = import_module("liblinear.liblinearutil")
        problem = library.problem(np.where(data.y > 0, 1, -1), sp.csr_matrix(data.x))
        problem.set_bias(1)

        def job() -> Plane:
            model = library.train(problem, f"-q -B 1 {flags}")
            w = np.ctypeslib.as_array(model.w, (model.nr_feature + 1,)) * model.get_labels()[0]
            return Plane(np.pad(w[:-1], (0, data.x.shape[1] + 1 - len(w))), w[-1])

        return job

    return side


def adelie_matrix(x: Any) -> Any:
    if sp.issparse(x):
        return import_module("adelie").matrix.sparse(x.tocsc())
    return np.asfortranarray(x)


def adelie(family: str, strength: Callable[[int], float], l1_ratio: float) -> Side:
    """glmnet's method, at a penalty that may depend on the number of rows."""

    def side(data: Data) -> Job:
        library = import_module("adelie")
        y = (data.y > 0 if family == "binomial" else data.y).astype(float)
        settings = {"alpha": l1_ratio, "lmda_path": np.array([strength(len(y))])}

        def job() -> Plane:
            x, loss = adelie_matrix(data.x), getattr(library.glm, family)(y)
            state = library.grpnet(x, loss, **ADELIE, **settings)
            return Plane(state.betas[-1].toarray(), state.intercepts[-1])

        return job

    return side


def adelie_cv(eps: float) -> Side:
    """Five folds of 100 penalties, and the refit."""

    def side(data: Data) -> Job:
        library = import_module("adelie")

        def job() -> Any:
            x, loss = adelie_matrix(data.x), library.glm.gaussian(data.y)
            folds = library.cv_grpnet(x, loss, min_ratio=eps, seed=0, **ADELIE)
            state = library.grpnet(x, loss, lmda_path=folds.lmdas[: folds.best_idx + 1], **ADELIE)
            model = make("sklearn.linear_model.LinearRegression")
            model.coef_, model.intercept_ = state.betas[-1].toarray()[0], state.intercepts[-1]
            return model

        return job

    return side


def per_row(path: str, c: float, **params: Any) -> Side:
    """A logistic regression whose penalty is stated against the mean loss, on labels 0 and 1."""

    def side(data: Data) -> Job:
        model = make(path, alpha=1 / (c * len(data.y)), **params)
        return fitting(model, replace(data, y=(data.y > 0).astype(float)))

    return side
