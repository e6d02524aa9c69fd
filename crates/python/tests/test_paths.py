"""Paths, the searches along them and the multi-task models, against scikit-learn's."""

from typing import Any

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, linear_model
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, LeaveOneOut, cross_val_score

import dualfit

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

X, TARGETS = make_regression(90, 7, n_informative=3, n_targets=3, noise=40, bias=9, random_state=0)
X = np.where(X > -0.5, X + 1, 0)
Y, WEIGHTS = TARGETS[:, 0], np.random.default_rng(0).uniform(0.5, 2, len(X))
ROWS, LABELS = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
TIGHT = {"tol": 1e-10, "max_iter": 100_000}


def close(ours: Any, theirs: Any, what: str = "", tolerance: float = 1e-5) -> None:
    assert np.shape(ours) == np.shape(theirs), what
    assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(), err_msg=what)


@pytest.mark.parametrize("y", [Y, TARGETS], ids=["one", "several"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lasso_path", {"alphas": 12, "eps": 0.01}),
        ("enet_path", {"alphas": 12, "l1_ratio": 0.01}),
        ("enet_path", {"alphas": [0.1, 30, 2]}),
    ],
)
def test_a_path_is_scikit_learns(name: str, settings: dict[str, Any], y: Any) -> None:
    theirs = getattr(linear_model, name)(X, y, **settings, **TIGHT)
    for rows in X, sparse.csr_array(X):
        alphas, coefs, gaps, counts = getattr(dualfit, name)(
            rows, y, return_n_iter=True, **settings, **TIGHT
        )
        close(alphas, theirs[0], "alphas", 1e-10)
        close(coefs, theirs[1], "coefs")
        assert gaps.shape == (len(counts),) == alphas.shape
        assert (gaps < 1e-9 * np.var(y)).all()


def test_a_path_ends_in_least_squares_and_keeps_its_bounds() -> None:
    _, coefs, _ = dualfit.LassoCV.path(X, Y, alphas=[0, 1])
    close(coefs[:, 1], np.linalg.lstsq(X, Y)[0])
    ours, theirs = (
        m.ElasticNetCV.path(X, -Y, alphas=5, positive=True, **TIGHT)
        for m in (dualfit, linear_model)
    )
    close(ours[1], theirs[1])
    with pytest.warns(ConvergenceWarning, match="path"):
        dualfit.lasso_path(X, Y, max_iter=0)


@pytest.mark.parametrize(
    ("name", "settings", "members"),
    [
        ("ElasticNetCV", {"alphas": 8}, "alphas_ alpha_ l1_ratio_ mse_path_"),
        ("ElasticNetCV", {"alphas": 8, "l1_ratio": [0.1, 1], "n_jobs": 2}, "alphas_ mse_path_"),
        ("ElasticNetCV", {"alphas": [1, 0.1], "l1_ratio": [0, 0.9]}, "alphas_ l1_ratio_ mse_path_"),
        ("MultiTaskLasso", {"alpha": 10}, ""),
        ("MultiTaskLasso", {"fit_intercept": False}, ""),
        ("MultiTaskElasticNet", {"alpha": 10, "l1_ratio": 0.9}, ""),
        ("MultiTaskLassoCV", {"alphas": 6}, "alphas_ alpha_ mse_path_"),
        (
            "MultiTaskElasticNetCV",
            {"alphas": 6, "l1_ratio": [0.5, 1]},
            "alpha_ l1_ratio_ mse_path_",
        ),
    ],
)
def test_a_regression_is_scikit_learns(name: str, settings: dict[str, Any], members: str) -> None:
    y = TARGETS if name.startswith("Multi") else Y
    theirs = getattr(linear_model, name)(**settings, **TIGHT).fit(X, y, WEIGHTS)
    for rows in X, sparse.csc_array(X):
        ours = getattr(dualfit, name)(**settings, **TIGHT).fit(rows, y, WEIGHTS)
        assert ours.certificate_.relative_gap < 1e-9
        for member in ["coef_", *members.split()]:
            close(getattr(ours, member), getattr(theirs, member), member)
        assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
        close(ours.predict(rows), theirs.predict(X))


