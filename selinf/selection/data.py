"""The data of an analysis as a loss, with what is needed to get back to the user's units."""

from functools import cached_property
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import check_choice, check_positive
from selinf._support.seeds import rank_hash
from selinf.inputs.dataset import Dataset
from selinf.inputs.features import Features
from selinf.losses.cox import Cox
from selinf.losses.design import Design
from selinf.losses.families import Binomial, Gaussian, Poisson, RowLoss
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Loss
from selinf.losses.precision import PrecisionLoss
from selinf.problems.solver import null_solution
from selinf.selection.sigma import estimate_sigma

MOST_NODES = 300
_LARGEST_COPY = 100_000  # entries of X
_FAMILIES = {"gaussian": Gaussian(), "binomial": Binomial(), "poisson": Poisson(), "cox": Cox()}


def family_name(family: Any, has_response: bool) -> str:
    """Name the kind of loss: one of the four families, "custom" or "graph"."""
    if isinstance(family, RowLoss):
        return "custom"
    check_choice("family", family, _FAMILIES)
    return "graph" if family == "gaussian" and not has_response else str(family)


class Data:
    """A loss, its features and σ."""

    def __init__(
        self, dataset: Dataset, name: str, family: Any, standardize: bool, sigma: float | None
    ) -> None:
        if sigma is not None and name != "gaussian":
            raise ValueError("sigma belongs to least squares alone. Leave it out here.")
        self.given_sigma = None if sigma is None else check_positive("sigma", sigma)
        # Changes to the caller's X must not reach us. A large one, too dear to copy, is watched.
        X, self._watched = dataset.X, None
        if isinstance(X, np.ndarray) and X.size <= _LARGEST_COPY:
            X = X.copy(order="K")
        elif isinstance(X, np.ndarray):
            view = X[:: len(X) // 4 + 1], X[:, :: X.shape[1] // 2 + 1]
            self._watched = [(part, part.copy()) for part in view]
        self.dataset = dataset._replace(X=X)
        self.family, self.n = name, X.shape[0]
        weights = np.ones(self.n) if dataset.weights is None else dataset.weights.copy()
        self.weighted = bool(np.ptp(weights) > 0)

        mean, sd, fingerprint = dataset.summary
        rms = sd if dataset.intercept else np.hypot(mean, sd)
        rms = np.where(rms > 0, rms, 1.0)
        scale = rms if standardize else np.ones(len(rms))
        design = Design(X, mean if dataset.intercept else 0 * mean, scale, rms / scale)
        self.units, self.orientation = 1 / scale, np.where(fingerprint < 0, -1.0, 1.0)
        self.loss: Loss
        if dataset.y is None:
            self.loss = self._graph(design, weights)
        else:
            offset = np.zeros(self.n) if dataset.offset is None else dataset.offset.copy()
            family = _FAMILIES.get(name, family)
            intercept = dataset.intercept and not family.shift_invariant
            y = dataset.y.copy()
            self.loss = LinearLoss(design, dataset.names, family, y, weights, offset, intercept)
        self.features = Features(self.loss.names, dataset.factors, dataset.set_aside)
        self.usable = np.delete(np.arange(self.loss.size), list(dataset.set_aside))

    def _graph(self, design: Design, weights: Floats) -> PrecisionLoss:
        nodes = self.dataset.names
        if not 2 <= len(nodes) <= MOST_NODES:
            raise ValueError(f"A graph takes 2 to {MOST_NODES} columns of X, not {len(nodes)}.")
        loss = PrecisionLoss(design, nodes, weights)
        first, second = loss.first[: loss.size], loss.second[: loss.size]
        self._oriented = loss.Z * self.orientation
        self.units = self.units[first] * self.units[second]
        self.orientation = self.orientation[first] * self.orientation[second]
        return loss

    def check_unchanged(self) -> None:
        """Look at a few rows and columns of an X that is still the caller's."""
        if not all(np.array_equal(*pair) for pair in self._watched or ()):
            raise ValueError("X was changed in place during the analysis. Give Analysis a copy.")

    @cached_property
    def seed_words(self) -> list[int]:
        """Words that differ between responses, and not between units."""
        return rank_hash(self._oriented if self.dataset.y is None else self.dataset.y)

    @cached_property
    def sigma_estimate(self) -> tuple[float, int, str]:
        """σ̂, its degrees of freedom and its source."""
        assert isinstance(self.loss, LinearLoss)
        return estimate_sigma(self.loss, self.usable)

    def sigma(self) -> float:
        """Return σ as given, or else its estimate."""
        return self.given_sigma or self.sigma_estimate[0]

    def score_variance(self, loss: Loss) -> Floats:
        """Return each pure-noise column's variance of score, in some of these data."""
        variance = loss.null_variance(null_solution(loss).point)
        return variance * self.sigma() ** 2 if self.family == "gaussian" else variance

    def events(self) -> int | None:
        """Count what limits the information: the rarer class, the total count or the events."""
        y: Any = self.dataset.y
        if self.family == "binomial":
            return int(min(y.sum(), self.n - y.sum()))
        if self.family == "poisson":
            return int(y.sum())
        return int(y[:, 1].sum()) if self.family == "cox" else None
