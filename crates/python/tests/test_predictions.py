"""Predictions in every layout and at every size, and pickles."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax

from dualfit import SVC, SVR, KernelRidge, LogisticRegression, Ridge, _dualfit

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(5003, 21)).astype(np.float32).astype(float) * (RANDOM.random((5003, 21)) < 0.4)
Y = X[:, :3] + RANDOM.normal(size=(len(X), 3))
LAYOUTS = [
    np.asarray,
    np.asfortranarray,
    np.float32,
    lambda x: np.asfortranarray(x, np.float32),
    lambda x: np.asfortranarray(np.vstack([x, x * np.nan]))[: len(x)],
    lambda x: np.hstack([x * np.nan, x])[:, x.shape[1] :],
    lambda x: x[::-1, ::-1].repeat(2, axis=0)[::-2, ::-1],
    sparse.csr_matrix,
    sparse.csc_array,
]


@pytest.mark.parametrize("rows", [1, 2, 40, len(X)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_linear_predictions_are_numpys(layout, rows):
    x, given = X[:rows], layout(X[:rows])
    for y in Y[:, 0], Y:
        model = Ridge().fit(X, y)
        assert_allclose(model.predict(given), x @ model.coef_.T + model.intercept_, atol=1e-12)
    for y in Y[:, 0] > 0, Y.argmax(axis=1):
        model = LogisticRegression().fit(X, y)
        z = x @ model.coef_.T + model.intercept_
        expected = softmax(z, axis=1) if z.shape[1] > 1 else expit(z * [-1, 1])
        assert_allclose(model.predict_proba(given), expected, rtol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_bad_value_far_down_is_named_by_its_own_row(layout):
    x = X.copy()
    x[4321, 7] = np.nan
    with pytest.raises(ValueError, match=r"4321\D+7\D"):
        Ridge().fit(X, Y).predict(layout(x))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_a_row_alone_gets_what_it_gets_among_many_and_from_a_pickle(layout):
    x = layout(X[:300])
    for model, y, method in [
        (SVC(), Y.argmax(axis=1), "decision_function"),
        (KernelRidge(kernel="rbf"), Y[:, 0], "predict"),
    ]:
        together = getattr(model.fit(x, y[:300]), method)(x)
        for own in model, pickle.loads(pickle.dumps(model)):
            assert_array_equal([getattr(own, method)(x[i : i + 1])[0] for i in range(9)], together[:9])


def test_a_pickle_of_another_layout_is_refused():
    contents, version = SVC().fit(X[:50], Y[:50, 0] > 0)._model.__reduce__()[1]
    for arguments in (contents, version + 1), (b"{}",):
        with pytest.raises(ValueError, match="fit it again"):
            _dualfit.Model(*arguments)


def test_an_overflow_is_one_rows_prediction_but_no_rows_class():
    x, far = [[0.0], [0.1]], [[0.0], [1e308]]
    assert_allclose(Ridge(1e-12).fit(x, [1, 2]).predict(far), [1, np.inf])
    with pytest.raises(ValueError, match="range"):
        LogisticRegression(C=1e6).fit(x, [0, 1]).predict(far)


def test_a_linear_kernels_regression_has_dense_coefficients_for_sparse_rows():
    model = SVR(kernel="linear").fit(sparse.csr_matrix(X[:200]), Y[:200, 0])
    assert_allclose(X[:5] @ np.atleast_2d(model.coef_)[0] + model.intercept_, model.predict(X[:5]))
