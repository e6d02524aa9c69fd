"""One fit on Dask's arrays and frames is the fit on all their rows."""

import gc
import os
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import wait
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import dualfit
from dualfit import _workers

random = np.random.default_rng(0)
X = random.normal(size=(600, 4)) * [1, 10, 0.1, 1] + [0, 0, 0, 1000]
SCORES = X[:, 0] - 0.05 * X[:, 1] + random.normal(size=600)
WEIGHTS = random.choice([0, 0.5, 1, 3], 600)
#: Uneven, with a chunk of no rows and one of a single row.
ROWS = (200, 0, 1, 299, 100)


@pytest.fixture(autouse=True)
def without_a_cluster():
    with dask.config.set(scheduler="synchronous"):
        yield


def chunked(values):
    return da.from_array(values, (ROWS, *values.shape[1:]))


def assert_same_fit(spread, local):
    ours, theirs = spread.certificate_, local.certificate_
    assert ours.status == "optimal"
    assert ours.dual <= theirs.primal and theirs.dual <= ours.primal
    assert_allclose(ours.primal, theirs.primal, rtol=spread.gap)
    assert_allclose(spread.coef_, local.coef_, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (dualfit.LinearRegression(), SCORES),
        (dualfit.Ridge(alpha=[1, 30]), np.c_[SCORES, -2 * SCORES]),
        (dualfit.Lasso(alpha=0.1, positive=True), SCORES),
        (dualfit.ElasticNet(alpha=0.1, fit_intercept=False), SCORES),
        (dualfit.LogisticRegression(C=np.inf), SCORES > 0),
        (dualfit.LogisticRegression(l1_ratio=1), np.where(np.sort(SCORES) > 0, "yes", "no")),
        (dualfit.LogisticRegression(class_weight="balanced"), np.digitize(SCORES, [0, 2]) * 5),
        (dualfit.PoissonRegressor(alpha=0), np.floor(np.exp(SCORES))),
        (dualfit.GammaRegressor(alpha=0.1, l1_ratio=0.5), np.exp(SCORES)),
        (dualfit.TweedieRegressor(power=1.5, bounds={0: (0, 0.1)}), np.floor(np.exp(SCORES))),
    ],
)
def test_every_model_matches_its_local_fit(model, y):
    local = clone(model).set_params(gap=1e-10).fit(X, y, WEIGHTS)
    spread = clone(local).fit(chunked(X), chunked(y), chunked(WEIGHTS))
    assert_same_fit(spread, local)
    for method in "predict", "decision_function", "predict_proba", "predict_log_proba":
        if hasattr(local, method):
            lazy, expected = getattr(spread, method)(chunked(X)), getattr(spread, method)(X)
            assert isinstance(lazy, da.Array)
            assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
            check = assert_allclose if expected.dtype.kind == "f" else assert_array_equal
            check(lazy.compute(), expected)
    assert_allclose(spread.score(chunked(X), chunked(y)), local.score(X, y), rtol=1e-4)


def test_chunks_may_be_sparse_or_cut_across_the_columns_and_vectors_need_not_match_them():
    counts, years = np.floor(np.exp(SCORES)), WEIGHTS + 0.5
    model = dualfit.PoissonRegressor(alpha=0.01, gap=1e-10)
    local = clone(model).fit(X, counts, exposure=years)
    for rows in da.from_array(X, (250, 3)), chunked(X).map_blocks(sparse.csr_matrix):
        assert_same_fit(model.fit(rows, da.from_array(counts, 77), exposure=years), local)
        assert_allclose(model.predict(rows, years).compute(), local.predict(X, years), rtol=1e-4)


def test_a_frame_keeps_its_names():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=np.where(SCORES > 0, "up", "down"))
    parts = dd.from_pandas(frame, npartitions=3).query("a > -1")
    kept = frame.query("a > -1")
    model = dualfit.LogisticRegression(unpenalised=["b"], gap=1e-10)
    local = clone(model).fit(kept[list("abcd")], kept.y)
    assert_same_fit(model.fit(parts[list("abcd")], parts.y), local)
    assert_array_equal(
        model.predict(parts[list("abcd")]).compute(), local.predict(kept[list("abcd")])
    )
    with pytest.raises(ValueError, match="feature names"):
        model.predict(parts[list("bacd")])


def test_the_rounding_of_float32_is_no_feature():
    shares = random.dirichlet(np.ones(4), 600)
    y = shares @ [3, -1, 0, 2] + 0.1 * SCORES
    model = dualfit.LinearRegression().fit(chunked(shares.astype(np.float32)), y)
    centred = shares - shares.mean(axis=0)
    assert model.rank_ == 3
    assert_allclose(model.coef_, np.linalg.lstsq(centred, y, rcond=1e-10)[0], atol=1e-4)


def test_a_warm_start_at_the_optimum_takes_no_step():
    model = dualfit.LogisticRegression(warm_start=True).fit(X, SCORES > 0)
    assert model.fit(chunked(X), chunked(SCORES > 0)).n_iter_ == [0]


