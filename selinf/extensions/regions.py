"""Random points inside a stage's set B, and just outside it."""

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.problems.base import Stage

_BEYOND = 0.02  # how far outside, as a share of the bound


def _inactive_groups(stage: Stage) -> Ints:
    """Return a number for the group of each inactive column."""
    labels = stage.inactive if stage.groups is None else stage.groups[stage.inactive]
    return np.unique(labels, return_inverse=True)[1]


def _norms(stage: Stage, z: Floats) -> Floats:
    groups = _inactive_groups(stage)
    return np.asarray(np.sqrt(np.bincount(groups, z**2))[groups])


def _in_ball(stage: Stage) -> Floats:
    groups = _inactive_groups(stage)
    return np.asarray(np.bincount(groups)[groups] > 1)


def _bounds(stage: Stage) -> tuple[Floats, Floats]:
    if not stage.ranked:
        return stage.lower[stage.inactive], stage.upper[stage.inactive]
    least = np.full(len(stage.inactive), np.abs(stage.coef).min(initial=np.inf))
    return -least, least


def _with(stage: Stage, z: Floats) -> Stage:
    subgradient = stage.subgradient.copy()
    subgradient[stage.inactive] = z
    return stage._replace(subgradient=subgradient)


def broken_bound(stage: Stage, tol: float) -> str | None:
    """Say which bound of B the stage's own solution breaks, if any."""
    magnitudes, floors = stage.polar()[1], stage.floors()
    if np.any(magnitudes < floors * (1 - tol)):
        return "a coefficient is smaller than its floor"
    z, (lower, upper) = stage.subgradient[stage.inactive], _bounds(stage)
    z = np.where(_in_ball(stage), _norms(stage, z), z)
    slack = tol * np.abs(z).max(initial=0.0)
    if np.any((z < lower - slack) | (z > upper + slack)):
        return "an inactive subgradient is beyond its bound"
    return None


def point_inside(stage: Stage, rng: np.random.Generator) -> Stage:
    """Return the stage at a random point of B; faces, where mistakes show, are favoured."""
    (directions, magnitudes), floors = stage.polar(), stage.floors()
    free, shares = np.isinf(floors), _near_ends(rng, len(floors))
    floors = np.where(free, -magnitudes, floors)
    stage = stage._replace(coef=directions @ (floors + 1.5 * shares * (magnitudes - floors)))

    z, (lower, upper) = stage.subgradient[stage.inactive], _bounds(stage)
    bounds = np.append(lower, upper)
    reach = 3 * np.abs(np.append(z, bounds[np.isfinite(bounds)])).max(initial=0.0)
    lower, upper = np.maximum(lower, -reach), np.minimum(upper, reach)
    shares, normal = _near_ends(rng, len(z)), rng.standard_normal(len(z))
    in_ball = upper * shares[_inactive_groups(stage)] * normal / _norms(stage, normal)
    return _with(stage, np.where(_in_ball(stage), in_ball, lower + shares * (upper - lower)))


def point_outside(stage: Stage, rng: np.random.Generator) -> Stage:
    """Return the stage moved just across some faces of B, where it has any."""
    (directions, magnitudes), floors = stage.polar(), stage.floors()
    z, (lower, upper) = stage.subgradient[stage.inactive], _bounds(stage)
    if len(floors) and (len(z) == 0 or rng.random() < 0.3):
        one = rng.integers(len(floors))
        if np.isfinite(floors[one]):
            magnitudes[one] = floors[one] - _BEYOND * (floors[one] or magnitudes[one])
        return stage._replace(coef=directions @ magnitudes)
    if len(z):
        groups, face = _inactive_groups(stage), lower if rng.random() < 0.5 else upper
        face = face + np.where(face is lower, -_BEYOND, _BEYOND) * np.abs(face)
        chosen = (groups == rng.choice(groups)) & np.isfinite(face)
        z[chosen] = face[chosen] / np.sqrt(max(chosen.sum(), 1))
    return _with(stage, z)


def _near_ends(rng: np.random.Generator, count: int) -> Floats:
    return np.asarray(0.01 + 0.98 * rng.beta(0.4, 0.4, count))
