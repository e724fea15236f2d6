"""P-values and intervals from pivots, and the plain normal pivot that needs no adjusting.

A pivot P(T <= observed) travels as its log odds, which keeps both tails relatively accurate.
"""

from typing import Any

import numpy as np
from scipy import special

from selinf._support.arrays import Floats
from selinf._support.checks import check_choice, check_fraction


def normal_log_odds(estimate: Any, std_error: Any, null: Any = 0.0) -> Floats:
    """Return the log odds of the pivot of an estimate that is normal around ``null``."""
    z = (np.asarray(estimate) - null) / std_error
    return np.asarray(special.log_ndtr(z) - special.log_ndtr(-z))


def pvalue_from_log_odds(log_odds: Floats, alternative: str = "two-sided") -> Floats:
    """Return the p-value of a pivot; the two-sided one is equal-tailed."""
    check_choice("alternative", alternative, ["two-sided", "greater", "less"])
    if alternative == "two-sided":
        return np.asarray(2 * special.expit(-np.abs(log_odds)))
    return np.asarray(special.expit(-log_odds if alternative == "greater" else log_odds))


def tail_probability(confidence_level: float) -> float:
    """Return the chance that an equal-tailed interval misses on one given side."""
    return (1 - check_fraction("confidence_level", confidence_level)) / 2


def normal_interval(estimate: Any, std_error: Any, confidence_level: float) -> tuple[Any, Any]:
    """Return the ends of the equal-tailed interval around a normal estimate."""
    half_length = -special.ndtri(tail_probability(confidence_level)) * std_error
    return estimate - half_length, estimate + half_length
