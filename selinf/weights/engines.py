"""Ways to estimate the slope of one factor's log w, behind one interface."""

from typing import Protocol

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.errors import ConvergenceError
from selinf.samplers.gibbs_slopes import HIGH_INFLATION, gibbs_slopes, polytope_of
from selinf.samplers.measure import BALL, EXACT, GAUSSIAN, LOGISTIC, RANKED, Jobs, Latent, Measure
from selinf.samplers.propagation import Sites, propagated_slopes
from selinf.samplers.region import Faces
from selinf.samplers.slice_slopes import Guide, slice_slopes
from selinf.samplers.slices import moves_for, stored_start, sweep_cost
from selinf.weights.near_constraints import NearConstraints

_MANY = 25  # With fewer coordinates, leaving out far constraints saves less than it costs.
_FARTHEST = 2e4
NO_LATENT = Latent(np.empty(0))


class Engine(Protocol):
    """Estimates log w, less a ``quadratic`` that it knows exactly, for each of its targets."""

    quadratic: Floats
    information: Floats
    start: Floats  # the chain's state at the observed point
    cost: float  # rough operations for one unit of effort
    speed: Floats  # by target, the standard deviations that a unit of x moves the coordinates
    shares_origin: bool  # whether adjacent jobs at x = 0, of equal effort, share one chain

    def slopes(self, rng: np.random.Generator, jobs: Jobs, states: Floats) -> Floats:
        """Return for each job the slope, its variance, and the curvature or NaN."""


def engine_for(measure: Measure, latent: Latent = NO_LATENT) -> Engine:
    """Return the fastest sampler that can serve a measure."""
    blocks = measure.region.blocks
    polytope = (
        len(latent.start) + len(measure.determinant.owners) == 0
        and (measure.laws == GAUSSIAN).all()
        and (len(blocks) == 0 or ((blocks[:, 1] == EXACT) & (blocks[:, 0] != BALL)).all())
    )
    return GibbsEngine(measure) if polytope else SliceEngine(measure, latent)


