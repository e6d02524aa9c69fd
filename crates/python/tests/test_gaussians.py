"""The discriminants and naive Bayes, against scikit-learn's."""

from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import discriminant_analysis, naive_bayes
from sklearn.covariance import OAS
from sklearn.datasets import load_digits, load_wine, make_classification
from sklearn.ensemble import BaggingClassifier

from dualfit import GaussianNB, LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

WINE = load_wine(return_X_y=True)
#: It has columns that are constant, over all rows or within a class.
DIGITS = tuple(values[:300] for values in load_digits(return_X_y=True))
TWO = WINE[0], WINE[1] == 1
WIDE = make_classification(20, 40, random_state=0)


def compare(ours: Any, theirs: Any, data: Any, members: str) -> None:
    ours.fit(*data), theirs.fit(*data)
    assert ours.certificate_.status == "optimal"
    for member in ["predict", "predict_proba", *members.split()]:
        found, expected = getattr(ours, member), getattr(theirs, member)
        if callable(expected):
            found, expected = found(data[0]), expected(data[0])
        assert np.shape(found) == np.shape(expected), member
        assert_allclose(found, expected, rtol=1e-6, atol=1e-7, err_msg=member)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (WINE, {}),
        (TWO, {}),
        (DIGITS, {}),
        (WINE, {"solver": "eigen"}),
        (WINE, {"solver": "lsqr", "shrinkage": 0.2}),
        (WINE, {"solver": "lsqr", "shrinkage": "auto"}),
        (DIGITS, {"solver": "lsqr", "shrinkage": "auto"}),
        (WIDE, {"solver": "lsqr", "shrinkage": "auto"}),
    ],
)
def test_linear_discriminants(data: Any, settings: dict[str, Any]) -> None:
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(store_covariance=True, **settings)
    members = "coef_ intercept_ means_ priors_ covariance_ decision_function"
    compare(LinearDiscriminantAnalysis(**settings), theirs, data, members)


@pytest.mark.parametrize(
    "settings", [{}, {"n_components": 1}, {"priors": [0.7, 0.1, 0.2]}, {"solver": "eigen"}]
)
def test_the_projection_is_scikit_learns_but_for_signs(settings: dict[str, Any]) -> None:
    ours = LinearDiscriminantAnalysis(**settings)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(**settings)
    compare(ours, theirs, WINE, "explained_variance_ratio_")
    found, expected = ours.transform(WINE[0]), theirs.transform(WINE[0])
    assert_allclose(found * np.sign(found[0] * expected[0]), expected, atol=1e-8)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize(
    ("data", "settings", "more"),
    [
        (WINE, {"priors": [0.7, 0.1, 0.2]}, ""),
        (TWO, {"reg_param": 0.3}, "decision_function"),
        (DIGITS, {"solver": "eigen", "shrinkage": 0.1}, ""),
        (DIGITS, {"solver": "eigen", "shrinkage": "auto"}, ""),
    ],
)
def test_quadratic_discriminants(data: Any, settings: dict[str, Any], more: str) -> None:
    ours = QuadraticDiscriminantAnalysis(**settings)
    theirs = discriminant_analysis.QuadraticDiscriminantAnalysis(store_covariance=True, **settings)
    compare(ours, theirs, data, f"means_ priors_ covariance_ scalings_ predict_log_proba {more}")
    axes = ours.rotations_[0]
    assert_allclose(axes * ours.scalings_[0] @ axes.T, theirs.covariance_[0], atol=1e-8)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (WINE, {}),
        (DIGITS, {}),
        (TWO, {"var_smoothing": 0.01, "priors": [0.2, 0.8]}),
    ],
)
def test_naive_bayes(data: Any, settings: dict[str, Any]) -> None:
    ours, theirs = GaussianNB(**settings), naive_bayes.GaussianNB(**settings)
    members = "theta_ var_ epsilon_ class_count_ class_prior_"
    compare(ours, theirs, data, f"{members} predict_log_proba predict_joint_log_proba")
    from_sparse = GaussianNB(**settings).fit(sparse.csr_array(data[0]), data[1])
    assert_allclose(from_sparse.var_, theirs.var_)


