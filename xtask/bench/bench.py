"""The Python side of `cargo xtask bench`, which builds the binaries and then runs this.

Progress goes to standard error, and the tables and the chart's bars to standard output as JSON.
Each result is kept as soon as it is measured, so a run of a few workloads renews only their rows.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import scale
import tables
from contenders import Failed, Figures
from race import race
from workload import CACHE, DATA, HERE, WORKLOADS

RESULTS = CACHE / "results.json"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def make_data() -> None:
    files = [path for work in WORKLOADS.values() for path in (work.train, work.test)]
    if not all(path.exists() for path in files):
        say(f"Writing the data sets to {DATA}")
        subprocess.run([sys.executable, HERE / "make_data.py", DATA], stdout=sys.stderr, check=True)


def describe(name: str, result: Figures) -> str:
    if name not in WORKLOADS:
        return f"{name}\n{tables.markdown(result['rows'])}\n"
    return " | ".join(tables.speed_row(name, result) + tables.detail_row(name, result)[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machine", type=json.loads, required=True)
    parser.add_argument("--only", type=re.compile, required=True)
    parser.add_argument("--runs", type=int, required=True)
    parser.add_argument("--scale", action="store_true")
    args = parser.parse_args()

    jobs: dict[str, Callable[[], Figures]] = {}
    jobs |= {name: partial(race, work, args.runs) for name, work in WORKLOADS.items()}
    if args.scale:
        jobs |= {name: partial(part, args.runs, args.machine) for name, part in scale.PARTS.items()}
    chosen = {name: job for name, job in jobs.items() if args.only.search(name)}
    if not chosen:
        sys.exit(f"--only matches none of {', '.join(jobs)}")
    make_data()

    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    short, start = [], time.monotonic()
    for name, job in chosen.items():
        try:
            results[name] = job() | {"machine": args.machine}
            line, misses = describe(name, results[name]), results[name]["short"]
        except Failed as error:
            results.pop(name, None)
            line, misses = f"{name}: {error}", ["no result"]
        RESULTS.write_text(json.dumps(results, indent=1))
        note = f"  SHORT: {', '.join(misses)}" if misses else ""
        say(f"[{time.monotonic() - start:3.0f} s] {line}{note}")
        short += [name] * bool(misses)
    if kept := [name for name in results if name not in chosen]:
        say(f"Kept from earlier runs, in {RESULTS}: {', '.join(kept)}")

    bars = [
        {"name": name, "peer": tables.peer_name(name), "ratio": results[name]["ratio"]}
        for name in WORKLOADS
        if name in results
    ]
    print(json.dumps({"tables": tables.document(results), "bars": bars, "short": short}))


if __name__ == "__main__":
    main()
