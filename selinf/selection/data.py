"""The data of an analysis as a loss, with what is needed to get back to the user's units."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import check_choice, check_positive, listing
from selinf._support.seeds import rank_hash
from selinf.inputs.dataset import Dataset
from selinf.inputs.features import Features
from selinf.losses.clusters import Clusters, LabelledClusters
from selinf.losses.cox import Cox
from selinf.losses.design import Design, summarize_columns
from selinf.losses.families import Binomial, Gaussian, Poisson, RowLoss
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Loss
from selinf.losses.precision import PrecisionLoss
from selinf.problems.solver import null_solution
from selinf.selection.sigma import Sigma, estimate_sigma
from selinf.selection.variances import feature_with_variance, observed_score_variance, studentized

MOST_NODES = 300
_LARGEST_COPY = 100_000  # entries of X
_FAMILIES = {"gaussian": Gaussian(), "binomial": Binomial(), "poisson": Poisson()}


def family_name(family: Any, has_response: bool) -> str:
    """Name the kind of loss: one of the four families, "custom" or "graph"."""
    if isinstance(family, RowLoss):
        return "custom"
    check_choice("family", family, [*_FAMILIES, "cox"])
    return "graph" if family == "gaussian" and not has_response else str(family)


class Data:
    """A loss, its features and σ."""

    def __init__(
        self, dataset: Dataset, name: str, family: Any, standardize: bool, sigma: float | None
    ) -> None:
        if sigma is not None and name != "gaussian":
            raise ValueError("sigma belongs to least squares alone. Leave it out here.")
        self.given_sigma = None if sigma is None else check_positive("sigma", sigma)
        X = dataset.X
        if isinstance(X, np.ndarray) and X.size <= _LARGEST_COPY:
            X = X.copy(order="K")
        self.dataset = dataset._replace(X=X)
        self.family, self.n = name, X.shape[0]
        weights = np.ones(self.n) if dataset.weights is None else dataset.weights.copy()
        self.weighted, self.clustered = bool(np.ptp(weights) > 0), dataset.cluster is not None
        clusters = (
            Clusters(self.n) if dataset.cluster is None else LabelledClusters(dataset.cluster)
        )

        mean, sd, fingerprint = dataset.summary
        rms = sd if dataset.intercept else np.hypot(mean, sd)
        rms = np.where(rms > 0, rms, 1.0)
        scale = rms if standardize else np.ones(len(rms))
        design = Design(X, mean if dataset.intercept else 0 * mean, scale, rms / scale)
        self.plain_design = design
        self.units, self.orientation = 1 / scale, np.where(fingerprint < 0, -1.0, 1.0)
        self.loss: Loss
        if dataset.y is None:
            self.loss = self._graph(design, weights, clusters)
        else:
            offset = np.zeros(self.n) if dataset.offset is None else dataset.offset.copy()
            kind = (
                Cox(dataset.strata, dataset.entry) if name == "cox" else _FAMILIES.get(name, family)
            )
            intercept, y = dataset.intercept and not kind.shift_invariant, dataset.y.copy()
            loss = LinearLoss(design, dataset.names, kind, y, weights, offset, intercept, clusters)
            self.loss = self._absorbed(loss, standardize) if dataset.absorb else loss
        set_aside = self.dataset.set_aside
        self.features = Features(self.loss.names, dataset.factors, set_aside)
        self.usable = np.delete(np.arange(self.loss.size), list(set_aside))
        self._score_variances: dict[Loss, Floats] = {}

    def _absorbed(self, loss: LinearLoss, standardize: bool) -> LinearLoss:
        """Take the fixed effects out of the columns, and put y's into the offset."""
        from selinf.losses.absorbed import AbsorbedDesign

        dataset = self.dataset
        design = AbsorbedDesign(loss.design, dataset.absorb, loss.weights, standardize)
        if design.rank > self.n - 2 or design.determined.all():
            raise ValueError(
                "The fixed effects leave no variation in the predictors. Absorb fewer."
            )
        self.units = 1 / design.scale
        fixed = [
            j for j in np.flatnonzero(design.determined).tolist() if j not in dataset.set_aside
        ]
        if fixed:
            names = listing(dataset.names[j] for j in fixed)
            self.dataset = dataset._replace(
                set_aside=dataset.set_aside
                | dict.fromkeys(fixed, "the fixed effects determine it"),
                notes=[
                    *dataset.notes,
                    f"Set aside, since the fixed effects determine them: {names}.",
                ],
            )
        offset = loss.y - design.residual(loss.y - loss.offset)
        return replace(loss, design=design, offset=offset, intercept=False, absorbed=design.rank)

    def _graph(self, design: Design, weights: Floats, clusters: Clusters) -> PrecisionLoss:
        nodes = self.dataset.names
        if not 2 <= len(nodes) <= MOST_NODES:
            raise ValueError(f"A graph takes 2 to {MOST_NODES} columns of X, not {len(nodes)}.")
        loss = PrecisionLoss(design, nodes, weights, clusters)
        first, second = loss.first[: loss.size], loss.second[: loss.size]
        self._oriented = loss.Z * self.orientation
        self.units = self.units[first] * self.units[second]
        self.orientation = self.orientation[first] * self.orientation[second]
        return loss

    def check_unchanged(self) -> None:
        """Notice any change to an X that was too large to copy, by one pass over it."""
        X, weights = self.dataset.X, self.dataset.weights
        if isinstance(X, np.ndarray) and X.size > _LARGEST_COPY:
            with np.errstate(all="ignore"):
                if not np.array_equal(summarize_columns(X, weights), self.dataset.summary):
                    raise ValueError(
                        "X was changed in place during the analysis. Give Analysis a copy."
                    )

    @cached_property
    def seed_words(self) -> list[int]:
        """Words that differ between responses, and not between units."""
        return rank_hash(self._oriented if self.dataset.y is None else self.dataset.y)

    @cached_property
    def sigma_estimate(self) -> Sigma:
        """σ̂, with its degrees of freedom and its source."""
        assert isinstance(self.loss, LinearLoss)
        return estimate_sigma(self.loss, self.usable)

    def sigma(self) -> float:
        """Return σ as given, or else its estimate."""
        return self.given_sigma or self.sigma_estimate.value

    @cached_property
    def feature_with_variance(self) -> Hashable | None:
        """In least squares, a feature along which the errors' variance was found to grow."""
        assert isinstance(self.loss, LinearLoss)
        fitted = self.sigma_estimate.support
        residuals = studentized(self.loss, self.sigma_estimate.residuals, fitted)
        return feature_with_variance(
            self.plain_design, self.dataset, self.usable, residuals, fitted
        )

    def score_variance(self, loss: Loss) -> Floats:
        """Return each pure-noise column's variance of score, in some of these data."""
        if loss not in self._score_variances:
            variance = loss.null_variance(null_solution(loss).point)
            variance = variance * self.sigma() ** 2 if self.family == "gaussian" else variance
            if isinstance(loss, LinearLoss) and (self.clustered or self.family == "poisson"):
                variance = observed_score_variance(loss, self.usable, variance)
            elif isinstance(loss, PrecisionLoss) and self.clustered:
                variance = np.maximum(loss.clustered_variance(), 1e-6 * variance)
            self._score_variances[loss] = variance
        return self._score_variances[loss]

    def events(self) -> int | None:
        """Count what limits the information: the rarer class, the total count or the events."""
        y: Any = self.dataset.y
        if self.family == "binomial":
            return int(min(y.sum(), self.n - y.sum()))
        if self.family == "poisson":
            return int(y.sum())
        return int(y[:, 1].sum()) if self.family == "cox" else None
