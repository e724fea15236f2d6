"""The selective posterior: a prior on the tested coefficients, times their joint likelihood."""

from typing import Any

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats
from selinf._support.checks import check_count, check_fraction
from selinf._support.errors import ConvergenceError
from selinf._support.progress import LateBar
from selinf._support.seeds import stream
from selinf.inference.likelihood import Joint, joint_likelihood, maximize
from selinf.inference.model import Model
from selinf.inference.priors import read_priors, tabulate
from selinf.inference.summary import describe
from selinf.inference.testable import find_not_estimable
from selinf.results.posterior import Posterior
from selinf.samplers.hamiltonian import Point, log_posterior, run_chain
from selinf.samplers.joint_likelihood import fresh_approximation, information

_WARM_UP = 100  # draws of each chain, before the axes are tuned and again after
_CALL_BUDGET = 1e7  # operations of a sweep, between chances to show progress and to notice Ctrl-C
_MOST_BYTES = 4e9


def posterior(
    model: Model, prior: Any, draws: int, chains: int, seed: list[int], confidence_level: float
) -> Posterior:
    """Draw the model's tested coefficients, ``draws`` times in each chain."""
    chains, draws = check_count("chains", chains), check_count("draws", draws, least=8)
    check_fraction("confidence_level", confidence_level)
    names = [model.data.features.names[column] for column in model.features]
    if 32 * chains * draws * len(names) > _MOST_BYTES:
        raise ValueError(f"{chains * draws} draws would not fit in 4 GB. Ask for fewer draws.")
    laws = read_priors(prior, model.data.features, model.features)
    values, reasons = np.full((chains, draws, len(names)), np.nan), {}
    if names:
        weights = model.coefficients()
        targets = model.targets(weights, model.sigma)
        reasons = find_not_estimable(model, targets, weights)
        rows = [row for row in range(len(names)) if row not in reasons]
        if rows:
            targets = model.targets(weights[:, rows], model.sigma) if reasons else targets
            sampler = _Sampler(joint_likelihood(model, targets), [laws[row] for row in rows])
            values[..., rows] = sampler.sample(chains, draws, seed)
    title, *notes = describe(model, len(names), [])
    return Posterior(
        selected=names,
        draws=values,
        confidence_level=confidence_level,
        not_estimable={names[row]: reason for row, reason in sorted(reasons.items())},
        _notes=[title.replace("inference for", "posterior for", 1), *notes, _describe_priors(laws)],
    )


def _describe_priors(laws: list[Any]) -> str:
    def name(law: Any) -> str:
        if not hasattr(law, "dist"):
            return "flat" if law is None else type(law).__name__
        arguments = [*map(str, law.args), *(f"{key}={value}" for key, value in law.kwds.items())]
        return f"{law.dist.name}({', '.join(arguments)})"

    names = [name(law) for law in laws]
    if len(set(names)) > 1:
        return f"Independent priors, by row: {', '.join(names)}."
    return f"Prior: {names[0] if names else 'none'}, for each coefficient."


