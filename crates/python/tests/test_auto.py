"""The default model, as two estimators."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss

from dualfit import AutoClassifier, AutoRegressor

RANDOM = np.random.default_rng(0)
UNITS = RANDOM.uniform(-1, 1, (800, 5))
SIGNAL = 2 * UNITS[:, 0] * UNITS[:, 1] + np.sin(3 * UNITS[:, 2]) + 0.3 * RANDOM.normal(size=800)
X = UNITS * [1, 1e3, 1e-3, 1, 1e6] + 50


def test_the_regressor_beats_boosting_on_raw_columns():
    ours = AutoRegressor().fit(X[:300], SIGNAL[:300])
    theirs = HistGradientBoostingRegressor().fit(X[:300], SIGNAL[:300])
    assert ours.score(X[300:], SIGNAL[300:]) > theirs.score(X[300:], SIGNAL[300:])
    assert ours.certificate_.status == "optimal"
    assert np.isclose(sum(ours.blend_.values()), 1)


def test_the_classifier_has_better_probabilities_than_boosting():
    y = np.where(SIGNAL > 0.5, "high", "low")
    models = AutoClassifier(), HistGradientBoostingClassifier()
    found = [model.fit(X[:300], y[:300]).predict_proba(X[300:]) for model in models]
    ours, theirs = (log_loss(y[300:], each) for each in found)
    assert ours < theirs
    assert models[0].certificate_.relative_gap <= 1e-6
