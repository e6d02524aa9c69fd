"""The same code, run on scikit-learn's estimators and on these."""

import inspect
from typing import Any

import numpy as np
import optuna
import pytest
import sklearn.linear_model
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.datasets import load_diabetes, load_wine, make_classification
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import dualfit

GRIDS: dict[str, dict[str, list[Any]]] = {
    "SVC": {"C": [0.01, 3], "gamma": ["scale", 2.0]},
    "NuSVC": {"nu": [0.4, 0.8]},
    "SVR": {"C": [1, 100], "kernel": ["rbf", "linear"]},
    "NuSVR": {"C": [1, 100]},
    "LinearSVC": {"C": [1e-4, 1], "fit_intercept": [False]},
    "LogisticRegression": {"C": [1e-4, 1]},
    "LinearRegression": {"fit_intercept": [False, True]},
    "Ridge": {"alpha": [1, 1000]},
    "RidgeCV": {"fit_intercept": [False, True]},
    "RidgeClassifier": {"alpha": [1, 1000]},
    "RidgeClassifierCV": {"fit_intercept": [False, True]},
    "Lasso": {"alpha": [1, 30]},
    "LassoCV": {"fit_intercept": [False, True], "alphas": [10]},
    "ElasticNet": {"alpha": [0.1, 10], "l1_ratio": [0.2, 0.9]},
    "PoissonRegressor": {"alpha": [0.1, 1000]},
    "GammaRegressor": {"alpha": [0.1, 10]},
    "TweedieRegressor": {"alpha": [0.1, 1000], "power": [1.5]},
    "QuantileRegressor": {"alpha": [0.01, 1]},
    "HuberRegressor": {"alpha": [0.01, 100]},
    "LinearSVR": {
        "C": [1e-4, 1],
        "fit_intercept": [False],
        "loss": ["squared_epsilon_insensitive"],
    },
}


def peer(name: str) -> Any:
    return getattr(sklearn.svm, name, None) or getattr(sklearn.linear_model, name)


def close(ours: Any, theirs: Any, tolerance: float, what: str = "") -> None:
    assert np.shape(ours) == np.shape(theirs), what
    assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(), err_msg=what)


@pytest.mark.parametrize("name", GRIDS)
def test_a_grid_search_needs_only_its_import_changed(name: str) -> None:
    classifier = is_classifier(peer(name)())
    X, y = make_classification(300, 8, n_informative=5, n_classes=3, random_state=0)
    if not classifier:
        X, y = load_diabetes(return_X_y=True)
    X, X_test, y, _ = train_test_split(X, y, random_state=0)

    def script(estimator: Any) -> Any:
        grid = {f"{name.lower()}__{key}": values for key, values in GRIDS[name].items()}
        return GridSearchCV(make_pipeline(StandardScaler(), estimator()), grid, cv=3).fit(X, y)

    ours, theirs = script(getattr(dualfit, name)), script(peer(name))
    assert ours.best_params_ == theirs.best_params_
    # scikit-learn stops at 1e-3 for SVMs and at 1e-4 for the rest, in its own measures.
    close(ours.predict(X_test), theirs.predict(X_test), 0 if classifier else 2e-3)
    if classifier:
        close(ours.decision_function(X_test), theirs.decision_function(X_test), 2e-3)


@pytest.mark.parametrize("name", [*GRIDS, "OneClassSVM"])
def test_every_parameter_is_there_with_its_default(name: str) -> None:
    ours = inspect.signature(getattr(dualfit, name)).parameters
    for key, theirs in inspect.signature(peer(name)).parameters.items():
        assert ours[key].kind == theirs.kind, key
        if key not in ("max_iter", "cache_size") and theirs.default != "deprecated":
            assert ours[key].default == theirs.default, key


@pytest.mark.parametrize("name", [*GRIDS, "OneClassSVM"])
def test_scikit_learns_parameters_can_be_copied_over(name: str) -> None:
    model = getattr(dualfit, name)(**peer(name)().get_params()).fit(WINE, CULTIVAR + 1)
    assert model.certificate_.status == "optimal"


