"""Averages the folds' estimates, and gets the standard error from their influence curves."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.normal import normal_interval
from selinf.adaptive.folds import Plan, Split
from selinf.adaptive.result import AdaptiveResult
from selinf.adaptive.runner import FoldError

ROUNDING = 1e-13  # relative differences below this are floating-point error, not variation
# Below this many rows a fold's variance divides by one fewer. The paper's schemes keep its formula
# down to its own smallest folds.
_FEW_ROWS = {"forward": 30, "cross": 10, "reuse": 10, "whole": 10}
_FEW_GROUPS = 40

_SCHEME_NOTES = {
    "forward": "Scheme 'forward': each fold's parameter is learned on the folds before it and "
    "estimated on that fold alone, which is valid whatever the algorithm picks.",
    "cross": "Scheme 'cross': each fold's parameter is learned on all other folds and estimated "
    "on that fold. Assumes that the learned parameter settles down; under ties or null effects it "
    "does not, and the interval is too short.",
    "reuse": "Scheme 'reuse': each fold's parameter is learned on all other folds and estimated "
    "on all rows. Assumes that the learned parameter settles down and that the algorithm cannot "
    "overfit; otherwise the estimate is biased.",
    "whole": "Scheme 'whole': the parameter is learned and estimated on the same rows. Assumes "
    "that the learned parameter settles down and that the algorithm cannot overfit; otherwise the "
    "estimate is biased.",
}


class FoldEstimate(NamedTuple):
    """What one fold learned and estimated."""

    value: float
    curve: Floats  # the influence curve at each row estimated on
    learned: Any
    columns: dict[str, Any]  # further entries for the fold's row of the table
    members: Bools | None = None  # the rows that the value is a mean of, if not all


def pool(
    plan: Plan,
    folds: list[FoldEstimate],
    title: str,
    notes: list[str],
    confidence_level: float,
    *,
    fixed_target: bool = False,
    clipped: int | None = None,
) -> AdaptiveResult:
    """Combine the folds. With a ``fixed_target`` they all estimate the same parameter."""
    values = np.array([fold.value for fold in folds])
    sizes = np.array([len(split.sample) for split in plan.splits])
    weights = sizes / sizes.sum() if fixed_target else np.full(len(folds), 1 / len(folds))
    estimate = float(weights @ values)

    # The estimate's error is a sum of one term for each row, under every scheme.
    terms, fold_errors = np.zeros(plan.n), np.empty(len(folds))
    for index, (split, fold) in enumerate(zip(plan.splits, folds, strict=True)):
        curve = (fold.curve - fold.curve.mean()) / len(fold.curve)
        correction = centring_correction(plan, split, fold.members)
        groups = None if plan.groups is None else plan.groups[split.sample]
        fold_errors[index] = correction * np.sqrt(_variance(curve, groups))
        if fixed_target:
            terms[split.sample] += weights[index] * (curve + (fold.value - estimate) / len(curve))
        elif np.isnan(correction):
            unit = "row" if groups is None else "group"
            raise FoldError(
                f"Fold {split.label!r}: its estimate rests on a single {unit}, which gives no "
                f"variance. Use fewer folds, or more {unit}s."
            )
        else:
            terms[split.sample] += weights[index] * correction * curve
    std_error = float(np.sqrt(_variance(terms, plan.groups) - _stratification_gain(plan, terms)))
    if fixed_target:  # The curve was centred once, over all folds.
        std_error *= _bessel(plan.count_units(plan.estimated))
    if std_error <= ROUNDING * np.abs(values).max():
        std_error = 0.0

    low, high = normal_interval(values, fold_errors, confidence_level)
    table = pd.DataFrame(
        {
            "n_train": [len(split.train) for split in plan.splits],
            "n_estimate": sizes,
            "estimate": values,
            "std_error": fold_errors,
            "ci_low": low,
            "ci_high": high,
            **{name: [fold.columns[name] for fold in folds] for name in folds[0].columns},
        },
        index=pd.Index([split.label for split in plan.splits], name="fold"),
    )
    return AdaptiveResult(
        title=title,
        estimate=estimate,
        std_error=std_error,
        confidence_level=confidence_level,
        scheme=None if fixed_target else plan.scheme,
        folds=table,
        learned=[] if fixed_target else [fold.learned for fold in folds],
        clipped=clipped,
        notes=[*([] if fixed_target else _scheme_notes(plan)), *notes, *_group_notes(plan)],
    )


def _variance(terms: Floats, groups: Ints | None) -> float:
    """Return the variance of a sum of terms that are independent between groups."""
    totals = terms if groups is None else np.bincount(groups, weights=terms)
    return float(np.square(totals).sum())


def _bessel(units: int) -> float:
    return float(np.sqrt(units / (units - 1))) if units > 1 else np.nan


def centring_correction(plan: Plan, split: Split, members: Bools | None) -> float:
    """Undo the shrinkage from centring a curve at its own mean, where units are few."""
    units = plan.count_units(split.sample if members is None else split.sample[members])
    return 1.0 if plan.groups is None and units >= _FEW_ROWS[plan.scheme] else _bessel(units)


def _stratification_gain(plan: Plan, terms: Floats) -> float:
    """Return the variance saved because rows that only train also set the strata's shares."""
    if plan.strata is None or plan.scheme != "forward":
        return 0.0
    rows = plan.estimated
    strata = plan.strata[rows].astype(int)
    between = np.bincount(strata, weights=terms[rows]) ** 2 / np.maximum(np.bincount(strata), 1)
    return float((1 - len(rows) / plan.n) * between.sum())


def _scheme_notes(plan: Plan) -> list[str]:
    sizes = [len(split.train) for split in plan.splits]
    rows = str(sizes[0]) if min(sizes) == max(sizes) else f"{min(sizes)} to {max(sizes)}"
    count = len(sizes)
    what = "the parameter" if count == 1 else f"the average of the {count} parameters"
    return [
        _SCHEME_NOTES[plan.scheme],
        f"The estimand is {what} learned from {rows} of the {plan.n} rows.",
    ]


def _group_notes(plan: Plan) -> list[str]:
    if plan.groups is None:
        return []
    count = int(plan.groups.max()) + 1
    caution = " With so few, the interval is too short." if count < _FEW_GROUPS else ""
    return [f"The variance allows for dependence within each of {count} groups.{caution}"]
