"""Gives estimators a covariance: the family's own, the sandwich, or the larger of the two."""

from functools import cached_property

import numpy as np
from scipy import special

from selinf._support.arrays import Floats
from selinf.targets.estimates import Estimators, ModelTargets, Targets, coefficients_of
from selinf.targets.refit import Refit, refit
from selinf.targets.sandwich import SandwichTargets, corrected, customary
from selinf.targets.variance_models import errors_given, variances_along_columns

OWN, LARGER, SANDWICH = "own", "larger", "sandwich"
# A sandwich's correlations have errors of about √(2/ν): a tenth at these degrees of freedom.
_ENOUGH_FREEDOM = 200
# The two variances tell the same story within this share, plus so many standard errors of it.
_ALIKE, _CHANCE = 0.02, 2.0
_MOST_LINES = 24  # Each sandwich line adds a coordinate to a noisy response's chain, and slows it.


class Covariance:
    """How one refit's estimators get their standard errors and their lines.

    ``selected`` has the columns that some query chose, term by term; None if there was none. With
    ``guarded``, a sandwich that rests on few rows is kept from the harm that selection does it.
    """

    def __init__(
        self, kind: str, fit: Refit, selected: list[list[int]] | None, guarded: bool, share: float
    ) -> None:
        self.kind, self._fit, self._selected = kind, fit, selected
        self._guarded, self._share = guarded, share

    def own(self, estimators: Estimators, sigma: float | None) -> ModelTargets:
        """Return the targets under the family's own variance."""
        weights = estimators.refit.loss.weights
        dispersion = 1 / np.count_nonzero(weights) if sigma is None else sigma**2 / weights.sum()
        return ModelTargets(
            estimators, dispersion, self._share if estimators.refit is self._fit else 1.0
        )

    def ordinary(self, estimators: Estimators, sigma: float | None) -> Targets:
        """Return the targets as the usual software has them."""
        if self.kind == SANDWICH:
            return SandwichTargets(estimators, customary(estimators))
        return self.own(estimators, sigma)

    def targets(self, estimators: Estimators, sigma: float | None, least: Floats | None) -> Targets:
        """Return the targets of a selective inference; ``least`` raises the family's own errors."""
        if self.kind == SANDWICH and self._selected is None:
            return self.ordinary(estimators, sigma)
        if self.kind == OWN:
            return self.own(estimators, sigma).at_least(least)
        spread = corrected(estimators, self._fit)
        noisy = estimators._replace(dispersion=max(estimators.dispersion, spread.dispersion))
        if not self._guarded:
            return SandwichTargets(noisy, spread)
        own = self.own(estimators, sigma).at_least(least)
        gaps = spread.std_error / np.maximum(own.std_error, 1e-300) - 1
        differs = np.any(np.abs(gaps) > _ALIKE + _CHANCE / np.sqrt(2 * spread.freedom))
        floor = own if self.kind == LARGER else None
        # Unequal errors leave a noisy response with little noise along the largest, and then each
        # line's direction matters however roughly it is known.
        uneven = floor is not None and self._fit.loss.quadratic
        few_rows = np.any(spread.freedom < _ENOUGH_FREEDOM)
        rough = few_rows and not uneven
        if few_rows and uneven:
            modelled = errors_given(
                self._row_variances, self._fit, estimators.columns, estimators.pulls
            )
            spread = spread._replace(std_error=np.maximum(spread.std_error, modelled))
        crowded = self._fit.loss.quadratic and len(own) > _MOST_LINES
        if differs and not (rough or crowded):
            return SandwichTargets(noisy, spread, floor)
        std_error = np.maximum(spread.std_error, floor.std_error if floor else 0.0)
        if rough and self._cautious_fit is not self._fit:
            cautious = corrected(estimators, self._cautious_fit, jackknife=floor is None)
            std_error = np.maximum(std_error, cautious.std_error)
        own.rescale(std_error)
        own.dispersion = noisy.dispersion
        return own

    @cached_property
    def _row_variances(self) -> Floats:
        return variances_along_columns(self._fit)

    @cached_property
    def _cautious_fit(self) -> Refit:
        """The refit without the selected columns that chance could have brought in.

        Those were chosen for fitting the largest errors, and so hide them from the sandwich.
        """
        fit = self._fit
        spread = corrected(coefficients_of(fit), fit)
        chance = special.chdtrc(1, 2 * np.log(fit.loss.size + 1))
        doubtful: list[int] = []
        for columns in self._selected or []:
            places = np.flatnonzero(np.isin(fit.columns, columns))
            if len(places) > 1:  # Only the plain sandwich ignores how a factor is coded.
                parts, z = (
                    spread.parts[:, places],
                    fit.coef[places] / np.maximum(spread.plain[places], 1e-150),
                )
                wald = z @ np.linalg.lstsq(parts.T @ parts, z)[0]
            else:
                wald = np.sum(
                    (fit.coef[places] / np.maximum(spread.std_error[places], 1e-150)) ** 2
                )
            doubtful += places.tolist() * bool(special.chdtrc(max(len(places), 1), wald) > chance)
        return refit(fit.loss, np.delete(fit.columns, doubtful)) if len(doubtful) else fit
