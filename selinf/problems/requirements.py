"""What several problems require of the loss and of the kept columns."""

from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import listing
from selinf.losses.linear import LinearLoss, regression_loss
from selinf.losses.loss import Loss
from selinf.problems.base import View
from selinf.problems.penalized import kept_columns
from selinf.problems.sweeps import NEGLIGIBLE, no_sweeps, record_sweep


def least_squares_loss(loss: Loss, problem: object) -> LinearLoss:
    """Return ``loss`` if it is least squares, which ``problem`` needs."""
    loss = regression_loss(loss, problem)
    if not loss.quadratic:
        raise ValueError(
            f"{type(problem).__name__} is for least squares alone (family='gaussian'). "
            "Lasso, AdaptiveLasso and Slope take the other families."
        )
    return loss


def independent(loss: LinearLoss, columns: list[int], shares: Floats) -> list[int]:
    """Return the columns that are not collinear with those before them, on rows so weighted."""
    Z = loss.design.columns(np.array(columns, dtype=np.int64)) / loss.design.rms[columns]
    Z -= loss.centred * (shares @ Z)
    sweeps, found = no_sweeps(len(columns), len(columns)), list[int]()
    for place, row in enumerate(Z.T @ (shares[:, None] * Z)):
        record_sweep(sweeps, len(found), place, row, 0)
        if sweeps.columns[len(found), place] > NEGLIGIBLE:
            found.append(columns[place])
    return found


def independent_kept(view: View, loss: LinearLoss, keep: Any) -> list[int]:
    """Return the columns that ``keep`` names, which must not be collinear."""
    kept = kept_columns(view, keep)
    if kept and independent(loss, kept, loss.shares) != kept:
        names = listing(loss.names[j] for j in kept)
        raise ValueError(f"The kept columns {names} are collinear. Leave one out.")
    return kept
