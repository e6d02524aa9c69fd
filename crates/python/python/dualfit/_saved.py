"""The command line's model files."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _bridge, _dualfit, _frame
from ._bridge import CHECKS, Certificate, Data, Floats
from ._messages import relayed


def load(path: str | os.PathLike[str]) -> "SavedModel":
    """Reads a model file that `dualfit fit` or `dualfit tune` wrote."""
    return SavedModel(_dualfit.Pipeline.load(path))


class HeldOutScore(NamedTuple):
    """How a model did on `rows` that it did not see. `baseline` is the score of guessing."""

    metric: str
    score: float
    baseline: float
    rows: int


class SavedModel:
    """A fitted model with its own preprocessing. It takes rows in their original units.

    A model that was fitted to a table takes a frame of pandas, polars or Arrow with those columns,
    in any order, with text categories and missing cells. Any model takes an array with the columns
    of `input_names_`.

    Attributes
    ----------
    certificate_ : Certificate
        What the file says of its fit.
    classes_ : array
        The classes, as numbers or booleans if they all are. It is empty for regression.
    targets_ : list of str
        The names of the columns of `predict`, if there are several targets. It is empty otherwise.
    validation_ : HeldOutScore or None
        The score on held-out rows, if the fit was validated.
    """

    def __init__(self, pipeline: _dualfit.Pipeline, has_text_target: bool = False) -> None:
        self._pipeline = pipeline
        self._labels = np.array(pipeline.classes) if has_text_target else _labels(pipeline.classes)
        self.classes_: NDArray[Any] = self._labels[pipeline.predicted_classes]
        self.targets_: list[str] = pipeline.targets
        self.certificate_: Certificate = _bridge.certificate(pipeline.report)
        score = pipeline.validation
        self.validation_: HeldOutScore | None = HeldOutScore(*score) if score else None

    @property
    def input_names_(self) -> list[str]:
        """The columns of an array: the numeric inputs, and an indicator for each category."""
        return self._pipeline.input_names

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file of the command line, whole or not at all."""
        self._pipeline.save(path)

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
        rows = _frame.export(X) if self._is_named(X) else _bridge.matrix(check_array(X, **CHECKS))
        with relayed(stacklevel=3) as warnings:
            results = self._pipeline.apply(rows, decision, probabilities, interval)
            warnings += results["warnings"]
        return results

    def _is_named(self, X: Data) -> bool:
        """Whether columns go by their names. A frame that pandas numbered is an array, unless
        those numbers are the names that the model knows."""
        if not (self._pipeline.takes_tables and _frame.is_frame(X)):
            return False
        if not _frame.is_pandas(X) or any(isinstance(name, str) for name in X.columns):
            return True
        return set(self._pipeline.columns) <= {str(name) for name in X.columns}


def _labels(names: list[str]) -> NDArray[Any]:
    """The names as numbers or booleans, if that is how the file writes them: "007" stays text."""
    words = [name.lower() for name in names]
    if sorted(words) == ["false", "true"]:
        return np.array([word == "true" for word in words])
    for kind in (int, float):
        try:
            values = [kind(name) for name in names]
        except ValueError:
            continue
        spellings = [str(value) for value in values]
        if names in (spellings, [spelling.removesuffix(".0") for spelling in spellings]):
            return np.array(values)
    return np.array(names)