def test_a_class_of_no_weight_keeps_its_column() -> None:
    (X, y), kept = WINE, WINE[1] != 1
    theirs = naive_bayes.GaussianNB(var_smoothing=0).fit(X[kept], y[kept], X[kept, 0])
    found = GaussianNB(var_smoothing=0).fit(X, y, X[:, 0] * kept).predict_proba(X)
    assert_allclose(found, np.insert(theirs.predict_proba(X), 1, 0, axis=1), atol=1e-9)


def test_a_singular_covariance_is_refused_by_its_column_and_class() -> None:
    frame = pd.DataFrame({"size": [1.0, 2, 4, 3, 5, 9], "legs": [4.0, 4, 4, 2, 3, 2]})
    with pytest.raises(ValueError, match='class "cat", column "legs" is constant'):
        QuadraticDiscriminantAnalysis().fit(frame, ["cat"] * 3 + ["other"] * 3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearDiscriminantAnalysis(covariance_estimator=OAS()), "covariance_estimator"),
        (LinearDiscriminantAnalysis(n_components=3), "n_components"),
        (LinearDiscriminantAnalysis(shrinkage=2), "shrinkage"),
        (LinearDiscriminantAnalysis(tol=0.5), "tol"),
        (QuadraticDiscriminantAnalysis(shrinkage=0.1, reg_param=0.1), "reg_param"),
        (GaussianNB(priors=[0.5, 0.5]), "each of the 3 classes"),
        (GaussianNB(var_smoothing=-1), "var_smoothing"),
    ],
)
def test_what_cannot_be_honoured_is_refused(model: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        model.fit(*WINE)


@pytest.mark.parametrize("data", [TWO, WINE])
def test_a_linear_discriminant_follows_its_edited_functions(data: Any) -> None:
    ours = LinearDiscriminantAnalysis().fit(*data)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis().fit(*data)
    for model in ours, theirs:
        model.intercept_[0] += 9
        model.coef_ = model.coef_ * 0.99
    assert not hasattr(ours, "certificate_")
    for method in "predict", "predict_proba", "decision_function":
        assert_allclose(getattr(ours, method)(data[0]), getattr(theirs, method)(data[0]), atol=1e-8)
    assert ours.fit(*data).certificate_.status == "optimal"


@pytest.mark.parametrize("solver", ["svd", "lsqr"])
@pytest.mark.parametrize("data", [TWO, WINE])
def test_an_offset_costs_a_linear_discriminant_no_more_than_its_digits(
    data: Any, solver: Any
) -> None:
    (X, y), ours = data, LinearDiscriminantAnalysis(solver)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis().fit(X, y)
    assert_allclose(ours.fit(X + 1e8, y).predict_proba(X + 1e8), theirs.predict_proba(X), atol=1e-5)
    if data is TWO:
        assert_allclose(ours.decision_function(X + 1e8), theirs.decision_function(X), atol=1e-4)


def test_a_linear_discriminant_takes_scikit_learns_positional_parameters() -> None:
    given = "lsqr", None, [0.2, 0.8], 1, True, 1e-5, None
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(*given)
    assert theirs.get_params().items() <= LinearDiscriminantAnalysis(*given).get_params().items()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "data",
    [WIDE, (DIGITS[0][:40], DIGITS[1][:40]), (np.c_[WINE[0], WINE[1]], WINE[1])],
    ids=["wide", "digits", "constant in each class"],
)
def test_a_singular_shared_covariance_is_fitted_within_its_range(data: Any, form: Any) -> None:
    (X, y), new = data, data[0] + np.random.default_rng(0).normal(size=data[0].shape)
    ours = LinearDiscriminantAnalysis(store_covariance=True).fit(form(X), y)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(store_covariance=True).fit(X, y)
    assert ours.certificate_.status == "optimal"
    for name in (
        "coef_",
        "intercept_",
        "means_",
        "xbar_",
        "covariance_",
        "explained_variance_ratio_",
    ):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, err_msg=name)
    assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-7)
    assert_allclose(abs(ours.transform(new)), abs(theirs.transform(new)), atol=1e-7)


def test_linear_discriminants_can_be_bagged_on_few_rows() -> None:
    ours, theirs = (
        BaggingClassifier(kind(), 5, max_samples=0.07, random_state=0).fit(*WINE)
        for kind in (LinearDiscriminantAnalysis, discriminant_analysis.LinearDiscriminantAnalysis)
    )
    assert_allclose(ours.predict_proba(WINE[0]), theirs.predict_proba(WINE[0]), atol=1e-7)
