"""Dictionaries against NumPy, and basis pursuit against SciPy's linear programs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from dualfit import BasisPursuit, Dictionary, Lasso

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (30, 2))


def waves(x, period, harmonics):
    angles = 2 * np.pi * np.outer(x, np.arange(1, harmonics + 1)) / period
    return np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(x), -1)


def least_l1_norm(A, y, intercept):
    free = np.ones((len(A), int(intercept)))
    costs = [1] * 2 * A.shape[1] + [0] * 2 * intercept
    return linprog(costs, A_eq=np.hstack([A, -A, free, -free]), b_eq=y).fun


def test_atoms_follow_their_formulas():
    dictionary = Dictionary(
        degree=[3, 0], harmonics=[2, 500], period=[7, 3], centres=X[:4], width=2
    )
    bumps = np.exp(-cdist(X, X[:4], "sqeuclidean") / 8)
    expected = np.hstack(
        [X[:, :1] ** [1, 2, 3], waves(X[:, 0], 7, 2), waves(X[:, 1], 3, 500), bumps]
    )
    assert_allclose(dictionary.fit_transform(X), expected, rtol=0, atol=2e-12)
    assert dictionary.n_atoms_ == len(dictionary.get_feature_names_out()) == 1011


def test_a_late_timestamp_loses_no_phase():
    dictionary, hours = Dictionary(degree=0, harmonics=3, period=24), np.arange(24.0)
    late = dictionary.fit_transform(hours[:, np.newaxis] + 24e12)
    assert_allclose(late, waves(hours, 24, 3), rtol=0, atol=1e-14)


def test_atoms_are_named_after_the_columns():
    dictionary = Dictionary(degree=[2, 0], harmonics=[0, 1], period=24, centres=[[0, 0]])
    frame = dictionary.set_output(transform="pandas").fit_transform(
        pd.DataFrame(X, columns=["a", "t"])
    )
    names = ["a", "a^2", "cos(2π·1·t/24)", "sin(2π·1·t/24)", "gaussian(centre 1, width 1)"]
    assert list(frame.columns) == names
    assert list(Dictionary().fit(X).get_feature_names_out()) == ["x0", "x1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 0}, "no atoms"),
        ({"degree": -1}, "degree must be whole numbers"),
        ({"degree": 1.5}, "degree must be whole numbers"),
        ({"degree": [1, 2, 3]}, "degree must be one number or 2"),
        ({"harmonics": 2}, "harmonics need a period"),
        ({"harmonics": 2, "period": 0}, "period must be above 0, not 0"),
        ({"harmonics": 10**6, "period": 1}, "the limit is 1000000"),
        ({"centres": [0, 1]}, r"centres must have the shape \(bumps, 2\), not \(2,\)"),
        ({"centres": [[0, np.nan]]}, "centres contains NaN"),
        ({"centres": X, "width": -1}, "width must be above 0, not -1"),
        ({"centres": X, "width": "wide"}, "width must be a number"),
    ],
)
def test_bad_parameters_are_named_and_leave_no_fit(options, message):
    dictionary = Dictionary().fit(X).set_params(**options)
    with pytest.raises(ValueError, match=message):
        dictionary.fit(X)
    with pytest.raises(NotFittedError):
        dictionary.transform(X)


def test_an_atom_that_overflows_is_named():
    with pytest.raises(ValueError, match="atom 3 is not finite on row 1"):
        Dictionary(degree=2).fit(X).transform([[0, 0], [1, 1e200]])


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_pursuit_reaches_the_linear_programs_optimum(form, intercept):
    A, y = RANDOM.normal(size=(15, 60)), RANDOM.normal(size=15) + 3
    model = BasisPursuit(fit_intercept=intercept, gap=1e-9).fit(form(A), y)
    found, optimum = model.certificate_, least_l1_norm(A, y, intercept)
    assert model.exact_ and found.status == "optimal"
    assert_allclose([abs(model.coef_).sum(), found.primal, found.dual], optimum, rtol=1e-8)
    assert_allclose(model.predict(A), y, atol=1e-9)


def test_pursuit_leaves_out_rows_of_no_weight():
    A, y = RANDOM.normal(size=(15, 60)), RANDOM.normal(size=15)
    model = BasisPursuit(gap=1e-9).fit(A, y, sample_weight=np.arange(15).clip(5) - 5)
    assert model.certificate_.primal == pytest.approx(least_l1_norm(A[6:], y[6:], True), rel=1e-8)


def test_targets_that_cannot_be_met_give_a_warning_and_the_sparsest_least_squares():
    A, y = RANDOM.normal(size=(40, 4)) @ RANDOM.normal(size=(4, 12)), RANDOM.normal(size=40)
    roots = RANDOM.uniform(1, 2, 40)
    fitted = A @ np.linalg.lstsq(roots[:, np.newaxis] * A, roots * y)[0]
    with pytest.warns(UserWarning, match="use Lasso for noisy targets"):
        model = BasisPursuit(fit_intercept=False, gap=1e-9).fit(A, y, roots**2)
    assert not model.exact_
    assert_allclose(model.predict(A), fitted, atol=1e-9)
    assert abs(model.coef_).sum() == pytest.approx(least_l1_norm(A, fitted, False), rel=1e-7)


def test_a_pipeline_recovers_a_signal_from_few_samples():
    t, new = np.random.RandomState(0).uniform(0, 10, (20, 1)), np.linspace(0, 42, 9)[:, np.newaxis]
    signal = lambda t: 2 * np.cos(np.pi * t[:, 0] / 3) + 3 * np.sin(np.pi * t[:, 0] / 7)
    dictionary = Dictionary(degree=0, harmonics=200, period=42)
    model = make_pipeline(dictionary, BasisPursuit(fit_intercept=False)).fit(t, signal(t))
    used = dictionary.get_feature_names_out()[model[-1].coef_ != 0]
    assert list(used) == ["sin(2π·3·x0/42)", "cos(2π·7·x0/42)"]
    assert_allclose(model.predict(new), signal(new), atol=1e-8)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), model.predict(new))


def test_a_search_finds_the_period():
    t = RANDOM.uniform(0, 50, (100, 1))
    y = np.sin(2 * np.pi * t[:, 0] / 7) + 0.1 * RANDOM.normal(size=100)
    model = make_pipeline(Dictionary(harmonics=2), Lasso(0.01))
    search = GridSearchCV(model, {"dictionary__period": [5, 7, 9]}).fit(t, y)
    assert search.best_params_ == {"dictionary__period": 7}
