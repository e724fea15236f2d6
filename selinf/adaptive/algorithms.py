"""Inference for the parameter that a user's own algorithm defines."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from selinf._support.checks import check_fraction
from selinf._support.seeds import entropy_from, stream
from selinf.adaptive.describing import describe
from selinf.adaptive.folds import Split, make_plan, resolve_folds
from selinf.adaptive.pooling import FoldEstimate, pool
from selinf.adaptive.result import AdaptiveResult
from selinf.adaptive.rows import count_rows, row_labels, take_rows
from selinf.adaptive.runner import FoldError, blaming, check_order, one_per_row, run_folds


def estimate(
    data: Any,
    learn: Callable[[Any], Callable[[Any], Any]],
    *,
    scheme: str = "forward",
    folds: Any = 10,
    groups: Any = None,
    confidence_level: float = 0.95,
    rng: Any = None,
    n_jobs: int | None = None,
) -> AdaptiveResult:
    """Estimate a parameter that an algorithm defines by looking at the data.

    Parameters
    ----------
    data : array, data frame, or tuple of them
        Independent rows. ``learn`` and its estimators get copies of rows, in the same type.
    learn : callable
        ``learn(train)`` returns an estimator. ``estimator(sample)`` returns the estimate on
        ``sample`` and its influence curve at each row, and optionally a third item: text that
        says what was learned.
    scheme : {"forward", "cross", "reuse", "whole"}
        ``"forward"`` learns on the earlier folds and estimates on the next; the first fifth of the
        folds only trains. It is valid whatever is learned. ``"cross"`` learns on all other folds,
        and needs the learned parameter to settle down. ``"reuse"`` learns likewise but estimates
        on all rows, and ``"whole"`` uses all rows for both; they also need an algorithm that
        cannot overfit.
    folds : int, labels, column name or scikit-learn splitter
        A number of random folds, or each row's fold. Labels are taken in sorted order, so two of
        them make one split under ``"forward"``: the first trains and the second estimates.
    groups : labels or column name, optional
        Clusters of dependent rows. Each stays in one fold, and the variance allows for them.
    confidence_level : float
        The level of the intervals shown.
    rng : seed or numpy.random.Generator, optional
        Seeds the folds. None also gives the same answer on every run.
    n_jobs : int, optional
        How many folds joblib runs at once. It does not change the result.

    Returns
    -------
    AdaptiveResult
        Its estimand is the average of the folds' parameters; ``learned`` holds their estimators.

    Raises
    ------
    FoldError
        If ``learn`` or an estimator fails, or returns something unusable.

    Examples
    --------
    The mean of whichever column looks largest:

    >>> import numpy as np
    >>> from selinf import adaptive
    >>> data = np.random.default_rng(0).normal([0, 0, 1, 0], size=(500, 4))
    >>> def learn(train):
    ...     best = train.mean(axis=0).argmax()
    ...     def estimator(sample):
    ...         values = sample[:, best]
    ...         return values.mean(), values - values.mean()
    ...     return estimator
    >>> r = adaptive.estimate(data, learn)
    >>> round(r.estimate), set(r.folds["learned"])
    (1, {'best=2'})
    """
    if not callable(learn):
        raise TypeError(f"learn must be a function of the training rows, not {learn!r}.")
    check_fraction("confidence_level", confidence_level)
    plan = make_plan(
        count_rows(data),
        scheme,
        resolve_folds(data, folds),
        None if groups is None else row_labels(data, groups, "groups"),
        stream(entropy_from(rng), 0),
    )
    try:
        estimates = run_folds(functools.partial(_learn_and_estimate, data, learn), plan, n_jobs)
    except FoldError as error:
        # Missing values are the algorithm's to handle, but they are the likeliest cause.
        if count := _missing_values(data):
            raise FoldError(f"{error} (Missing values in data: {count}.)") from error.__cause__
        raise
    return pool(plan, estimates, "Data-adaptive target parameter", [], confidence_level)


def _learn_and_estimate(data: Any, learn: Callable[[Any], Any], split: Split) -> FoldEstimate:
    train, sample = take_rows(data, split.train), take_rows(data, split.sample)
    with blaming("learn"):
        estimator = learn(train)
    if not callable(estimator):
        raise FoldError(f"learn must return a function of a sample, not {_kind(estimator)}.")
    with blaming("the estimator"):
        answer = estimator(sample)
    if not isinstance(answer, tuple | list) or len(answer) not in (2, 3):
        raise FoldError(f"the estimator must return (value, influence curve), not {_kind(answer)}.")
    value = np.asarray(answer[0])
    if value.size != 1 or value.dtype.kind not in "biuf":
        raise FoldError(f"the estimate must be one number, not {_kind(answer[0])}.")
    curve = one_per_row(answer[1], len(split.sample), "the influence curve")
    check_order(answer[1], sample, "the influence curve")
    if not np.isfinite(value).all():
        raise FoldError(f"the estimate is {value.item()}.")
    text = str(answer[2]) if len(answer) == 3 else describe(estimator)
    return FoldEstimate(float(value.item()), curve, estimator, {"learned": text})


def _kind(value: Any) -> str:
    shape = getattr(value, "shape", ())
    return type(value).__name__ + (f" of shape {shape}" if shape else "")


def _missing_values(data: Any) -> int:
    parts = data if isinstance(data, tuple) else (data,)
    return sum(int(pd.isna(np.asarray(part)).sum()) for part in parts)
