"""The Python side of `cargo xtask bench`, which builds everything and then runs this.

Progress goes to standard error, and the outcome to standard output as JSON. Only a whole run is
stored and has a page. The environment names the cache (DUALFIT_CACHE), and the programs by their
absolute paths (DUALFIT, DUALFIT_LINFA, DUALFIT_XTASK).
"""

import os

# These would hold one side back. OpenBLAS reads its own when NumPy is imported.
for handicap in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "DUALFIT_SIMD"):
    os.environ.pop(handicap, None)

import argparse
import hashlib
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path

import page
import scale
import tables
from contenders import Failed, Figures
from race import race
from survey.cases import CASES
from survey.runner import survey
from workload import CACHE, DATA, HERE, WORKLOADS

RESULTS = CACHE / "results.json"
PARTS = {
    "race": list(WORKLOADS),
    "survey": list(CASES),
    "added": [name for name, case in CASES.items() if case.added],
    "scale": list(scale.PARTS),
}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def make_data() -> None:
    files = [path for work in WORKLOADS.values() for path in (work.train, work.test)]
    if not all(path.exists() for path in files):
        say(f"Writing the data sets to {DATA}")
        subprocess.run([sys.executable, HERE / "make_data.py", DATA], stdout=sys.stderr, check=True)


def chosen(args: argparse.Namespace) -> dict[str, Callable[[], Figures]]:
    jobs: dict[str, Callable[[], Figures]] = {}
    jobs |= {name: partial(survey, name, row, args.seed, args.rows) for name, row in CASES.items()}
    if not (args.seed or args.rows):
        jobs |= {name: partial(race, work, args.runs) for name, work in WORKLOADS.items()}
        jobs |= {name: partial(part, args.runs) for name, part in scale.PARTS.items()}
    names = PARTS.get(args.only) or list(filter(re.compile(args.only).search, jobs))
    if not jobs.keys() & names:
        sys.exit(f"--only matches none of {', '.join(jobs)}")
    return {name: job for name, job in jobs.items() if name in names}


def build() -> str:
    """A digest of the programs and of the installed package."""
    files = [file for file in metadata.files("dualfit") or [] if file.suffix in (".py", ".so")]
    contents = [Path(os.environ[name]).read_bytes() for name in ("DUALFIT", "DUALFIT_XTASK")]
    contents += (file.read_binary() for file in sorted(files))
    return hashlib.sha256(b"".join(contents)).hexdigest()


def begin(args: argparse.Namespace) -> Figures:
    """A whole run: a new one, or the stored one less the rows that gave no result."""
    run = {"build": build(), "runs": args.runs, "machine": args.machine}
    if not args.resume:
        return run | {"sittings": 0, "results": {}}
    stored = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    if any(stored.get(key) != run[key] for key in ("build", "runs")):
        sys.exit(f"{RESULTS} holds no run of this build with --runs {args.runs}")
    results = stored["results"].items()
    return stored | {"results": {k: v for k, v in results if "no result" not in v["short"]}}


def describe(name: str, result: Figures) -> str:
    if name in CASES:
        return " | ".join(tables.survey_row(name, result))
    if name in WORKLOADS:
        return " | ".join(tables.speed_row(name, result) + tables.detail_row(name, result)[1:])
    return f"{name}\n{tables.markdown(result['rows'])}\n"


def measure(name: str, job: Callable[[], Figures], start: float) -> Figures:
    try:
        line = describe(name, result := job())
    except Failed as error:
        result, line = {"short": ["no result"]}, f"{name}: {error}"
    note = f"  SHORT: {', '.join(result['short'])}" if result["short"] else ""
    say(f"[{time.monotonic() - start:4.0f} s] {line}{note}")
    return result


def shortfalls(results: page.Results) -> list[str]:
    """An added row has no target, but has to give a ratio or a bound on one."""
    short = [
        name
        for name, result in results.items()
        if ("no result" in result["short"] if name in PARTS["added"] else result["short"])
    ]
    return short + page.low_mean(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machine", type=json.loads, help="needed by a whole run")
    parser.add_argument("--only", default="")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--resume", action="store_true")
    args = parser.parse_args()
    whole = not (args.only or args.seed or args.rows)
    if whole and not args.machine:
        parser.error("a whole run needs --machine")
    jobs = chosen(args)
    run: Figures = begin(args) if whole else {"sittings": 0, "results": {}}
    make_data()

    results, start = run["results"], time.monotonic()
    left = [name for name in jobs if name not in results]
    run["sittings"] += bool(left)
    for name in left:
        results[name] = measure(name, jobs[name], start)
        if whole:
            RESULTS.write_text(json.dumps(run, indent=1))
    say(page.headline(results))

    bars = [
        {"name": name, "peer": tables.peer_name(name), "ratio": results[name]["ratio"]}
        for name in WORKLOADS
        if "ratio" in results.get(name, {})
    ]
    written = {"block": page.block(run), "bars": bars} if whole else None
    print(json.dumps({"page": written, "short": shortfalls(results)}))


if __name__ == "__main__":
    main()
