"""The commands `dualfit fit` and `dualfit tune`, for data frames."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from threadpoolctl import threadpool_limits

from . import _dualfit, _frame, _options
from ._bridge import Data
from ._fitted import FittedModel, TunedModel
from ._messages import relayed
from ._options import OfFit, OfSearch, column, exclusive, optional, whole
from ._saved import SavedModel, load


def fit(
    frame: Data,
    target: object = None,
    *,
    model: str | None = None,
    resume: SavedModel | str | os.PathLike[str] | None = None,
    errors: str | None = None,
    cluster: object = None,
    confidence: float | None = None,
    full_gap: bool = False,
    threads: int | None = None,
    **options: Any,
) -> FittedModel:
    """Fits a model to a frame of pandas, polars or Arrow as it is, with texts, dates and gaps.

    `target` names the column to predict, or is a list of such names. Without a `model`, one is
    chosen and scored on held-out rows. `options` are those of `dualfit fit`, with underscores for
    hyphens, such as `ignore=["id"]`, `alpha=0.1`, `validate=True` or `time_limit=60`.
    """
    exclusive(errors=errors, cluster=cluster)
    if confidence is not None and not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, as in 0.95, not {confidence}")
    earlier = resume if resume is None or isinstance(resume, SavedModel) else load(resume)
    start = None if earlier is None else earlier._pipeline
    own = OfFit(start, optional(errors), column("cluster", cluster), confidence, bool(full_gap))
    shared = _options.shared(target, model=model, **options)
    with _limited(threads), relayed(stacklevel=2) as warnings:
        outcome = _dualfit.fit_frame(_frame.export(frame), shared, own, warnings)
    return FittedModel(outcome)


def tune(
    frame: Data,
    target: object = None,
    *,
    model: str | Iterable[str] | None = None,
    param: Mapping[str, object] | Iterable[str] | str | None = None,
    search: str | None = None,
    trials: int | None = None,
    journal: str | os.PathLike[str] | None = None,
    folds: int | str | None = None,
    holdout: float | None = None,
    test: float | None = None,
    groups: object = None,
    time_ordered: object = False,
    no_stratify: bool = False,
    metric: str | None = None,
    one_se: bool = False,
    threads: int | None = None,
    **options: Any,
) -> TunedModel:
    """Chooses a model and its hyperparameters by validation, and fits the winner to all rows.

    `model` is one name or several. `param` gives each option to search its values or its range, as
    in `{"c": [0.1, 1, 10], "gamma": "0.001..1:log:7"}`. `time_ordered` is True for the order of
    the rows, or a column. The other options are those of `dualfit tune`, as for `fit`.
    """
    exclusive(folds=folds, holdout=holdout)
    exclusive(groups=groups, time_ordered=time_ordered, no_stratify=bool(no_stratify))
    by_rows = time_ordered is None or isinstance(time_ordered, bool)
    own = OfSearch(
        models=_options.texts(model),
        params=_options.params(param),
        search=optional(search),
        trials=whole("trials", trials, 1),
        journal=journal,
        folds=optional(folds),
        holdout=None if holdout is None else float(holdout),
        test=float(test or 0),
        groups=column("groups", groups),
        is_time_ordered=not by_rows or bool(time_ordered),
        time_column=None if by_rows else column("time_ordered", time_ordered),
        no_stratify=bool(no_stratify),
        metric=optional(metric),
        one_se=bool(one_se),
    )
    shared = _options.shared(target, **options)
    with _limited(threads), relayed(stacklevel=2) as warnings:
        outcome = _dualfit.tune_frame(_frame.export(frame), shared, own, warnings)
    return TunedModel(outcome)


def _limited(threads: int | None) -> AbstractContextManager[object]:
    if threads is None:
        return nullcontext()
    limit: AbstractContextManager[object]
    limit = threadpool_limits(whole("threads", threads, 1), user_api="dualfit")
    return limit
