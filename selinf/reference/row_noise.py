"""The factor of a query whose ω comes from noise on the rows: ResponseNoise or RowSplit.

Such an ω is singular when p > n. So what the query saw stays fixed, except within the span of its
selected columns and the targets' directions. The second kind get coordinates of their own.
See docs/derivations.md.
"""

from typing import Any, cast

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats
from selinf.losses.linear import LinearExpansion
from selinf.losses.loss import Expansion
from selinf.problems.base import Stage
from selinf.reference.motion import Motion
from selinf.reference.pieces import (
    NO_BLOCKS,
    affine,
    join_determinants,
    join_regions,
    stage_determinant,
    stage_region,
)
from selinf.samplers.measure import GAUSSIAN, Measure, Region
from selinf.samplers.region import line_limits
from selinf.selection.noise import RowNoise, SomeRows
from selinf.targets.estimates import ModelTargets, shares_in
from selinf.targets.refit import cholesky_or_none

_BLOCK = 2**20  # numbers in a temporary array


class _Columns:
    """Vectors over the rows, taken as columns of the design, with the Hessian as their metric."""

    def __init__(self, motion: Motion) -> None:
        self.motion = motion
        self.expansion = cast(LinearExpansion, motion.curvature)
        self.vectors, self.products = self.expansion.columns, self.expansion.products
        self.metric = self.expansion.derivatives.hessian_times

    def target_vectors(self, whole: bool) -> Floats:
        motion, targets = self.motion, self.motion.targets
        # A sandwich's direction is noisy row by row, and is right only in its products with X. So
        # where the whole response is held fixed, only its part within the model is taken.
        if motion.query.noise.additive and not (whole and targets.from_rows):
            return motion.row_shifts / self.expansion.derivatives.diagonal[:, None]
        return self.vectors(targets.columns) @ targets.pulls

    def shifts(self, basis: Floats) -> Floats:
        return basis.T @ self.motion.row_shifts

    def noise(self, basis: Floats) -> tuple[Floats, Floats]:
        """Return ω along some vectors, and its covariance."""
        query: Any = self.motion.query
        return query.noise.moments(basis, query.expansion)


class _Shares:
    """Vectors over the rows, taken as shares in a gradient, as the sandwich has them."""

    def __init__(self, motion: Motion) -> None:
        self.motion = motion
        self.expansion: Expansion = motion.query.expansion
        self.vectors, self.products = self.expansion.shares, self.expansion.share_products

    def metric(self, vectors: Floats) -> Floats:
        return vectors

    def target_vectors(self, whole: bool) -> Floats:
        return shares_in(self.expansion, self.motion.targets.columns, self.motion.targets.pulls)

    def shifts(self, basis: Floats) -> Floats:
        return basis.T @ self.motion.targets.influence

    def noise(self, basis: Floats) -> tuple[Floats, Floats]:
        return cast(SomeRows, self.motion.query.noise).moments_of_shares(basis)


def row_noise_factor(motion: Motion, stages: list[Stage]) -> Measure | None:
    """Return the factor that frees these stages' solutions, or None if their ω is singular."""
    row_noise, targets = cast(RowNoise, motion.query.noise), motion.targets
    by_rows, n = not row_noise.additive, len(motion.loss.weights)
    space = _Shares(motion) if by_rows and targets.from_rows else _Columns(motion)
    if sum(len(stage.active) for stage in stages) >= n + (not by_rows):
        return None
    blocks = [_active_vectors(space, stage) for stage in stages]
    selected = blocks[0] if len(blocks) == 1 else np.hstack([np.empty((n, 0)), *blocks])
    spanned = _spans_targets(motion, stages)
    basis = selected
    if not spanned:
        wanted = space.target_vectors(whole=not stages)
        if cholesky_or_none(selected.T @ space.metric(selected)) is None:
            return None
        basis = _extended(space, selected, wanted[:, : len(targets)])
    free = basis.shape[1] if stages else 0
    if not spanned:
        basis = _extended(space, basis, wanted[:, len(targets) :])
    omega, covariance = space.noise(basis)
    factor = cholesky_or_none(covariance * targets.dispersion)
    if factor is None:
        return None

    # How the query's scores along the basis move with each coordinate.
    polars = [stage.polar() for stage in stages]
    extra = free - selected.shape[1]
    rates = [
        motion.active_rates(stage) @ ways for stage, (ways, _) in zip(stages, polars, strict=True)
    ]
    if basis is not selected or not rates:
        rates.append(np.eye(basis.shape[1] - selected.shape[1], extra))
    moves = rates[0] if len(rates) == 1 else linalg.block_diag(*rates)
    omega *= np.sqrt(targets.dispersion)
    if by_rows and stages:  # For Cox and graphs, ω is only nearly a sum over the rows.
        omega[: selected.shape[1]] = np.concatenate(
            [_active_omega(motion, stage) for stage in stages]
        )
    white = linalg.lapack.dtrtri(factor, lower=True)[0] if len(factor) else factor
    if (
        spanned
        and len(stages) == 1
        and stages[0].transform is None
        and isinstance(targets, ModelTargets)
    ):
        shifts = targets.shifts_of(stages[0].active_functionals()[0])  # with no pass over the rows
    else:
        shifts = space.shifts(basis)
    parts = [(white @ omega, -white @ moves, white @ shifts)]
    if stages and stages[0].tuning is not None:
        values, by_coef = stages[0].tuning
        by_coef = by_coef @ polars[0][0] @ np.eye(len(polars[0][1]), moves.shape[1])
        parts.append((values, by_coef, np.zeros((len(values), motion.count))))
    values, by_coef, by_direction = map(np.concatenate, zip(*parts, strict=True))
    noise = affine(values, by_coef, by_direction, len(targets))

    region, speeds = _constraints(motion, space, stages, basis[:, :free], moves[:free], extra)
    rows = affine(region.observed, speeds, np.zeros((motion.count, len(speeds))).T, len(targets))
    lower = [stage.floors() - sizes for stage, (_, sizes) in zip(stages, polars, strict=True)]
    bounds = np.full((2, moves.shape[1]), np.inf)
    bounds[0] = np.concatenate([*lower, np.full(extra, -np.inf)])
    if extra == 1 and _cancels(space, stages):  # Parallel faces come down to two bounds.
        bounds[:, -1] = line_limits(region, rows.by_coef[-1])
        region = region._replace(blocks=NO_BLOCKS)
    determinant = join_determinants([stage_determinant(s) for s in stages], [len(b) for b in lower])
    return Measure(
        noise, np.full(len(noise.values), GAUSSIAN), rows, region, bounds[0], bounds[1], determinant
    )


