"""Record standard errors from statsmodels: fixtures/recorded/errors.json."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray
from statsmodels.stats.outliers_influence import MLEInfluence

OUTPUT = Path(__file__).resolve().parents[2] / "fixtures/recorded/errors.json"
ROWS, CLUSTERS, LEVEL = 60, 9, 0.9


def table(fit: Any) -> dict[str, Any]:
    lower = np.asarray(fit.conf_int(1 - LEVEL))[..., 0].ravel()
    errors, p = (np.ravel(values, order="F") for values in (fit.bse, fit.pvalues))
    return {"errors": errors.tolist(), "p": p.tolist(), "lower": lower.tolist()}


def tables(model: Any, groups: NDArray[np.int64], **options: Any) -> dict[str, Any]:
    return {
        "classical": table(model.fit(**options)),
        "HC0": table(model.fit(cov_type="HC0", **options)),
        "clustered": table(
            model.fit(cov_type="cluster", cov_kwds={"groups": groups}, **options)
        ),
    }


def glm(model: Any, groups: NDArray[np.int64]) -> dict[str, Any]:
    """A GLM's `cov_type="HC3"` has no leverages, so HC3 comes from each row's influence."""
    fit = model.fit(tol=1e-14)
    steps = MLEInfluence(fit, hat_matrix_diag=fit.get_hat_matrix_diag()).d_params
    return tables(model, groups, tol=1e-14) | {
        "HC3": {"errors": np.linalg.norm(steps, axis=0).tolist()},
        "fit": [
            fit.deviance,
            fit.null_deviance,
            int(fit.df_resid),
            fit.pearson_chi2,
            fit.scale,
        ],
    }


def softmax(
    x: NDArray[np.float64], y: NDArray[Any], groups: NDArray[np.int64]
) -> dict[str, Any]:
    """HC3 sums the squares of Newton's step once each row is left out."""
    model = sm.MNLogit(y, x)
    params = model.fit(disp=0, tol=1e-14).params.ravel(order="F")
    rests = (
        sm.MNLogit(np.delete(y, i), np.delete(x, i, axis=0)) for i in range(len(y))
    )
    steps = [
        np.linalg.solve(rest.hessian(params), rest.score(params)) for rest in rests
    ]
    hc3 = {"errors": np.linalg.norm(steps, axis=0).tolist()}
    return tables(model, groups, disp=0, tol=1e-14) | {"HC3": hc3}


def main() -> None:
    rng = np.random.default_rng(0)
    x, exposure = (
        rng.normal(size=(ROWS, 2)).round(2),
        rng.uniform(0.5, 3, ROWS).round(2),
    )
    groups, weights = 7 * rng.integers(CLUSTERS, size=ROWS), rng.integers(4, size=ROWS)
    f = 0.3 + x @ [0.5, -0.3] + rng.normal(scale=0.4, size=7 * CLUSTERS)[groups]
    counts = rng.poisson(exposure * np.exp(f))
    targets = {
        "squares": (f + rng.normal(size=ROWS) * (1 + abs(x[:, 0]))).round(2),
        "logistic": 1 * (f + rng.logistic(size=ROWS) > 0),
        "softmax": np.digitize(f + rng.logistic(size=ROWS), [-0.5, 1]),
        "poisson": counts,
        "gamma": rng.gamma(3, exposure * np.exp(f)).round(2),
        "tweedie": rng.gamma(2 * counts, 0.5).round(2),
    }
    design, log = sm.add_constant(x), sm.families.links.Log()
    # Least squares reads a weight as a precision, and the others as copies.
    kept, copies = weights > 0, np.repeat(np.arange(ROWS), weights)
    wls = sm.WLS(targets["squares"][kept], design[kept], weights[kept])
    found = {
        "squares": tables(wls, groups[kept]) | {"HC3": table(wls.fit(cov_type="HC3"))},
        "softmax": softmax(design[copies], targets["softmax"][copies], groups[copies]),
    }
    for name, family in {
        "logistic": sm.families.Binomial(),
        "poisson": sm.families.Poisson(),
        "gamma": sm.families.Gamma(log),
        "tweedie": sm.families.Tweedie(log, var_power=1.4),
    }.items():
        times = None if name == "logistic" else exposure[copies]
        model = sm.GLM(targets[name][copies], design[copies], family, exposure=times)
        found[name] = glm(model, groups[copies])
    record = {name: found[name] | {"y": y.tolist()} for name, y in targets.items()}
    columns = {"x": x, "exposure": exposure, "clusters": groups, "weights": weights}
    OUTPUT.write_text(
        json.dumps(record | {k: v.tolist() for k, v in columns.items()}) + "\n"
    )


if __name__ == "__main__":
    main()
