"""Other losses, penalties and bounds, and standard errors."""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn import metrics

from ..checks import (
    OUTPUT,
    Check,
    linear_values,
    penalty,
    ridge_objective,
    squared_error,
)
from ..data import (
    DIABETES,
    DIAMONDS,
    IMDB,
    SPARSE_TALL,
    TALL,
    WIDE,
    Data,
    Source,
    gaussian,
    unit_alpha,
    with_noise,
)
from ..peers import Plane, adelie
from ..sides import (
    LASSO,
    LOGISTIC,
    OLS,
    Case,
    Job,
    added,
    among,
    drop_in,
    estimator,
    fitting,
    make,
)


def tweedie(data: Source, power: float, peers: str, alpha: float, l1_ratio: float = 0) -> Case:
    def loss(model: Any, data: Data) -> float:
        mean = np.exp(linear_values(model, data.x)[:, 0])
        deviance = metrics.mean_tweedie_deviance(data.y, mean, power=power)
        return float(deviance / 2 + alpha * penalty(model, l1_ratio))

    name = "linear_model.TweedieRegressor"
    params: dict[str, Any] = {"power": power, "alpha": alpha}
    known = {
        solver: estimator(f"sklearn.{name}", solver=solver, max_iter=1000, **params)
        for solver in ("lbfgs", "newton-cholesky")
    } | {
        "glum": estimator(
            "glum.GeneralizedLinearRegressor",
            family=f"tweedie({power})",
            link="log",
            alpha=alpha,
            l1_ratio=l1_ratio,
        ),
        "adelie": adelie("poisson", lambda _: alpha, l1_ratio),
    }
    ours = estimator(f"dualfit.{name}", l1_ratio=l1_ratio, **params)
    return Case(with_noise(data, power), ours, among(known, peers), Check("objective", loss))


def quantile(data: Source, level: float, alpha: float) -> Case:
    def loss(model: Any, data: Data) -> float:
        r = data.y - linear_values(model, data.x)[:, 0]
        return float(np.maximum(level * r, (level - 1) * r).mean() + alpha * penalty(model, 1))

    def reweighted(data: Data) -> Job:
        library = import_module("statsmodels.api")

        def job() -> Plane:
            w = library.QuantReg(data.y, library.add_constant(data.x)).fit(level).params
            return Plane(w[1:], w[0])

        return job

    more, check = {} if alpha else {"statsmodels": reweighted}, Check("objective", loss)
    return drop_in(
        data, "linear_model.QuantileRegressor", check, more=more, quantile=level, alpha=alpha
    )


def group_lasso(data: Source, size: int, alpha: float) -> Case:
    """Groups of `size` columns in a row. The peers do not weigh a group by the root of its size."""

    def loss(model: Any, data: Data) -> float:
        norms = np.linalg.norm(np.reshape(model.coef_, (-1, size)), axis=1)
        return squared_error(model, data) / (2 * len(data.y)) + alpha * size**0.5 * norms.sum()

    def ours(data: Data) -> Job:
        groups = np.arange(data.x.shape[1]) // size
        return fitting(make(f"dualfit.{LASSO}", alpha=alpha, feature_groups=groups), data)

    peers = {
        name: estimator(f"{name}.GroupLasso", groups=size, alpha=alpha * size**0.5)
        for name in ("celer", "skglm")
    }
    return Case(unit_alpha(data), ours, peers, Check("objective", loss))


def errors(data: Source, name: str, peer: str, kind: str, **params: Any) -> Case:
    """A fit and its standard errors, against the class `peer` of statsmodels."""

    def clusters(data: Data) -> np.ndarray:
        return np.arange(len(data.y)) // 20

    def ours(data: Data) -> Job:
        model = make(f"dualfit.{name}", **params)
        asked = {"clusters": clusters(data)} if kind == "cluster" else {"errors": kind}
        return lambda: model.fit(data.x, data.y).summary(data.x, data.y, **asked).bse

    def statsmodels(data: Data) -> Job:
        library = import_module("statsmodels.api")
        asked: dict[str, Any] = {} if kind == "classical" else {"cov_type": kind}
        asked |= {"cov_kwds": {"groups": clusters(data)}} if kind == "cluster" else {}
        return lambda: getattr(library, peer)(data.y, library.add_constant(data.x)).fit(**asked).bse

    check = OUTPUT._replace(name="size of the errors", tolerance=1e-3)
    return Case(data, ours, {"statsmodels": statsmodels}, check)


CASES = {
    "glm-poisson-tall": tweedie(TALL, 1, "glum newton-cholesky lbfgs", 1e-4),
    "glm-poisson-sparse": tweedie(SPARSE_TALL, 1, "glum lbfgs", 1e-4),
    "glm-poisson-l1-tall": tweedie(gaussian(100_000, 200), 1, "glum adelie", 0.01, 1),
    "glm-poisson-l1-wide": tweedie(WIDE, 1, "adelie", 0.15, 1),
    "glm-gamma": tweedie(DIAMONDS, 2, "glum newton-cholesky lbfgs", 1e-4),
    "glm-tweedie-net": tweedie(SPARSE_TALL, 1.5, "glum", 1e-3, 0.5),
    "glm-quantile": quantile(DIAMONDS, 0.9, 0),
    "glm-quantile-l1": quantile(gaussian(2000, 300), 0.5, 0.02),
    "glm-huber": drop_in(gaussian(200_000, 50), "linear_model.HuberRegressor"),
    "glm-non-negative": drop_in(gaussian(10_000, 500, 0.9), OLS, ridge_objective(0), positive=True),
    "glm-group-lasso": group_lasso(WIDE, 10, 0.1),
    "glm-svc-l1": drop_in(IMDB, "svm.LinearSVC", penalty="l1"),
}

ERRORS = added(
    {
        "errors-tiny-ols": errors(DIABETES, OLS, "OLS", "classical"),
        "errors-ols-hc3": errors(gaussian(200_000, 30), OLS, "OLS", "HC3"),
        "errors-logistic": errors(
            gaussian(200_000, 30, classes=2), LOGISTIC, "Logit", "classical", C=np.inf
        ),
        "errors-poisson-clusters": errors(
            with_noise(gaussian(100_000, 30), 1), "PoissonRegressor", "Poisson", "cluster", alpha=0
        ),
    }
)
