"""Compact kernel models, kernel ridge and the Laplace kernel, against scikit-learn."""

import pickle
from importlib import import_module

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import kernel_ridge, linear_model, svm
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import dualfit

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(300, 3)), rng.normal(size=(40, 3))
Y = np.sin(2 * X[:, 0]) * X[:, 1] + 0.3 * rng.normal(size=300)
CLASSES = np.digitize(Y, [-0.3, 0.3])


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_kernel_ridge_is_scikit_learns(kernel):
    both, weights = np.column_stack([Y, Y**2]), np.linspace(0.5, 2, len(Y))
    ours = dualfit.KernelRidge(0.3, kernel=kernel, gap=1e-10).fit(X, both, weights)
    theirs = kernel_ridge.KernelRidge(0.3, kernel=kernel).fit(X, both, weights)
    np.testing.assert_allclose(ours.predict(NEW), theirs.predict(NEW), atol=1e-7)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-6)


def test_the_laplace_kernel_has_the_euclidean_distance():
    ours = dualfit.SVR(kernel="laplace", gamma=0.5, gap=1e-10).fit(X, Y)
    theirs = svm.SVR(kernel=lambda a, b: np.exp(-0.5 * cdist(a, b)), tol=1e-8).fit(X, Y)
    np.testing.assert_allclose(ours.predict(NEW), theirs.predict(NEW), atol=1e-4)
    with pytest.raises(ValueError, match="L1 distance"):
        dualfit.SVR(kernel="laplacian").fit(X, Y)


@pytest.mark.parametrize(
    ("ours", "theirs", "y", "output"),
    [
        (dualfit.KernelRidge(kernel="rbf", fit_intercept=True), linear_model.Ridge(), Y, "predict"),
        (dualfit.SVR(), svm.SVR(kernel="linear", tol=1e-9), Y, "predict"),
        (dualfit.SVC(), svm.SVC(kernel="linear", tol=1e-9), Y > 0, "decision_function"),
        (
            dualfit.KernelLogisticRegression(),
            linear_model.LogisticRegression(tol=1e-10, max_iter=1000),
            CLASSES,
            "predict_proba",
        ),
    ],
)
def test_a_compact_model_is_a_linear_one_on_its_centres(ours, theirs, y, output):
    ours.set_params(gamma=0.4, centres=25, gap=1e-10).fit(X, y)
    assert ours.certificate_.status == "optimal"
    features = Nystroem(gamma=0.4, n_components=25).fit(X[ours.support_])
    expected = getattr(theirs.fit(features.transform(X), y), output)(features.transform(NEW))
    found = getattr(pickle.loads(pickle.dumps(ours)), output)(NEW)
    np.testing.assert_allclose(found, expected, atol=2e-4)


def test_the_attributes_of_a_compact_classifier_give_its_values():
    model = dualfit.SVC(gamma=0.4, centres=25, decision_function_shape="ovo").fit(X, CLASSES)
    values = rbf_kernel(NEW, model.support_vectors_, gamma=0.4) @ model.dual_coef_.T
    np.testing.assert_allclose(values + model.intercept_, model.decision_function(NEW), atol=1e-9)


def test_the_full_gap_brackets_the_exact_optimum():
    optimum = dualfit.SVC(gamma=0.4).fit(X, Y > 0).certificate_.primal
    model = dualfit.SVC(gamma=0.4, centres=60, full_gap=True).fit(X, Y > 0)
    assert 0.9 * optimum < model.full_certificate_.dual < optimum < model.certificate_.dual


@pytest.mark.parametrize("centres", [None, 60])
def test_leave_one_out_is_exact(centres):
    x, y, alphas = X[:60], Y[:60], [0.01, 1.0]
    search = dualfit.KernelRidgeCV(alphas, gammas=[0.4], fit_intercept=False, centres=centres)
    for alpha, found in zip(alphas, search.fit(x, y).mse_path_[0], strict=True):
        peer = kernel_ridge.KernelRidge(alpha, kernel="rbf", gamma=0.4)
        expected = np.mean((y - cross_val_predict(peer, x, y, cv=LeaveOneOut())) ** 2)
        assert found == pytest.approx(expected, rel=1e-6)
    assert search.best_score_ == -search.mse_path_.min()


def test_a_search_keeps_to_its_centres():
    search = dualfit.SVCCV(Cs=[1, 10], gammas=[0.4], centres=30, cv=3).fit(X, Y > 0)
    assert len(search.support_) == 30
    assert search.best_score_ > 0.65


def test_kernel_ridge_is_also_in_the_module_that_scikit_learn_has_it_in() -> None:
    assert import_module("dualfit.kernel_ridge").KernelRidge is import_module("dualfit").KernelRidge
