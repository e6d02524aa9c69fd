"""Runs dualfit, a peer or linfa once, each in a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from workload import CACHE, HERE, Workload

Figures = dict[str, Any]

# A run that takes longer than this has stalled.
STALLED = 600
# The exit codes of `timeout`, and of a dualfit that reports without having reached its gap.
TIMED_OUT, STOPPED_SHORT = 124, 3
# Where dualfit leaves the model of its latest fit.
MODEL = CACHE / "model.json"


class Failed(Exception):
    """A contender gave no result."""


class TooSlow(Failed):
    """A contender was stopped at its time limit."""


def run(command: list[Any], limit: float = STALLED) -> tuple[Any, int]:
    """The JSON that a command prints, and its peak memory in bytes."""
    # A child's peak memory starts from its parent's, so GNU time stands between the two.
    wrapper = ["time", "--quiet", "--format=\n%M", "timeout", "--foreground", limit]
    words = [str(word) for word in (*wrapper, *command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    said, _, kibibytes = done.stderr.rstrip().rpartition("\n")
    if done.returncode == TIMED_OUT:
        raise TooSlow(f"no result in {limit:.0f} s")
    if done.returncode not in (0, STOPPED_SHORT):
        raise Failed(f"exit {done.returncode}: {said.strip()[-300:]}")
    return json.loads(done.stdout), 1024 * int(kibibytes)


def dualfit(work: Workload, *extra: str, train: Path | None = None) -> Figures:
    listed = {k: v if isinstance(v, list) else [v] for k, v in work.options.items()}
    flags = [f"--{k}" if v is True else f"--{k}={v}" for k, vs in listed.items() for v in vs]
    output = [] if work.command == "path" else ["-o", MODEL]
    command = [os.environ["DUALFIT"], work.command, train or work.train, "--scale=none", "--json"]
    figures, peak = run([*command, *flags, *extra, *output])
    return figures | {"peak_bytes": peak}


def evaluate(work: Workload) -> Figures:
    """Scores the latest model on the test rows."""
    return run([os.environ["DUALFIT"], "evaluate", MODEL, work.test, "--json"])[0]


def peer(work: Workload, *flags: str, limit: float = STALLED) -> Figures:
    return run([sys.executable, HERE / "peer.py", json.dumps(asdict(work)), *flags], limit)[0]


def linfa(work: Workload, train: Path, limit: float) -> float:
    return run([os.environ["DUALFIT_LINFA"], train, json.dumps(work.options)], limit)[0]


def first_rows(work: Workload, rows: int) -> Path:
    """A file of the first training rows."""
    path = CACHE / "first-rows.train"
    with work.train.open() as whole, path.open("w") as part:
        part.writelines(islice(whole, rows))
    return path