def test_bad_data_are_errors_that_say_where():
    holed = X.copy()
    holed[207, 2] = np.nan
    for rows, y, message in [
        (holed, SCORES > 0, "row 0 is row 201: row 6, column 2"),
        (X, X[:, 0] > 0, "separated along column 0"),
        (X, np.ones(600), "one class"),
        (X, np.r_[np.zeros(207), np.nan, np.ones(392)], "row 0 is row 201: row 6"),
        (X, 1, "600 rows"),
        (X, (SCORES > 0)[:599], "600 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            dualfit.LogisticRegression(C=np.inf).fit(chunked(rows), y)


def generated(rows):
    """Rows that exist only on the workers."""
    values = da.random.default_rng(1).normal(size=(rows, 9), chunks=(rows // 4, 9))
    return values[:, 1:], values[:, 1] - values[:, 2] + values[:, 0] > 0


def test_the_clients_memory_does_not_grow_with_the_rows(client):
    def peak(rows):
        gc.collect()
        tracemalloc.start()
        model = dualfit.LogisticRegression(class_weight="balanced").fit(*generated(rows))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert model.certificate_.status == "optimal"
        return most

    dualfit.LogisticRegression().fit(*generated(400))
    # One number for each row would take 3.2 MB, and even one byte 0.4 MB.
    assert peak(400_000) < peak(4000) + 300_000


def test_a_fit_survives_the_loss_of_a_worker_and_gives_the_same_bits(client, monkeypatch):
    rows, y = dask.persist(*generated(4000))
    wait([rows, y])
    undisturbed = dualfit.LogisticRegression(gap=1e-10).fit(rows, y)
    assert_same_fit(undisturbed, clone(undisturbed).fit(*dask.compute(rows, y)))
    ask, asked, before = _workers.Blocks.ask, [], client.run(os.getpid)

    def ask_and_kill(self, *question):
        asked.append(question)
        if len(asked) == 4:
            held = client.has_what()
            os.kill(before[max(held, key=lambda worker: len(held[worker]))], 9)
        return ask(self, *question)

    monkeypatch.setattr(_workers.Blocks, "ask", ask_and_kill)
    disturbed = clone(undisturbed).fit(rows, y)
    assert len(asked) > 4 and client.run(os.getpid) != before
    assert_array_equal(disturbed.coef_, undisturbed.coef_)
    assert disturbed.certificate_ == undisturbed.certificate_


def test_a_long_chunk_counts_every_row_once():
    rows, noise = random.normal(size=(9001, 2)), random.normal(size=9001)
    y, weights = rows @ [1, 2] + noise, np.r_[np.zeros(5000), np.ones(4001)]
    model = dualfit.LinearRegression(fit_intercept=False).fit(da.from_array(rows, -1), y, weights)
    assert_allclose(model.coef_, np.linalg.lstsq(rows[5000:], y[5000:])[0], rtol=1e-12)
    y[8999] = np.inf
    with pytest.raises(ValueError, match="row 8999"):
        model.fit(da.from_array(rows, -1), y)


def test_a_shuffled_frame_keeps_each_row_with_its_target_and_weight():
    keys = np.arange(600)
    left = pd.DataFrame({"key": keys, "a": X[:, 0], "flag": X[:, 1] > 0, "weight": WEIGHTS})
    right = pd.DataFrame({"key": keys, "y": SCORES}).sample(frac=1, random_state=0)
    joined = dd.from_pandas(left, 8).merge(dd.from_pandas(right, 6), on="key")
    parts, whole = (joined[["a", "flag"]], joined.y), (left[["a", "flag"]], SCORES)
    local = dualfit.LinearRegression().fit(*whole, WEIGHTS)
    with dask.config.set(scheduler="threads"):
        model = dualfit.LinearRegression().fit(*parts, sample_weight=joined.weight)
        assert_same_fit(model, local)
        assert_allclose(model.score(*parts, joined.weight), local.score(*whole, WEIGHTS))
        found = model.summary(*parts, joined.weight)
    assert_allclose(found.bse, local.summary(*whole, WEIGHTS).bse)


def test_any_classifier_scores_a_frame():
    frame = pd.DataFrame({"a": X[:, 0], "y": np.where(SCORES > 0, "up", "down")})
    parts = dd.from_pandas(frame, 3)
    for model in dualfit.LogisticRegression(), dualfit.SVC():
        right = model.fit(frame[["a"]], frame.y).predict(frame[["a"]]) == frame.y
        assert_allclose(model.score(parts[["a"]], parts.y), right.mean())
    with pytest.raises(ValueError, match="NaN"):
        dualfit.LogisticRegression().fit(parts[["a"]], parts.y.where(parts.a < 2))


def test_frames_and_arrays_may_be_mixed():
    parts = dd.from_pandas(pd.DataFrame({"a": X[:, 0], "weight": WEIGHTS}), 3)
    model = dualfit.Ridge().fit(parts[["a"]], chunked(SCORES), parts.weight)
    assert_same_fit(model, dualfit.Ridge().fit(X[:, :1], SCORES, WEIGHTS))


def test_another_librarys_array_with_dasks_protocol_is_read_as_an_array():
    class Labelled:
        def __dask_graph__(self):
            return None

        def __array__(self, dtype=None, copy=None):
            return X

    model = dualfit.Ridge().fit(Labelled(), SCORES)
    assert_array_equal(model.predict(Labelled()), dualfit.Ridge().fit(X, SCORES).predict(X))
