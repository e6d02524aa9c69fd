"""The generated block of docs/performance.md, from the results of one whole run."""

from collections.abc import Iterable
from statistics import geometric_mean

import scale
import tables
from contenders import Figures
from survey.cases import CASES, KINDS
from tables import markdown, times
from workload import WORKLOADS

Results = dict[str, Figures]
FIXED = [name for name, case in CASES.items() if not case.added]
# The least geometric mean of the fixed rows.
TARGET = 3


def ratios(results: Results, names: Iterable[str]) -> dict[str, float]:
    return {name: ratio for name in names if (ratio := results.get(name, {}).get("ratio"))}


def low_mean(results: Results) -> list[str]:
    found = ratios(results, FIXED).values()
    is_low = results.keys() >= set(FIXED) and not (found and geometric_mean(found) >= TARGET)
    return ["the survey's mean"] * is_low


def summary(title: str, results: Results, names: list[str]) -> list[str]:
    found = ratios(results, names)
    count = str(len(found)) + f" of {len(names)}" * (len(found) < len(names))
    if not found:
        return [title, count, "", "", "", ""]
    ends = (of(found, key=found.__getitem__) for of in (min, max))
    return [
        title,
        count,
        times(geometric_mean(found.values()), 1),
        *(tables.bound(results[name]) + times(found[name], 1) for name in ends),
        str(sum(ratio < 1 for ratio in found.values())),
    ]


def bounds(results: Results) -> str:
    signs = [tables.bound(results[name]).strip() for name in ratios(results, CASES)]
    return (
        "A side that is stopped leaves only a bound on the ratio, which the means take as it stands. "
        f"The peer was stopped in {signs.count('>')} rows, and dualfit in {signs.count('<')}."
    )


def summaries(results: Results, groups: dict[str, list[str]], heading: str = "") -> str:
    header = [heading, "Rows", "Geometric mean", "Least", "Most", "Slower than a peer"]
    return markdown([header, *(summary(title, results, names) for title, names in groups.items())])


def headline(results: Results) -> str:
    groups = {
        "The survey, fixed rows": FIXED,
        "The survey, with the added rows (†)": list(CASES),
        "The race": list(WORKLOADS),
    }
    return summaries(results, groups)


def conditions(run: Figures) -> str:
    machine, sittings = run["machine"], run["sittings"]
    resumed = f" of one build, in {sittings} sittings that each retried the rows with no result"
    return (
        f"All figures are from one run{resumed * (sittings > 1)}, on {machine['threads']} cores of one "
        f"{machine['processor']} processor ({machine['simd']}). There dualfit multiplies `f64` matrices at "
        f"{machine['flops'] / 1e9:.0f} GFLOP/s and reads memory at {machine['bytes'] / 1e9:.0f} GB/s."
    )


def survey_table(results: Results, names: Iterable[str]) -> str:
    header = ["Row", "Rows × columns", "Peer", "dualfit", "Ratio", "Notes"]
    rows = (tables.survey_row(name + " †" * CASES[name].added, results[name]) for name in names)
    return markdown([header, *rows])


def behind(results: Results) -> list[str]:
    names = [name for name in CASES if results[name]["short"]]
    names.sort(key=lambda name: results[name]["ratio"] or 0)
    others = [name for name in (*WORKLOADS, *scale.PARTS) if results[name]["short"]]
    reasons = [f"{name} ({', '.join(results[name]['short'])})" for name in others]
    short = "; ".join(low_mean(results) + reasons)
    blocks = ["No row of the survey is slower than a peer, or has a worse result."]
    if names:
        blocks = [
            "These rows of the survey are slower than a peer, or have a worse result or none."
        ]
        blocks.append(survey_table(results, names))
    return [*blocks, f"Short of a target: {short}." if short else "Every other target is met."]


def folded(title: str, *blocks: str) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def block(run: Figures) -> str:
    results: Results = run["results"]
    raced = {name: results[name] for name in WORKLOADS if "ratio" in results[name]}
    speed = ["Workload", "Rows × features", "Peer", "dualfit", "Ratio (target)"]
    speed += ["Prediction (target)", "Our gap", "Peer's gap"]
    detail = ["Workload", "Peak MB, ours / peer's", "oneDAL in f32", "linfa", "Floor", "Share"]
    details = (
        [*tables.detail_row(name, result), tables.floor_share(result, run["machine"])]
        for name, result in raced.items()
    )
    kinds = (f"**{kind}**\n\n{survey_table(results, names)}" for kind, names in KINDS.items())
    parts = (results[name] for name in scale.PARTS if "rows" in results[name])
    blocks = [
        headline(results),
        conditions(run),
        bounds(results),
        "### The survey",
        summaries(results, {kind: list(names) for kind, names in KINDS.items()}, "Kind of work"),
        folded("Every row", *kinds),
        "### Where dualfit is behind",
        *behind(results),
        "### The race",
        f"Times are medians; runs per side: {run['runs']}.",
        markdown([speed, *(tables.speed_row(*item) for item in raced.items())]),
        folded("Memory, other peers and floors", markdown([detail, *details]), tables.LEGEND),
        folded(
            "Time against rows and threads",
            *(f"**{part['title']}**\n\n{markdown(part['rows'])}" for part in parts),
        ),
    ]
    return "\n\n".join(blocks)
