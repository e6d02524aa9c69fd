"""The singular values of a least-squares problem, which its solver has no need of."""

from typing import Any

import numpy as np

from .._bridge import Data, Floats

#: Copying up to this many values adds little to the time of a fit, and 2 MiB to its memory.
MOST_VALUES = 2**18


class Spectrum:
    """Finds them when asked, as that takes longer than the fit. A pickle has them, and no rows."""

    def __init__(self, X: Data, weights: Floats | None, centred: bool) -> None:
        self._rows: Any = X.copy("K"), None if weights is None else weights.copy(), centred
        self._values = np.empty(0)

    def values(self) -> Floats:
        if (rows := self._rows) is not None:
            X, weights, centred = rows
            X = X.astype(np.float64)
            if centred:
                X -= np.average(X, axis=0, weights=weights)
            if weights is not None:
                X *= np.sqrt(weights)[:, np.newaxis]
            self._values, self._rows = np.linalg.svd(X, compute_uv=False), None
        return self._values

    def __getstate__(self) -> dict[str, Any]:
        return {"_values": self.values(), "_rows": None}
