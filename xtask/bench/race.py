"""Races dualfit against a workload's peer, turn about. Reading files is timed on neither side."""

from statistics import median

import contenders
from contenders import Figures, TooSlow
from workload import Workload

GAP = 1e-6
SCORE_TOLERANCE = 0.004
# What the runs beside the main race may take: oneDAL in f32 beyond the peer's time, and linfa.
PATIENCE = 15


def middle(runs: list[Figures], key: str) -> float:
    return median(figures[key] for figures in runs)


def race(work: Workload, runs: int) -> Figures:
    theirs, ours, scores = [], [], []
    for turn in range(runs):
        theirs.append(contenders.peer(work, *["--examine"] * (turn == 0)))
        ours.append(contenders.dualfit(work))
        if work.score or work.predict_target:
            scores.append(contenders.evaluate(work))

    fit, peer = ours[0], theirs[0]
    # A path is judged at its last point. The dual value there is a lower bound on the optimum.
    bound = fit.get("points", [fit])[-1]["dual"]
    result = {
        "shape": peer["shape"],
        "floor": peer["floor"],
        "seconds": middle(ours, "fit_seconds"),
        "peer_seconds": middle(theirs, "seconds"),
        "gap": fit["relative_gap"],
        "peer_gap": peer["primal"] and 1 - bound / peer["primal"],
        "peak_bytes": middle(ours, "peak_bytes"),
        "peer_peak_bytes": middle(theirs, "peak_bytes"),
    }
    result["ratio"] = result["peer_seconds"] / result["seconds"]
    if work.predict_target:
        key = "predict_seconds"
        result["predict_ratio"] = middle(theirs, key) / middle(scores, key)
    if work.runs_in_f32:
        result["f32"] = single_precision(work, runs, result["peer_seconds"] + PATIENCE, bound)
    if work.linfa_rows:
        result["linfa"] = against_linfa(work, work.linfa_rows)
    result["short"] = shortfalls(work, result, fit, scores)
    return result


def single_precision(work: Workload, runs: int, limit: float, bound: float) -> Figures:
    try:
        first = contenders.peer(work, "--f32", "--examine", limit=limit)
        rest = [contenders.peer(work, "--f32", limit=limit) for _ in range(runs - 1)]
    except TooSlow:
        return {}
    return {"seconds": middle([first, *rest], "seconds"), "gap": 1 - bound / first["primal"]}


def against_linfa(work: Workload, rows: int) -> Figures:
    train = contenders.first_rows(work, rows)
    ours = contenders.dualfit(work, train=train)["fit_seconds"]
    try:
        return {"ratio": contenders.linfa(work, train, PATIENCE) / ours}
    except TooSlow:
        return {}


def shortfalls(work: Workload, result: Figures, fit: Figures, scores: list[Figures]) -> list[str]:
    holds = {"speed": result["ratio"] >= work.target, "gap": result["gap"] <= GAP}
    if work.trials:
        holds["trials"] = fit["trials"] == work.trials
    if work.command == "path":
        holds["points"] = len(fit["points"]) == work.options["points"]
    if work.optimum:
        low, high = work.optimum
        holds["optimum"] = low <= fit["primal"] <= high * (1 + 2 * GAP) and fit["dual"] <= high
    if work.score:
        holds["score"] = abs(scores[0]["score"] - work.score) <= SCORE_TOLERANCE
    if work.predict_target:
        holds["prediction speed"] = result["predict_ratio"] >= work.predict_target
    return [name for name, held in holds.items() if not held]
