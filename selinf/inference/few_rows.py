"""Estimates of rare dummies, which rest on too few rows to be normal."""

import numpy as np

from selinf._support.arrays import Bools, Floats
from selinf.inference.model import Model
from selinf.targets.covariance import OWN
from selinf.targets.estimates import ModelTargets, Targets

TOO_FEW = "it rests on too few rows for the normal approximation"
_FEWEST_ROWS = 4.5
_MOST_VALUES = 3  # of a dummy or a genotype


def thin_rows(model: Model, targets: Targets, weights: Floats) -> list[int]:
    """Return the targets that rest on few rows and involve a dummy."""
    if not model.verdict.asymptotic:
        return []

    def has_dummy(row: int) -> bool:
        columns = model.data.plain_design.columns(model.columns[weights[:, row] != 0])
        return any(len(np.unique(x)) <= _MOST_VALUES for x in columns.T)

    few = np.flatnonzero(targets.effective_rows() < _FEWEST_ROWS)
    return list(filter(has_dummy, few.tolist()))


def can_widen(model: Model) -> bool:
    """Say whether the family tells a row's variance, which so few residuals cannot.

    Counts may be overdispersed, so theirs does not.
    """
    return model.data.family in ("binomial", "cox") and model.variance == OWN


def widen(targets: Targets, thin: Bools) -> None:
    """Allow for the skewness of some estimates, and for the noise in their standard errors.

    The factor is that of ``sandwich.corrected`` for m equal shares of one sign: 1 + 1/2m + 2/3m.
    """
    assert isinstance(targets, ModelTargets)
    factor = 1 + 7 / 6 / np.maximum(targets.effective_rows(), 1.0)
    targets.rescale(targets.std_error * np.where(thin, factor, 1.0))
