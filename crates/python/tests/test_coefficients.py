"""Coefficients that the user sets, edits or makes sparse, and classes that have no weight."""

import pickle

import numpy as np
import pytest
import sklearn.linear_model
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning

import dualfit
from dualfit import LinearRegression, LogisticRegression

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 4))
AMOUNTS = np.exp(X[:, 0] / 2 + RANDOM.normal(size=90) / 3)
CLASSES = np.digitize(AMOUNTS, [0.8, 1.3])
WARM = [
    (dualfit.Lasso(0.01), AMOUNTS),
    (dualfit.ElasticNet(0.01), np.column_stack([AMOUNTS, CLASSES])),
    (dualfit.PoissonRegressor(alpha=0.01), AMOUNTS),
    (dualfit.HuberRegressor(delta=0.3), AMOUNTS),
    (dualfit.LinearSVR(loss="squared_epsilon_insensitive"), AMOUNTS),
    (LogisticRegression(), CLASSES > 0),
    (LogisticRegression(), CLASSES),
    (dualfit.LinearSVC(), CLASSES),
]
LINEAR = [*WARM, (LinearRegression(), AMOUNTS), (dualfit.RidgeClassifier(), CLASSES)]


def scores(model):
    if is_classifier(model):
        return model.decision_function(X)
    values = model.predict(X)
    return np.log(values) if isinstance(model, dualfit.PoissonRegressor) else values


@pytest.mark.parametrize(("model", "y"), LINEAR, ids=lambda value: type(value).__name__)
def test_predictions_follow_edits_and_the_certificate_goes(model, y):
    model = clone(model).fit(X, y)
    first, certificate = model.coef_.copy(), model.certificate_
    model.coef_[..., 0] = 3
    assert not hasattr(model, "certificate_")
    assert_allclose(scores(model), np.squeeze(X @ model.coef_.T + model.intercept_))
    assert_array_equal(scores(pickle.loads(pickle.dumps(model))), scores(model))
    model.coef_ = first
    assert model.certificate_ == certificate
    model.intercept_ = 7
    assert not hasattr(model, "certificate_")
    assert_allclose(scores(model), np.squeeze(X @ first.T + 7))


def test_an_estimator_that_was_never_fitted_predicts_from_what_it_is_given():
    model, w = LogisticRegression(), RANDOM.integers(-3, 3, (3, 4))
    model.coef_ = w.tolist()
    with pytest.raises(AttributeError, match="intercept_ has not been set"):
        model.predict(X)
    model.intercept_, model.classes_ = [1, 0, -1], ["a", "b", "c"]
    expected = softmax(X @ w.T + [1, 0, -1], axis=1)
    assert_allclose(model.predict_proba(X), expected)
    assert_array_equal(model.predict(X), np.array(["a", "b", "c"])[expected.argmax(axis=1)])
    with pytest.raises(ValueError, match="4"):
        model.predict(X[:, :3])
    model.classes_ = ["a", "b"]
    with pytest.raises(ValueError, match="3 rows, which do not suit 2 classes"):
        model.predict(X)
    with pytest.raises(ValueError, match="coef_ must hold numbers"):
        model.coef_ = "large"


def test_a_summary_is_refused_for_edited_coefficients():
    model = LinearRegression().fit(X, AMOUNTS)
    model.coef_ *= 2
    with pytest.raises(ValueError, match="as fit left them"):
        model.summary(X, AMOUNTS)


@pytest.mark.filterwarnings("ignore", category=ConvergenceWarning)
@pytest.mark.parametrize(("model", "y"), WARM, ids=lambda value: type(value).__name__)
def test_a_warm_start_begins_at_given_coefficients(model, y):
    best = clone(model).fit(X, y)
    warm = clone(model).set_params(warm_start=True, max_iter=0)
    warm.coef_, warm.intercept_ = 0.9 * best.coef_, best.intercept_
    assert_allclose(warm.fit(X, y).coef_, 0.9 * best.coef_, atol=1e-12)
    warm.coef_ *= 0.9
    assert_allclose(warm.fit(X, y).coef_, 0.81 * best.coef_, atol=1e-12)
    warm.set_params(max_iter=None).fit(X, y)
    assert warm.certificate_.primal == pytest.approx(best.certificate_.primal, rel=2e-6)


def test_sparse_coefficients_predict_alike_and_pickle_small():
    rows = sparse.hstack([X, sparse.csr_array((90, 20_000))], format="csr")
    model = LogisticRegression(l1_ratio=1).fit(rows, CLASSES)
    w, expected = model.coef_.copy(), model.predict_proba(rows)
    assert sparse.issparse(model.sparsify().coef_)
    assert len(pickle.dumps(model)) < w.nbytes / 100
    assert_array_equal(model.predict_proba(rows), expected)
    assert model.certificate_.status == "optimal"
    assert_array_equal(model.densify().coef_, w)


