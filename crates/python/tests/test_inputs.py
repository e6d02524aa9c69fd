"""The forms that data and parameters come in, good and bad."""

import copy
import pickle
import tracemalloc
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import dualfit
from dualfit import SVC, SVCCV, Lasso, LinearSVC, LogisticRegression, Ridge

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 4, (200, 6)).astype(np.float64)
Y = (X[:, 0] + X[:, 1] + RANDOM.normal(size=200) > 3).astype(int)
NAMES = [name for name in dualfit.__all__ if {"fit", "predict"} <= set(dir(getattr(dualfit, name)))]


def unaligned(X: Any) -> Any:
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def unsorted_with_duplicates(X: Any) -> Any:
    n, d = X.shape
    halves, columns = np.tile(X[:, ::-1] / 2, 2).ravel(), np.tile(np.arange(d)[::-1], 2 * n)
    return sparse.csr_array((halves, columns, np.arange(n + 1) * 2 * d), shape=X.shape)


FORMS: dict[str, Callable[[Any], Any]] = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: X.astype(np.uint8),
    "lists": lambda X: X.tolist(),
    "frame": lambda X: pd.DataFrame(X, columns=list("abcdef")).astype({"b": "Int64"}),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "untidy csr": unsorted_with_duplicates,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("estimator", [SVC, LinearSVC, LogisticRegression])
def test_every_form_of_the_rows_gives_the_same_model(estimator: Any, form: str) -> None:
    rows = FORMS[form](X)
    expected = estimator(gap=1e-12).fit(X, Y).decision_function(X)
    assert_allclose(estimator(gap=1e-12).fit(rows, Y).decision_function(rows), expected, atol=1e-4)


def test_the_callers_sparse_matrix_is_left_alone() -> None:
    rows = unsorted_with_duplicates(X)
    Ridge().fit(rows, Y)
    assert_array_equal(rows.indices, unsorted_with_duplicates(X).indices)


@pytest.mark.parametrize(
    "form", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_array]
)
def test_float64_values_reach_the_solver_uncopied(form: Any) -> None:
    values = RANDOM.normal(size=(2000, 200))
    rows = form(values)
    tracemalloc.start()  # It sees what NumPy allocates.
    Ridge().fit(rows, values[:, 0]).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 10


