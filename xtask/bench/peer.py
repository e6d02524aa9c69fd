"""Time one fit by a peer and print the figures as JSON:  peer.py WORKLOAD_JSON [--f32] [--examine]

Each fit has a process to itself, so that its peak memory is its own. Reading and converting the
data is not timed, and a small fit comes first to start the peer's threads.
"""

import argparse
import json
import resource
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import arrays
import floors
import numpy as np
import objectives
import scipy.sparse as sp
from sklearn import linear_model, model_selection, svm
from workload import Workload

WARM_UP_ROWS = 60


class Peer(NamedTuple):
    """A fit, and the objective at its result. For a path, that is at the smallest alpha."""

    fit: Callable[[], Any]
    objective: Callable[[Any], float | None] = lambda _: None


def kernel_svm(work: Workload, x: Any, y: np.ndarray, f32: bool) -> Peer:
    o, library = work.options, svm
    if f32 or work.peer == "onedal":
        import sklearnex.svm

        library = sklearnex.svm
    kind = library.SVC if o["model"] == "svc" else library.SVR
    settings = {key: o[key] for key in ("kernel", "gamma", "epsilon") if key in o}
    given = x.astype("f4") if f32 else x
    return Peer(
        lambda: kind(C=o["c"], **settings).fit(given, y), lambda m: objectives.svm(m, x, y, o)
    )


def liblinear(work: Workload, x: Any, y: np.ndarray) -> Peer:
    from liblinear.liblinearutil import problem, train

    data, o = problem(y, sp.csr_matrix(x)), work.options

    def objective(model: Any) -> float:
        w = np.ctypeslib.as_array(model.w, (1, model.nr_feature)) * model.get_labels()[0]
        return objectives.linear(w, x[:, : model.nr_feature], y, o)

    return Peer(lambda: train(data, f"-q -c {o['c']} {work.peer_flags}"), objective)


def logistic(work: Workload, x: Any, y: np.ndarray, f32: bool) -> Peer:
    o = work.options
    if work.peer == "onedal-softmax":
        from sklearnex.linear_model import LogisticRegression

        model = LogisticRegression(C=o["c"], fit_intercept=False, max_iter=2000)
    else:
        model = linear_model.LogisticRegression(
            C=o["c"], fit_intercept=False, solver=work.peer, tol=1e-8
        )
    given = x.astype("f4") if f32 else x
    return Peer(
        lambda: model.fit(given, y), lambda m: objectives.linear(m.coef_.astype(float), x, y, o)
    )


def lars(work: Workload, x: Any, y: np.ndarray) -> Peer:
    def fit() -> Any:
        a, b = x - x.mean(0), y - y.mean()
        smallest = work.options["min-ratio"] * np.abs(a.T @ b).max() / len(b)
        return linear_model.lars_path(
            a, b, Gram="auto", method="lasso", alpha_min=smallest, max_iter=100_000
        )

    def objective(path: Any) -> float:
        return objectives.lasso(path[2][:, -1], path[0][-1], x - x.mean(0), y - y.mean())

    return Peer(fit, objective)


def celer(work: Workload, x: Any, y: np.ndarray) -> Peer:
    from celer import celer_path

    a, o = x.tocsc(), work.options
    alphas = np.abs(a.T @ y).max() / len(y) * np.geomspace(1, o["min-ratio"], o["points"])
    return Peer(
        lambda: celer_path(a, y, "lasso", alphas=alphas, tol=1e-4, prune=1),
        lambda path: objectives.lasso(path[1][:, -1], alphas[-1], x, y),
    )


def grid_search(work: Workload, x: Any, y: np.ndarray) -> Peer:
    grid = {"C" if name == "c" else name: values for name, values in work.grid.items()}
    folds = model_selection.StratifiedKFold(work.options["folds"], shuffle=True, random_state=0)
    search = model_selection.GridSearchCV(svm.SVC(), grid, cv=folds, n_jobs=-1)
    return Peer(lambda: search.fit(x, y))


def prepare(work: Workload, x: Any, y: np.ndarray, f32: bool) -> Peer:
    match work.peer:
        case "onedal" | "libsvm":
            return kernel_svm(work, x, y, f32)
        case "newton-cholesky" | "onedal-softmax":
            return logistic(work, x, y, f32)
        case "ridge":
            ridge = linear_model.Ridge(work.options["alpha"])
            return Peer(lambda: ridge.fit(x, y), lambda m: objectives.ridge(m, x, y))
        case "ridge-cv":
            return Peer(lambda: linear_model.RidgeCV(np.geomspace(0.01, 10000, 50)).fit(x, y))
    others = {"liblinear": liblinear, "lars": lars, "celer": celer, "grid-search": grid_search}
    return others[work.peer](work, x, y)


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=lambda text: Workload(**json.loads(text)))
    parser.add_argument("--f32", action="store_true", help="run oneDAL in single precision")
    parser.add_argument("--examine", action="store_true", help="add the objective and the floor")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    work = args.workload
    x, y, x_test, _ = arrays.load(work.data)

    few = slice(None, None, max(1, len(y) // WARM_UP_ROWS))
    prepare(work, x[few], y[few], args.f32).fit()
    peer = prepare(work, x, y, args.f32)
    seconds, model = timed(peer.fit)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = {"seconds": seconds, "peak_bytes": peak, "shape": x.shape}
    if work.predict_target and not args.f32:
        figures["predict_seconds"] = timed(lambda: model.predict(x_test))[0]
    if args.examine:
        figures |= {"primal": peer.objective(model), "floor": floors.count(work, x, y, model)}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
