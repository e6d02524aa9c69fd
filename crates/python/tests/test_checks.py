"""scikit-learn's own estimator checks."""

from collections.abc import Callable
from typing import Any

import pytest
import sklearn.svm
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_checks

import dualfit

ESTIMATORS = [
    value
    for value in map(vars(dualfit).get, dualfit.__all__)
    if isinstance(value, type) and issubclass(value, BaseEstimator)
]
EQUIVALENCE = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
SCALE = dict.fromkeys(EQUIVALENCE, "gamma='scale' ignores the weights, as scikit-learn's does")
EXPECTED_FAILURES = {
    **dict.fromkeys(("SVC", "SVR", "NuSVR", "OneClassSVM"), SCALE),
    "NuSVC": SCALE | {"check_class_weight_classifiers": "its class weights make nu infeasible"},
}

TWINS = dict.fromkeys(EQUIVALENCE, "a repeated row stays in when its twin is left out")
OWN_FAILURES = dict.fromkeys(("KernelRidgeCV", "AutoClassifier", "AutoRegressor"), TWINS)
OWN_FAILURES["Perceptron"] = dict.fromkeys(EQUIVALENCE, "the order of the updates matters")


def brief(estimator: Any) -> Any:
    """The estimator, with a short path or a small network so that its checks are quick."""
    model = estimator()
    if hasattr(model, "eps"):
        return model.set_params(alphas=4)
    if hasattr(model, "l1_ratios"):
        return model.set_params(Cs=[0.1, 10])
    if hasattr(model, "hidden_layer_sizes"):
        return model.set_params(hidden_layer_sizes=8, learning_rate_init=0.1, tol=0.1, max_iter=999)
    return model


def test_every_estimator_is_checked() -> None:
    assert len(ESTIMATORS) == 42


@estimator_checks.parametrize_with_checks(
    list(map(brief, ESTIMATORS)),
    expected_failed_checks=lambda model: (EXPECTED_FAILURES | OWN_FAILURES).get(
        type(model).__name__, {}
    ),
)
def test_check(estimator: Any, check: Callable[[Any], None]) -> None:
    check(estimator)


@pytest.mark.parametrize(
    ("name", "check"), [(name, check) for name, all in EXPECTED_FAILURES.items() for check in all]
)
def test_scikit_learn_has_each_expected_failure_too(name: str, check: str) -> None:
    with pytest.raises((AssertionError, ValueError)):
        getattr(estimator_checks, check)(name, getattr(sklearn.svm, name)())


# OneClassSVM has training rows on its boundary, so that rounding decides their predictions.
@pytest.mark.parametrize(
    "model", [dualfit.SVC(), dualfit.NuSVC(nu=0.3), dualfit.SVR(), dualfit.NuSVR()]
)
@pytest.mark.parametrize("check", EQUIVALENCE)
def test_weights_repeat_rows_once_gamma_is_given(model: Any, check: str) -> None:
    getattr(estimator_checks, check)(type(model).__name__, model.set_params(gamma=0.3, gap=1e-12))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_column_names_are_checked(estimator: Any) -> None:
    estimator_checks.check_dataframe_column_names_consistency(estimator.__name__, brief(estimator))
