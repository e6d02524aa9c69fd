import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._bridge import Floats, Indices, Limits, Matrix, QpData, Report
from ._export import Outputs
from ._frame import Frame
from ._gaussian import Assumptions
from ._options import OfFit, OfSearch, Shared
from .dictionary import Atoms
from .linear_model._penalties import Plan
from .linear_model._perceptron import Rule
from .neural_network import Layers

_Split: TypeAlias = tuple[Indices, Indices]

@type_check_only
class Support(TypedDict):
    order: Indices
    rows: Indices
    counts: Indices
    multipliers: Floats
    intercepts: Floats

@type_check_only
class Results(TypedDict):
    predicted: Floats | Indices
    decision: Floats | None
    probabilities: Floats | None
    intervals: Floats | None
    warnings: list[str]

@type_check_only
class Points(TypedDict):
    report: Report
    coefficients: Floats
    intercepts: Floats
    gaps: Floats
    iterations: list[int]

@type_check_only
class Penalties(TypedDict):
    model: Model
    alphas: Floats
    shared_alpha: float
    errors: Floats
    status: str

@type_check_only
class Fisher(TypedDict):
    centre: Floats
    directions: Floats
    variances: Floats
    coefficients: Floats
    intercepts: Floats

@final
class QpSolver:
    def __new__(cls, n: int, m: int, k: int, limits: Limits) -> QpSolver: ...
    def update(self, data: QpData, /) -> None: ...
    def solve(self) -> tuple[str, dict[str, Floats], Report | None]: ...

@final
class Model:
    def __new__(cls, contents: bytes, version: int = 0) -> Model: ...
    @property
    def iterations(self) -> int: ...
    @property
    def report(self) -> Report: ...
    @property
    def rank(self) -> int | None: ...
    @property
    def scale(self) -> float: ...
    @property
    def blend(self) -> list[tuple[str, float]]: ...
    def predict(self, x: Matrix) -> Floats | Indices: ...
    def decision(self, x: Matrix) -> Floats: ...
    def pair_decision(self, x: Matrix) -> Floats: ...
    def probabilities(self, x: Matrix) -> Floats: ...
    def degeneracy(self, x: Matrix) -> str | None: ...
    def sum(self) -> tuple[Indices, Floats, Floats]: ...
    def support(self) -> Support: ...
    def vectors(self) -> Floats | tuple[Floats, NDArray[np.uint32], Indices]: ...

@final
class Pipeline:
    def __new__(cls, json: bytes, name: str) -> Pipeline: ...
    @staticmethod
    def load(path: str | os.PathLike[str]) -> Pipeline: ...
    def save(self, path: str | os.PathLike[str]) -> None: ...
    @property
    def validation(self) -> tuple[str, float, float, int] | None: ...
    @property
    def columns(self) -> list[str]: ...
    @property
    def report(self) -> Report: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def predicted_classes(self) -> list[int]: ...
    @property
    def targets(self) -> list[str]: ...
    @property
    def input_names(self) -> list[str]: ...
    @property
    def takes_tables(self) -> bool: ...
    def apply(
        self,
        rows: Matrix | Frame,
        decision: bool,
        probabilities: bool,
        interval: float | None,
    ) -> Results: ...

@final
class Reporter:
    def page(self, warnings: list[str]) -> str: ...

@type_check_only
class Outcome(TypedDict):
    pipeline: Pipeline
    reporter: Reporter
    summary: str
    details: str
    stopped_short: str | None
    has_text_target: bool

def fit_frame(frame: Frame, shared: Shared, own: OfFit, warnings: list[str]) -> Outcome: ...
def tune_frame(frame: Frame, shared: Shared, own: OfSearch, warnings: list[str]) -> Outcome: ...
def write_text(path: str | os.PathLike[str], text: str) -> None: ...

@final
class Statistics:
    def __new__(
        cls,
        model: Model,
        x: Matrix,
        rows: tuple[Floats | Indices, Floats | None, Floats | None],
        errors: str | Indices,
        names: tuple[list[str], list[str]],
        limits: Limits,
    ) -> Statistics: ...
    def text(self) -> str: ...
    def json(self) -> str: ...
    def intervals(self, level: float) -> list[tuple[float, float]]: ...

