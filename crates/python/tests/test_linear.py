"""What the linear estimators take beyond scikit-learn's, against the conditions for an optimum."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pytest
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import dualfit
from dualfit import PoissonRegressor, TweedieRegressor

RANDOM = np.random.default_rng(0)
N = 150
X = RANDOM.normal(size=(N, 6))
FRAME = pd.DataFrame(X, columns=list("abcdef"))
AMOUNTS = RANDOM.gamma(3, np.exp(X @ [0.6, -0.5, 0.3, -0.2, 0, 0]) / 3)
SIGNS = np.where(AMOUNTS > 1, 1, -1)
TIMES = RANDOM.uniform(0.5, 4, N)

#: Estimators of a smooth mean loss plus ALPHA times a penalty, each with its target and the slope
#: of its loss in f.
ALPHA = 0.1
C = 1 / (N * ALPHA)
SMOOTH: dict[str, tuple[Any, Any, Callable[[Any, Any], Any]]] = {
    "squares": (TweedieRegressor(alpha=ALPHA), AMOUNTS, lambda y, f: f - y),
    "poisson": (PoissonRegressor(alpha=ALPHA), AMOUNTS, lambda y, f: np.exp(f) - y),
    "gamma": (dualfit.GammaRegressor(alpha=ALPHA), AMOUNTS, lambda y, f: 1 - y / np.exp(f)),
    "tweedie": (
        TweedieRegressor(power=1.5, alpha=ALPHA),
        AMOUNTS,
        lambda y, f: np.exp(f / 2) - y / np.exp(f / 2),
    ),
    "huber": (
        dualfit.HuberRegressor(delta=0.7, alpha=ALPHA),
        AMOUNTS,
        lambda y, f: np.clip(f - y, -0.7, 0.7),
    ),
    "logistic": (dualfit.LogisticRegression(C=C), SIGNS, lambda y, f: -y * expit(-y * f)),
    "svc": (
        dualfit.LinearSVC("elasticnet", C=C, l1_ratio=0),
        SIGNS,
        lambda y, f: -2 * y * np.maximum(0, 1 - y * f),
    ),
    "svr": (
        dualfit.LinearSVR(
            C=C, loss="squared_epsilon_insensitive", penalty="elasticnet", l1_ratio=0
        ),
        AMOUNTS,
        lambda y, f: 2 * (f - y),
    ),
}


def descend(name: str, **settings: Any) -> tuple[Any, Any]:
    """The fit's coefficients w, and w less the loss's gradient.

    At the optimum, the penalty's proximal step takes the second back to the first.
    """
    estimator, y, slope = SMOOTH[name]
    model = clone(estimator).set_params(gap=1e-12, **settings).fit(FRAME, y)
    w = model.coef_.ravel()
    slopes = slope(y, X @ w + model.intercept_)
    assert abs(slopes.mean()) < 1e-5
    return w, w - X.T @ slopes / N


@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize("l1_ratio", [0, 0.4, 1])
def test_any_loss_takes_an_elastic_net_bounds_and_free_columns(name: str, l1_ratio: float) -> None:
    bounds = {"a": (None, 0.1), 1: (-0.05, None), -1: (0.2, 0.3)}
    w, step = descend(name, l1_ratio=l1_ratio, bounds=bounds, unpenalised=["c", 4])
    alphas = ALPHA * np.array([1, 1, 0, 1, 0, 1])
    shrunk = np.sign(step) * np.maximum(0, abs(step) - alphas * l1_ratio)
    lower, upper = [-9, -0.05, -9, -9, -9, 0.2], [0.1, 9, 9, 9, 9, 0.3]
    assert_allclose(w, np.clip(shrunk / (1 + alphas * (1 - l1_ratio)), lower, upper), atol=1e-5)


@pytest.mark.parametrize("name", SMOOTH)
def test_any_loss_takes_groups(name: str) -> None:
    labels = np.array(list("xyxyzz"))
    w, step = descend(name, feature_groups=labels)
    for group in (labels == label for label in "xyz"):
        share = 1 - ALPHA * np.sqrt(group.sum()) / np.linalg.norm(step[group])
        assert_allclose(w[group], max(0, share) * step[group], atol=1e-5)


def test_the_group_lasso_of_orthogonal_columns_shrinks_each_group() -> None:
    rows = np.linalg.qr(X - X.mean(axis=0))[0] * np.sqrt(N)
    model = dualfit.Lasso(1, feature_groups=[7, 7, 7, 7, 2, 2], gap=1e-12)
    model.fit(rows, rows @ [2, -2, 2, 2, 1, 0.5])
    assert_allclose(model.coef_[:4], [1, -1, 1, 1], atol=1e-5)
    assert_array_equal(model.coef_[4:], 0)


@pytest.mark.parametrize(
    "bounds",
    [(0, None), ([0] * 6, np.inf), (np.zeros(6), [None] * 6), dict.fromkeys("abcdef", (0, None))],
    ids=str,
)
def test_every_form_of_bounds_gives_the_same_model(bounds: Any) -> None:
    y = np.column_stack([AMOUNTS, -AMOUNTS])
    expected = sklearn.linear_model.LinearRegression(positive=True).fit(X, y).coef_
    model = dualfit.LinearRegression(bounds=bounds, gap=1e-12).fit(FRAME, y)
    assert_allclose(model.coef_, expected, atol=1e-5)


@pytest.mark.parametrize("free", ["b", 1, [-5], np.arange(6) == 1, FRAME.columns[1:2]], ids=str)
def test_every_form_of_unpenalised_gives_the_same_model(free: Any) -> None:
    penalty = np.diag([50, 0, 50, 50, 50, 50])
    expected = np.linalg.solve(X.T @ X + penalty, X.T @ AMOUNTS)
    model = dualfit.Ridge(50, fit_intercept=False, unpenalised=free).fit(FRAME, AMOUNTS)
    assert_allclose(model.coef_, expected, atol=1e-6)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_the_folds_of_ridge_keep_its_bounds(scoring: str | None) -> None:
    settings: dict[str, Any] = {"bounds": {"b": (0, 1)}, "unpenalised": ["a"], "gap": 1e-12}
    model = dualfit.RidgeCV([30], cv=3, scoring=scoring, **settings).fit(FRAME, AMOUNTS)
    scores = cross_val_score(dualfit.Ridge(30, **settings), FRAME, AMOUNTS, cv=3, scoring=scoring)
    assert model.best_score_ == pytest.approx(scores.mean(), rel=1e-5)


def test_the_folds_of_the_lasso_keep_its_groups() -> None:
    settings: dict[str, Any] = {"feature_groups": list("xyxyzz"), "gap": 1e-12}
    model = dualfit.LassoCV(alphas=4, cv=3, **settings).fit(X, AMOUNTS)
    lasso = dualfit.Lasso(model.alphas_[1], **settings)
    errors = -cross_val_score(lasso, X, AMOUNTS, cv=3, scoring="neg_mean_squared_error")
    assert_allclose(model.mse_path_[1], errors, rtol=1e-5)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_an_exposure_is_a_rate_with_a_weight(power: float) -> None:
    weights = TIMES ** (2 - power)
    settings: dict[str, Any] = {"power": power, "alpha": 0, "tol": 1e-10}
    rates = sklearn.linear_model.TweedieRegressor(**settings).fit(X, AMOUNTS, weights)
    model = TweedieRegressor(**settings).fit(X, AMOUNTS * TIMES, exposure=TIMES)
    assert_allclose(model.predict(X), rates.predict(X), rtol=1e-4)
    assert_allclose(model.predict(X, TIMES), TIMES * rates.predict(X), rtol=1e-4)
    score = model.score(X, AMOUNTS * TIMES, exposure=TIMES)
    assert score == pytest.approx(rates.score(X, AMOUNTS, weights), rel=1e-5)


def test_a_search_routes_the_exposure_to_fits_and_scores() -> None:
    y, (training, test) = AMOUNTS * TIMES, next(KFold(3).split(X))
    with config_context(enable_metadata_routing=True):
        model = PoissonRegressor().set_fit_request(exposure=True).set_score_request(exposure=True)
        search = GridSearchCV(model, {"alpha": [1]}, cv=[(training, test)])
        search.fit(X, y, exposure=TIMES)
    model.fit(X[training], y[training], exposure=TIMES[training])
    assert search.best_score_ == pytest.approx(model.score(X[test], y[test], exposure=TIMES[test]))


def test_a_value_outside_the_losss_domain_is_refused_by_its_row() -> None:
    bad = np.where(np.arange(N) == 41, -1, AMOUNTS)
    with pytest.raises(ValueError, match="target of row 41"):
        PoissonRegressor().fit(X, bad)
    with pytest.raises(ValueError, match="row 41.*exposure"):
        PoissonRegressor().fit(X, AMOUNTS, exposure=bad)
    with pytest.raises(ValueError, match="needs the log link"):
        TweedieRegressor().fit(X, AMOUNTS, exposure=TIMES)


def test_a_level_with_only_zeros_has_no_optimum_without_a_penalty() -> None:
    level = np.arange(N) < 10
    rows, counts = np.column_stack([X, level]), np.where(level, 0, np.ceil(AMOUNTS))
    with pytest.raises(ValueError, match="separated along column 6"):
        PoissonRegressor(alpha=0).fit(rows, counts)
    assert PoissonRegressor().fit(rows, counts).coef_[-1] < 0


@pytest.mark.parametrize("name", [name for name in SMOOTH if name != "squares"])
def test_a_warm_start_begins_at_the_last_fit(name: str) -> None:
    estimator, y, _ = SMOOTH[name]
    model = clone(estimator).set_params(warm_start=True, gap=1e-9)
    expected = model.fit(X, y).coef_
    assert_allclose(model.set_params(max_iter=0, gap=1e-6).fit(X, y).coef_, expected, atol=1e-4)