@pytest.mark.parametrize("order", "CF")
def test_float32_values_are_widened_exactly_and_outside_numpy(order: Any) -> None:
    rows = np.asarray(RANDOM.normal(size=(3000, 100)), np.float32, order)
    tracemalloc.start()
    model = Ridge().fit(rows, rows[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 10
    wide = Ridge().fit(rows.astype(np.float64), rows[:, 0])
    # So nearly exact a fit is not rounded.
    assert_array_equal(model.coef_, wide.coef_)
    rows[2900, 70] = np.inf
    with pytest.raises(ValueError, match="row 2900, column 70: inf"):
        model.predict(rows)


@pytest.mark.parametrize(
    "classes",
    [
        [False, True],
        [-1.0, 1.0],
        [7, 8],
        [0, 1, 2],
        np.array([-128, 3, 60], np.int8),
        np.array([2**63, 2**63 + 1], np.uint64),
        [0, 10**12],
        ["10", "9", "Z", "a"],
        np.array(["b", "é"], object),
    ],
    ids=str,
)
def test_labels_of_any_type_are_sorted_as_numpy_sorts_them(classes: Any) -> None:
    classes, positions = np.asarray(classes), RANDOM.integers(len(classes), size=len(X))
    model = LogisticRegression().fit(np.eye(4)[positions], classes[positions])
    assert_array_equal(model.classes_, np.unique(classes), strict=True)
    assert_array_equal(model.predict(np.eye(4)[positions]), classes[positions])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_many_targets_are_each_fitted_and_predicted_as_if_alone(form: Any) -> None:
    targets, alphas = RANDOM.normal(size=(len(X), 37)), RANDOM.choice([0, 1, 100], 37)
    centred = X - X.mean(axis=0)
    expected = [
        y.mean() + centred @ np.linalg.solve(centred.T @ centred + alpha * np.eye(6), centred.T @ y)
        for y, alpha in zip(targets.T, alphas, strict=True)
    ]
    model = Ridge(alphas, gap=1e-13).fit(form(X), targets)
    assert_allclose(model.predict(form(X)), np.transpose(expected), atol=1e-6)
    targets[150, 20] = np.nan
    with pytest.raises(ValueError, match="column 20 of y, row 150: the target NaN"):
        Ridge().fit(X, targets)


def test_labels_keep_their_type_and_a_weightless_class_is_never_predicted() -> None:
    labels = pd.Series(np.array(["no", "yes"])[Y], dtype="category").cat.add_categories("maybe")
    labels[:5] = "maybe"
    model = LogisticRegression(class_weight="balanced").fit(X, labels, labels != "maybe")
    without = LogisticRegression(class_weight="balanced").fit(X[5:], labels[5:])
    assert list(model.classes_) == ["maybe", "no", "yes"]
    assert_array_equal(model.predict(X), without.predict(X))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore:MLP.* while its loss still fell")
def test_each_estimator_is_certified_and_survives_pickling(name: str) -> None:
    y = np.column_stack([Y, X[:, 0] * Y]) if name.startswith("MultiTask") else Y + 1
    model = getattr(dualfit, name)(gap=1e-8).fit(X, y)
    certificate = model.certificate_
    if name in ("Perceptron", "MLPClassifier", "MLPRegressor"):
        assert certificate.dual is certificate.relative_gap is None
    else:
        assert certificate.status == "optimal"
        assert abs(certificate.relative_gap) <= 1e-8
        assert certificate.dual == pytest.approx(certificate.primal, rel=1e-8)
    for twin in pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert twin.certificate_ == certificate
        assert_array_equal(twin.predict(X), model.predict(X))


def test_the_primal_value_is_the_objective_of_the_attributes() -> None:
    model = LinearSVC(C=2, loss="hinge").fit(X, Y)
    margins = (2 * Y - 1) * (X @ model.coef_[0] + model.intercept_)
    objective = (model.coef_**2).sum() / 2 + 2 * np.maximum(0, 1 - margins).sum()
    assert model.certificate_.primal == pytest.approx(objective, rel=1e-12)


@pytest.mark.parametrize(
    ("model", "status"),
    [
        (SVC(time_limit=0), "time-limit"),
        (SVCCV(time_limit=0), "time-limit"),
        (Lasso(0.001, time_limit=0), "time-limit"),
        (LinearSVC(time_limit=0), "time-limit"),
        (LogisticRegression(max_iter=1), "iteration-limit"),
    ],
    ids=str,
)
def test_a_fit_that_stops_short_warns_and_still_predicts(model: Any, status: str) -> None:
    with pytest.warns(ConvergenceWarning, match=status):
        model.fit(X, Y)
    assert model.certificate_.status == status
    assert model.certificate_.relative_gap > 1e-6
    assert model.predict(X).shape == Y.shape


def test_a_warm_start_begins_at_the_last_fit() -> None:
    model = LogisticRegression(warm_start=True)
    cold = model.fit(X, Y).n_iter_
    assert model.fit(X, Y).n_iter_ < cold


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(C=-1), "c must be a finite number above 0, not -1"),
        (SVC(C=None), "c must be a number"),  # type: ignore[arg-type]
        (SVC(kernel="rfb"), "rbf"),
        (SVC(gamma="large"), "gamma must be a number"),
        (SVC(gap=0), "the gap must be above 0"),
        (SVC(time_limit=-1), "time_limit must be at least 0"),
        (SVC(tol=-1), "tol must be a number of at least 0"),
        (SVC(kernel=lambda u, v: u), r"the kernel must give an array of shape \(200, 200\)"),
        (Ridge(fit_intercept="no"), "fit_intercept must be True or False, not 'no'"),
        (Ridge(solver="cholesy"), "solver must be 'auto', 'svd', 'cholesky'"),
        (LogisticRegression("elasticnet", l1_ratio=None), "needs an l1_ratio"),
        (SVC(max_iter=-2), "max_iter"),
        (SVC(kernel="precomputed"), "one column per row"),
        (SVCCV(Cs=[]), "Cs must be a list"),
        (SVCCV(scoring="neg_log_loss"), "needs probabilities"),
        (SVC(C=np.inf, kernel="linear"), "not separable"),
        (SVCCV(gammas=[-1]), "gamma must be"),
        (dualfit.NuSVC(nu=1), "infeasible"),
        (LinearSVC(multi_class="crammer_singer"), "supports only multi_class='ovr'"),
        (LinearSVC(penalty="l0"), "penalty must be 'l2', 'l1' or 'elasticnet'"),
        (dualfit.LinearSVR(loss="hinge"), "loss must be 'epsilon_insensitive' or"),
        (dualfit.TweedieRegressor(power=3), "power=3 under the log link is not convex"),
        (dualfit.TweedieRegressor(link="log"), "not convex"),
        (dualfit.TweedieRegressor(power=1, link="identity"), "not defined for every mean"),
        (dualfit.PoissonRegressor(l1_ratio=2), "between 0 and 1|from 0 to 1"),
        (dualfit.PoissonRegressor(alpha=-1), "alpha"),
        (dualfit.QuantileRegressor(quantile=1), "quantile|level"),
        (dualfit.HuberRegressor(epsilon=0.5), "epsilon must be"),
        (dualfit.HuberRegressor(l1_ratio=1), "give delta"),
        (dualfit.RidgeCV(positive=True), "give cv"),
        (Lasso(feature_groups=[0, 1]), "one value for each of the 6 columns"),
        (Lasso(feature_groups=[0, 0, np.nan, 1, 1, 1]), "column 2 has no label"),
        (LogisticRegression(feature_groups=[0] * 6, l1_ratio=0.5), "cannot be mixed"),
        (Ridge(unpenalised=[6]), "X has no column 6; give a position from 0 to 5"),
        (Ridge(bounds={"age": (0, 1)}), "X has no column 'age'"),
        (Ridge(bounds={2: (1, 0)}), "column 2 has no number from 1.0 to 0.0"),
        (Ridge(bounds=(np.nan, 1)), "column 0 has no number"),
        (Ridge(bounds=([0, 0], 1)), "must be one number or 6"),
        (Ridge(bounds={2: 1}), r"as \(lower, upper\)"),  # type: ignore[dict-item]
        (Ridge([1, 2]), "alpha must be one number or 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_parameter_is_a_value_error_that_names_it(model: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_bad_data_is_a_value_error_that_says_where() -> None:
    rows, weights = X.copy(), np.ones(len(X))
    rows[7, 2], weights[3] = np.nan, -1
    with pytest.raises(ValueError, match="row 7, column 2: NaN is not a finite number"):
        SVC().fit(rows, Y)
    with pytest.raises(ValueError, match="row 3: the weight -1"):
        Ridge().fit(X, Y, weights)
    with pytest.raises(ValueError, match="row 7: the label nan"):
        SVC().fit(X, rows[:, 2])
    with pytest.raises(ValueError, match="Unknown label type: continuous"):
        SVC().fit(X, Y / 2)
    with pytest.raises(ValueError, match="one class, cat"):
        SVC().fit(X, ["cat"] * len(X))


def test_a_failed_refit_leaves_no_mixture_of_two_models() -> None:
    model = SVC().fit(X, Y)
    with pytest.raises(ValueError, match="c must be"):
        model.set_params(C=-1).fit(X, Y + 5)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_kernel_svms_coefficients_cannot_be_changed_to_no_effect() -> None:
    model: Any = SVC(kernel="linear").fit(X, Y)
    with pytest.raises(ValueError, match="read-only"):
        model.dual_coef_[0] = 0
    with pytest.raises(AttributeError):
        model.coef_ = 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"penalty": "elasticnet"}, "plain L2 at l1_ratio=0"),
        ({"penalty": "l2", "l1_ratio": 0.5}, "l1_ratio=0.5 has no effect"),
        ({"penalty": None, "C": 3}, "C=3 has no effect"),
    ],
)
def test_a_penalty_that_is_not_what_it_seems_warns(settings: Any, message: str) -> None:
    with pytest.warns(UserWarning, match=message):
        LogisticRegression(**settings).fit(X, Y)


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("estimator", [SVC, Ridge, LogisticRegression])
def test_the_names_of_any_frame_are_checked(estimator: Any, frame: Any) -> None:
    model = estimator().fit(frame(dict(zip("abcdef", X.T))), Y)
    assert list(model.feature_names_in_) == list("abcdef")
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame(dict(zip("bacdef", X.T))))