def fit(
    x: Matrix,
    options: Sequence[dict[str, str]],
    target: Floats | Indices | None,
    weights: Floats | None,
    exposure: Floats | None,
    starts: Sequence[Model],
    limits: Limits,
) -> tuple[Report, list[Model]]: ...
def fit_on(
    ask: Callable[[bytes, int, int], bytes],
    options: Sequence[dict[str, str]],
    classes: int,
    starts: Sequence[Model],
    limits: Limits,
) -> tuple[Report, list[Model]]: ...
def answer(
    question: bytes, x: Matrix, y: Floats, weights: Floats | None, exposure: Floats | None
) -> bytes: ...
def add_answers(answers: Sequence[bytes]) -> bytes: ...
def certify_unrestricted(
    models: Sequence[Model],
    x: Matrix,
    target: Floats | Indices | None,
    weights: Floats | None,
    limits: Limits,
) -> Report: ...
def planes(models: Sequence[Model]) -> tuple[Floats, Floats]: ...
def plane_scores(
    x: Matrix, coefficients: Floats, intercepts: Floats, finite: bool = True
) -> Floats: ...
def softmax(scores: Matrix) -> Floats: ...
def start(options: dict[str, str], coefficients: Matrix, intercepts: Floats) -> Model: ...
def default_gamma(x: Matrix, weights: Floats | None) -> float: ...
def svc_path(
    x: Matrix,
    y: Indices,
    weights: Floats | None,
    split: _Split,
    options: dict[str, str],
    cs: list[float],
    limits: Limits,
) -> tuple[Report, list[tuple[Indices, Floats]]]: ...
def fit_gaussians(
    x: Matrix,
    y: Indices,
    weights: Floats | None,
    assumptions: Assumptions,
    names: tuple[list[str], list[str]],
    limits: Limits,
) -> tuple[Model, Floats, Floats, list[Floats]]: ...
def gaussian_logs(model: Model, x: Matrix, joint: bool) -> Floats: ...
def fisher(model: Model, centred: bool) -> Fisher: ...
def fit_perceptron(
    x: Matrix, y: Indices, weights: Floats | None, rule: Rule, start: Model | None, limits: Limits
) -> Model: ...
def fit_network(
    x: Matrix,
    y: Floats | Indices,
    weights: Floats | None,
    layers: Layers,
    start: Model | None,
    limits: Limits,
) -> tuple[Model, tuple[Floats, list[float]]]: ...
def path(
    x: Matrix,
    y: Floats | Indices,
    weights: Floats | None,
    path: tuple[dict[str, str], list[float]],
    start: Floats | None,
    limits: Limits,
) -> Points: ...
def path_alphas(
    x: Matrix,
    y: Floats,
    weights: Floats | None,
    options: dict[str, str],
    grid: tuple[int, float],
    limits: Limits,
) -> Floats: ...
def path_scores(
    x: Matrix,
    y: Floats,
    weights: Floats | None,
    splits: Sequence[_Split],
    path: tuple[dict[str, str], list[float]],
    r2: bool,
    limits: Limits,
) -> list[tuple[Report, Floats]]: ...
def ridge_leave_one_out(
    x: Matrix,
    y: Floats,
    weights: Floats | None,
    intercept: bool,
    alphas: list[float],
    residuals: bool,
    limits: Limits,
) -> tuple[Floats, Floats | None]: ...
def kernel_leave_one_out(
    x: Matrix,
    y: Floats,
    weights: Floats | None,
    options: dict[str, str],
    alphas: list[float],
    limits: Limits,
) -> Floats: ...
def tune_penalties(
    x: Matrix, y: Floats, weights: Floats | None, splits: list[_Split], plan: Plan, limits: Limits
) -> Penalties: ...
def atom_values(x: Matrix, atoms: Atoms) -> Floats: ...
def atom_names(atoms: Atoms, columns: list[str]) -> list[str]: ...
def pursue(
    x: Matrix, y: Floats, weights: Floats | None, intercept: bool, limits: Limits
) -> tuple[Model, bool]: ...
def parse_mps(text: str) -> dict[str, Any]: ...
def export_pipeline(path: str | os.PathLike[str], pipeline: Pipeline) -> None: ...
def export_models(
    path: str | os.PathLike[str], models: Sequence[Model], features: int, outputs: Outputs
) -> None: ...
def export_planes(
    path: str | os.PathLike[str], coefficients: Matrix, intercepts: Floats, outputs: Outputs
) -> None: ...
