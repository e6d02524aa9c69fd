"""A penalty for each column, against NumPy's ridge, scikit-learn's lasso and SciPy's minimiser."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from sklearn import config_context, linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from dualfit import MultiPenaltyCV


def sample(n, d, seed=0):
    """Two columns matter. All lie away from 0, and the rows have weights."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    y = 2 * X[:, 0] - X[:, 1] + 1.5 * random.normal(size=n)
    return X + 5, y + 10, random.integers(0, 4, n).astype(float)


def ridge(X, y, weights, alphas, intercept=True):
    shares = weights / weights.sum()
    centre, mean = intercept * shares @ X, intercept * shares @ y
    weighted = (X - centre).T * shares
    w = np.linalg.solve(weighted @ (X - centre) + np.diag(alphas), weighted @ (y - mean))
    return w, mean - centre @ w


def lasso(X, y, weights, alphas):
    model = linear_model.Lasso(1, tol=1e-13, max_iter=10**5).fit(X / alphas, y, weights)
    return model.coef_ / alphas, model.intercept_


def cross_error(fit, X, y, weights, *settings):
    total = 0
    for train, test in KFold().split(X):
        w, b = fit(X[train], y[train], weights[train], *settings)
        total += weights[test] @ (X[test] @ w + b - y[test]) ** 2
    return total / weights.sum()


# Long data are condensed to their moments, and short data are not.
@pytest.mark.parametrize(("n", "d"), [(50, 8), (20, 12)])
@pytest.mark.parametrize("intercept", [True, False])
def test_ridges_penalties_minimise_the_stated_objective(n, d, intercept):
    X, y, weights = data = sample(n, d)
    model = MultiPenaltyCV(fit_intercept=intercept, spread=1.5).fit(*data)

    def error(theta):
        return cross_error(ridge, *data, model.shared_alpha_ * np.exp(theta), intercept)

    def objective(theta):
        return weights.sum() / 2 * np.log(error(theta)) + theta @ theta / (2 * 1.5**2)

    theta, zero = np.log(model.alpha_ / model.shared_alpha_), np.zeros(d)
    assert_allclose(model.mse_path_[[0, -1]], [error(zero), error(theta)], rtol=1e-8)
    assert error(zero) <= min(error(zero + step * np.log(10) / 3) for step in (-1, 1))
    least = minimize(objective, theta).fun
    assert objective(theta) - least < 0.01 and objective(zero) - least > 0.1
    w, b = ridge(X, y, weights, model.alpha_, intercept)
    assert_allclose([*model.coef_, model.intercept_], [*w, b], atol=1e-8)
    primal = np.average((X @ w + b - y) ** 2, weights=weights) / 2 + model.alpha_ @ w**2 / 2
    assert_allclose([model.certificate_.primal, model.certificate_.dual], primal, rtol=1e-6)


@pytest.mark.parametrize(("n", "d"), [(200, 8), (40, 30)])
def test_the_lassos_penalties_lower_its_error(n, d):
    data = sample(n, d)
    model = MultiPenaltyCV(l1_ratio=1, gap=1e-12).fit(*data)
    first, last = (cross_error(lasso, *data, a) for a in (model.shared_alpha_, model.alpha_))
    assert_allclose(model.mse_path_[[0, -1]], [first, last], rtol=1e-4)
    assert last < first
    assert_allclose(model.coef_, lasso(*data, model.alpha_)[0], atol=1e-5)


def test_new_rows_are_predicted_better_than_under_one_penalty():
    (X, y, _), (new, truth, _) = sample(100, 40), sample(2000, 40, seed=1)
    single = linear_model.RidgeCV(np.geomspace(1e-2, 1e4, 30))
    one, many = (
        make_pipeline(StandardScaler(), last).fit(X, y).score(new, truth)
        for last in (single, MultiPenaltyCV())
    )
    assert many > one + 0.03


def test_blocks_share_a_penalty_and_free_columns_have_none():
    X, y, weights = data = sample(80, 6)
    model = MultiPenaltyCV(spread=2, feature_blocks=list("ssnnnn"), unpenalised=["f"])
    alphas = model.fit(pd.DataFrame(X, columns=list("abcdef")), y, weights).alpha_
    assert alphas[0] == alphas[1] < alphas[2] == alphas[3] == alphas[4] and alphas[5] == 0

    def objective(theta):
        each = np.repeat([*model.shared_alpha_ * np.exp(theta), 0], [2, 3, 1])
        return weights.sum() / 2 * np.log(cross_error(ridge, *data, each)) + theta @ theta / 8

    expected = model.shared_alpha_ * np.exp(minimize(objective, [0, 0]).x)
    assert_allclose(alphas[[0, 2]], expected, rtol=0.02)


def test_the_form_of_the_rows_the_memory_and_the_threads_change_nothing():
    X, y, _ = sample(300, 20)
    expected = MultiPenaltyCV(cv=20).fit(X, y).alpha_
    assert_allclose(MultiPenaltyCV(cv=20).fit(sparse.csc_array(X), y).alpha_, expected, rtol=1e-5)
    # These folds take more than half of the memory, so are made anew at each use.
    assert_allclose(MultiPenaltyCV(cv=20, cache_size=0.2).fit(X, y).alpha_, expected, rtol=1e-5)
    with threadpool_limits(1):
        assert_array_equal(MultiPenaltyCV(cv=20).fit(X, y).alpha_, expected)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_exact_and_constant_targets_are_met(l1_ratio):
    X = sample(100, 4)[0]
    X = np.column_stack([X, X[:, 0], np.full(100, 0.1)])
    for y in X[:, 0] - X[:, 1], np.full(100, 0.3):
        assert_allclose(MultiPenaltyCV(l1_ratio=l1_ratio).fit(X, y).predict(X), y, atol=1e-4)


def test_groups_reach_the_splitter():
    (X, y, _), groups = sample(60, 3), np.arange(60) % 7
    expected = MultiPenaltyCV(cv=GroupKFold(3).split(X, y, groups)).fit(X, y).alpha_
    with config_context(enable_metadata_routing=True):
        assert_array_equal(
            MultiPenaltyCV(cv=GroupKFold(3)).fit(X, y, groups=groups).alpha_, expected
        )


def test_a_search_that_is_cut_short_warns_and_still_certifies_its_model():
    with pytest.warns(ConvergenceWarning, match="iteration-limit"):
        model = MultiPenaltyCV(max_iter=2).fit(*sample(100, 10))
    assert (model.n_iter_, len(model.mse_path_), model.certificate_.status) == (2, 3, "optimal")
    with pytest.raises(TimeoutError):
        MultiPenaltyCV(time_limit=0).fit(*sample(100, 10))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spread": 0}, "spread must be a finite number above 0, not 0"),
        ({"spread": np.inf}, "spread must be a finite number above 0, not inf"),
        ({"l1_ratio": 2}, "l1_ratio == 2, must be <= 1"),
        ({"feature_blocks": [0, 1]}, "feature_blocks must have one value for each of the 3"),
        ({"unpenalised": [3]}, "unpenalised: X has no column 3"),
        ({"cv": [(np.arange(0), np.arange(9))]}, "every fold must train on some weight"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        MultiPenaltyCV(**options).fit(*sample(30, 3))