def _active_vectors(space: _Columns | _Shares, stage: Stage) -> Floats:
    support, weights = stage.active_functionals()
    return space.vectors(support) if stage.transform is None else space.vectors(support) @ weights


def _spans_targets(motion: Motion, stages: list[Stage]) -> bool:
    """Say whether it is plain, with no arithmetic, that every direction is in the selected span."""
    targets = motion.targets
    if motion.latent_shifts is not None or targets.refit.loss is not motion.loss:
        return False
    if targets.from_rows and motion.query.noise.additive:
        return False
    support = {j for stage in stages for j in stage.active_functionals()[0].tolist()}
    whole = len(support) == sum(len(stage.active) for stage in stages)
    return whole and support.issuperset(targets.columns.tolist())


def _extended(space: _Columns | _Shares, basis: Floats, wanted: Floats) -> Floats:
    """Append orthonormal vectors, orthogonal to ``basis``, until it spans ``wanted``."""
    if wanted.shape[1] == 0:
        return basis
    wanted = wanted / np.sqrt(np.sum(wanted * space.metric(wanted), axis=0))
    weighted = space.metric(basis)
    for _ in range(2):  # The second pass removes what rounding left.
        wanted = wanted - basis @ np.linalg.solve(weighted.T @ basis, weighted.T @ wanted)
    values, vectors = np.linalg.eigh(wanted.T @ space.metric(wanted))
    new = values > 1e-10
    extra = wanted @ (vectors[:, new] / np.sqrt(values[new]))
    # Signs that do not depend on the eigensolver keep the draws the same in any units.
    return np.hstack([basis, extra * np.sign(np.sin(np.arange(len(extra)) + 1.0) @ extra)])


def _active_omega(motion: Motion, stage: Stage) -> Floats:
    support, weights = stage.active_functionals()
    gradient = motion.query.expansion.gradient(support) @ weights
    return -gradient - stage.subgradient[stage.active] - stage.ridge * stage.coef


def _cancels(space: _Columns | _Shares, stages: list[Stage]) -> bool:
    """Say whether the fit takes up any move within the selected span, leaving z as it was."""
    plain = len(stages) == 1 and stages[0].fitted and not stages[0].ridge.any()
    return plain and not stages[0].ranked and isinstance(space, _Columns)


def _constraints(
    motion: Motion,
    space: _Columns | _Shares,
    stages: list[Stage],
    basis: Floats,
    moves: Floats,
    extra: int,
) -> tuple[Region, Floats]:
    """Return B, and the speed of each of its rows along each coordinate."""
    size, cancels = moves.shape[1], _cancels(space, stages)
    if not stages:
        return join_regions([]), np.empty((0, 0))
    if cancels and not extra:
        magnitudes = stages[0].polar()[1]
        unbounded = np.full(size, np.inf)
        return Region(NO_BLOCKS, -unbounded, unbounded, np.zeros(size), magnitudes), np.eye(size)
    if cancels:
        basis, moves = basis[:, -extra:], moves[-extra:]
    weighted = space.metric(basis)
    speeds = _row_speeds(
        motion, space, stages, weighted @ np.linalg.solve(basis.T @ weighted, moves)
    )
    regions = [stage_region(stage) for stage in stages]
    return join_regions(regions), speeds


def _row_speeds(
    motion: Motion, space: _Columns | _Shares, stages: list[Stage], moved: Floats
) -> Floats:
    """Return the speeds of B's rows, given how each coordinate moves what the query saw."""
    size, polars = moved.shape[1], [stage.polar()[0] for stage in stages]
    heights = [
        ways.shape[1] + len(stage.inactive) for stage, ways in zip(stages, polars, strict=True)
    ]
    speeds, step = np.empty((size, sum(heights))).T, _BLOCK // motion.loss.size + 1
    for first in range(0, size, step):  # In a large graph, each whole copy would take 100 MB.
        block, picks, parts = slice(first, first + step), np.eye(size), []
        scores = space.products(moved[:, block])
        for stage, ways in zip(stages, polars, strict=True):
            own, picks = picks[: ways.shape[1], block], picks[ways.shape[1] :]
            parts += [own, stage.scores(scores)[stage.inactive]]
            if stage.fitted and not _cancels(space, stages):
                parts[-1] -= motion.inactive_rates(stage, ways @ own)
        speeds[:, block] = np.vstack(parts)
    return speeds
