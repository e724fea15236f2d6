"""Targeted maximum likelihood: one fluctuation, pooled over the folds, of the outcome model."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from selinf._support.arrays import Floats, Ints

# Initial predictions keep this far from the ends of the outcome's range, so that logits are finite.
_MARGIN = 1e-5
_LARGE_ARM = 50  # effective rows, from which the jackknife would add about 2%


class Rows(NamedTuple):
    """Some rows' data, and what the models predict for them."""

    y: Floats
    a: Floats
    untreated: Floats  # Q(0, W)
    treated: Floats  # Q(1, W)
    propensity: Floats  # g(W), clipped


def effect_scores(rows: Rows, stretch: Floats | float = 1.0) -> Floats:
    """Return the doubly robust scores, whose mean given the covariates is the effect."""
    y, a, untreated, treated, g = rows
    residuals = a / g * (y - treated) - (1 - a) / (1 - g) * (y - untreated)
    return np.asarray(stretch * residuals + treated - untreated)


def targeted_at_effect(rows: Rows, weights: Floats, span: tuple[float, float]) -> Rows:
    """Return rows whose scores' weighted mean is the TMLE of their average effect.

    Each arm has its own fluctuation. After it, the residuals' part of the mean is 0, so the mean is
    the plug-in estimate and respects the outcome's range ``span``.
    """
    y, a, untreated, treated, g = rows
    untreated = _fluctuate(untreated, y, 1 / (1 - g), weights * (1 - a), span)
    treated = _fluctuate(treated, y, 1 / g, weights * a, span)
    return rows._replace(untreated=untreated, treated=treated)


def jackknife_stretch(rows: Rows, weights: Floats, units: Ints) -> Floats:
    """Return the factors that undo the pull of each arm's fluctuation on its own residuals.

    The fluctuation is a regression on one covariate, so leaving out a row, or a group, with a share
    h of its weighted squares divides that residual by about 1 − h. A large arm is left as it is.
    """
    squares = weights / np.where(rows.a == 1, rows.propensity, 1 - rows.propensity) ** 2
    stretch = np.ones(len(squares))
    for arm in rows.a == 0, rows.a == 1:
        leverage = np.bincount(units[arm], squares[arm]) / squares[arm].sum()
        if leverage @ leverage > 1 / _LARGE_ARM:
            stretch[arm] = 1 / (1 - leverage[units[arm]])
    return stretch


def targeted_removal_scores(rows: Rows, weights: Floats, span: tuple[float, float]) -> Floats:
    """Return scores whose weighted mean is the TMLE of E[A·(Y − Q(0, W))] in ``rows``."""
    y, a, untreated, _, g = rows
    odds = g / (1 - g)
    untreated = _fluctuate(untreated, y, odds, weights * (1 - a), span)
    return np.asarray((a - (1 - a) * odds) * (y - untreated))


def _fluctuate(
    initial: Floats, y: Floats, covariate: Floats, weights: Floats, span: tuple[float, float]
) -> Floats:
    """Update predictions by a weighted logistic regression on one positive covariate."""
    low, high = span
    offset = logit(np.clip((initial - low) / (high - low), _MARGIN, 1 - _MARGIN))
    used = weights > 0
    if not used.any():
        return initial
    target, start, slope = (y[used] - low) / (high - low), offset[used], covariate[used]
    if target.max() == 0 or target.min() == 1:  # The likelihood rises all the way to the bound.
        return np.full(len(y), y[used][0])
    pull = weights[used] * slope

    def score(step: float) -> float:
        return float((pull * (target - expit(start + step * slope))).sum())

    # The score falls as the step grows, so doubling finds a bracket.
    reach = 0.1 if score(0) > 0 else -0.1
    while score(reach) * reach > 0:
        reach *= 4
    step = brentq(score, 0, reach, xtol=1e-14)
    return np.asarray(low + (high - low) * expit(offset + step * covariate))
