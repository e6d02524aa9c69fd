"""The command line's model files."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _bridge, _dualfit
from ._bridge import CHECKS, Certificate, Data, Floats


def load(path: str | os.PathLike[str]) -> "SavedModel":
    """Reads a model file that `dualfit fit` or `dualfit tune` wrote."""
    return SavedModel(_dualfit.Pipeline(Path(path).read_bytes(), os.fspath(path)))


class SavedModel:
    """A fitted model with its own preprocessing. It takes rows in their original units.

    A model that was fitted to a table takes a pandas frame with those columns, in any order, with
    text categories and missing cells. Any model takes an array with the columns of `input_names_`.

    Attributes
    ----------
    certificate_ : Certificate
        What the file says of its fit.
    classes_ : array
        The classes, as numbers if they all are. It is empty for regression.
    targets_ : list of str
        The names of the columns of `predict`, if there are several targets. It is empty otherwise.
    """

    def __init__(self, pipeline: _dualfit.Pipeline) -> None:
        self._pipeline = pipeline
        self._labels = _labels(pipeline.classes)
        self.classes_: NDArray[Any] = self._labels[pipeline.predicted_classes]
        self.targets_: list[str] = pipeline.targets
        self.certificate_: Certificate = _bridge.certificate(pipeline.report)

    @property
    def input_names_(self) -> list[str]:
        """The columns of an array: the numeric inputs, and an indicator for each category."""
        return self._pipeline.input_names

    def predict(self, X: Data) -> NDArray[Any]:
        """The number or class of each row. A model of several targets gives a column for each."""
        predicted = self._apply(X)["predicted"]
        return self._labels[predicted.astype(np.intp)] if len(self._labels) else predicted

    def decision_function(self, X: Data) -> Floats:
        """A score for each row, positive for the later of two classes, or else one per class."""
        return _bridge.column(np.asarray(self._apply(X, decision=True)["decision"]))

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each of `classes_`."""
        return np.asarray(self._apply(X, probabilities=True)["probabilities"])

    def predict_interval(self, X: Data, level: float = 0.9) -> Floats:
        """The lower and the upper end of an interval that holds a row's target with probability
        `level`. A model of several targets gives two such columns for each."""
        return np.asarray(self._apply(X, interval=level)["intervals"])

    def _apply(
        self,
        X: Data,
        decision: bool = False,
        probabilities: bool = False,
        interval: float | None = None,
    ) -> "_dualfit.Results":
        named = self._pipeline.takes_tables and any(
            isinstance(name, str) for name in getattr(X, "columns", ())
        )
        rows = _cells(X) if named else _bridge.matrix(check_array(X, **CHECKS))
        results = self._pipeline.apply(rows, decision, probabilities, interval)
        for warning in results["warnings"]:
            warnings.warn(warning, stacklevel=3)
        return results


def _labels(names: list[str]) -> NDArray[Any]:
    """The names as numbers, if that is how the file writes them: "007" stays text."""
    for kind in (int, float):
        try:
            values = [kind(name) for name in names]
        except ValueError:
            continue
        spellings = [str(value) for value in values]
        if names in (spellings, [spelling.removesuffix(".0") for spelling in spellings]):
            return np.array(values)
    return np.array(names)


def _cells(frame: Data) -> list[tuple[str, list[str]]]:
    """A frame's columns as a file would hold them."""

    def text(column: Data) -> list[str]:
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        return ["" if missing else str(value) for value, missing in cells]

    return [(str(name), text(column)) for name, column in frame.items()]
