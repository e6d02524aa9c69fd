"""Model-predictive control: a solver is set up once, and then gets each state of a disturbed run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from ..checks import Check
from ..data import Data
from ..sides import Case, Job, Side, find, make

Floats = NDArray[np.float64]
#: From the right-hand side of the dynamics, which starts with the state, to the whole plan.
Planner = Callable[[Floats], Any]
STEPS = 200
INPUT_LIMIT, STATE_LIMIT = 0.5, 4.0


@dataclass
class Problem:
    """Minimise xᵀPx/2 over the states and then the inputs, with Ax = b and |x| ≤ limits."""

    plant: Floats
    P: sparse.csc_matrix
    A: sparse.csc_matrix
    limits: Floats
    first_input: slice


def springs(count: int, horizon: int) -> Problem:
    """A row of masses on springs, each of which but the last is pushed."""
    n, m = 2 * count, count - 1
    forces = np.eye(count, k=1) + np.eye(count, k=-1) - 2 * np.eye(count)
    rates = np.zeros((n + m, n + m))
    rates[:count, count:n] = np.eye(count)
    rates[count:n, :count], rates[count:n, n:] = forces, np.eye(count, m)
    plant = linalg.expm(0.5 * rates)[:n]
    states = sparse.eye(n * (horizon + 1)) - sparse.kron(np.eye(horizon + 1, k=-1), plant[:, :n])
    inputs = -sparse.kron(np.eye(horizon + 1, horizon, k=-1), plant[:, n:])
    sizes = [states.shape[0], m * horizon]
    P = sparse.diags(np.repeat([1.0, 0.1], sizes), format="csc")
    A = sparse.csc_matrix(sparse.hstack([states, inputs]))
    A.eliminate_zeros()
    limits = np.repeat([STATE_LIMIT, INPUT_LIMIT], sizes)
    return Problem(plant, P, A, limits, slice(sizes[0], sizes[0] + m))


def ours(p: Problem) -> Planner:
    solver = find("dualfit.QpSolver")(p.P, 0, p.A, 0, -p.limits, p.limits)
    return lambda b: solver.update(b=b).solve().x


def admm(p: Problem, tolerance: float) -> Planner:
    m, n = p.A.shape
    lower, upper = np.r_[np.zeros(m), -p.limits], np.r_[np.zeros(m), p.limits]
    solver, rows = make("osqp.OSQP"), sparse.vstack([p.A, sparse.eye(n)], format="csc")
    settings = {"eps_abs": tolerance, "eps_rel": tolerance, "verbose": False}
    solver.setup(p.P, np.zeros(n), rows, lower, upper, **settings)

    def plan(b: Floats) -> Any:
        lower[:m] = upper[:m] = b
        solver.update(l=lower, u=upper)
        return solver.solve(raise_error=False).x

    return plan


def reference(p: Problem, noise: float, seed: int) -> Data:
    """The right-hand sides and the best first inputs of a run, by PIQP at a tolerance of 1e-11."""
    random, n = np.random.default_rng(seed), len(p.plant)
    state, sides, inputs = random.uniform(-1, 1, n), [], []
    for _ in range(STEPS):
        sides.append(np.r_[state, np.zeros(p.A.shape[0] - n)])
        solver = make("piqp.SparseSolver")
        solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-11
        solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 1e-13
        solver.setup(p.P, np.zeros(len(p.limits)), p.A, sides[-1], x_l=-p.limits, x_u=p.limits)
        solver.solve()
        inputs.append(solver.result.x[p.first_input].copy())
        state = p.plant @ np.r_[state, inputs[-1]] + noise * random.uniform(-1, 1, n)
    return Data(np.array(sides), np.array(inputs))


def control(masses: int, horizon: int, disturbance: float) -> Case:
    """An update and a solve for each step. A larger disturbance changes the active set more often."""
    p = springs(masses, horizon)

    def steps(new: Callable[[Problem], Planner]) -> Side:
        def side(data: Data) -> Job:
            plan = new(p)
            plan(data.x[0])
            return lambda: [plan(b) for b in data.x]

        return side

    def error(plans: list[Floats], data: Data) -> float:
        return float(np.abs(np.array(plans)[:, p.first_input] - data.y).max() / INPUT_LIMIT)

    peers = {f"osqp-1e-{k}": steps(partial(admm, tolerance=10.0**-k)) for k in (3, 4, 5)}
    check = Check("largest error of an input", error, relative=False)
    return Case(partial(reference, p, disturbance), steps(ours), peers, check)
