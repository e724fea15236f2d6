"""What a query sees once a randomizer has drawn, and the law of that draw.

The layers above use only the members of `Noise`, `AddedNoise` and `RowNoise`. The last two are the
ways in which noise can enter the optimality conditions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from selinf._support.arrays import Bools, Floats
from selinf.losses.design import weighted_gram
from selinf.losses.linear import LinearExpansion
from selinf.losses.loss import Loss
from selinf.problems.base import Stage
from selinf.problems.reruns import Lines
from selinf.selection.line_noise import LineNoise, along_entries


@dataclass(eq=False)
class Noise:
    """No randomization; subclasses override what theirs changes."""

    loss: Loss  # of the data as the query sees them
    draw: Floats  # what repeats it

    enters: ClassVar[str] = "nowhere"  # or "objective" or "data"
    # Whether the draw is independent of the data, with a density. Only then can the residual move.
    additive: ClassVar[bool] = False

    @property
    def shown(self) -> Bools | None:
        """The rows that the query sees, if not all."""
        return None

    @property
    def response_precision(self) -> float:
        """The precision with which the query sees y through noise of its own, or 0."""
        return 0.0

    def omega(self, steps: int) -> Floats:
        """Return what is added to the objective at each step."""
        return np.zeros((steps, self.loss.size))

    def score_variance(self, plain: Floats) -> Floats:
        """Return the variance of the scores that the query sees, given that without the noise."""
        return plain

    def information_seen(self, plain_variance: Callable[[], Floats]) -> Floats | float:
        """Return 1/τ² for each score, the precision with which the query sees it."""
        return np.inf

    def along(self, lines: Lines, shares: Floats, stages: list[Stage]) -> LineNoise | None:
        """Return the noise on each line, given the rows' shares in minus each estimate."""
        return None


@dataclass(eq=False)
class AddedNoise(Noise):
    """A draw of ω with independent entries."""

    entries: Floats  # (step, coordinate)
    law: int
    scale: Floats
    variance: Floats

    enters, additive = "objective", True

    def omega(self, steps: int) -> Floats:
        return self.entries

    def score_variance(self, plain: Floats) -> Floats:
        return plain + self.variance

    def information_seen(self, plain_variance: Callable[[], Floats]) -> Floats:
        return len(self.entries) * plain_variance() / self.variance

    def along(self, lines: Lines, shares: Floats, stages: list[Stage]) -> LineNoise:
        every = np.arange(self.loss.size)
        parts = [(stage.columns, stage.scores(lines.scores)) for stage in stages]
        entries, rates = [], []
        for omega, (columns, moves) in zip(
            self.entries, parts or [(every, lines.scores)], strict=True
        ):
            entries.append(omega[columns] / self.scale[columns])
            rates.append(-moves / self.scale[columns, None])
        variance = float(self.variance[0] / self.scale[0] ** 2)
        return along_entries(np.concatenate(entries), np.vstack(rates), self.law, variance)


@dataclass(eq=False)
class RowNoise(Noise, ABC):
    """A perturbation of the rows. The scores of vectors B over the rows get the noise Gᵀξ."""

    tau: float  # the noise's standard deviation over that of the data

    enters = "data"

    def information_seen(self, plain_variance: Callable[[], Floats]) -> float:
        return self.tau**-2

    @abstractmethod
    def moments(self, basis: Floats, around: LinearExpansion) -> tuple[Floats, Floats]:
        """Return Gᵀξ and its covariance GᵀG; the entries of ξ have mean 0 and variance 1."""


@dataclass(eq=False)
class NoisyResponse(RowNoise):
    """A draw of `ResponseNoise`."""

    sd: float  # for a row of weight 1

    additive = True

    @property
    def response_precision(self) -> float:
        return self.sd**-2

    def score_variance(self, plain: Floats) -> Floats:
        return plain * (1 + self.tau**2)

    def moments(self, basis: Floats, around: LinearExpansion) -> tuple[Floats, Floats]:
        loss: Any = self.loss
        gram = weighted_gram(basis, loss.shares)
        return -(self.draw * loss.shares) @ basis, self.sd**2 / loss.total_weight * gram

    def along(self, lines: Lines, shares: Floats, stages: list[Stage]) -> LineNoise:
        assert lines.response is not None
        unit = np.sqrt(self.loss.weights) / self.sd
        return along_entries(unit * self.draw, unit[:, None] * lines.response)


@dataclass(eq=False)
class SomeRows(RowNoise):
    """A draw of `RowSplit`."""

    used: Bools
    xi: Floats

    @property
    def shown(self) -> Bools:
        return self.used

    def moments(self, basis: Floats, around: LinearExpansion) -> tuple[Floats, Floats]:
        return self.moments_of_shares(around.shares_along(basis))

    def moments_of_shares(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return the same for vectors that are the rows' shares in a gradient already."""
        return self.tau * self.xi @ shares, self.tau**2 * (shares.T @ shares)

    def along(self, lines: Lines, shares: Floats, stages: list[Stage]) -> LineNoise:
        """U is the estimate on the rows that are shown, by one Newton step."""
        sd = self.tau * np.sqrt(np.vecdot(shares.T, shares.T))
        return LineNoise(np.maximum(sd, 1e-6), -self.tau * self.xi @ shares)
