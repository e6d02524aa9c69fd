"""A classifier's labels as positions in its sorted classes, without sorting the rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from . import _bridge

#: The classes, and each row's position among them.
Encoded: TypeAlias = tuple[NDArray[Any], NDArray[np.intp]]

#: Whole numbers up to here are exact as floats.
EXACT = 2**52


def encode(y: NDArray[Any], is_whole: bool = True) -> Encoded:
    """What `np.unique` gives with `return_inverse`, for labels that scikit-learn accepts."""
    found = _counted(y) if y.dtype.kind in "biuf" else _hashed(y)
    # With so many classes, scikit-learn warns that the task may be regression. A part of the
    # rows cannot show that.
    if found is None or (is_whole and 2 * len(found[0]) > len(y)):
        if y.dtype.kind == "f" and len(rows := np.flatnonzero(~np.isfinite(y))):
            raise ValueError(f"row {rows[0]}: the label {y[rows[0]]} is not a finite number")
        check_classification_targets(y)
    return found or np.unique(y, return_inverse=True)


def _counted(y: NDArray[Any]) -> Encoded | None:
    """By a table of counts, if the labels are whole numbers that span no more than the rows."""
    low, high = float(y.min()), float(y.max())
    if not (-EXACT <= low and high <= min(EXACT, low + len(y))):
        return None
    whole = _bridge.block(y, np.intp)
    if y.dtype.kind == "f" and (whole != y).any():
        return None
    places = whole - int(low) if low else whole
    # The least and the greatest are there, so with nothing between them there is no need to count.
    seen = np.bincount(places) > 0 if high - low > 1 else np.ones(int(high - low) + 1, bool)
    classes = (np.flatnonzero(seen) + int(low)).astype(y.dtype)
    return classes, places if seen.all() else (np.cumsum(seen, dtype=np.intp) - 1)[places]


def _hashed(y: NDArray[Any]) -> Encoded | None:
    """By a dictionary, if the labels are all text."""
    labels = y.tolist()
    if not isinstance(labels[0], str):
        return None
    distinct = set(labels)
    if not all(isinstance(label, str) for label in distinct):
        return None
    places = {label: place for place, label in enumerate(sorted(distinct))}
    return np.array(list(places), y.dtype), np.fromiter(map(places.get, labels), np.intp, len(y))
