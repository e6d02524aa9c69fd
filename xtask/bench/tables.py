"""Figures and rows of results as Markdown."""

from contenders import Figures
from race import GAP, PATIENCE
from workload import WORKLOADS

PEERS = {
    "onedal": "oneDAL",
    "onedal-softmax": "oneDAL",
    "libsvm": "LIBSVM",
    "liblinear": "LIBLINEAR",
    "celer": "celer",
}

LEGEND = f"""\
- **Peak memory** is the whole process's, reading included. The peer's includes Python and the test rows.
- **linfa** runs on the first rows only, and dualfit on the same rows. Its process is given {PATIENCE} s,
  and that of oneDAL in `f32` as much beyond the peer's time.
- The **floor** is a count over the measured rate, and its share is that time over dualfit's.
  For kernel fits the count is the kernel values between support vectors and the rows of their
  problems, at 2d + 24 flops each; for dense linear models, one Gram matrix (nd² flops, or 3nd²
  with leave-one-out); for sparse linear models, ten passes over the data; for wide paths, one
  product with the data per point; for the SVM search, each distance once and each kernel value
  once per γ. Where under a quarter of the values are stored, d is the stored values per row."""


def rounded(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def seconds(value: float) -> str:
    return f"{rounded(value)} s" if value >= 0.1 else f"{rounded(1000 * value)} ms"


def times(ratio: float, target: float = 0) -> str:
    return f"{rounded(ratio)}×" if ratio >= target else f"**{rounded(ratio)}×**"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f}"


def gap(value: float) -> str:
    return f"{value:.0e}".replace("e-0", "e-") if value else "0"


def peer_gap(value: float | None) -> str:
    return "" if value is None else gap(value) if abs(value) > GAP else "≤ 1e-6"


def markdown(rows: list[list[str]]) -> str:
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([header, "|" + "---|" * len(rows[0]), *body])


def peer_name(name: str) -> str:
    return PEERS.get(WORKLOADS[name].peer, "scikit-learn")


def speed_row(name: str, result: Figures) -> list[str]:
    work, predict = WORKLOADS[name], ""
    if work.predict_target:
        predict = f"{times(result['predict_ratio'], work.predict_target)} ({work.predict_target}×)"
    return [
        name,
        "{:,} × {:,}".format(*result["shape"]),
        f"{peer_name(name)}, {seconds(result['peer_seconds'])}",
        seconds(result["seconds"]),
        f"{times(result['ratio'], work.target)} ({work.target}×)",
        predict,
        gap(result["gap"]),
        peer_gap(result["peer_gap"]),
    ]


def detail_row(name: str, result: Figures) -> list[str]:
    f32, linfa = ("did not finish" if key in result else "" for key in ("f32", "linfa"))
    if found := result.get("f32"):
        f32 = f"{times(found['seconds'] / result['seconds'])}, gap {peer_gap(found['gap'])}"
    if found := result.get("linfa"):
        linfa = f"{times(found['ratio'])} on {WORKLOADS[name].linfa_rows:,} rows"
    ((unit, count),) = result["floor"].items()
    return [
        name,
        f"{megabytes(result['peak_bytes'])} / {megabytes(result['peer_peak_bytes'])}",
        f32,
        linfa,
        f"{rounded(count / 1e9, 2)} {'GFLOP' if unit == 'flops' else 'GB'}",
    ]


def floor_share(result: Figures, machine: Figures) -> str:
    ((unit, count),) = result["floor"].items()
    return f"{rounded(100 * count / machine[unit] / result['seconds'], 2)}%"


def bound(result: Figures) -> str:
    """A side of the survey that was stopped has only a bound for a time, and so has the ratio."""
    if "peers" not in result:
        return ""
    ours, peer = result["ours"], result["peers"][result["peer"]]
    return "> " if peer["loss"] is None else "< " if ours["loss"] is None else ""


def survey_row(name: str, result: Figures) -> list[str]:
    def taken(side: Figures) -> str:
        stopped = "> " if side["loss"] is None else ""
        return "failed" if side["failed"] else stopped + seconds(side["seconds"])

    ours, peer = result["ours"], result["peers"][result["peer"]]
    return [
        name,
        "{:,} × {:,}".format(*result["shape"]),
        f"{result['peer']}, {taken(peer)}",
        taken(ours),
        "" if result["ratio"] is None else bound(result) + times(result["ratio"], 1),
        " ".join("; ".join(result["notes"]).replace("|", "/").split()),
    ]
