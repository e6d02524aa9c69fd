"""Standard errors, against what `xtask/record/errors.py` recorded from statsmodels."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

from dualfit import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    TweedieRegressor,
)

RECORD = json.loads((Path(__file__).parents[3] / "fixtures/recorded/errors.json").read_text())
X, COUNTS = np.array(RECORD["x"]), np.array(RECORD["poisson"]["y"])
MODELS = {
    "squares": LinearRegression(),
    "logistic": LogisticRegression(C=np.inf),
    "softmax": LogisticRegression(C=np.inf),
    "poisson": PoissonRegressor(alpha=0),
    "gamma": GammaRegressor(alpha=0),
    "tweedie": TweedieRegressor(alpha=0, power=1.4),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_every_kind_of_errors_agrees_with_statsmodels(name: str, layout: Any) -> None:
    data = [layout(X), RECORD[name]["y"], RECORD["weights"]]
    data += [RECORD["exposure"]] if name in ("poisson", "gamma", "tweedie") else []
    model = clone(MODELS[name]).fit(*data)
    firms = [f"firm {label}" for label in RECORD["clusters"]]
    for kind in ("classical", "HC0", "HC3", "clustered"):
        options = {"clusters": firms} if kind == "clustered" else {"errors": kind}
        summary, peer = model.summary(*data, **options), RECORD[name][kind]
        assert summary.bse.shape == ((2, 3) if name == "softmax" else (3,))
        assert summary.statistics["errors"] == kind
        assert_allclose(summary.bse.ravel(), peer["errors"], rtol=1e-5)
        if "p" in peer:
            assert_allclose(summary.pvalues.ravel(), peer["p"], atol=1e-5)
            assert_allclose(summary.conf_int(0.1)[..., 0].ravel(), peer["lower"], atol=1e-5)


def test_terms_have_the_columns_names_and_dependent_ones_no_error() -> None:
    frame = pd.DataFrame({"age": X[:, 0], "dose": X[:, 1], "twice": 2 * X[:, 1]})
    y = np.c_[COUNTS, 3 * COUNTS]
    once, thrice = LinearRegression().fit(frame, y).summary(frame, y, errors="hc3")
    assert once.names == ["(Intercept)", "age", "dose", "twice"]
    assert "HC3" in str(once)
    assert np.isnan(once.conf_int()).all(axis=1).tolist() == [False, False, True, True]
    assert_allclose(thrice.bse, 3 * once.bse)


def test_what_has_no_standard_errors_is_refused() -> None:
    for model in (PoissonRegressor(), PoissonRegressor(alpha=0, positive=True)):
        with pytest.raises(ValueError, match="no penalty and no bounds"):
            model.fit(X, COUNTS).summary(X, COUNTS)
    model = PoissonRegressor(alpha=0).fit(X, COUNTS)
    faults: list[tuple[dict[str, Any], str]] = [
        ({"exposure": RECORD["exposure"]}, "not optimal for these data"),
        ({"errors": "HC9"}, "errors must be"),
        ({"clusters": [1, 2]}, "shape"),
        ({"clusters": np.ones(len(X))}, "at least 2"),
        ({"clusters": [1, np.nan] * 30}, "row 1: the cluster is missing"),
        ({"clusters": pd.array([1, None] * 30)}, "row 1: the cluster is missing"),
    ]
    for options, words in faults:
        with pytest.raises(ValueError, match=words):
            model.summary(X, COUNTS, **options)
    assert model.predict(X).shape == COUNTS.shape
