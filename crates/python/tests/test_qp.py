"""solve_qp, on problems whose answers are known."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning

from dualfit import solve_qp

RANDOM = np.random.default_rng(0)
M, TARGET = RANDOM.normal(size=(30, 12)), RANDOM.normal(size=30)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_a_projection_on_the_simplex_meets_its_kkt_conditions(form: Any) -> None:
    result = solve_qp(form(np.eye(3)), [-1, -0.5, 1], form(np.ones((1, 3))), [1], lower=0)
    assert result.status == "optimal"
    assert_allclose(np.asarray(result.x), [0.75, 0.25, 0], atol=1e-9)
    assert_allclose(np.asarray(result.equality_multipliers), [0.25], atol=1e-9)
    assert_allclose(np.asarray(result.lower_multipliers), [0, 0, 1.25], atol=1e-9)
    assert_allclose(np.asarray(result.upper_multipliers), 0, atol=1e-9)


def test_non_negative_least_squares_agrees_with_scipy() -> None:
    x, norm = optimize.nnls(M, TARGET)
    result = solve_qp(M.T @ M, -M.T @ TARGET, lower=0, constant=float(TARGET @ TARGET) / 2)
    assert_allclose(np.asarray(result.x), x, atol=1e-9)
    assert result.certificate is not None
    assert result.certificate.dual == pytest.approx(norm**2 / 2)


def test_a_problem_without_an_optimum_gives_a_witness() -> None:
    infeasible = solve_qp(np.eye(2), [0, 0], [[1, 1]], [3], lower=0, upper=1)
    unbounded = solve_qp(np.diag([1, 0]), [0, 1])
    concave = solve_qp(np.diag([1, -1]), [0, 0], lower=-1, upper=1)
    results = infeasible, unbounded, concave
    assert [result.status for result in results] == ["infeasible", "unbounded", "not-convex"]
    assert all(result.x is None for result in results)
    y, ray, direction = (np.asarray(result.witness) for result in results)
    assert y[0] < 0
    assert ray[1] < 0
    assert direction[0] ** 2 < direction[1] ** 2


def test_a_time_limit_warns() -> None:
    with pytest.warns(ConvergenceWarning, match="time-limit"):
        assert solve_qp(M.T @ M, -M.T @ TARGET, lower=0, time_limit=0).status == "time-limit"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"q": [1, 2, 3]}, "q must be one number or 2"),
        ({"q": [1, np.nan]}, "NaN"),
        ({"q": 0, "A": [[1, 1]]}, "A and b"),
        ({"q": 0, "A": [[1, 1, 1]], "b": 1}, "columns of A"),
        ({"q": 0, "lower": 1, "upper": 0}, "bound"),
    ],
)
def test_a_malformed_problem_is_a_value_error(arguments: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        solve_qp(np.eye(2), **arguments)
