"""How dualfit's time and memory change with the rows and the threads. Each part gives a table."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from statistics import median

import contenders
import long
from contenders import Figures
from tables import megabytes, seconds, times
from workload import WORKLOADS

# The default of `dualfit fit --memory`.
BUDGET = 2**30
# The most that ten times the rows may multiply a linear model's time, or a kernel model's memory.
GROWTH = {"fit_seconds": 12, "peak_bytes": 10}
# The least that a second thread should multiply the speed of a large kernel fit.
SPEED_UP = 1.7
LARGE = ["kernel-shirt", "kernel-adult", "kernel-diamonds", "kernel-fashion"]


def table(title: str, header: list[str], rows: list[list[str]], short: list[str]) -> Figures:
    return {"title": title, "rows": [header, *rows], "short": short}


def fashion(_runs: int) -> Figures:
    """One run a side: oneDAL takes minutes."""
    work = replace(WORKLOADS["kernel-fashion"], data="fashion60k", predict_target=None)
    ours = contenders.dualfit(work)
    score = contenders.evaluate(work)["score"]
    theirs = contenders.peer(work)
    bound = 2 * 8 * ours["rows"] * ours["features"] + BUDGET
    outcome = f"`{ours['status']}`, gap {ours['relative_gap']:.0e}, test accuracy {score:.4f}"
    memory = f"{megabytes(ours['peak_bytes'])} (twice the data plus the budget: {megabytes(bound)})"
    rows = [
        ["dualfit", seconds(ours["fit_seconds"]), memory, outcome],
        ["oneDAL", seconds(theirs["seconds"]), megabytes(theirs["peak_bytes"]), ""],
    ]
    holds = {"status": ours["status"] == "optimal", "memory": ours["peak_bytes"] <= bound}
    return table(
        "All of Fashion-MNIST: 60,000 × 784, 10 classes, RBF kernel; one run",
        ["", "Time", "Peak memory, MB", "Result"],
        rows,
        [name for name, held in holds.items() if not held],
    )


def tenfold(runs: int) -> Figures:
    linear = ["linear-imdb-hinge", "linear-imdb-squared", "linear-shirt-hinge", "logistic-imdb"]
    names = [*linear, "logistic-shirt", "ridge-shirt", "kernel-shirt", "kernel-adult"]
    rows, short = [], []
    for name in names:
        work = WORKLOADS[name]
        large = [contenders.dualfit(work) for _ in range(runs)]
        tenth = contenders.first_rows(work, large[0]["rows"] // 10)
        small = [contenders.dualfit(work, train=tenth) for _ in range(runs)]
        row = [name, f"{small[0]['rows']:,} → {large[0]['rows']:,}"]
        for key, unit in (("fit_seconds", seconds), ("peak_bytes", megabytes)):
            before, after = (median(run[key] for run in side) for side in (small, large))
            row += [f"{unit(before)} → {unit(after)}", times(after / before)]
            if (key == "peak_bytes") == (name in LARGE) and after / before > GROWTH[key]:
                short.append(name)
        rows.append(row)
    header = ["Workload", "Rows", "Time", "Growth", "Peak memory, MB", "Growth"]
    return table("Ten times the rows", header, rows, short)


def threads(runs: int) -> Figures:
    others = ["kernel-letter", "linear-imdb-squared", "logistic-shirt", "ridge-shirt"]
    rows, short = [], []
    for name in LARGE + others:
        taken: dict[int, list[float]] = {1: [], 2: [], 4: []}
        models = set()
        for count in [1, 2] * runs + [4]:
            fit = contenders.dualfit(WORKLOADS[name], f"--threads={count}")
            taken[count].append(fit["fit_seconds"])
            with contenders.MODEL.open("rb") as model:
                models.add(hashlib.file_digest(model, "sha256").digest())
        one, two, same = median(taken[1]), median(taken[2]), len(models) == 1
        rows.append([name, seconds(one), seconds(two), times(one / two), "yes" if same else "no"])
        short += [f"{name} bits"] * (not same)
        short += [f"{name} speed-up"] * (name in LARGE and one / two < SPEED_UP)
    header = ["Workload", "1 thread", "2 threads", "Speed-up", "Same model file at 1, 2 and 4"]
    return table("Threads", header, rows, short)


PARTS: dict[str, Callable[[int], Figures]] = {
    "scale-threads": threads,
    "scale-rows": tenfold,
    "scale-long": long.against_rows,
    "scale-fashion60k": fashion,
}
