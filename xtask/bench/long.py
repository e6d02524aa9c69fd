"""Kernel models on ever more rows of a noisy table. `long.py PEER ROWS` times one peer."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import contenders
import numpy as np
from contenders import Figures
from tables import megabytes, seconds
from workload import CACHE, HERE

ROWS = (10_000, 30_000, 100_000, 300_000, 1_000_000)
FEATURES, GAMMA, CENTRES = 6, 1 / 6, 1000
# Each column's options for dualfit, or else its peer; and the most rows that it is given.
COLUMNS: dict[str, tuple[list[str] | str, int]] = {
    "`svc`": (["--model=svc"], 1_000_000),
    "oneDAL's SVC": ("onedal", 100_000),
    "LIBSVM": ("libsvm", 30_000),
    "`kernel-ridge`": (["--model=kernel-ridge"], 300_000),
    "`svc --centres`": (["--model=svc", f"--centres={CENTRES}"], 1_000_000),
    "`kernel-ridge --centres`": (["--model=kernel-ridge", f"--centres={CENTRES}"], 1_000_000),
    "`Nystroem` and `Ridge`": ("nystroem", 300_000),
}


def table(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian features, and a sign that they decide in about three rows of four."""
    values = np.random.default_rng(seed).standard_normal((rows, FEATURES + 1)).round(6)
    x, noise = np.ascontiguousarray(values[:, 1:]), values[:, 0]
    return x, np.where(np.sin(2 * x[:, 0]) + 0.6 * x[:, 1] * x[:, 2] + noise > 0, 1, -1)


def write(rows: int) -> Path:
    x, y = table(rows)
    line = " ".join(["%d", *(f"{j + 1}:%.6f" for j in range(FEATURES))])
    np.savetxt(path := CACHE / "long.train", np.column_stack([y, x]), line)
    return path


def against_rows(_runs: int) -> Figures:
    """One run of each."""
    lines, short = [["Rows", *COLUMNS, "dualfit's peak memory, MB"]], []
    for rows in ROWS:
        path, cells, peak = write(rows), [], 0
        for name, (options, most) in COLUMNS.items():
            if rows > most:
                cells.append("")
            elif isinstance(options, str):
                command = [sys.executable, HERE / "long.py", options, rows]
                cells.append(seconds(contenders.run(command)[0]))
            else:
                command = [os.environ["DUALFIT"], "fit", path, f"--gamma={GAMMA}", "--json"]
                fit, own = contenders.run([*command, *options])
                cells.append(seconds(fit["fit_seconds"]))
                peak = max(peak, own)
                short += [f"{name} on {rows} rows"] * (fit["status"] != "optimal")
        lines.append([f"{rows:,}", *cells, megabytes(peak)])
    title = (
        f"Time against rows: {FEATURES} generated features, noisy classes, RBF kernel, "
        f"C = α = 1, {CENTRES:,} centres; one run"
    )
    return {"title": title, "rows": lines, "short": short}


def peer(name: str) -> Any:
    if name == "onedal":
        from sklearnex.svm import SVC

        return SVC(gamma=GAMMA)
    from sklearn import kernel_approximation, linear_model, pipeline, svm

    if name == "libsvm":
        return svm.SVC(gamma=GAMMA, cache_size=1024)
    features = kernel_approximation.Nystroem(gamma=GAMMA, n_components=CENTRES, random_state=0)
    return pipeline.make_pipeline(features, linear_model.Ridge())


if __name__ == "__main__":
    model, data, start = peer(sys.argv[1]), table(int(sys.argv[2])), time.perf_counter()
    model.fit(*data)
    print(json.dumps(time.perf_counter() - start))