def test_a_kernel_function_takes_rows_that_are_not_numbers() -> None:
    texts = ["a" * int(a) + "b" * int(b) for a, b in X[:, :2]]

    def kernel(these: list[str], those: list[str]) -> Any:
        u, v = ([[text.count("a"), text.count("b")] for text in own] for own in (these, those))
        return np.inner(u, v)

    expected = SVC(kernel="linear", gap=1e-10).fit(X[:, :2], Y).decision_function(X[:9, :2])
    model = SVC(kernel=kernel, gap=1e-10).fit(texts, Y, np.ones(len(Y)))
    assert_allclose(model.decision_function(texts[:9]), expected, atol=1e-4)


@pytest.mark.parametrize("estimator", [Ridge, Lasso, LinearSVC, dualfit.RidgeClassifier])
def test_a_coefficient_for_each_of_a_billion_columns_is_refused(estimator: Any) -> None:
    rows = sparse.csr_array(([1.0] * 4, [0, 1, 2, 2**30 - 1], range(5)), (4, 2**30))
    with pytest.raises(ValueError, match="a coefficient for every column"):
        estimator().fit(rows, [0, 1, 0, 1])


def test_a_one_class_fit_that_has_learnt_nothing_warns() -> None:
    centred, model = X - X.mean(axis=0), dualfit.OneClassSVM(kernel="linear")
    with pytest.warns(UserWarning, match="all but zero"):
        model.fit(centred)
    with warnings.catch_warnings(action="error"):
        model.fit(X)


def test_the_certificate_holds_its_gap_against_the_gain() -> None:
    share = LogisticRegression().fit(X, Y).certificate_.gap_to_gain
    assert share is not None
    assert 0 <= share <= 1e-4


def test_a_time_limit_that_leaves_no_model_is_a_timeout() -> None:
    rows = np.random.default_rng(0).normal(size=(2000, 800))
    with pytest.raises(TimeoutError, match="time_limit"):
        dualfit.RidgeCV(time_limit=0).fit(rows, rows[:, 0])
