"""The joint selective likelihood of all targets, and its maximum (Panigrahi and Taylor 2023)."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats
from selinf._support.errors import ConvergenceError
from selinf.inference.model import Model
from selinf.reference.factors import factors
from selinf.reference.pieces import join
from selinf.samplers.joint_likelihood import (
    Approximation,
    Likelihood,
    fresh_approximation,
    information,
    log_likelihood,
    refit_at,
    standard_sites,
)
from selinf.samplers.measure import BOX, GAUSSIAN, Measure
from selinf.targets.estimates import Targets

_REDUNDANT = 1e-12  # an eigenvalue of the targets' correlation
_NEWTON_STEPS = 100
_SETTLED = 1e-3


class Joint(NamedTuple):
    """A likelihood in θ, where the targets are ``estimate + loadings @ θ`` in the user's units.

    Before selection, the data's estimate of θ is N(θ, I), and its observed value is 0.
    """

    likelihood: Likelihood
    estimate: Floats
    loadings: Floats


def selective_mle(model: Model, targets: Targets) -> tuple[Floats, Floats]:
    """Return the maximizer of the targets' joint likelihood, and the inverse of its curvature."""
    if not len(targets):
        return np.empty(0), np.empty((0, 0))
    likelihood, estimate, loadings = joint_likelihood(model, targets)
    theta, fit = maximize(likelihood)
    covariance = loadings @ np.linalg.solve(information(likelihood, fit), loadings.T)
    return estimate + loadings @ theta, covariance


def joint_likelihood(model: Model, targets: Targets) -> Joint:
    """Return the targets' likelihood given every query, with the rest of the data held fixed."""
    measure = _joined_measure(model, targets)
    covariance = targets.correlation()
    sd = np.sqrt(covariance.diagonal())  # below 1 where the standard errors were widened
    # An estimated σ makes the law a scale mixture, which is replaced by the normal of its variance.
    heights, precisions = model.base_law.T
    spread = np.sqrt(np.average(1 / precisions, weights=np.exp(heights) / np.sqrt(precisions)))
    root = spread * _root(covariance / sd / sd[:, None])
    # Each target's line moves the other estimates too, so the lines are mixed to move all as asked.
    moves = targets.pulls.T @ targets.score_shifts(targets.refit.expansion)[targets.columns]
    # They are widened alike here: unequal factors would distort nearly collinear targets.
    wanted = (sd * np.median(1 / sd))[:, None] * root
    regression = np.linalg.lstsq(moves / moves.diagonal(), wanted, rcond=_REDUNDANT / len(sd))[0].T
    loadings = (targets.signs * targets.std_error)[:, None] * root
    return Joint(_integrated(measure, regression), targets.estimate, loadings)


def _root(covariance: Floats) -> Floats:
    """Return a root with orthogonal columns, as many as the rank."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors[:, values > _REDUNDANT] * np.sqrt(values[values > _REDUNDANT])


def _joined_measure(model: Model, targets: Targets) -> Measure:
    if any(query.noise.enters == "nowhere" for query in model.queries):
        raise ValueError(
            "The joint likelihood needs a randomizer for every query: without one it can be all "
            "but flat, with no usable maximum. Randomize, or use infer's default method."
        )
    own = [measure for query in model.queries for measure in factors(query, targets).measures]
    measure = join(own, len(targets), 0)
    boxes = np.all(measure.region.blocks[:, 0] == BOX) and not len(measure.determinant.owners)
    if model.residual is not None or not (boxes and np.all(measure.laws == GAUSSIAN)):
        raise ValueError(
            "The joint likelihood needs Gaussian randomization, a selection by thresholds such as "
            "the lasso's, and a model other than 'selected'. Use infer's default method."
        )
    return measure


def _integrated(measure: Measure, regression: Floats) -> Likelihood:
    """Integrate the measure's coordinates and the data together, as one Gaussian with bounds."""
    noise, rows, region = measure.noise, measure.rows, measure.region
    k, free = len(regression), len(measure.lower)
    by_variable = np.vstack([noise.by_coef, regression @ noise.by_shift])
    precision = by_variable @ by_variable.T + np.diag(np.arange(free + k) >= free)
    factor, failed = linalg.lapack.dpotrf(precision, lower=True)
    if failed:
        raise ConvergenceError("The likelihood broke down. Look for nearly collinear columns.")
    root = linalg.lapack.dtrtri(factor, lower=True)[0].T  # of the covariance
    mean = -root @ (root.T @ (by_variable @ noise.values))  # at θ = 0
    by_theta = root @ root[free:].T

    used = np.concatenate([np.arange(0), *(np.arange(*ends) for ends in region.blocks[:, 3:])])
    faces = np.vstack([rows.by_coef[:, used], regression @ rows.by_shift[:, used]]).T
    faces = np.vstack([np.eye(free, free + k), faces])
    lower = np.append(measure.lower, (region.lower - rows.values)[used]) - faces @ mean
    upper = np.append(measure.upper, (region.upper - rows.values)[used]) - faces @ mean
    vectors, blur = faces @ root, np.append(np.zeros(free), region.scale[used] ** 2)
    reach = np.sqrt(np.vecdot(vectors, vectors) + blur)
    # Some constraints have no bound, and some move by no more than rounding.
    nearest = np.minimum(np.abs(lower), np.abs(upper))
    width = np.nan_to_num(upper - lower, posinf=0.0)
    kept = reach > 1e-9 * np.maximum(nearest, width)
    unit = 1 / reach[kept]
    vectors, rates = vectors[kept] * unit[:, None], faces[kept] @ by_theta * unit[:, None]
    if len(vectors) < free + k:  # Only the span of the constraints matters.
        vectors = np.linalg.qr(vectors.T, mode="r").T
    sites = standard_sites(vectors, lower[kept] * unit, upper[kept] * unit, blur[kept] * unit**2)
    rates = np.vstack([np.zeros((vectors.shape[1], k)), rates])
    return Likelihood(mean[free:], by_theta[free:], rates, sites)


def maximize(likelihood: Likelihood) -> tuple[Floats, Approximation]:
    """Return the maximizer, by Newton's method, and the approximation there."""
    fit = fresh_approximation(likelihood.sites)
    theta, step, gradient = np.zeros((3, len(likelihood.slope)))
    height = -np.inf
    for _ in range(_NEWTON_STEPS):
        trial = theta + step
        if not refit_at(likelihood, fit, trial, _SETTLED, gradient):
            break
        reached = log_likelihood(likelihood, fit, trial)
        if not reached > height - _SETTLED:
            step /= 2
            continue
        theta, height = trial, reached
        step = np.linalg.solve(information(likelihood, fit), gradient)
        if abs(step @ gradient) < _SETTLED**2:
            return theta + step, fit
    raise ConvergenceError(
        "The joint likelihood has no maximum that can be found. Give the randomizer more noise, "
        "or use infer's default method."
    )