def compare(name: str, settings: dict[str, Any], data: tuple[Any, ...], *members: str) -> None:
    """Fits both to a tight tolerance, and compares attributes and the methods' results."""
    tight = {"tol": 1e-10} if "tol" in peer(name)().get_params() else {}
    if name.startswith(
        ("Lasso", "Elastic", "Logistic", "LinearSV", "Huber", "Poisson", "Gamma", "Tweedie")
    ):
        tight["max_iter"] = 100_000
    models = [make(**tight, **settings).fit(*data) for make in (getattr(dualfit, name), peer(name))]
    for member in members:
        values = [getattr(model, member) for model in models]
        values = [value(data[0]) if callable(value) else value for value in values]
        ours, theirs = (value.toarray() if sparse.issparse(value) else value for value in values)
        close(ours, theirs, 1e-4, member)


SUPPORT = ("support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "shape_fit_")
WINE, CULTIVAR = load_wine(return_X_y=True)
WINE, ALCOHOL = scale(WINE[:, 1:]), WINE[:, 0]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(WINE))


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"decision_function_shape": "ovo", "gamma": "auto"},
        {"kernel": "poly", "degree": 2, "coef0": 1, "break_ties": True},
        {"kernel": "linear"},
    ],
    ids=str,
)
def test_kernel_classifiers_match(name: str, classes: int, settings: dict[str, Any]) -> None:
    linear = ["coef_"] if settings.get("kernel") == "linear" else []
    data = WINE, CULTIVAR % classes
    compare(name, settings, data, *SUPPORT, *linear, "classes_", "decision_function", "predict")


def test_class_and_sample_weights_multiply() -> None:
    data, settings = (WINE, CULTIVAR, WEIGHTS), {"class_weight": "balanced", "C": 0.1}
    compare("SVC", settings, data, "class_weight_", "dual_coef_", "decision_function")
    compare("LogisticRegression", settings, data, "coef_", "intercept_")


def test_an_infinite_c_is_the_hard_margin() -> None:
    compare("SVC", {"C": np.inf}, (WINE, CULTIVAR), *SUPPORT)


def test_sparse_rows_give_sparse_support_vectors() -> None:
    data = sparse.csr_array(np.where(abs(WINE) > 0.7, WINE, 0)), CULTIVAR
    compare("SVC", {}, data, *SUPPORT)
    assert sparse.issparse(dualfit.SVC().fit(*data).support_vectors_)


def test_the_kernel_can_be_a_function_or_a_matrix() -> None:
    members = "support_", "dual_coef_", "decision_function"
    compare("SVC", {"kernel": laplacian_kernel}, (WINE, CULTIVAR), *members)
    gram = laplacian_kernel(WINE)
    compare("SVC", {"kernel": "precomputed"}, (gram, CULTIVAR), *members)
    ours, theirs = (make(kernel="precomputed") for make in (dualfit.SVC, sklearn.svm.SVC))
    assert_array_equal(*(cross_val_score(model, gram, CULTIVAR) for model in (ours, theirs)))


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
def test_kernel_regressors_match(name: str) -> None:
    compare(name, {"C": 3}, (WINE, ALCOHOL, WEIGHTS), *SUPPORT, "predict")


def test_one_class_matches() -> None:
    members = "offset_", "decision_function", "score_samples"
    compare("OneClassSVM", {"nu": 0.2}, (WINE,), *SUPPORT, *members)


def test_probabilities_agree_with_the_classes() -> None:
    model = dualfit.SVC(probability=True, random_state=1).fit(WINE, CULTIVAR)
    assert_array_equal(model.predict(WINE), dualfit.SVC().fit(WINE, CULTIVAR).predict(WINE))
    assert_allclose(model.predict_proba(WINE).sum(axis=1), 1)
    assert np.mean(model.predict_log_proba(WINE).argmax(axis=1) == CULTIVAR) > 0.98
    assert not hasattr(dualfit.SVC(), "predict_proba")


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "RidgeCV", "Lasso", "ElasticNet"])
@pytest.mark.parametrize("columns", [0, [0], [0, 1]], ids=str)
def test_linear_regressors_match_for_each_shape_of_target(name: str, columns: Any) -> None:
    y = 10 * np.column_stack([ALCOHOL, CULTIVAR])[:, columns]
    compare(name, {}, (WINE, y, WEIGHTS), "coef_", "intercept_", "predict")