def test_a_multi_task_fit_starts_from_the_last() -> None:
    model = dualfit.MultiTaskLasso(warm_start=True, gap=1e-12).fit(X, TARGETS)
    first = model.coef_.copy()
    close(model.set_params(max_iter=0, gap=1e-6).fit(X, TARGETS).coef_, first)


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (3, {}),
        (2, {"scoring": "neg_log_loss", "class_weight": "balanced"}),
        (2, {"scoring": "neg_log_loss", "refit": False, "fit_intercept": False}),
        (2, {"scoring": "neg_brier_score", "l1_ratios": [0.2, 1], "solver": "saga"}),
        (3, {"scoring": "neg_log_loss", "l1_ratios": [0], "use_legacy_attributes": False}),
    ],
)
def test_a_logistic_search_is_scikit_learns(classes: int, settings: dict[str, Any]) -> None:
    labels, weights = np.array(["c", "a", "b"])[LABELS % classes], np.resize(WEIGHTS, len(ROWS))
    ours, theirs = (
        module.LogisticRegressionCV(Cs=[3, 0.1, 0.5], cv=3, **settings, **TIGHT).fit(
            ROWS, labels, weights
        )
        for module in (dualfit, linear_model)
    )
    for member in "Cs_", "C_", "coef_", "scores_", "coefs_paths_":
        found, expected = getattr(ours, member), getattr(theirs, member)
        if isinstance(expected, dict):
            assert found.keys() == expected.keys()
            found, expected = list(found.values()), list(expected.values())
        close(found, expected, member, 1e-4)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    close(ours.predict_proba(ROWS), theirs.predict_proba(ROWS), tolerance=1e-4)
    # scikit-learn's own `score` refuses the Brier score of two classes that have names.
    if settings.get("scoring") != "neg_brier_score":
        close(ours.score(ROWS, labels), theirs.score(ROWS, labels))


@pytest.mark.parametrize("y", [LABELS, LABELS % 2], ids=["three", "two"])
def test_a_fold_that_lacks_a_class_never_predicts_it(y: Any) -> None:
    split = np.flatnonzero(y != 1), np.flatnonzero(y == 1)
    model = dualfit.LogisticRegressionCV(Cs=2, cv=[split], use_legacy_attributes=False)
    assert_array_equal(model.fit(ROWS, y).scores_, [[[0, 0]]])
    assert (model.set_params(scoring="neg_log_loss").fit(ROWS, y).scores_ < -10).all()


def test_groups_are_routed_to_the_splitter() -> None:
    groups, search = np.arange(len(X)) % 4, dualfit.ElasticNetCV(alphas=3, cv=GroupKFold(2))
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        search.fit(X, Y, groups=groups)
    with config_context(enable_metadata_routing=True):
        search.fit(X, Y, groups=groups)
    listed = dualfit.ElasticNetCV(alphas=3, cv=GroupKFold(2).split(X, Y, groups)).fit(X, Y)
    assert_array_equal(search.mse_path_, listed.mse_path_)


@pytest.mark.parametrize("y", [Y[:20], TARGETS[:20]], ids=["one", "several"])
def test_folds_of_one_row_choose_as_exact_leave_one_out_does(y: Any) -> None:
    alphas = [1e3, 1e-3, 1]
    ours = dualfit.RidgeCV(alphas, cv=LeaveOneOut()).fit(X[:20], y)
    theirs = linear_model.RidgeCV(alphas).fit(X[:20], y)
    assert ours.alpha_ == theirs.alpha_ != alphas[0]
    close(ours.best_score_, theirs.best_score_)


