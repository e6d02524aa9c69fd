"""SVCCV, on this machine and on a Dask cluster."""

from typing import Any

import joblib
import numpy as np
import pytest
import sklearn.svm
from distributed import WorkerPlugin
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, GroupKFold

from dualfit import SVC, SVCCV, _threads

X, Y = make_classification(400, 70, n_informative=10, n_classes=3, random_state=0)
CS, GAMMAS = [10, 0.1, 1], [0.001, 0.01, 0.05]


def peer(X: Any, y: Any, fit: dict[str, Any], kernel: str = "rbf", **settings: Any) -> Any:
    grid = {"C": CS, "gamma": GAMMAS}
    return GridSearchCV(sklearn.svm.SVC(tol=1e-8, kernel=kernel), grid, **settings).fit(X, y, **fit)


@pytest.mark.parametrize(
    ("X", "y", "fit", "settings"),
    [
        (X, np.array(["a", "b", "c"])[Y], {}, {}),
        (X, Y % 2, {}, {"scoring": "roc_auc", "cv": 3}),
        (sparse.csr_array(X[:, :20]), Y, {}, {"scoring": "f1_macro", "cv": 3, "kernel": "poly"}),
        (X, Y, {"sample_weight": 1.0 + np.arange(400) % 3}, {"cv": 3}),
        (X, Y, {"groups": np.arange(400) % 7}, {"cv": GroupKFold(3)}),
    ],
    ids=["text labels", "auc", "sparse", "weights", "groups"],
)
def test_the_scores_are_those_of_grid_search_cv(
    X: Any, y: Any, fit: dict[str, Any], settings: dict[str, Any]
) -> None:
    ours = SVCCV(Cs=CS, gammas=GAMMAS, gap=1e-10, **settings).fit(X, y, **fit)
    theirs = peer(X, y, fit, **settings)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in "split0_test_score", "mean_test_score", "std_test_score", "rank_test_score":
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-9)
    assert ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_the_winner_is_refitted_to_all_rows() -> None:
    search = SVCCV(cv=3).fit(X, Y)
    alone = SVC(C=search.C_, gamma=search.gamma_, gap=1e-8)
    assert search.certificate_ == alone.fit(X, Y).certificate_


def test_a_precomputed_kernel_is_split_by_rows_and_columns() -> None:
    rows = X[:, :10]
    linear = SVCCV(kernel="linear", Cs=[0.01, 0.1], gap=1e-10).fit(rows, Y)
    given = SVCCV(kernel="precomputed", Cs=[0.01, 0.1], gap=1e-10).fit(rows @ rows.T, Y)
    assert_array_equal(given.cv_results_["mean_test_score"], linear.cv_results_["mean_test_score"])


def test_dask_gives_the_local_scores_and_sends_the_data_once(client: Any) -> None:
    size = X.nbytes

    class Ledger(WorkerPlugin):
        """Counts the copies of the data that reach a worker, and the tasks that it runs."""

        def setup(self, worker: Any) -> None:
            self.worker, self.copies, self.tasks = worker, 0, 0

        def transition(self, key: str, start: str, finish: str, **_: object) -> None:
            if finish == "memory":
                self.copies += self.worker.state.tasks[key].nbytes >= size
                self.tasks += start == "executing"

    def read(dask_worker: Any) -> tuple[int, int]:
        ledger = dask_worker.plugins["ledger"]
        return ledger.copies, ledger.tasks

    def search() -> SVCCV:
        return SVCCV(Cs=CS, gammas=GAMMAS, scoring="roc_auc").fit(X, Y % 2)

    client.register_plugin(Ledger(), name="ledger")
    with joblib.parallel_config(backend="dask"):
        spread = search()
    ledgers, limits = client.run(read), client.run(_threads.limit)

    local = search()
    for key, values in local.cv_results_.items():
        assert_array_equal(spread.cv_results_[key], values)
    assert spread.best_params_ == local.best_params_
    assert [copies for copies, _ in ledgers.values()] == [1, 1]
    assert all(tasks > 0 for _, tasks in ledgers.values())
    assert list(limits.values()) == [1, 1]
