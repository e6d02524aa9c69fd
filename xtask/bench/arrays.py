"""A workload's data as arrays. Parsing takes longer than most fits, so it is done once."""

import pickle
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_files
from workload import CACHE, Workload

# The peers are fastest on dense arrays, unless the data is as wide as text is.
SPARSE_COLUMNS = 100_000


class Arrays(NamedTuple):
    x: Any
    y: np.ndarray
    x_test: Any


def load(work: Workload) -> Arrays:
    cached = CACHE / "arrays" / f"{work.data}.pickle"
    if not cached.exists() or cached.stat().st_mtime < work.train.stat().st_mtime:
        x, y, x_test, _ = load_svmlight_files([work.train, work.test], zero_based=False)
        if x.shape[1] < SPARSE_COLUMNS:
            x, x_test = x.toarray(), x_test.toarray()
        else:
            x = sp.csr_matrix((x.data, x.indices.astype("i4"), x.indptr.astype("i4")), x.shape)
        cached.parent.mkdir(exist_ok=True)
        partial = cached.with_suffix(".partial")
        partial.write_bytes(pickle.dumps((x, y, x_test), protocol=5))
        partial.replace(cached)
    with cached.open("rb") as file:
        return Arrays(*pickle.load(file))
