"""Compare dualfit's searches with random search and Optuna's TPE, and print a Markdown table.

    python xtask/bench/tuning.py target/release/dualfit [--seeds 10]

Every search minimises the same five-fold loss over the same ranges. A seed fixes the folds as well
as the search, and TPE gets each loss from `dualfit tune` on a single point.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import optuna
from sklearn import datasets

TRIALS = 25
RANDOM_TRIALS = 100


@dataclass(frozen=True)
class Problem:
    """A data set that scikit-learn ships, a model, and the logarithmic ranges to search."""

    load: Callable[..., Any]
    model: str
    metric: str
    ranges: dict[str, tuple[float, float]]

    def loss(self, score: float) -> float:
        return 1 - score if self.metric == "accuracy" else score


WIDE = {"c": (1e-2, 1e4), "gamma": (1e-4, 1e1)}
PROBLEMS = {
    "diabetes, `svr`, MSE": Problem(
        datasets.load_diabetes, "svr", "mse", {**WIDE, "c": (1e-1, 1e4)}
    ),
    "breast cancer, `svc`, error rate": Problem(
        datasets.load_breast_cancer, "svc", "accuracy", WIDE
    ),
    "wine, `svc`, error rate": Problem(datasets.load_wine, "svc", "accuracy", WIDE),
}


@dataclass(frozen=True)
class Run:
    """One problem under one seed."""

    binary: Path
    data: Path
    problem: Problem
    seed: int

    def tune(self, *options: str) -> float:
        problem = self.problem
        fixed = [
            f"--model={problem.model}",
            f"--metric={problem.metric}",
            f"--seed={self.seed}",
        ]
        command = [
            str(self.binary),
            "tune",
            str(self.data),
            "--target=y",
            "--json",
            *fixed,
            *options,
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return problem.loss(json.loads(done.stdout)["cv_score"])

    def search(self, method: str, trials: int) -> float:
        ranges = [
            f"--param={name}={low}..{high}:log"
            for name, (low, high) in self.problem.ranges.items()
        ]
        return self.tune(f"--search={method}", f"--trials={trials}", *ranges)

    def tpe(self, trials: int) -> float:
        def objective(trial: optuna.Trial) -> float:
            point = {
                name: trial.suggest_float(name, *ends, log=True)
                for name, ends in self.problem.ranges.items()
            }
            return self.tune(
                *(f"--param={name}={value!r}" for name, value in point.items())
            )

        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=self.seed))
        study.optimize(objective, n_trials=trials)
        return study.best_value


SEARCHES: dict[str, Callable[[Run], float]] = {
    f"`random`, {RANDOM_TRIALS}": lambda run: run.search("random", RANDOM_TRIALS),
    f"`random`, {TRIALS}": lambda run: run.search("random", TRIALS),
    f"`bayes`, {TRIALS}": lambda run: run.search("bayes", TRIALS),
    f"`gradient`, {TRIALS}": lambda run: run.search("gradient", TRIALS),
    f"Optuna's TPE, {TRIALS}": lambda run: run.tpe(TRIALS),
}


def write_table(problem: Problem, path: Path) -> None:
    x, y = problem.load(return_X_y=True)
    header = ",".join([*(f"x{j}" for j in range(x.shape[1])), "y"])
    np.savetxt(
        path,
        np.column_stack([x, y]),
        fmt="%.17g",
        delimiter=",",
        header=header,
        comments="",
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    print("| Data, model, loss | " + " | ".join(SEARCHES) + " |")
    print("|---" * (1 + len(SEARCHES)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.csv"
        for name, problem in PROBLEMS.items():
            write_table(problem, data)
            runs = [Run(args.binary, data, problem, seed) for seed in range(args.seeds)]
            medians = [median(map(search, runs)) for search in SEARCHES.values()]
            print(
                f"| {name} | " + " | ".join(f"{loss:.5g}" for loss in medians) + " |",
                flush=True,
            )


if __name__ == "__main__":
    main()
