"""The sides that run the command line, on files that they write first."""

import json
import os
import subprocess
from importlib import import_module
from typing import Any

import numpy as np
from contenders import STOPPED_SHORT
from sklearn import datasets

from .data import Data, Source
from .sides import Action, Case, Job, SelfTimed, Side, estimator, fitting

#: Where a command leaves its model.
MODEL = "model.json"


def write_table(name: str, x: Any, y: np.ndarray) -> str:
    """A file in the format that the name's ending says. A table's last column is `target`."""
    if name.endswith(".svm"):
        datasets.dump_svmlight_file(x, y, name, zero_based=False)
        return name
    polars = import_module("polars")
    table = polars.DataFrame(x).with_columns(target=polars.Series(y))
    if name.endswith(".parquet"):
        table.write_parquet(name)
    elif name.endswith(".xlsx"):
        table.to_pandas().to_excel(name, index=False)
    else:
        table.write_csv(name, compression="gzip" if name.endswith(".gz") else "uncompressed")
    return name


def run(*arguments: str, program: str = "DUALFIT") -> str:
    """What a program printed. `program` is the environment variable that has its path."""
    words = [os.environ[program], *arguments]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode not in (0, STOPPED_SHORT):
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2] or f"exit {done.returncode}")
    return done.stdout


class Command(SelfTimed):
    def __len__(self) -> int:
        return int(self.printed["rows"])

    def score(self, x: Any, y: np.ndarray) -> float:
        printed = run("evaluate", MODEL, write_table("test.csv", x, y), "--json")
        return float(json.loads(printed)["score"])


def command(line: str, clock: str = "fit_seconds", file: str = "train.csv") -> Side:
    def side(data: Data) -> Job:
        arguments = *line.split(), write_table(file, data.x, data.y), "-o", MODEL, "--json"

        def job() -> Command:
            printed = json.loads(run(*arguments))
            if clock != "fit_seconds":  # how the fit ended is then of no interest
                del printed["status"]
            return Command(printed[clock], printed)

        return job

    return side


def versus(data: Source, options: str, path: str, action: Action = fitting, **params: Any) -> Case:
    """`dualfit fit` on a CSV file that it does not scale, against a class of scikit-learn."""
    peer = estimator(f"sklearn.{path}", action, **params)
    return Case(data, command(f"fit --scale none {options}"), {"sklearn": peer})
