"""Estimates of rare dummies, which rest on too few rows to be normal."""

import numpy as np

from selinf._support.arrays import Floats
from selinf.inference.model import Model
from selinf.targets.covariance import LARGER, SANDWICH
from selinf.targets.estimates import Targets
from selinf.targets.variance_models import count_errors

TOO_FEW = "it rests on too few rows for the normal approximation"
_FEWEST_ROWS = 4.5
_FEWEST_RESIDUALS = 20  # for a sandwich that can stand alone
_MOST_VALUES = 3  # of a dummy or a genotype


def thin_rows(
    model: Model, targets: Targets, weights: Floats, fewest: float = _FEWEST_ROWS
) -> list[int]:
    """Return the targets that rest on few rows and involve a dummy."""
    if not model.verdict.asymptotic:
        return []

    def has_dummy(row: int) -> bool:
        columns = model.data.plain_design.columns(model.columns[weights[:, row] != 0])
        return any(len(np.unique(x)) <= _MOST_VALUES for x in columns.T)

    few = np.flatnonzero(targets.effective_rows() < fewest)
    return list(filter(has_dummy, few.tolist()))


def can_widen(model: Model) -> bool:
    """Say whether the family tells a row's variance, which so few residuals cannot."""
    return model.data.family != "gaussian" and model.variance != SANDWICH


def least_errors(
    model: Model, targets: Targets, weights: Floats, widened: list[int]
) -> Floats | None:
    """Return a floor for the standard errors of rare dummies, or None if none needs one.

    Counts may be overdispersed, which other rows show. Widening allows for skewness, and for noise
    in the standard error: it is that of ``sandwich.corrected`` for m equal shares, 1 + 1/2m + 2/3m.
    """
    counts = model.data.family == "poisson" and model.variance == LARGER
    rare = thin_rows(model, targets, weights, _FEWEST_RESIDUALS) if counts else []
    if not (rare or widened):
        return None
    columns = model.columns[weights[:, rare].any(axis=1)]
    errors = count_errors(targets, columns) if counts else targets.std_error
    least = np.zeros(len(targets))
    least[rare] = errors[rare]
    least[widened] = (errors * (1 + 7 / 6 / np.maximum(targets.effective_rows(), 1.0)))[widened]
    return least
