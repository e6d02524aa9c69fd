"""Several targets that keep or drop each feature together."""

from dataclasses import field
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_scalar

from .. import _bridge
from .._base import parameters
from .._bridge import Data
from ._paths import OnPaths, Rows, enet_path


@parameters
class MultiTask(OnPaths):
    random_state: int | np.random.RandomState | None = None
    selection: Literal["cyclic", "random"] = "cyclic"
    copy_X: bool = True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def _validate(self, *given: Any, **checks: Any) -> Rows:
        data = super()._validate(*given, **checks)
        if data[1].ndim == 1:
            name = type(self).__name__.removeprefix("MultiTask")
            raise ValueError(f"y must have a column for each target; for one target use {name}")
        return data

    def _fit_at(self, data: Rows, alpha: float, ratio: float) -> None:
        check_scalar(alpha, "alpha", Real, min_val=0)
        last = self.__dict__.pop("_given", None)
        point = self._follow(data, [alpha], ratio, None if last is None else last[0])
        self.coef_ = point["coefficients"].reshape(data[1].shape[1], -1)
        self.intercept_, self._models = point["intercepts"], []
        (self.dual_gap_,), (self.n_iter_,) = point["gaps"], point["iterations"]
        self.certificate_ = _bridge.certificate(point["report"])
        self._solved = self._checksum()
        _bridge.warn_if_short(point["report"], self.gap, type(self).__name__)

    @property
    def sparse_coef_(self) -> Data:
        """`coef_` as a sparse matrix."""
        return _bridge.csr(self.coef_)


@parameters
class MultiTaskLasso(MultiTask):
    """The multi-task lasso: min ‖Y − f(X)‖²/(2n) + alpha Σ ‖wⱼ‖, over the columns wⱼ of `coef_`."""

    alpha: float = field(default=1.0, kw_only=False)
    warm_start: bool = False

    path = staticmethod(enet_path)

    def fit(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits all columns of `y` together."""
        self._fit_at(self._validate(X, y, sample_weight), self.alpha, getattr(self, "l1_ratio", 1))
        return self


@parameters
class MultiTaskElasticNet(MultiTaskLasso):
    """The multi-task lasso with the penalty alpha Σ (l1_ratio ‖wⱼ‖ + (1 − l1_ratio) ‖wⱼ‖²/2)."""

    l1_ratio: float = 0.5
