"""What a query sees once a randomizer has drawn, and the law of that draw.

The layers above use only the members of `Noise`, `AddedNoise` and `RowNoise`. The last two are the
ways in which noise can enter the optimality conditions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from selinf._support.arrays import Bools, Floats
from selinf.losses.linear import LinearExpansion
from selinf.losses.loss import Loss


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


@dataclass(eq=False)
class RowNoise(Noise, ABC):
    """A perturbation of the rows. The scores of vectors B over the rows get the noise Gᵀξ."""

    tau: float  # the noise's standard deviation over that of the data

    enters = "data"

    def information_seen(self, plain_variance: Callable[[], Floats]) -> float:
        return self.tau**-2

    @abstractmethod
    def standard(self, weights: Floats) -> Floats:
        """Return ξ, whose entries have mean 0 and variance 1."""

    @abstractmethod
    def loadings(self, basis: Floats, weights: Floats, around: LinearExpansion) -> Floats:
        """Return G."""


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

    def standard(self, weights: Floats) -> Floats:
        return -self.draw * np.sqrt(weights) / self.sd

    def loadings(self, basis: Floats, weights: Floats, around: LinearExpansion) -> Floats:
        return (self.sd * np.sqrt(weights) / weights.sum())[:, None] * basis


@dataclass(eq=False)
class SomeRows(RowNoise):
    """A draw of `RowSplit`."""

    used: Bools

    @property
    def shown(self) -> Bools:
        return self.used

    def standard(self, weights: Floats) -> Floats:
        return (self.used * weights.sum() / weights[self.used].sum() - 1) / self.tau

    def loadings(self, basis: Floats, weights: Floats, around: LinearExpansion) -> Floats:
        return self.tau * around.shares_along(basis)