@pytest.mark.parametrize("y", [Y, TARGETS], ids=["one", "several"])
def test_weights_multiply_the_leave_one_out_errors(y: Any) -> None:
    ours, theirs = (
        m.RidgeCV(store_cv_results=True).fit(X, y, WEIGHTS) for m in (dualfit, linear_model)
    )
    close(ours.cv_results_, theirs.cv_results_)
    close(ours.best_score_, theirs.best_score_)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (dualfit.RidgeCV([1], cv=LeaveOneOut(), scoring="r2"), Y, "every score is NaN"),
        (dualfit.LassoCV(alphas=[1, -1]), Y, r"alphas\[1\]"),
        (dualfit.ElasticNetCV(l1_ratio=0), Y, "give a list of alphas"),
        (dualfit.ElasticNetCV(l1_ratio=[0.5, 2]), Y, "l1_ratio"),
        (dualfit.MultiTaskLasso(), Y, "use Lasso"),
        (dualfit.MultiTaskLasso(positive=True), TARGETS, "positive"),
        (dualfit.MultiTaskLasso(cache_size=1e-3), np.tile(TARGETS, 9), "work on every target"),
        (dualfit.MultiTaskLassoCV(), TARGETS * [1, np.nan, 1], "NaN"),
        (dualfit.LogisticRegressionCV(penalty="elasticnet"), Y > 0, "l1_ratios"),
        (dualfit.LogisticRegressionCV(Cs=[0]), Y > 0, r"Cs\[0\]"),
    ],
)
def test_bad_settings_are_named(model: Any, y: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        model.fit(X[:20], y[:20])


def test_searches_on_a_dask_cluster_give_the_local_results(client: Any) -> None:
    # Dask sends arrays as large as these apart from their tasks.
    rows, targets = make_regression(1501, 30, n_targets=2, noise=50, random_state=0)
    weights = np.resize(WEIGHTS, len(rows))
    searches = [
        (dualfit.LassoCV(alphas=5), targets[:, 0], "mse_path_"),
        (dualfit.ElasticNetCV(alphas=5, l1_ratio=[0.5, 1], n_jobs=-1), targets[:, 0], "mse_path_"),
        (dualfit.MultiTaskLassoCV(alphas=2, cv=2, n_jobs=2), targets, "mse_path_"),
        (
            dualfit.LogisticRegressionCV(Cs=2, use_legacy_attributes=False),
            targets[:, 0] > 0,
            "coefs_paths_",
        ),
    ]

    def executed() -> int:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = executed()
    with joblib.parallel_config(backend="dask"):
        spread = [clone(search).fit(rows, y, weights) for search, y, _ in searches]
    assert executed() >= before + 4
    for found, (search, y, member) in zip(spread, searches, strict=True):
        local = search.set_params(n_jobs=None).fit(rows, y, weights)
        close(getattr(found, member), getattr(local, member), member, 1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_the_ridge_classifiers_folds_are_scored_with_the_classes_weights(seed: int) -> None:
    rows, y = make_classification(200, 30, weights=[0.85], random_state=seed)
    ours, theirs = (
        package.RidgeClassifierCV([0.1, 30, 1e3], cv=GroupKFold(3), class_weight="balanced")
        for package in (dualfit, linear_model)
    )
    with config_context(enable_metadata_routing=True):
        for search in ours, theirs:
            search.fit(rows, y, groups=np.arange(200) % 7)
    assert (ours.alpha_, ours.best_score_) == pytest.approx((theirs.alpha_, theirs.best_score_))


@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.parametrize("name", ["RidgeCV", "RidgeClassifierCV", "LogisticRegressionCV"])
def test_a_scorers_request_for_weights_is_honoured(name: str, wanted: bool) -> None:
    y, scores, grid = Y > np.median(Y), [], "Cs" if name.startswith("Log") else "alphas"
    for package in dualfit, linear_model:
        with config_context(enable_metadata_routing=True):
            scoring = get_scorer("neg_mean_absolute_error").set_score_request(sample_weight=wanted)
            search = getattr(package, name)(**{grid: [1.0]}, cv=3, scoring=scoring)
            search.fit(X, y * 1, sample_weight=WEIGHTS)
        scores.append(search.scores_[1].mean() if grid == "Cs" else search.best_score_)
    assert scores[0] == pytest.approx(scores[1])


def test_the_scorer_of_a_logistic_search_sees_each_c_and_ratio() -> None:
    search = dualfit.LogisticRegressionCV(Cs=[3, 0.5], l1_ratios=[0, 0.25], cv=2)
    search.set_params(scoring=lambda model, X, y: model.C + model.l1_ratio).fit(ROWS, LABELS)
    assert_array_equal(search.scores_[1], [[[3, 3.25], [0.5, 0.75]]] * 2)
    with pytest.raises(ValueError, match="solver"):
        search.set_params(solver="foo").fit(ROWS, LABELS)


@pytest.mark.parametrize("cs", [[1e-3, np.inf], [np.inf]])
def test_an_infinite_c_in_a_search_is_no_penalty(cs: list[float]) -> None:
    rows, free = ROWS[:, :4], linear_model.LogisticRegression(C=np.inf, **TIGHT)
    search = dualfit.LogisticRegressionCV(Cs=cs, cv=3, scoring="neg_log_loss", gap=1e-12)
    expected = cross_val_score(free, rows, LABELS, cv=3, scoring="neg_log_loss")
    close(-search.fit(rows, LABELS).scores_[0][:, -1], -expected)
    close(search.predict_proba(rows), free.fit(rows, LABELS).predict_proba(rows))