@pytest.mark.parametrize(
    "settings",
    [
        {"store_cv_results": True},
        {"store_cv_results": True, "scoring": "neg_mean_absolute_error"},
        {"alpha_per_target": True},
        {"alpha_per_target": True, "scoring": "r2"},
        {"cv": 4},
    ],
    ids=str,
)
def test_ridge_cv_matches(settings: dict[str, Any]) -> None:
    stored = ["cv_results_"] if "store_cv_results" in settings else []
    data = WINE, np.column_stack([ALCOHOL, CULTIVAR])
    settings = {"alphas": np.logspace(-1, 3, 9), **settings}
    compare("RidgeCV", settings, data, "alpha_", "best_score_", "coef_", *stored)


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error", "neg_mean_absolute_error"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_ridge_cv_matches_on_folds(scoring: str | None, weights: Any) -> None:
    settings = {"alphas": [0, *np.logspace(3, -1, 8)], "cv": 4, "scoring": scoring}
    compare("RidgeCV", settings, (WINE, ALCOHOL, weights), "alpha_", "best_score_", "coef_")


@pytest.mark.parametrize(
    "y", [CULTIVAR % 2, CULTIVAR, np.eye(3)[CULTIVAR]], ids=["two", "three", "multilabel"]
)
@pytest.mark.parametrize("settings", [None, {"store_cv_results": True}, {"cv": 4}], ids=str)
def test_ridge_classifiers_match(y: Any, settings: dict[str, Any] | None) -> None:
    members, rows = ["coef_", "intercept_", "decision_function", "predict", "classes_"], WINE[:, :5]
    if settings is None:
        compare("RidgeClassifier", {"class_weight": "balanced"}, (rows, y, WEIGHTS), *members)
    else:
        members += ["alpha_", "best_score_"] + ["cv_results_"] * ("store_cv_results" in settings)
        compare("RidgeClassifierCV", {"alphas": [0.1, 30, 1e3], **settings}, (rows, y), *members)


@pytest.mark.parametrize("y", [CULTIVAR % 2, CULTIVAR, np.eye(3)[CULTIVAR]])
def test_the_ridge_classifiers_scoring_sees_the_classes_of_rows_left_out(y: Any) -> None:
    rows, y = WINE[::6, :3], y[::6]
    held_out = cross_val_predict(peer("RidgeClassifier")(), rows, y, cv=LeaveOneOut())
    model = dualfit.RidgeClassifierCV([1], scoring="f1_macro").fit(rows, y)
    assert model.best_score_ == pytest.approx(f1_score(y, held_out, average="macro"))


def test_ridge_regression_matches() -> None:
    y = np.column_stack([ALCOHOL, CULTIVAR])
    close(
        dualfit.ridge_regression(WINE, y, [1, 9]), peer("ridge_regression")(WINE, y, [1, 9]), 1e-9
    )
    w, b = dualfit.ridge_regression(WINE + 1, ALCOHOL, 3, return_intercept=True)
    close(WINE @ w + w.sum() + b, peer("Ridge")(3).fit(WINE, ALCOHOL).predict(WINE), 1e-9)


def test_lasso_cv_matches() -> None:
    members = "alphas_", "alpha_", "mse_path_", "coef_", "sparse_coef_"
    for jobs in None, 2:
        compare("LassoCV", {"alphas": 40, "n_jobs": jobs}, (WINE, ALCOHOL, WEIGHTS), *members[:-1])
    compare("Lasso", {"alpha": 0.1}, (WINE, ALCOHOL), members[-1])


