"""Fitted models as ONNX files."""

import os
from typing import NamedTuple

from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils.validation import check_is_fitted

from . import _dualfit
from ._base import Estimator
from ._planes import Planes
from ._saved import SavedModel

#: The methods whose results a graph gives.
METHODS = ("predict", "decision_function", "predict_proba")


class Outputs(NamedTuple):
    """What an estimator makes of its functions' values."""

    classes: list[str]
    #: Whether the predictions of a single target are a column.
    column: bool
    log_link: bool
    probabilities: bool
    break_ties: bool
    pairwise: bool


def export_onnx(model: SavedModel | Estimator, path: str | os.PathLike[str]) -> None:
    """Writes a model as an ONNX file that predicts as it does, in double precision.

    A model that was fitted to a table has an input of shape [n, 1] for each column, and any other
    has the one input `X`. The outputs are `prediction`, which for a classifier is the class as a
    string, and `decision` and `probability` where the model has them.

    Raises a `ValueError` that names any step which ONNX cannot express, and then writes nothing.
    """
    if not isinstance(model, SavedModel | Estimator):
        kind = type(model).__name__
        raise TypeError(f"export_onnx takes a model or an estimator of dualfit, not a {kind}")
    if isinstance(model, Estimator):
        check_is_fitted(model)
    try:
        _check(model)
        if isinstance(model, SavedModel):
            _dualfit.export_pipeline(path, model._pipeline)
        elif isinstance(model, Planes):
            _dualfit.export_planes(path, *model._functions(), _outputs(model, not model._flat))
        elif len(getattr(model, "_present", ())) < len(getattr(model, "classes_", ())):
            raise ValueError("one of its classes has no weight; fit it without those rows")
        else:
            column = getattr(model, "_tabular", False)
            outputs = _outputs(model, column)
            _dualfit.export_models(path, model._models, model.n_features_in_, outputs)
    except ValueError as error:
        raise ValueError(f"{type(model).__name__}: {error}") from None


def _check(model: SavedModel | Estimator) -> None:
    """Refuses a model whose outputs pass through Python code that the graph would lack."""
    for name in METHODS:
        module = getattr(getattr(model, name, None), "__module__", None) or __name__
        if module.partition(".")[0] != __package__:
            raise ValueError(f"its {name} is not dualfit's own, so ONNX cannot express it")
    has_own_kernel = callable(getattr(model, "kernel", None))
    if has_own_kernel:
        raise ValueError("ONNX cannot call its kernel; fit it with kernel='precomputed'")
    if getattr(model, "_multilabel", False):
        raise ValueError("it predicts several labels for a row, and the graph has one prediction")


def _outputs(model: Estimator, column: bool) -> Outputs:
    others = [-1, 1] if is_outlier_detector(model) else []
    return Outputs(
        classes=[str(label) for label in (model.classes_ if is_classifier(model) else others)],
        column=column,
        log_link=getattr(model, "_power", 0) != 0,
        probabilities=hasattr(model, "predict_proba"),
        break_ties=bool(getattr(model, "break_ties", False)),
        pairwise=getattr(model, "decision_function_shape", "ovr") == "ovo",
    )
