"""The steps of a linear estimator's fit, for rows that stay on a Dask cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite, get_tags
from sklearn.utils.validation import validate_data

from . import _blocks, _bridge, _choices, _dualfit, _labels, _single
from ._blocks import Chunked, is_chunked
from ._bridge import Data, Floats, Report
from ._linear import Linear, LinearClassifier
from ._workers import Blocks


class Distributed(Linear):
    """A model that fits a Dask array or frame where its chunks are."""

    def _training_data(self, X: Data, y: Any = "no_validation", **checks: int) -> Any:
        if not is_chunked(X):
            return super()._training_data(X, y, **checks)
        self._forget()
        _choices.check(self)
        rows = _blocks.counted(X)
        validate_data(self, _blocks.header(X), y, skip_check_array=True)
        if not len(rows):
            raise ValueError("X has no rows")
        y = _blocks.aligned(y, rows, "y", most_axes=2)
        if y.ndim == 2 and not get_tags(self).target_tags.multi_output:
            y = _blocks.aligned(y[:, 0] if y.shape[1] == 1 else y, rows, "y")
        return rows, y

    def _weights(self, sample_weight: ArrayLike | None, X: Data) -> Any:
        if sample_weight is None or not is_chunked(X):
            return super()._weights(sample_weight, X)
        return _blocks.aligned(sample_weight, _blocks.counted(X), "sample_weight").astype(float)

    def _unrounded(self, X: Data, weights: Any) -> Data:
        if not is_chunked(X):
            return super()._unrounded(X, weights)
        return _single.chunks_without_rounding(X, weights, self.fit_intercept, self.cache_size)

    def _fit_models(
        self,
        X: Data,
        options: Sequence[dict[str, str]],
        vectors: tuple[Any, Any, Any],
        starts: list[_dualfit.Model],
    ) -> tuple[Report, list[_dualfit.Model]]:
        if not is_chunked(X):
            return super()._fit_models(X, options, vectors, starts)
        limits, targets = self._limits(), vectors[0].size // len(X)
        each = [options[k % len(options)] for k in range(targets)]
        classes = len(getattr(self, "_present", ()))
        return _dualfit.fit_on(Blocks(X, *vectors).ask, each, classes, starts, limits)


class DistributedClassifier(Distributed, LinearClassifier):
    """The same for labels, of which only each chunk's classes come to the client."""

    def _encode(self, y: Any, weights: Any, balance_by: Any, fewest: int = 2) -> Any:
        if not is_chunked(y):
            return super()._encode(y, weights, balance_by, fewest)
        found = _blocks.gathered(*_blocks.each_chunk(_classes, y, weights))
        labels, totals = map(np.concatenate, zip(*filter(None, found), strict=True))
        classes, positions = np.unique(labels, return_inverse=True)
        masses = np.bincount(positions, totals).astype(float)
        numbers, _ = self._number(classes, np.arange(len(classes)), masses, masses, fewest=2)
        if self.class_weight is not None:
            weights = _look_up(y, classes, self.class_weight_) * (1 if weights is None else weights)
        return _look_up(y, classes, numbers), weights


def _classes(y: NDArray[Any], weights: Floats | None) -> tuple[NDArray[Any], Data] | None:
    """A chunk's classes, and the weight of each."""
    if not len(y):
        return None
    if weights is not None:
        _bridge.check_weights(weights)
    if y.dtype == object:
        assert_all_finite(y, input_name="y")
    classes, positions = _labels.encode(y, is_whole=False)
    return classes, np.bincount(positions, weights)


def _look_up(y: Chunked, classes: NDArray[Any], values: NDArray[Any]) -> Chunked:
    """The value of each row's class."""

    def of_chunk(labels: NDArray[Any]) -> Floats:
        if not len(labels):
            return np.empty(0)
        own, positions = _labels.encode(labels, is_whole=False)
        return _bridge.floats(values)[np.searchsorted(classes, own)][positions]

    return y.map_blocks(of_chunk, meta=np.empty(0))
