"""Quadratic programs, and their files."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..checks import VALUE, Check
from ..data import Data, Source, clicks, gaussian
from ..sides import Case, Job, Side, added, make
from .control import control


def simplex_qp(solver: str) -> Side:
    """The least ½wᵀPw + qᵀw among weights that sum to 1, where P is the columns' covariance."""

    def side(data: Data) -> Job:
        library, (n, d) = import_module(solver), data.x.shape
        p, q = data.x.T @ data.x / n, -(data.x.T @ data.y) / (10 * n)
        p = sp.csc_matrix(p).sorted_indices() if sp.issparse(p) else p
        ones, one, zeros = np.ones((1, d)), np.ones(1), np.zeros(d)

        def solve() -> Any:
            if solver == "dualfit":
                return library.solve_qp(p, q, A=ones, b=one, lower=0).x
            if solver == "piqp":
                sparse = sp.issparse(p)
                piqp = library.SparseSolver() if sparse else library.DenseSolver()
                piqp.setup(p, q, sp.csc_matrix(ones) if sparse else ones, one, x_l=zeros)
                piqp.solve()
                return piqp.result.x
            osqp, rows = library.OSQP(), sp.vstack([ones, sp.eye(d)], format="csc")
            bounds = np.r_[one, zeros], np.r_[one, zeros + np.inf]
            osqp.setup(sp.csc_matrix(p), q, rows, *bounds, eps_abs=1e-6, eps_rel=0, verbose=False)
            return osqp.solve().x

        def job() -> float:
            w = np.maximum(solve(), 0)  # a point that is not feasible could beat the optimum
            w /= w.sum()
            return float(w @ (p @ w / 2 + q))

        return job

    return side


def qp(data: Source) -> Case:
    peers = {name: simplex_qp(name) for name in ("piqp", "osqp")}
    return Case(data, simplex_qp("dualfit"), peers, VALUE)


def mps(data: Source) -> Case:
    """Reading a linear program that has a variable for each sparse row. A job counts its entries."""
    path = Path("problem.mps")

    def write(data: Data) -> None:
        lines = ["NAME survey", "ROWS", " N cost", *(f" L r{j}" for j in range(data.x.shape[1]))]
        lines.append("COLUMNS")
        for i, (cost, row) in enumerate(zip(data.y, data.x.tolil().rows, strict=True)):
            lines += [f" x{i} cost {cost:.9g}", *(f" x{i} r{j} {1 + j % 7 / 8}" for j in row)]
        path.write_text("\n".join([*lines, "RHS", " rhs r0 1", "ENDATA", ""]))

    def ours(data: Data) -> Job:
        write(data)
        return lambda: make("dualfit.read_mps", path=path).G.nnz

    def highs(data: Data) -> Job:
        write(data)

        def job() -> int:
            solver = make("highspy.Highs")
            solver.readModel(str(path))
            return int(solver.getNumNz())

        return job

    check = Check("entries lost", lambda count, data: data.x.nnz - count, 0, relative=False)
    return Case(data, ours, {"highs": highs}, check)


CASES = {
    "qp-dense": qp(gaussian(3000, 1000, rho=0.9)),
    "qp-sparse": qp(clicks(10_000, 2, 5000, classes=0)),
} | added(
    {
        "mps-read": mps(clicks(50_000, 10, 2000, classes=0)),
        "control-small": control(masses=2, horizon=10, disturbance=0.4),
        "control-calm": control(masses=10, horizon=30, disturbance=0.05),
        "control-disturbed": control(masses=10, horizon=30, disturbance=0.4),
    }
)
