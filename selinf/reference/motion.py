"""How a query's optimality conditions respond when the data, or its own solution, move."""

from functools import cached_property
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf.losses.loss import Expansion
from selinf.problems.base import Stage
from selinf.selection.record import Selection
from selinf.targets.estimates import Targets


class Motion:
    """A query's ψ, linearized along the targets and then along any latent directions."""

    def __init__(self, query: Selection, targets: Targets, latent_shifts: Floats | None) -> None:
        self.query, self.targets, self.latent_shifts = query, targets, latent_shifts
        self.loss, self.stages = query.data.loss, query.stages
        self.count = len(targets) + (0 if latent_shifts is None else latent_shifts.shape[1])

    @cached_property
    def curvature(self) -> Expansion:
        """The expansion for Hessians: at the query's solution, which is what the data move."""
        refit = self.targets.refit
        same = self.loss.quadratic and refit.loss is self.loss  # Then any point will do.
        return refit.expansion if same else self.query.expansion

    @property
    def _around(self) -> Any:
        return self.query.expansion if self.targets.from_rows else self.curvature

    @cached_property
    def row_shifts(self) -> Floats:
        """See `Targets.row_shifts`."""
        shifts = self.targets.row_shifts(self._around)
        return shifts if self.latent_shifts is None else np.hstack([shifts, self.latent_shifts])

    @cached_property
    def score_shifts(self) -> Floats:
        """See `Targets.score_shifts`."""
        if self.latent_shifts is None:
            return self.targets.score_shifts(self._around)
        return self._around.products(self.row_shifts)

    def active_rates(self, stage: Stage) -> Floats:
        """Return minus the derivative of the active entries of ψ in ``coef``."""
        rates = np.diag(stage.ridge)
        if stage.fitted:
            support, weights = stage.active_functionals()
            hessian = self.curvature.hessian(support, support)
            rates += hessian if stage.transform is None else weights.T @ hessian @ weights
        return rates

    def inactive_rates(self, stage: Stage, directions: Floats) -> Floats:
        """Return minus the derivative of the inactive entries of ψ along directions of ``coef``."""
        if not stage.fitted:
            return np.zeros((len(stage.inactive), directions.shape[1]))
        support, weights = stage.active_functionals()
        weights = weights @ directions
        moved = weights.any(axis=1)
        hessian = self.curvature.hessian(None, support[moved])
        return stage.scores(hessian)[stage.inactive] @ weights[moved]
