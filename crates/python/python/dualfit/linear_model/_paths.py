"""The lasso and the elastic net at many values of alpha, each fitted from the last."""

from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils import check_scalar

from .. import _bridge, _dualfit, _validation
from .._base import parameters
from .._bridge import Data, Floats
from .._linear import LinearRegressor, Penalised

#: `X`, `y` and the weights, validated.
Rows: TypeAlias = tuple[Data, Floats, Floats | None]

POINTS = 100


class OnPaths(Penalised, LinearRegressor):
    """A matrix of targets makes the model multi-task."""

    def _net(self, l1_ratio: float) -> dict[str, object]:
        check_scalar(l1_ratio, "l1_ratio", Real, min_val=0, max_val=1)
        return {"model": "elastic-net", "l1_ratio": l1_ratio}

    def _path_options(self, y: Floats, l1_ratio: float) -> dict[str, str]:
        options = self._options(**self._net(l1_ratio))
        if y.ndim == 2 and (self.positive or options.keys() & {"bound", "unpenalised"}):
            raise ValueError("a multi-task model takes none of positive, bounds and unpenalised")
        return options

    def _grids(self, data: Rows, alphas: ArrayLike, eps: float, l1_ratios: list[float]) -> Floats:
        """Falling values of alpha, in a row for each ratio: those given, or else so many."""
        if not isinstance(alphas, Integral):
            given = sorted(_validation.strengths(alphas, "alphas"), reverse=True)
            return np.tile(given, (len(l1_ratios), 1))
        if 0 in l1_ratios:
            raise ValueError(
                "at l1_ratio=0 no alpha makes the coefficients 0; give a list of alphas"
            )
        (X, y, weights), points = data, check_scalar(alphas, "alphas", Integral, min_val=1)
        check_scalar(eps, "eps", Real, min_val=0, max_val=1, include_boundaries="right")
        options, limits = self._path_options(y, 1), self._limits()
        lasso = _dualfit.path_alphas(_bridge.matrix(X), y, weights, options, (points, eps), limits)
        return lasso / np.array(l1_ratios)[:, np.newaxis]

    def _follow(
        self, data: Rows, alphas: list[float], l1_ratio: float, start: Floats | None = None
    ) -> "_dualfit.Points":
        X, y, weights = data
        path = self._path_options(y, l1_ratio), alphas
        return _dualfit.path(_bridge.matrix(X), y, weights, path, start, self._limits())


@parameters
class _Path(MultiOutputMixin, OnPaths):
    """The parameters that the path functions take beyond those that they name."""

    random_state: int | np.random.RandomState | None = None
    selection: str = "cyclic"


def enet_path(
    X: Data,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: ArrayLike | None = None,
    n_alphas: int = POINTS,
    sample_weight: ArrayLike | None = None,
    return_n_iter: bool = False,
    precompute: Any = "auto",
    Xy: ArrayLike | None = None,
    coef_init: ArrayLike | None = None,
    copy_X: bool = True,
    check_input: bool = True,
    verbose: int = False,
    **params: Any,
) -> tuple[Any, ...]:
    """The elastic net with no intercept at each alpha, and for a matrix `y` the multi-task one.

    Parameters
    ----------
    alphas : int, array-like or None
        The values, or their number, which is `n_alphas` by default. They then fall from the least
        that makes every coefficient 0 to `eps` times that.
    precompute, Xy, coef_init, copy_X, check_input, verbose
        Accepted. They cannot change the optimum, and have no effect.
    **params
        `positive`, `bounds`, `unpenalised`, `gap`, `tol`, `max_iter`, `time_limit` and
        `cache_size`, as `ElasticNet` takes them.

    Returns
    -------
    alphas : ndarray of shape (alphas,)
        Falling.
    coefs : ndarray of shape (features, alphas) or (targets, features, alphas)
    dual_gaps : ndarray of shape (alphas,)
        Primal − dual.
    n_iters : list of int
        Only with `return_n_iter`.
    """
    if unknown := params.keys() - (_Path().get_params().keys() - {"fit_intercept"}):
        raise ValueError(f"Unexpected parameters in params: {sorted(unknown)}")
    model = _Path(fit_intercept=False, **params)
    data = model._validate(X, y, sample_weight)
    (grid,) = model._grids(data, n_alphas if alphas is None else alphas, eps, [l1_ratio])
    points = model._follow(data, grid.tolist(), l1_ratio)
    _bridge.warn_if_short(points["report"], model.gap, "The path")
    coefs = np.moveaxis(points["coefficients"].reshape(len(grid), *data[1].shape[1:], -1), 0, -1)
    found = grid, coefs, points["gaps"]
    return (*found, points["iterations"]) if return_n_iter else found


def lasso_path(X: Data, y: ArrayLike, **params: Any) -> tuple[Any, ...]:
    """The lasso with no intercept at each alpha: `enet_path` at `l1_ratio=1`."""
    return enet_path(X, y, l1_ratio=1.0, **params)
