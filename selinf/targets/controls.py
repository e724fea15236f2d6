"""Double selection: a coefficient among all columns, from a model with few of them.

A selection that looks only at X needs no adjustment. So a column's model may gain the columns
that predict it (Belloni, Chernozhukov and Hansen 2014).
"""

from dataclasses import replace
from typing import Any

import numpy as np

from selinf._support.arrays import Ints
from selinf._support.checks import listing
from selinf.losses.families import Gaussian
from selinf.losses.linear import LinearLoss, regression_loss
from selinf.selection.data import Data
from selinf.selection.sigma import scaled_lasso
from selinf.targets.estimates import Estimators
from selinf.targets.refit import Refit, cholesky_or_none


def predictors_of(loss: LinearLoss, column: int, usable: Ints) -> tuple[Ints, bool]:
    """Return the columns that a scaled lasso of one column picks, and whether they determine it."""
    others = usable[usable != column]
    if len(others) == 0:
        return others, False
    x = loss.design.columns(np.array([column]))[:, 0]
    own = replace(loss, family=Gaussian(), y=x, offset=0 * x, intercept=loss.centred)
    point, used = scaled_lasso(own, others)
    return np.flatnonzero(point[: loss.size]), used >= own.freedom


def full_estimators(fit: Refit, usable: Ints) -> tuple[Estimators, dict[int, str]]:
    """Estimate each of a refit's coefficients in a model that has that column's predictors too.

    Each takes one Newton step from the refit. Returns also the columns that this fails for.
    """
    assert isinstance(fit.loss, LinearLoss)
    k = len(fit.columns)
    found = [predictors_of(fit.loss, column, usable)[0] for column in fit.columns.tolist()]
    added = np.setdiff1d(np.concatenate([fit.columns, *found]), fit.columns)
    columns = np.append(fit.columns, added)
    hessian, pulls, lost = fit.expansion.hessian(columns, columns), np.zeros((len(columns), k)), {}
    for row, own in enumerate(found):
        places = np.append(np.arange(k), k + np.flatnonzero(np.isin(added, own)))
        block = hessian[np.ix_(places, places)]
        if cholesky_or_none(block) is None:
            # Collinearity among the others does no harm, so long as it leaves this column out.
            pull = np.linalg.lstsq(block, 1.0 * (places == row), rcond=1e-10)[0]
            if not np.allclose(block @ pull, places == row, atol=1e-4):
                lost[int(fit.columns[row])] = "the other columns determine it"
        else:
            pull = np.linalg.solve(block, 1.0 * (places == row))
        pulls[places, row] = pull
    estimate = fit.coef - fit.expansion.gradient(columns) @ pulls
    return Estimators(fit, columns, estimate, pulls), lost


def read_exposures(data: Data, exposure: Any) -> tuple[list[int], list[int]]:
    """Return the exposures' columns, and the columns that predict them."""
    names, loss = data.features.names, regression_loss(data.loss, None)
    columns, predictors = data.features.usable(exposure, "exposure"), []
    if not columns:
        raise ValueError("exposure is empty. Name at least one feature.")
    for column in columns:
        found, determined = predictors_of(loss, column, data.usable)
        copies = [
            j for j, why in data.features.set_aside.items() if why.endswith(f"of {names[column]!r}")
        ]
        if copies or determined:
            raise ValueError(
                f"The exposure {names[column]!r} is determined by the controls "
                f"{listing(names[j] for j in copies or found)}, so its own effect cannot be told "
                "from theirs. Leave them out."
            )
        predictors += found.tolist()
    return columns, predictors
