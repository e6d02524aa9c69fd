"""Logistic regression on a local Dask cluster of two worker processes: dualfit against dask-ml.

The rows are generated on the workers and kept there before the clock starts. Each time is the best
of some runs. NumPy computes every objective, C Σ log-loss + ‖w‖²/2, from the coefficients, and
each peer's is shown by its excess over dualfit's. dask-ml's default solver, admm, takes minutes.
"""

import argparse
import time
import warnings
from functools import partial
from typing import Any

import dask
import dask.array as da
import dualfit
import numpy as np
from dask.distributed import Client, wait
from dask_ml.linear_model import LogisticRegression

#: Rows, columns, and the correlation of neighbouring columns.
CASES = [(4_000_000, 20, 0.0), (4_000_000, 20, 0.9), (2_000_000, 100, 0.5)]


def data(rows: int, columns: int, correlation: float, chunk: int, seed: int) -> tuple[Any, Any]:
    random, places = da.random.default_rng(seed), np.arange(columns)
    mixing = np.linalg.cholesky(correlation ** np.abs(places[:, np.newaxis] - places))
    X = random.normal(size=(rows, columns), chunks=(chunk, columns)) @ mixing.T
    w = np.random.default_rng(seed).normal(size=columns) * 2 / np.sqrt(columns)
    kept = dask.persist(X, (X @ w - 0.5 + random.logistic(size=rows, chunks=chunk) > 0).astype(int))
    wait(kept)
    return kept


def objective(model: Any, X: Any, y: Any) -> float:
    w, b = np.ravel(model.coef_), np.ravel(model.intercept_)[0]
    return float(da.logaddexp(0, (1 - 2 * y) * (X @ w + b)).sum().compute() + w @ w / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunk", type=int, default=250_000, help="rows in a chunk")
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--solvers", nargs="+", default=["lbfgs", "newton"], help="dask-ml's")
    args = parser.parse_args()
    contenders = {"dualfit": dualfit.LogisticRegression} | {
        f"dask-ml, {solver}": partial(LogisticRegression, solver=solver) for solver in args.solvers
    }
    warnings.simplefilter("ignore")
    print("| Rows × columns, correlation | " + " | ".join(contenders) + " |")
    print("|---" * (1 + len(contenders)) + "|")
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        for rows, columns, correlation in CASES:
            (X, y), results = data(rows, columns, correlation, args.chunk, args.seed), []
            for new in contenders.values():
                times = []
                for _ in range(args.runs):
                    started = time.perf_counter()
                    model = new(C=1.0).fit(X, y)
                    times.append(time.perf_counter() - started)
                results.append((min(times), objective(model, X, y)))
            ours = results[0][1]
            cells = [f"{results[0][0]:.2f} s"]
            cells += [f"{seconds:.2f} s, {value / ours - 1:+.0e}" for seconds, value in results[1:]]
            print(f"| {rows:,} × {columns}, {correlation} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
