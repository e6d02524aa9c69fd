"""The perceptron and the networks, against scikit-learn's."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model, neural_network
from sklearn.datasets import load_iris, make_friedman1, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

import dualfit
from dualfit import MLPClassifier, MLPRegressor, Perceptron

IRIS, SPECIES = scale(load_iris().data), load_iris().target
MOONS = make_moons(200, noise=0.15, random_state=0)
FRIEDMAN = make_friedman1(200, 5, random_state=0)


@pytest.mark.parametrize("settings", [{}, {"eta0": 0.3, "class_weight": {True: 2}}])
def test_the_perceptron_makes_scikit_learns_updates(settings: dict[str, Any]) -> None:
    ours, theirs = (
        module.Perceptron(shuffle=False, tol=None, **settings).fit(IRIS, SPECIES == 0)
        for module in (dualfit, linear_model)
    )
    assert_allclose(ours.coef_, theirs.coef_)
    assert_allclose(ours.decision_function(IRIS), theirs.decision_function(IRIS))
    assert (ours.certificate_.status, ours.certificate_.primal) == ("stationary", 0)


def test_the_perceptron_stops_when_its_mistakes_do_not_fall() -> None:
    model = Perceptron().fit(IRIS, SPECIES)
    assert model.n_iter_no_change < model.n_iter_ < 100
    assert model.certificate_.primal == (model.predict(IRIS) != SPECIES).sum() < 10
    assert Perceptron(tol=None, max_iter=150).fit(IRIS, SPECIES).n_iter_ == 150
    with pytest.warns(ConvergenceWarning):
        Perceptron(max_iter=2).fit(IRIS, SPECIES)


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "identity"])
@pytest.mark.parametrize(
    ("name", "data"),
    [("MLPClassifier", MOONS), ("MLPClassifier", (IRIS, SPECIES)), ("MLPRegressor", FRIEDMAN)],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_computes_the_same_from_our_weights(
    name: str, data: Any, activation: str
) -> None:
    settings = {
        "hidden_layer_sizes": (8, 5),
        "activation": activation,
        "alpha": 0.1,
        "solver": "lbfgs",
    }
    ours = getattr(dualfit, name)(**settings, max_iter=60).fit(*data)
    theirs = getattr(neural_network, name)(**settings, max_iter=1).fit(*data)
    for member in "n_layers_", "n_outputs_", "out_activation_":
        assert getattr(ours, member) == getattr(theirs, member)
    theirs.coefs_, theirs.intercepts_ = ours.coefs_, ours.intercepts_
    X, y = data
    assert_allclose(ours.predict(X), theirs.predict(X))
    if name == "MLPRegressor":
        loss = np.mean((theirs.predict(X) - y) ** 2) / 2
    else:
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)
        loss = log_loss(y, theirs.predict_proba(X))
    assert_allclose(ours.loss_, loss + 0.1 * sum(np.sum(w**2) for w in ours.coefs_) / (2 * len(y)))


@pytest.mark.parametrize(("name", "data"), [("MLPClassifier", MOONS), ("MLPRegressor", FRIEDMAN)])
def test_a_network_with_one_minimum_finds_scikit_learns(name: str, data: Any) -> None:
    settings = {"hidden_layer_sizes": (), "alpha": 5, "solver": "lbfgs", "tol": 1e-8}
    weights = np.linspace(1, 3, len(data[1]))
    ours, theirs = (
        getattr(m, name)(**settings).fit(*data, weights) for m in (dualfit, neural_network)
    )
    assert_allclose(ours.loss_, theirs.loss_, rtol=1e-6)
    assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=1e-2)


@pytest.mark.parametrize(("name", "data"), [("MLPClassifier", MOONS), ("MLPRegressor", FRIEDMAN)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_adam_takes_scikit_learns_steps_from_the_same_start(name: str, data: Any) -> None:
    settings = {"hidden_layer_sizes": 6, "batch_size": 64, "shuffle": False, "warm_start": True}
    settings |= {"alpha": 0.5, "beta_1": 0.8, "max_iter": 20}
    weights = np.linspace(1, 3, len(data[1]))
    ours, theirs = (getattr(m, name)(**settings).fit(*data) for m in (dualfit, neural_network))
    theirs.coefs_ = [w.copy() for w in ours.coefs_]
    theirs.intercepts_ = [b.copy() for b in ours.intercepts_]
    theirs.best_loss_ = np.inf
    ours.fit(*data, weights), theirs.fit(*data, weights)
    assert_allclose(ours.coefs_[0], theirs.coefs_[0], rtol=1e-6)
    assert_allclose(ours.loss_curve_, theirs.loss_curve_[-20:], rtol=1e-2)


def test_early_stopping_ends_a_fit_to_noise_before_it_is_learnt() -> None:
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 20)), random.normal(size=100)
    model = MLPRegressor(30, learning_rate_init=0.01, max_iter=2000, validation_fraction=0.3)
    assert model.fit(X, y).score(X, y) > 0.95
    assert model.set_params(early_stopping=True).fit(X, y).score(X, y) < 0.6


def test_a_network_warns_at_its_limit_and_carries_on_from_there() -> None:
    model = MLPClassifier(10, max_iter=3, warm_start=True, alpha=0.1, solver="lbfgs")
    with pytest.warns(ConvergenceWarning, match="iteration-limit"):
        first, second = model.fit(*MOONS).loss_, model.fit(*MOONS).loss_
    assert second < first
    assert model.set_params(max_iter=5000).fit(*MOONS).score(*MOONS) > 0.97


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MLPClassifier(solver="sgd"), "solver must be 'adam' or 'lbfgs'"),
        (MLPClassifier(early_stopping=True, validation_fraction=0), "validation_fraction"),
        (MLPClassifier(learning_rate_init=0), "rate"),
        (MLPClassifier((4, 0)), "hidden_layer_sizes"),
        (MLPClassifier(activation="swish"), "activation"),
        (MLPRegressor(loss="poisson"), "loss"),
        (Perceptron(penalty="l2"), "penalty"),
        (Perceptron(early_stopping=True), "early_stopping"),
        (Perceptron(positive=True), "positive"),
        (Perceptron(eta0=0), "rate"),
    ],
)
def test_what_cannot_be_honoured_is_refused(model: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        model.fit(*MOONS)


@pytest.mark.parametrize("y", [SPECIES, SPECIES == 0])
def test_log_probabilities_do_not_underflow(y: Any) -> None:
    model, far = MLPClassifier(5, solver="lbfgs", tol=1e-2).fit(IRIS, y), IRIS * 1e4
    (first, second), (inner, outer) = model.coefs_, model.intercepts_
    scores = np.maximum(far @ first + inner, 0) @ second + outer
    scores = scores if scores.shape[1] > 1 else np.c_[0 * scores, scores]
    expected = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    assert_allclose(model.predict_log_proba(far), expected, atol=1e-9)
