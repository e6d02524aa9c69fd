"""What `tol` asks for, and what `float32` rows get."""

import pickle

import numpy as np
import pytest
import sklearn.linear_model
import sklearn.svm
from numpy.testing import assert_allclose
from scipy import sparse

import dualfit

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 5))
AMOUNTS = np.exp(X[:, 0] / 2 + RANDOM.normal(size=120) / 3)
CLASSES = 1 + (AMOUNTS > 1)
SHARES = RANDOM.dirichlet(np.ones(4), 120)


@pytest.mark.parametrize("name", ["LogisticRegression", "PoissonRegressor", "GammaRegressor"])
def test_the_error_in_the_coefficients_falls_with_tol(name):
    peer = getattr(sklearn.linear_model, name)(solver="newton-cholesky", tol=1e-13)
    exact, tols = peer.fit(X, CLASSES).coef_, 10.0 ** -np.arange(2, 15)
    fits = [getattr(dualfit, name)(tol=tol).fit(X, CLASSES) for tol in tols]
    errors = np.array([abs(fit.coef_ - exact).max() for fit in fits])
    assert (np.diff(errors) < 1e-12).all()
    assert (errors < np.maximum(30 * tols, 2e-6)).all()


@pytest.mark.parametrize(
    "name",
    [
        "LinearRegression",
        "Ridge",
        "RidgeCV",
        "RidgeClassifier",
        "Lasso",
        "LogisticRegression",
        "PoissonRegressor",
        "HuberRegressor",
        "QuantileRegressor",
        "LinearSVC",
    ],
)
def test_results_have_the_types_of_scikit_learns(name):
    rows = X.astype(np.float32)
    peer = getattr(sklearn.linear_model, name, None) or getattr(sklearn.svm, name)
    ours, theirs = getattr(dualfit, name)().fit(rows, CLASSES), peer().fit(rows, CLASSES)
    for attribute in "coef_", "intercept_":
        own, other = getattr(ours, attribute), getattr(theirs, attribute)
        assert (type(own), own.dtype, own.shape) == (type(other), other.dtype, other.shape)
    for method in "predict", "predict_proba", "predict_log_proba", "decision_function":
        for given in (rows, X) if hasattr(theirs, method) else ():
            assert getattr(ours, method)(given).dtype == getattr(theirs, method)(given).dtype


def test_a_target_with_more_digits_than_float32_keeps_them():
    rows = X.astype(np.float32)
    y = 1e9 + rows[:, 0].astype(np.float64)
    assert_allclose(dualfit.LinearRegression().fit(rows, y).predict(rows), y, rtol=1e-14)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "rows",
    [SHARES, np.c_[X, 1e3 * (X[:, 0] + X[:, 1])], X[:20, :3] @ RANDOM.normal(size=(3, 40))],
    ids=["shares", "sum", "wide"],
)
def test_the_rounding_of_float32_is_not_a_feature(rows, form):
    y, centred = AMOUNTS[: len(rows)], rows - rows.mean(axis=0)
    w, _, rank, _ = np.linalg.lstsq(centred, y - y.mean(), rcond=1e-10)
    model = dualfit.LinearRegression().fit(form(rows.astype(np.float32)), y)
    assert model.rank_ == rank
    assert_allclose(model.coef_, w, atol=1e-4)


def test_nor_is_it_for_other_losses_or_in_a_summary():
    rows, model = SHARES.astype(np.float32), dualfit.PoissonRegressor(alpha=0, gap=1e-10)
    exact = sklearn.linear_model.PoissonRegressor(alpha=0, tol=1e-10).fit(SHARES[:, 1:], AMOUNTS)
    assert_allclose(model.fit(rows, AMOUNTS).predict(SHARES), exact.predict(SHARES[:, 1:]), 1e-4)
    assert np.isnan(model.summary(rows, AMOUNTS).bse[1:]).all()


def test_float32_columns_that_nearly_agree_are_still_told_apart():
    rows = np.c_[X[:, 0], X[:, 0] + 1e-4 * X[:, 1]].astype(np.float32)
    model = dualfit.LinearRegression().fit(rows, X[:, 1])
    assert_allclose(model.coef_, [-1e4, 1e4], rtol=1e-3)


def test_a_float32_gram_matrix_may_have_lost_digits_to_cancellation():
    rows = (X + 5).astype(np.float32)
    squares = (rows * rows).sum(axis=1)
    gram = np.exp(-0.3 * (squares[:, None] - 2 * rows @ rows.T + squares))
    assert abs(gram - gram.T).max() > 1e-6
    ours, theirs = (p.SVC(kernel="precomputed").fit(gram, CLASSES) for p in (dualfit, sklearn.svm))
    assert ours.certificate_.status == "optimal"
    assert_allclose(ours.decision_function(gram), theirs.decision_function(gram), atol=5e-3)
    gram[3, 7] += 0.01
    with pytest.raises(ValueError, match="not symmetric"):
        ours.fit(gram, CLASSES)


@pytest.mark.parametrize("intercept", [False, True])
def test_singular_values_are_those_of_the_fit_and_a_pickle_holds_no_rows(intercept):
    rows = X.copy()
    ours, theirs = (
        package.LinearRegression(fit_intercept=intercept).fit(rows, AMOUNTS, CLASSES)
        for package in (dualfit, sklearn.linear_model)
    )
    rows[:] = 0
    saved = pickle.dumps(ours)
    assert X[0].tobytes() not in saved
    assert_allclose(pickle.loads(saved).singular_, theirs.singular_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1e-3, 1e-2, 0.1, 1])
@pytest.mark.parametrize("name", ["Ridge", "LogisticRegression", "PoissonRegressor"])
def test_the_certificate_holds_for_the_coefficients_that_are_shown(name, offset, form):
    rows = (X[:, :2] * [0.01, 1e3] + offset * np.array([2000, 1.7e9])).astype(np.float32)
    y = CLASSES if name == "LogisticRegression" else np.exp(X[:, 0] + X[:, 1] + X[:, 2] / 10)
    model = getattr(dualfit, name)().fit(form(rows), y)
    w = model.coef_.ravel().astype(float)
    f = rows @ w + model.intercept_
    primal = {
        "Ridge": lambda: np.sum((y - f) ** 2) + w @ w,
        "LogisticRegression": lambda: np.logaddexp(0, (3 - 2 * y) * f).sum() + w @ w / 2,
        "PoissonRegressor": lambda: np.mean(y * (np.log(y) - f - 1) + np.exp(f)) + w @ w / 2,
    }[name]()
    assert primal == pytest.approx(model.certificate_.primal, rel=1e-6)
    assert offset or model.coef_.dtype == np.float32


def test_rows_of_no_weight_have_no_say_in_the_type():
    weights = (np.arange(len(X)) < 40) * 2.0
    rows = (X * np.where(weights > 0, 1, 1e9)[:, np.newaxis]).astype(np.float32)
    assert dualfit.Ridge().fit(rows, AMOUNTS, weights).coef_.dtype == np.float32


def test_rounding_carries_no_coefficient_over_its_bound():
    model = dualfit.Ridge(bounds=(None, 0.1)).fit(X.astype(np.float32), AMOUNTS)
    assert float(model.coef_.max()) == 0.1
