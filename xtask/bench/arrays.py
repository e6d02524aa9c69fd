"""A data set as arrays. Parsing takes longer than most fits, so it is done once."""

import pickle
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_files
from workload import CACHE, files

# The peers are fastest on dense arrays, unless the data is as wide as text is.
SPARSE_COLUMNS = 100_000


class Arrays(NamedTuple):
    x: Any
    y: np.ndarray
    x_test: Any
    y_test: np.ndarray


def compact(x: Any) -> Any:
    if x.shape[1] < SPARSE_COLUMNS:
        return x.toarray()
    return sp.csr_matrix((x.data, x.indices.astype("i4"), x.indptr.astype("i4")), x.shape)


def load(data: str) -> Arrays:
    (train, test), cached = files(data), CACHE / "parsed" / f"{data}.pickle"
    if not cached.exists() or cached.stat().st_mtime < train.stat().st_mtime:
        x, y, x_test, y_test = load_svmlight_files([train, test], zero_based=False)
        cached.parent.mkdir(exist_ok=True)
        partial = cached.with_suffix(".partial")
        partial.write_bytes(pickle.dumps((compact(x), y, compact(x_test), y_test), protocol=5))
        partial.replace(cached)
    with cached.open("rb") as file:
        return Arrays(*pickle.load(file))
