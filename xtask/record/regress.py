"""Record what scikit-learn, statsmodels and SciPy make of small regression problems.

Writes fixtures/recorded/regress.json, data included, so that the tests need no Python.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import sklearn
import statsmodels.api as sm
from numpy.typing import NDArray
from scipy.optimize import linprog
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Ridge

Array = NDArray[np.float64]
Record = dict[str, Any]

OUTPUT = Path(__file__).parents[2] / "fixtures" / "recorded" / "regress.json"


def linear(model: Any) -> Record:
    return {"coefficients": model.coef_, "intercept": model.intercept_}


def summary(x: Array, y: Array, weights: Array) -> Record:
    design = sm.add_constant(x)
    fit = sm.WLS(y, design, weights).fit()
    predicted = fit.get_prediction(design[:3], weights=np.ones(3))
    return {
        "values": fit.params,
        "standard_errors": fit.bse,
        "p": fit.pvalues,
        "confidence": fit.conf_int(0.1).ravel(),
        "mean": predicted.conf_int(alpha=0.1).ravel(),
        "prediction": predicted.conf_int(obs=True, alpha=0.1).ravel(),
        "quantiles": np.quantile(fit.wresid, [0, 0.25, 0.5, 0.75, 1]),
        "statistics": [fit.scale, fit.llf, fit.rsquared, fit.rsquared_adj, fit.fvalue, fit.f_pvalue],
    }


def basis_pursuit(x: Array, y: Array) -> Record:
    rows, features = x.shape
    solved = linprog(
        np.append(np.ones(2 * features), 0),
        A_eq=np.hstack([x, -x, np.ones((rows, 1))]),
        b_eq=y,
        bounds=[(0, None)] * (2 * features) + [(None, None)],
    )
    return {"coefficients": solved.x[:features] - solved.x[features:-1], "intercept": solved.x[-1]}


def problem(rows: int, features: int, seed: int) -> Record:
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(rows, features)) + rng.normal(size=(rows, 1)) + 1).round(2)
    y = (2 * x[:, 0] - x[:, 1] + 0.3 * x[:, 2] + 5 + rng.normal(size=rows)).round(2)
    weights = rng.uniform(0.5, 2, rows).round(1)

    def net(l1_ratio: float) -> Record:
        model = ElasticNet(alpha=0.2, l1_ratio=l1_ratio, tol=1e-15, max_iter=1_000_000)
        return linear(model.fit(x, y, weights))

    kernel = KernelRidge(alpha=0.5, kernel="rbf", gamma=0.05).fit(x, y, weights)
    record = {
        "x": x.ravel(),
        "y": y,
        "weights": weights,
        "ridge": linear(Ridge(alpha=3, solver="svd").fit(x, y, weights)),
        "lasso": net(1),
        "elastic_net": net(0.4),
        "kernel_ridge": {"multipliers": kernel.dual_coef_, "predictions": kernel.predict(x)},
    }
    if rows > features:
        return record | {"summary": summary(x, y, weights)}
    return record | {"basis_pursuit": basis_pursuit(x, y)}


def main() -> None:
    versions = {"scikit-learn": sklearn, "statsmodels": sm, "scipy": scipy}
    record = {
        "versions": {name: module.__version__ for name, module in versions.items()},
        "tall": problem(30, 5, seed=0),
        "wide": problem(10, 24, seed=1),
    }
    OUTPUT.write_text(json.dumps(record, default=np.ndarray.tolist) + "\n")


if __name__ == "__main__":
    main()
