"""The work that a workload needs, against which dualfit's time is held."""

from typing import Any

import numpy as np
import objectives
from workload import Workload

# A polynomial exponential costs about twelve multiply-adds.
EXP = 24
# Below this density a sparse product beats a dense one, and only the stored values count.
SPARSE = 0.25


def count(work: Workload, x: Any, y: np.ndarray, model: Any) -> dict[str, float]:
    """Flops or bytes; `model` is the peer's. tables.py explains each count to the reader."""
    n, d = x.shape
    stored = int((x != 0).sum())
    width = stored / n if stored < SPARSE * n * d else d
    match work.floor:
        case "kernel":
            beta, signs = objectives.machines(model, y, work.options["model"] == "svr")
            kinds, rows = np.unique(signs != 0, axis=0, return_counts=True)
            needed = (beta != 0) @ kinds.T
            return {"flops": float((needed @ rows).sum() * (2 * width + EXP))}
        case "gram":
            return {"flops": n * d * d}
        case "leave-one-out":
            return {"flops": 3 * n * d * d}
        case "grid":
            return {"flops": n * n / 2 * (2 * width + EXP * len(work.grid["gamma"]))}
        case "path":
            return {"flops": 2 * n * width * work.options["points"]}
        case "passes":
            return {"bytes": 10 * 12 * stored}
    raise ValueError(f"unknown floor {work.floor}")
