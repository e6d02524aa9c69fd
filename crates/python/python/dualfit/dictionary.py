"""Dictionaries of basis functions, in which the lasso or basis pursuit finds the few that matter."""

from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _bridge, _dualfit
from ._base import parameters
from ._bridge import Data, Floats

__all__ = ["Dictionary"]


class Atoms(NamedTuple):
    #: The degree, the period and the harmonics of each column.
    columns: list[tuple[int, float, int]]
    centres: Floats | None
    width: float


@parameters
class Dictionary(TransformerMixin, BaseEstimator):
    """Maps each row to the values of some functions, called atoms.

    They are each column's powers and waves in turn, and then the bumps. None is a constant, which
    is left to the model's intercept.

    Parameters
    ----------
    degree : int, or one for each column
        The powers x, x², … up to this. 0 leaves them out.
    harmonics : int, or one for each column
        The waves cos(2πkx/period) and sin(2πkx/period), for k from 1 to this.
    period : float, one for each column, or None
        It is needed where there are harmonics.
    centres : array-like of shape (bumps, columns), or None
        A bump exp(−‖x − c‖²/(2 width²)) at each row c.
    width : float

    Attributes
    ----------
    n_atoms_ : int
    """

    degree: ArrayLike = 1
    harmonics: ArrayLike = 0
    period: ArrayLike | None = None
    centres: ArrayLike | None = None
    width: float = 1.0

    def fit(self, X: Data, y: object = None) -> Self:
        """Checks the parameters against the columns of `X`. Nothing is learnt from its values."""
        self.__dict__.pop("_atoms", None)
        X = validate_data(self, X, dtype=np.float64)
        degrees, harmonics = self._counts("degree"), self._counts("harmonics")
        if self.period is None and any(harmonics):
            raise ValueError("harmonics need a period")
        periods = _bridge.vector(1 if self.period is None else self.period, X.shape[1], "period")
        if not isinstance(self.width, Real):
            raise ValueError(f"width must be a number, not {self.width!r}")  # noqa: TRY004
        columns = list(zip(degrees, periods.tolist(), harmonics, strict=True))
        atoms = Atoms(columns, self._centres(), float(self.width))
        self.n_atoms_: int = _dualfit.atom_values(_bridge.matrix(X[:1]), atoms).shape[1]
        if not self.n_atoms_:
            raise ValueError("the dictionary has no atoms; give a degree, harmonics or centres")
        self._atoms: Atoms = atoms
        return self

    def transform(self, X: Data) -> Floats:
        """Every atom at every row."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite=False)
        return _dualfit.atom_values(_bridge.matrix(X), self._atoms)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The atoms' formulas, such as `t^2` and `sin(2π·3·t/42)`."""
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(_dualfit.atom_names(self._atoms, list(map(str, columns))), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_atoms")

    def _counts(self, name: str) -> list[int]:
        given = getattr(self, name)
        if (
            np.asarray(given).dtype.kind not in "iu"
            or not 0 <= np.min(given) <= np.max(given) < 2**32
        ):
            raise ValueError(f"{name} must be whole numbers from 0 to 2³² − 1, not {given!r}")
        return [int(count) for count in _bridge.vector(given, self.n_features_in_, name)]

    def _centres(self) -> Floats | None:
        if self.centres is None:
            return None
        if (shape := np.shape(self.centres))[1:] != (self.n_features_in_,):
            wanted = f"(bumps, {self.n_features_in_})"
            raise ValueError(f"centres must have the shape {wanted}, not {shape}")
        return _bridge.floats(check_array(self.centres, input_name="centres", copy=True))
