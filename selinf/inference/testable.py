"""Which rows of a table can be tested, and which need help: rare dummies, and separation."""

from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf.inference.model import Model
from selinf.targets.covariance import LARGER, SANDWICH
from selinf.targets.estimates import Targets
from selinf.targets.variance_models import count_errors

_TOO_FEW = "it rests on too few rows for the normal approximation"
_FEWEST_ROWS = 4.5
_FEWEST_RESIDUALS = 20  # for a sandwich that can stand alone
_MOST_VALUES = 3  # of a dummy or a genotype


class Triage(NamedTuple):
    """What is to be done with each row."""

    every: Targets  # of all the rows, with 0 in place of one that has no estimate
    rows: Ints  # those that are tested
    targets: Targets  # of those
    reasons: dict[int, str]  # for each row that is not tested, or not in the usual way
    widened: list[int]
    sides: Floats  # where a tested row's ordinary estimate is infinite, its sign; else 0


def triage(model: Model, weights: Floats, sigma: float | None, *, by_feature: bool) -> Triage:
    """Sort out the targets with these weights, which may be the features' own coefficients."""
    features, sides = model.features.tolist() if by_feature else [], np.zeros(weights.shape[1])
    if features and model.method != "mle":
        sides[:] = [model.separating.get(column, 0.0) for column in features]
    targets = every = model.targets(weights * ((sides != 0) | ~lost_rows(model, weights)), sigma)
    reasons = find_not_estimable(model, every, weights)
    for row in list(reasons) if features else []:  # A user's selector may pick any column.
        if why := model.data.features.set_aside.get(features[row]):
            reasons[row] = f"it was set aside ({why})"
    # Only the family can tell a row's variance, since so few residuals cannot.
    can_widen = model.data.family != "gaussian" and model.variance != SANDWICH
    thin = _thin_rows(model, every, weights) if reasons and can_widen else []
    widened = [row for row in thin if reasons[row] == _TOO_FEW or sides[row]]
    tested = np.ones(len(sides), dtype=bool)
    tested[list(reasons)], tested[widened] = False, True
    rows = np.flatnonzero(tested | (sides != 0))
    least = _least_errors(model, every, weights, widened)
    if reasons or least is not None:
        targets = model.targets(weights[:, rows], sigma, None if least is None else least[rows])
    return Triage(every, rows, targets, reasons, widened, sides)


def find_not_estimable(model: Model, targets: Targets, weights: Floats) -> dict[int, str]:
    """Return the reason for each row that the normal approximation cannot serve."""
    reasons = dict.fromkeys(_thin_rows(model, targets, weights), _TOO_FEW)
    for row in np.flatnonzero(~(targets.std_error > 0)).tolist():
        reasons[row] = "the rows that it rests on are fitted perfectly"
    for column, reason in (model.plain_refit.lost | model.lost).items():
        reasons |= dict.fromkeys(np.flatnonzero(weights[model.columns == column]).tolist(), reason)
    return reasons


def lost_rows(model: Model, weights: Floats) -> Bools:
    """Mark the contrasts that have no estimate even on all the rows."""
    lost = model.plain_refit.lost
    return weights[[column in lost for column in model.columns.tolist()]].any(axis=0)


def _thin_rows(
    model: Model, targets: Targets, weights: Floats, fewest: float = _FEWEST_ROWS
) -> list[int]:
    """Return the targets that rest on few rows and involve a dummy."""
    if not model.verdict.asymptotic:
        return []

    def has_dummy(row: int) -> bool:
        columns = model.data.plain_design.columns(model.columns[weights[:, row] != 0])
        return any(len(np.unique(x)) <= _MOST_VALUES for x in columns.T)

    few = np.flatnonzero(targets.effective_rows < fewest)
    return list(filter(has_dummy, few.tolist()))


def _least_errors(
    model: Model, targets: Targets, weights: Floats, widened: list[int]
) -> Floats | None:
    """Return a floor for the standard errors of rare dummies, or None if none needs one.

    Counts may be overdispersed, which other rows show. Widening allows for skewness, and for noise
    in the standard error: it is that of ``sandwich.corrected`` for m equal shares, 1 + 1/2m + 2/3m.
    """
    counts = model.data.family == "poisson" and model.variance == LARGER
    rare = _thin_rows(model, targets, weights, _FEWEST_RESIDUALS) if counts else []
    if not (rare or widened):
        return None
    columns = model.columns[weights[:, rare].any(axis=1)]
    errors = count_errors(targets, columns) if counts else targets.std_error
    least = np.zeros(len(targets))
    least[rare] = errors[rare]
    least[widened] = (errors * (1 + 7 / 6 / np.maximum(targets.effective_rows, 1.0)))[widened]
    return least
