"""What `fit` and `tune` return."""

import html
import json
import os
import re
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from . import _dualfit
from ._bridge import Floats
from ._messages import pythonic, relayed
from ._saved import SavedModel

#: The lines of a summary that may name an option.
_ADVICE = re.compile(r"^(?:chose|note) .*", re.MULTILINE)


class FitSummary:
    """The summary that the command prints. Where there are standard errors, it has them as arrays
    too, with an entry for each line of its table; otherwise those are empty.

    Attributes
    ----------
    names : list of str
        The terms: the intercept, if there is one, and then the features.
    of : list of str or None
        The class whose log-odds each term is part of, or its target if there are several.
    params, bse, tvalues, pvalues : ndarray
        Each term's value, standard error, t or z value and two-sided p value. The last three are
        NaN for a term in dependent columns.
    """

    def __init__(self, text: str, rows: list[dict[str, Any]]) -> None:
        self._text = _ADVICE.sub(lambda line: pythonic(line[0]), text)
        terms = [
            row["term"] | (row["term"]["estimate"] or {}) | (row["interval"] or {}) for row in rows
        ]
        self.names: list[str] = [term["name"] for term in terms]
        self.of: list[str | None] = [row["of"] for row in rows]
        self.params, self.bse, self.tvalues, self.pvalues, self._lower, self._upper = (
            np.array([term.get(key) for term in terms], dtype=float)
            for key in ("value", "standard_error", "t", "p", "lower", "upper")
        )

    def conf_int(self) -> Floats:
        """The lower and the upper end of each term's interval, at the fit's `confidence`."""
        return np.column_stack([self._lower, self._upper])

    def __repr__(self) -> str:
        return self._text


class FittedModel(SavedModel):
    """A model fresh from `fit`. It keeps a copy of the training rows for its report, and its
    pickle leaves them out.

    Attributes
    ----------
    details_ : dict
        What the command prints under `--json`, such as the model, its settings and the notes.
    """

    def __init__(self, outcome: "_dualfit.Outcome") -> None:
        super().__init__(outcome["pipeline"], outcome["has_text_target"])
        details, terms, self._trials = json.loads(outcome["details"])
        self.details_: dict[str, Any] = details
        self._summary = FitSummary(outcome["summary"], terms)
        self._reporter: _dualfit.Reporter | None = outcome["reporter"]
        self._page: str | None = None
        if outcome["stopped_short"]:
            level = 4 if isinstance(self, TunedModel) else 3
            warnings.warn(outcome["stopped_short"], ConvergenceWarning, stacklevel=level)

    def summary(self) -> FitSummary:
        """How the fit went, with the coefficients' standard errors where they exist."""
        return self._summary

    def report(self) -> str:
        """The HTML page of `--report`, which shows rows of the data. The first call holds rows out,
        unless the fit did, and that takes a few more fits. The model stays as it is."""
        if self._page is None:
            if self._reporter is None:
                raise ValueError("a report needs the training rows, which a pickle or a copy lacks")
            with relayed(stacklevel=2) as heard:
                self._page = self._reporter.page(heard)
        return self._page

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Writes the `report`, whole or not at all."""
        _dualfit.write_text(path, self.report())

    def _repr_html_(self) -> str:
        if self._reporter is None:
            return f"<pre>{html.escape(repr(self._summary))}</pre>"
        # A frame of its own keeps the page's styles and the notebook's apart.
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        page = html.escape(self.report())
        return f'<iframe title="dualfit report" sandbox style="{style}" srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        model, target, status = (self.details_[key] for key in ("model", "target", "status"))
        return f"<{type(self).__name__}: {model}{f' for {target!r}' if target else ''}, {status}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_reporter": None, "_page": None}


class TunedModel(FittedModel):
    """The winner of `tune`, fitted to all rows.

    Attributes
    ----------
    best_params_ : dict
        The winner's model and the values that were searched, as `fit` takes them.
    best_score_ : float
        Its score in the search, by `metric_`. It was chosen for that, which flatters it.
    test_score_ : float or None
        Its score on the rows that `test` hid from the search.
    trials_ : list of dict
        Each trial in turn: its number `trial`, `params`, `score`, `standard_error` and `failure`.
    """

    def __init__(self, outcome: "_dualfit.Outcome") -> None:
        super().__init__(outcome)
        found = self.details_
        self.best_params_ = {"model": found["model"]} | _keywords(found["best"])
        self.best_score_: float = found["cv_score"]
        self.test_score_: float | None = found["test_score"]
        self.metric_: str = found["metric"]
        self.trials_ = [trial | {"params": _keywords(trial["params"])} for trial in self._trials]


def _keywords(point: dict[str, Any]) -> dict[str, Any]:
    return {name.replace("-", "_"): value for name, value in point.items()}
