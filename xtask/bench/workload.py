"""The workloads, and where their files are kept."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
CACHE = Path(os.environ["DUALFIT_CACHE"])
DATA = CACHE / "data"


def files(data: str) -> tuple[Path, Path]:
    """A data set's training and test files. Its sizes, such as `fashion10k`, share a test file."""
    return DATA / f"{data}.train", DATA / (re.sub(r"\d+k$", "", data) + ".test")


@dataclass(frozen=True)
class Workload:
    """One table of workloads.toml, whose header explains the fields."""

    data: str
    options: dict[str, Any]
    peer: str
    target: float
    floor: str
    command: str = "fit"
    peer_flags: str = ""
    predict_target: float | None = None
    optimum: list[float] | None = None
    score: float | None = None
    trials: int | None = None
    linfa_rows: int | None = None

    @property
    def train(self) -> Path:
        return files(self.data)[0]

    @property
    def test(self) -> Path:
        return files(self.data)[1]

    @property
    def grid(self) -> dict[str, list[float]]:
        """The values of each `param` that is a list."""
        lists = (param.split("=") for param in self.options["param"])
        return {name: [float(value) for value in values.split(",")] for name, values in lists}

    @property
    def runs_in_f32(self) -> bool:
        """Whether oneDAL fits this model, and so can be timed in single precision."""
        return self.peer.startswith("onedal") or self.peer == "libsvm"


WORKLOADS = {
    name: Workload(**fields)
    for name, fields in tomllib.loads((HERE / "workloads.toml").read_text()).items()
}