class _Sampler:
    """Chains on each target's distance x from its estimate, in conditional standard errors."""

    def __init__(self, joint: Joint, laws: list[Any]) -> None:
        likelihood, self.estimate, loadings = joint
        if loadings.shape[1] < len(laws):
            raise ValueError("The tested features' estimates are collinear. Test fewer features.")
        theta, fit = maximize(likelihood)
        to_theta = np.linalg.inv(loadings)
        # With the others held fixed, so that no prior's coordinate bends a narrow ridge.
        precision = np.vecdot(to_theta.T, to_theta.T @ information(likelihood, fit))
        self.laws, self.unit = laws, precision**-0.5
        to_theta *= self.unit
        self.likelihood = likelihood._replace(
            slope=likelihood.slope @ to_theta,
            curvature=to_theta.T @ likelihood.curvature @ to_theta,
            rates=likelihood.rates @ to_theta,
        )
        self.start = loadings @ theta / self.unit
        if any(laws):
            self.start = self._mode(self.start)
        else:
            self.priors = tabulate(laws, self.estimate, self.unit, self.start)

    def _point(self, u: Floats) -> tuple[Point, float]:
        fit = fresh_approximation(self.likelihood.sites)
        point = Point(u.copy(), np.zeros(len(u)), np.zeros(len(u)), np.zeros(len(u)), fit)
        return point, log_posterior(self.likelihood, self.priors, point)

    def _mode(self, x: Floats) -> Floats:
        """Climb from the likelihood's maximum, and again with the priors tabulated there."""
        from scipy import optimize

        def descent(u: Floats) -> tuple[float, Floats]:
            point, height = self._point(u)
            return -height, -point.gradient

        for _ in range(2):
            self.priors = tabulate(self.laws, self.estimate, self.unit, x)
            tables = [table[:, np.isfinite(table[0])] for table in np.stack(self.priors, axis=1)]
            u = np.array([np.interp(x[j], table[1], table[0]) for j, table in enumerate(tables)])
            bounds = [table[0, [0, -1]] for table in tables]
            u = optimize.minimize(descent, u, jac=True, bounds=bounds, method="L-BFGS-B").x
            before, x = x, self._point(u)[0].theta
            if np.abs(x - before).max() < 5:
                break
        return u

    def _axes(self, point: Point, u: Floats) -> Floats:
        """Return a root of the posterior covariance of u, roughly, from some places in its bulk."""
        stretch, slope = slopes = np.empty((2, *u.shape))
        for j, table in enumerate(np.stack(self.priors, axis=1)):
            above = np.searchsorted(table[0], u[:, j]).clip(1, np.isfinite(table[0]).sum() - 1)
            rise = table[:, above] - table[:, above - 1]
            slopes[..., j] = rise[1:] / rise[0]
        # A prior's normal score has the slope 1 − dx/du, but may level off far out in a tail.
        bend = -np.mean(slope * (u - u.mean(axis=0)), axis=0) / (u.var(axis=0) + 1e-12)
        own = np.maximum(np.mean((1 - stretch) ** 2, axis=0), bend)
        mean, curvature = stretch.mean(axis=0), information(self.likelihood, point.fit)
        own += stretch.var(axis=0) * curvature.diagonal()
        factor = np.linalg.cholesky(curvature * mean * mean[:, None] + np.diag(own))
        return np.ascontiguousarray(linalg.lapack.dtrtri(factor, lower=True)[0])

    def _scattered(self, rng: np.random.Generator, axes: Floats) -> Point:
        """Return a start for a chain, away from the others' so that R-hat can compare them."""
        for reach in 0.5 ** np.arange(40):
            point, height = self._point(self.start + reach * rng.normal(size=len(axes)) @ axes)
            if np.isfinite(height):
                return point
        raise ConvergenceError("The prior gives no density to any value that the data allow.")

    def sample(self, chains: int, length: int, seed: list[int]) -> Floats:
        """Return draws of shape (chain, draw, target), in the user's units."""
        spare = self._point(self.start)[0]
        axes = self._axes(spare, self.start + np.linspace(-0.5, 0.5, 5)[:, None])
        rngs = [stream(seed, chain) for chain in range(chains)]
        points, steps = [self._scattered(rng, axes) for rng in rngs], np.full(chains, 0.5)
        k, vectors = len(axes), self.likelihood.sites.vectors
        batch = int(_CALL_BUDGET / (vectors.size * vectors.shape[1] + k * k)) + 1

        def advance(count: int, adaptation: float) -> Floats:
            found = np.empty((chains, count, 2, k))
            for chain, rng in enumerate(rngs):
                fixed = rng, self.likelihood, self.priors, axes, (points[chain], spare)
                for start in range(0, count, batch):
                    some = found[chain, start : start + batch]
                    steps[chain] = run_chain(*fixed, steps[chain], adaptation, some)
                    bar.update(len(some))
            return found

        with LateBar("posterior", chains * (2 * _WARM_UP + length)) as bar:
            early = advance(_WARM_UP, 0.5)[:, _WARM_UP // 4 :, 0].reshape(-1, k)
            axes = self._axes(points[0], early)
            ratio = early.var(axis=0) / np.vecdot(axes.T, axes.T)
            axes *= np.sqrt(ratio.clip(1e-2, 1e2))
            advance(_WARM_UP, 0.15)
            steps[:] = np.median(steps)
            values = self.estimate + self.unit * advance(length, 0.0)[:, :, 1]
        # Rounding must not carry a draw past its prior's bound.
        bounds = [law.support() if law else (-np.inf, np.inf) for law in self.laws]
        return values.clip(*np.transpose(bounds))
