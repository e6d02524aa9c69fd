"""Logistic regression on a local Dask cluster of two worker processes with one thread each."""

import logging
from functools import cache
from multiprocessing.util import Finalize
from typing import Any

from ..checks import logistic_objective
from ..data import Data, Source, gaussian
from ..runner import WARM_UP_ROWS
from ..sides import LOGISTIC, Case, Job, added, estimator, find, make

CHUNKS = 8


@cache
def client() -> Any:
    quiet = {"dashboard_address": None, "silence_logs": logging.ERROR}
    opened = make("distributed.Client", n_workers=2, threads_per_worker=1, **quiet)
    # A forked process skips `atexit`, and Dask would restart the workers that its exit ends.
    Finalize(None, opened.close, exitpriority=1)
    return opened


def on_workers(model: Any, data: Data) -> Job:
    """The rows are on the workers before the clock starts."""
    from_array, rows = find("dask.array.from_array"), -(-len(data.y) // CHUNKS)
    x, y = client().persist([from_array(data.x, (rows, -1)), from_array(data.y, rows)])
    find("distributed.wait")([x, y])
    if len(data.y) <= WARM_UP_ROWS:  # so few rows are separable, and every iteration is slow
        model.set_params(max_iter=2)
    return lambda: model.fit(x, y)


def cluster(data: Source) -> Case:
    """dask-ml's default solver, admm, is left out: it takes minutes."""
    peers = {
        f"dask-ml-{solver}": estimator(f"dask_ml.{LOGISTIC}", on_workers, solver=solver)
        for solver in ("newton", "lbfgs")
    }
    return Case(data, estimator(f"dualfit.{LOGISTIC}", on_workers), peers, logistic_objective(1, 0))


CASES = added(
    {
        "cluster-tall": cluster(gaussian(2_000_000, 20, classes=2)),
        "cluster-correlated": cluster(gaussian(400_000, 100, rho=0.9, classes=2)),
    }
)