@pytest.mark.parametrize(
    "settings", [{}, {"C": np.inf}, {"l1_ratio": 1, "solver": "saga", "C": 0.1}], ids=str
)
def test_logistic_regression_matches(settings: dict[str, Any]) -> None:
    members = "coef_", "intercept_", "predict_proba", "predict_log_proba"
    compare("LogisticRegression", settings, (WINE[:, :3], CULTIVAR % 2), *members)


def test_linear_svc_is_scikit_learns_with_a_free_intercept() -> None:
    """A large `intercept_scaling` all but lifts the penalty that scikit-learn puts on it."""
    settings = {"intercept_scaling": 1000, "C": 0.1}
    compare("LinearSVC", settings, (WINE, CULTIVAR), "coef_", "intercept_", "predict")


def test_the_l1_linear_svc_matches() -> None:
    settings = {"penalty": "l1", "fit_intercept": False, "C": 0.1}
    compare("LinearSVC", settings, (WINE, CULTIVAR, WEIGHTS), "coef_", "predict")


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_linear_svr_matches(loss: str) -> None:
    """scikit-learn's dual solver takes no account of weights, and penalises the intercept."""
    settings = {"loss": loss, "epsilon": 0.2, "C": 0.1, "fit_intercept": False}
    compare("LinearSVR", settings, (WINE, ALCOHOL - 13), "coef_", "predict")
    ours = dualfit.LinearSVR(epsilon=0.2, gap=1e-10).fit(WINE, ALCOHOL, WEIGHTS)
    kernel = sklearn.svm.SVR(kernel="linear", epsilon=0.2, tol=1e-8).fit(WINE, ALCOHOL, WEIGHTS)
    close(ours.coef_, kernel.coef_[0], 1e-4)
    close(ours.intercept_, kernel.intercept_, 1e-4)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet", "LassoCV"])
def test_positive_coefficients_match(name: str) -> None:
    extra = ["alphas_", "mse_path_"] if name == "LassoCV" else []
    compare(name, {"positive": True}, (WINE, -10 * ALCOHOL, WEIGHTS), "coef_", "predict", *extra)


AMOUNTS = np.random.default_rng(1).gamma(2, np.exp(WINE[:, 0] - WINE[:, 3] / 2))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("PoissonRegressor", {}),
        ("PoissonRegressor", {"alpha": 0, "fit_intercept": False}),
        ("GammaRegressor", {"alpha": 0.1}),
        ("TweedieRegressor", {}),
        ("TweedieRegressor", {"alpha": 0}),
        ("TweedieRegressor", {"power": 1.3, "alpha": 0.1}),
        ("QuantileRegressor", {"quantile": 0.8, "alpha": 0.02}),
        ("QuantileRegressor", {"alpha": 0}),
        ("HuberRegressor", {}),
        ("HuberRegressor", {"epsilon": 2, "alpha": 5, "fit_intercept": False}),
    ],
    ids=str,
)
def test_other_losses_match(name: str, settings: dict[str, Any], form: Any) -> None:
    data = form(WINE), AMOUNTS, WEIGHTS
    extra = ["scale_"] if name == "HuberRegressor" else []
    compare(name, settings, data, "coef_", "intercept_", "predict", *extra)
    ours, theirs = (make(**settings).fit(*data) for make in (getattr(dualfit, name), peer(name)))
    assert ours.score(*data) == pytest.approx(theirs.score(*data), abs=1e-3)
    if extra:
        assert_array_equal(ours.outliers_, theirs.outliers_)


def test_an_optuna_study_runs_over_the_estimators() -> None:
    def objective(trial: optuna.Trial) -> float:
        name = trial.suggest_categorical("model", ["SVC", "LinearSVC", "LogisticRegression"])
        model = getattr(dualfit, name)(C=trial.suggest_float("C", 1e-3, 1e2, log=True))
        return float(cross_val_score(model, WINE, CULTIVAR, cv=3, error_score="raise").mean())

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=12)
    assert all(trial.value is not None for trial in study.trials)
    assert study.best_value > 0.95