class _Gaussian:
    """A measure's noise as a Gaussian density of the coordinates, of the same information."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        values, by_coef, by_shift, _ = measure.noise
        if np.any(measure.laws == LOGISTIC):
            root = np.where(measure.laws == LOGISTIC, 3**-0.5, 1.0)
            by_coef, by_shift = by_coef * root, by_shift * root
        self.precision = by_coef @ by_coef.T
        self.covariance = np.linalg.inv(self.precision)
        self.inflation = float(
            np.max(self.covariance.diagonal() * self.precision.diagonal(), initial=1)
        )
        if not self.inflation < 1e14:  # The kernels would meet NaN.
            raise ConvergenceError("The sampler broke down. Look for nearly collinear columns.")
        self.gradient, self.tilt = by_coef @ values, by_shift @ by_coef.T
        self.drift = -self.tilt @ self.covariance
        self.speed = np.sqrt(np.abs(np.vecdot(self.tilt, self.drift)))
        self.information = np.einsum("ij,ij->i", by_shift, by_shift)
        self.quadratic = -np.column_stack([by_shift @ values, self.information])
        self.start = np.zeros(len(by_coef))
        rows, scale = measure.rows, measure.region.scale
        if scale.any():  # An inactive row bends log w only near its bound, where few are at once.
            self.information += np.max(
                (rows.by_shift[:, scale > 0] / scale[scale > 0]) ** 2, axis=1
            )

    def variances(self, by_coef: Floats) -> Floats:
        blocks = np.array_split(by_coef, by_coef.size // 2**20 + 1, axis=1)  # to save memory
        parts = [np.einsum("ij,ij->j", block, self.covariance @ block) for block in blocks]
        return np.maximum(np.concatenate(parts), 0.0)


class GibbsEngine(_Gaussian):
    """Gibbs sampling of a Gaussian on a polytope."""

    shares_origin = True

    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        k, region = len(self.start), measure.region
        sharp = bool(np.any(region.blocks[:, 0] == RANKED))
        spread = np.sqrt(self.variances(measure.rows.by_coef))
        parts = self.precision, self.gradient, self.tilt, self.drift, measure.lower, measure.upper
        self._polytope = polytope_of(*parts, self.inflation, sharp=sharp)
        faces = Faces(region, measure.rows.by_coef, spread, self.covariance, sharp)
        self._faces = faces if len(region.blocks) else None
        self._near, sweep = None, k * (k + 100.0 + len(spread))
        if k >= (_MANY if self._faces else 4 * _MANY) and not sharp and self.inflation < 1e8:
            near = NearConstraints(self._polytope, faces)
            if self._faces or near.usual < 0.8 * k:
                self._near, sweep = near, min(k, near.usual) * (near.usual + 100) + sweep / 200
        self.cost = 4.0 * self._polytope.shortest * sweep

    def slopes(self, rng: np.random.Generator, jobs: Jobs, states: Floats) -> Floats:
        if self._near is not None:
            return self._near.slopes(rng, jobs, states)
        return gibbs_slopes(rng, self._polytope, self._faces, jobs, states)[0]


class SliceEngine(_Gaussian):
    """Slice sampling of any measure."""

    shares_origin = False

    def __init__(self, measure: Measure, latent: Latent) -> None:
        super().__init__(measure)
        self.latent = latent
        self._moves = moves_for(measure, whiten=self.inflation > HIGH_INFLATION)
        self.start, self.quadratic = stored_start(measure, latent), 0 * self.quadratic
        rows, lengths = measure.rows, self.precision.diagonal() ** -0.5
        for _, law, start, _, stop in measure.region.blocks:
            if law == EXACT:
                lengths[rows.by_coef[:, start:stop].any(axis=1)] = 0.0
        shortest = 96 if len(latent.start) else 64 if (lengths == 0).any() else 32
        self._guide = Guide(
            self.precision,
            self.tilt,
            self.speed,
            lengths,
            np.sqrt(self.variances(rows.by_coef) + np.sum(rows.by_latent**2, axis=0)),
            shortest,
        )
        self.cost = shortest * sweep_cost(measure)

    def slopes(self, rng: np.random.Generator, jobs: Jobs, states: Floats) -> Floats:
        paths = np.tile([self.latent.radius, 1.0, 0.0], (len(jobs.x), 1))
        return self.slopes_along(rng, jobs, paths, states)

    def slopes_along(
        self, rng: np.random.Generator, jobs: Jobs, paths: Floats, states: Floats
    ) -> Floats:
        """Return slopes along paths on which the sphere's radius changes too."""
        # A chain walks from node to node, about one standard deviation of the noise in a sweep.
        if np.max(np.abs(jobs.step) * self.speed[jobs.target]) > _FARTHEST:
            raise ConvergenceError(
                "The randomizer's noise is too small to sample: an estimate's standard error is "
                f"{self.speed.max():,.0f} times as large. Give the randomizer a larger "
                "scale, or use randomizer=None."
            )
        return slice_slopes(
            rng, self.measure, self._moves, self.latent, self._guide, jobs, paths, states
        )


class PropagationEngine(_Gaussian):
    """Expectation propagation, for Gaussian noise and box constraints."""

    # The steepest that the neglected term may be, near the observed x, for pivots to hold to 0.01.
    _CORRECTION = 0.15
    shares_origin = False

    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        k, rows, region = len(self.start), measure.rows, measure.region
        used = np.concatenate([np.arange(0), *(np.arange(*ends) for ends in region.blocks[:, 3:])])
        vectors = np.vstack([np.eye(k), rows.by_coef.T[used]])
        blur = np.append(self.start, region.scale[used] ** 2)
        self._sites = Sites(
            self.covariance,
            -self.covariance @ self.gradient,
            self.tilt,
            self.drift,
            vectors,
            np.hstack([0 * self.tilt, rows.by_shift.take(used, axis=1)]),
            np.append(measure.lower, (region.lower - rows.values)[used]),
            np.append(measure.upper, (region.upper - rows.values)[used]),
            blur,
            np.sqrt(self.variances(vectors.T) + blur),
        )
        self.cost = 5.0 * k * k * len(blur)

    def slopes(self, rng: np.random.Generator, jobs: Jobs, states: Floats) -> Floats:
        results = propagated_slopes(self._sites, jobs.target, jobs.x)
        if not np.all(
            np.abs(results[:, 1]) <= self._CORRECTION * np.maximum(1, np.abs(jobs.x) / 2)
        ):
            raise ConvergenceError(
                "Expectation propagation cannot be trusted to 0.01 here, because several "
                "constraints nearly coincide. Use method='mcmc'."
            )
        results[:, 1] = 0.0
        return results