@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_a_kernel_svm_of_sparse_rows_has_sparse_attributes(name):
    rows = sparse.csr_array(np.maximum(X, 0))
    ours, theirs = (
        getattr(package, name)(kernel="linear", tol=1e-6).fit(rows, CLASSES)
        for package in (dualfit, sklearn.svm)
    )
    for attribute in "dual_coef_", "support_vectors_":
        assert type(getattr(ours, attribute)) is type(getattr(theirs, attribute))
    assert type(ours.coef_) is (np.ndarray if name == "SVR" else type(theirs.coef_))
    assert_allclose(sparse.csr_array(ours.coef_).toarray(), theirs.coef_.toarray(), atol=1e-4)


@pytest.mark.parametrize("name", ["LogisticRegression", "KernelLogisticRegression"])
@pytest.mark.parametrize("classes", [2, 3])
def test_log_probabilities_do_not_underflow(name, classes):
    kernel = {"kernel": "poly", "degree": 1, "centres": 9} if "Kernel" in name else {}
    model = getattr(dualfit, name)(**kernel).fit(X, CLASSES % classes)
    far = np.array([[1e5, 0, 0, 0]])
    f = model.decision_function(far)
    f = np.array([[0, f[0]]]) if classes == 2 else f
    assert (f - f.max()).min() < -1000
    assert_allclose(model.predict_log_proba(far), f - f.max())


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(gap=1e-10),
        dualfit.LinearSVC(),
        dualfit.SVC(gamma=0.2, probability=True),
        dualfit.KernelLogisticRegression(gamma=0.2, gap=1e-10),
    ],
    ids=str,
)
@pytest.mark.parametrize("classes", [3, 4])
def test_a_class_of_no_weight_keeps_its_column_and_changes_no_other(model, classes):
    y = np.where(np.arange(90) < 5, 1, 2 * (CLASSES % (classes - 1)))
    weighted, without = clone(model).fit(X, y, y != 1), clone(model).fit(X[5:], y[5:])
    assert_array_equal(weighted.classes_, np.unique(y))
    assert_array_equal(weighted.predict(10 * X), without.predict(10 * X))
    assert weighted.decision_function(X).shape == (90, classes)
    if hasattr(model, "predict_proba"):
        expected = np.insert(without.predict_proba(X), 1, 0, axis=1)
        assert_allclose(weighted.predict_proba(X), expected, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_bagging_copes_with_a_rare_class(classes):
    y = np.where(np.arange(90) == AMOUNTS.argmax(), 9, CLASSES % (classes - 1))
    ours, theirs = (
        BaggingClassifier(package.LogisticRegression(), 12, random_state=0).fit(X, y)
        for package in (dualfit, sklearn.linear_model)
    )
    assert ours.decision_function(X).shape == theirs.decision_function(X).shape
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.02)


@pytest.mark.parametrize("model", [LogisticRegression(), dualfit.Ridge()], ids=str)
def test_sparse_coefficients_are_never_made_dense(model):
    shape, places = (3000, 2**22), RANDOM.integers(2**22, size=4)
    w, b = RANDOM.normal(size=(shape[0], 4)), RANDOM.normal(size=shape[0])

    def spread(values):
        own = sparse.coo_array(values)
        return sparse.csr_array((own.data, (own.row, places[own.col])), (len(values), shape[1]))

    model.coef_, model.intercept_, rows = spread(w), b, spread(X)
    method = getattr(model, "decision_function", model.predict)
    assert_allclose(method(rows), X @ w.T + b)
    # The column has no coefficient, so the product would not show it.
    with pytest.raises(ValueError, match="NaN"):
        method(sparse.csr_array(([np.nan], ([0], [0])), (1, shape[1])))


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (dualfit.GaussianNB(), "class_prior_ theta_ var_"),
        (
            dualfit.QuadraticDiscriminantAnalysis(),
            "priors_ means_ covariance_ scalings_ rotations_",
        ),
        (dualfit.MLPRegressor(3, tol=1), "coefs_ intercepts_"),
        (dualfit.SVC(kernel="linear"), "coef_ dual_coef_ intercept_ support_vectors_"),
        (dualfit.KernelRidge(), "dual_coef_"),
        (dualfit.KernelLogisticRegression(), "dual_coef_ intercept_"),
    ],
    ids=str,
)
def test_numbers_that_predictions_would_not_follow_cannot_be_changed(model, names):
    assert not any(hasattr(model, name) for name in names.split())
    for own in model.fit(X, CLASSES), pickle.loads(pickle.dumps(model)):
        for name in names.split():
            values = getattr(own, name)
            with pytest.raises(AttributeError, match=name):
                setattr(own, name, values)
            with pytest.raises((TypeError, ValueError), match=r"item assignment|read-only"):
                values[0] = 0
            with pytest.raises(ValueError, match="read-only"):
                (values[0] if isinstance(values, tuple) else values).fill(0)
