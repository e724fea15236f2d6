"""Runs each Gibbs chain among the few constraints that it could meet, with the rest integrated out.

The nearest of them become the chain's coordinates. They are then mere bounds, among which a sweep
is cheap and the control variates work best. See docs/derivations.md.
"""

import threading
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from selinf._support.arrays import Bools, Floats, Ints
from selinf.samplers.basis import basis_for
from selinf.samplers.gibbs_slopes import REACH, Polytope, gibbs_slopes, polytope_of
from selinf.samplers.measure import BOX, EXACT, Jobs, Region
from selinf.samplers.region import Faces

_LEAST_CORRELATION = 0.02  # granted to each constraint, for its effect through the others
_LEEWAY = 1.0  # by which a constraint that was left out may be within reach; means are rough


class NearConstraints:
    """The bounds of a polytope and then its rows, each in units of its unconstrained spread."""

    def __init__(self, polytope: Polytope, faces: Faces) -> None:
        self._polytope, self._faces, region = polytope, faces, faces.region
        self._mean = -faces.covariance @ polytope.gradient
        self._white = np.linalg.cholesky(polytope.precision)  # δ @ white has unit covariance.
        self._root = np.ascontiguousarray(lapack.dtrtri(self._white, lower=True)[0].T)
        self._variances = np.abs(np.vecdot(polytope.tilt, polytope.drift))
        binding = np.zeros(len(faces.spread), dtype=bool)
        for split, stop in region.blocks[:, 3:]:
            binding[split:stop] = True
        binding &= faces.spread > 1e-10 * np.abs(region.observed)  # else only rounding moves it
        spread = np.where(binding, faces.spread, 1.0)
        self._unit = 1 / np.append(np.sqrt(faces.covariance.diagonal()), spread)
        low = np.where(binding, region.lower - region.observed, -np.inf)
        high = np.where(binding, region.upper - region.observed, np.inf)
        self._low = np.append(polytope.lower, np.minimum(low, 0.0)) * self._unit
        self._high = np.append(polytope.upper, np.maximum(high, 0.0)) * self._unit
        self._sizes = 1 / self._unit[: len(self._mean)]
        per_spread = np.where(binding, 1 / spread, 0.0)
        self._rough = np.empty(faces.by_coef.shape, np.float32)
        for rough, row, size in zip(self._rough, faces.by_coef, self._sizes, strict=True):
            rough[:] = row * size * per_spread
        self._recent = threading.local()
        self.usual = int(np.count_nonzero(self._slack(0.0) < REACH))  # how many a chain keeps

    def slopes(self, rng: np.random.Generator, jobs: Jobs, states: Floats) -> Floats:
        """See `gibbs_slopes`."""
        return self._settled(rng, jobs, states, self._origin)[0]

    @cached_property
    def _origin(self) -> Floats:
        """Roughly the mean of each constraint's value at x = 0."""
        first, zero = np.zeros(1, dtype=np.int64), np.zeros(1)
        jobs, states = Jobs(first, first, first, zero, zero, first + 2), 0 * self._mean[None]
        centres = self._settled(np.random.default_rng(0), jobs, states, 0 * self._unit)[1]
        return self._values(centres)[0]

    def _values(self, points: Floats) -> Floats:
        """Return the constraints' values, in single precision: they only choose which to keep."""
        k, values = len(self._mean), np.empty((len(points), len(self._unit)), np.float32)
        values[:, :k] = points * self._unit[:k]
        np.matmul((points / self._sizes).astype(np.float32), self._rough, out=values[:, k:])
        return values

    def _rates(self, targets: Ints) -> list[Floats]:
        """Return how fast each target moves them. A thread keeps to a few targets for a while."""
        known = getattr(self._recent, "rates", {})
        if not known.keys() >= set(targets.tolist()):
            known = dict(
                zip(targets.tolist(), self._values(self._polytope.drift[targets]), strict=True)
            )
            self._recent.rates = known
        return [known[target] for target in targets.tolist()]

    def _slack(self, values: Floats | float) -> Floats:
        return np.minimum(values - self._low, self._high - values)

    def _margins(self, values: Floats, rates: Floats, target: int) -> tuple[Ints, Floats]:
        """Return the constraints that are within reach of some points, and how far within.

        A constraint adds to the slope its rate times the density at it. So one that is barely
        correlated with the target does no more harm from closer by.
        """
        slack = np.minimum(values.min(axis=0) - self._low, self._high - values.max(axis=0))
        close = np.flatnonzero(slack < REACH)
        correlations = np.abs(rates[close]) / np.sqrt(self._variances[target] + 1e-300)
        reach = np.sqrt(REACH**2 + 2 * np.log(np.clip(correlations, _LEAST_CORRELATION, 1.0)))
        within = reach > slack[close]
        return close[within], (reach - slack[close])[within]

    def _settled(
        self, rng: np.random.Generator, jobs: Jobs, states: Floats, origin: Floats
    ) -> tuple[Floats, Floats]:
        """Guess the constraints of each run of jobs, and repeat it if it came close to another."""
        targets, own = np.unique(jobs.target, return_inverse=True)
        rates = self._rates(targets)
        # A run has the jobs of one target, or those at x = 0, which share a chain.
        labels = np.where(jobs.x == 0, -1, own)
        runs = np.split(np.arange(len(own)), np.flatnonzero(np.diff(labels)) + 1)
        ends = [run[np.unique([jobs.x[run].argmin(), jobs.x[run].argmax()])] for run in runs]
        near = np.zeros((len(runs), len(origin)), dtype=bool)
        near[:, np.argmin(self._slack(origin))] = True

        def notice(run: int, values: Floats) -> bool:
            job = runs[run][0]
            rate = rates[own[job]] if labels[job] >= 0 else np.broadcast_to(np.inf, len(origin))
            close, margins = self._margins(values, rate, jobs.target[job])
            missed = np.any(margins[~near[run, close]] > _LEEWAY)
            near[run, close] = True
            return bool(missed)

        for run, end in enumerate(ends):
            notice(run, origin + np.outer([0.0, *jobs.x[end]], rates[own[end[0]]]))
        results, centres = np.empty((len(own), 3)), np.empty((len(own), len(self._mean)))
        pending = list(range(len(runs)))
        while pending:  # Each round adds a constraint to every run that it repeats.
            for group, kept in _groups(pending, near, len(self._mean)):
                near[group], some = kept, np.concatenate([runs[run] for run in group])
                chains = Jobs(*(field[some] for field in jobs))
                found = self._run(rng, chains, states, np.flatnonzero(kept), origin)
                results[some], centres[some] = found
            reached = self._values(centres[np.concatenate([ends[run] for run in pending])])
            parts = np.split(reached, np.cumsum([len(ends[run]) for run in pending[:-1]]))
            pending = [run for run, part in zip(pending, parts, strict=True) if notice(run, part)]
        return results, centres

    def _run(
        self, rng: np.random.Generator, jobs: Jobs, states: Floats, kept: Ints, origin: Floats
    ) -> tuple[Floats, Floats]:
        """Return the results and the chains' means, with only some of the constraints."""
        whole, white = self._polytope, self._white
        targets, own = np.unique(jobs.target, return_inverse=True)
        slots, places = np.unique([jobs.source, jobs.slot], return_inverse=True)
        normals, low, high = self._nearest_first(jobs, kept, origin[kept])
        taken, vectors, covariance = basis_for(normals)
        precision = _inverse(covariance)

        # A start that misses a constraint is drawn in towards the observed point, which meets all.
        starts, lower = states[slots] @ white, np.full(len(vectors), -np.inf)
        lower[: len(taken)], low[taken] = low[taken], -np.inf
        starts, faces = np.maximum(starts @ vectors.T, lower), None
        if len(rows := np.flatnonzero(np.isfinite(low) | np.isfinite(high))):
            by_coef, zeros = precision @ (vectors @ normals[rows].T), np.zeros(len(rows))
            region = Region(
                np.array([[BOX, EXACT, 0, 0, len(rows)]]), low[rows], high[rows], zeros, zeros
            )
            faces = Faces(region, by_coef, zeros + 1, covariance, False)
            starts *= _share_inside(starts @ by_coef, region)

        mean, drift = vectors @ (self._mean @ white), whole.drift[targets] @ white @ vectors.T
        tilt, inflation = -drift @ precision, precision.diagonal().max()
        limits = lower, np.full(len(lower), np.inf)
        box = polytope_of(precision, -precision @ mean, tilt, drift, *limits, inflation)
        local = jobs._replace(target=own, source=places[0], slot=places[1])
        results, centres = gibbs_slopes(rng, box, faces, local, starts)

        # What is independent of the constraints is Gaussian, and adds its part exactly.
        means = mean + jobs.x[:, None] * drift[own]
        free = self._mean + jobs.x[:, None] * whole.drift[jobs.target]
        results[:, 0] += np.vecdot(tilt[own], means) - np.vecdot(whole.tilt[jobs.target], free)
        results[:, 2] += self._variances[jobs.target] + np.vecdot(tilt, drift)[own]
        pushes = np.vstack([starts[places[1]] - means, centres - means]) @ precision @ vectors
        states[jobs.slot], centres = free + (pushes @ self._root.T).reshape(2, *free.shape)
        return results, centres

    def _nearest_first(
        self, jobs: Jobs, kept: Ints, origin: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return constraints' whitened normals and limits, turned to have the near side below."""
        k, low, high = len(self._mean), self._low[kept], self._high[kept]
        rows = self._faces.by_coef.take(kept[kept >= k] - k, axis=1)
        normals = np.vstack([self._root[kept[kept < k]], rows.T @ self._root])
        normals *= self._unit[kept, None]
        # The pivots depend most on the chains near x = 0.
        shifts = np.clip(jobs.x, -2.5, 2.5)[:, None] * self._polytope.drift[jobs.target]
        guess = origin + shifts @ self._white @ normals.T
        below, above = (guess - low).min(axis=0), (high - guess).min(axis=0)
        turned, order = above < below, np.argsort(np.minimum(below, above), kind="stable")
        normals[turned], low[turned], high[turned] = -normals[turned], -high[turned], -low[turned]
        return normals[order], low[order], high[order]


def _share_inside(values: Floats, region: Region) -> Floats:
    """Return how much of the way from 0 to each row of ``values`` lies in a box."""
    room = np.where(values > 0, region.upper, region.lower)
    outside = np.abs(values) > np.abs(room)
    return np.divide(room, values, out=np.ones_like(values), where=outside).min(axis=1)[:, None]


def _inverse(covariance: Floats) -> Floats:
    root = lapack.dtrtri(np.linalg.cholesky(covariance), lower=True)[0]
    return np.ascontiguousarray(root.T @ root)


def _groups(runs: list[int], near: Bools, k: int) -> Iterator[tuple[list[int], Bools]]:
    """Join successive runs for as long as they need nearly the same constraints."""
    group: list[int] = []
    kept, largest = near[runs[0]], 0.0
    for run in runs:
        size = float(np.count_nonzero(near[run]))
        largest = max(largest, size)
        if group and np.count_nonzero(kept | near[run]) > min(1.2 * largest + 8, (largest + k) / 2):
            yield group, kept
            group, kept, largest = [], near[run], size
        group, kept = [*group, run], kept | near[run]
    yield group, kept
