"""Control variates for Gibbs draws: a pull for each coordinate, whose mean is exactly 0.

A coordinate's pull is its conditional mean less its value. A face that involves many coordinates
makes that jump on the rare sweeps when it is met. Such faces are left out of the conditional, and
enter through Stein's identity, with their density taken along a line that meets them squarely.
See docs/derivations.md.
"""

import math

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled, compiled_leaf
from selinf._support.numerics import add_scaled, dot, hazard, normal_edges, normal_moments
from selinf.samplers.gibbs import (
    Lines,
    Walker,
    axis_conditional,
    axis_sweep,
    line_conditional,
    lines_along,
)
from selinf.samplers.region import Faces


@compiled_leaf
def axis_pulls(walker: Walker, faces: bool, pulls: Floats, variances: Floats) -> None:
    """Store each coordinate's pull, and add its conditional variance to ``variances``."""
    for i in range(len(pulls)):
        here, low, high = axis_conditional(walker, i, faces)
        mean, variance = normal_moments(low, high)
        pulls[i] = walker.sd[i] * (mean - here)
        variances[i] += walker.sd[i] ** 2 * variance


@compiled_leaf
def add_face_pulls(rng: np.random.Generator, walker: Walker, across: Lines, pulls: Floats) -> None:
    """Add what the faces contribute to pulls that were taken without them."""
    position, gradient, sd = walker.position, walker.gradient, walker.sd
    for face in range(len(across.directions)):
        rate, direction = across.speeds[face, face], across.directions[face]
        step = -walker.slack[face] / rate
        # A far face is looked at only now and then, and counts for more when it is.
        score = min(dot(direction, gradient) + step, 0.0)
        chance = min(8 / (1 + score**4), 1.0)
        if not rate > 0 or (chance < 1 and rng.random() > chance):
            continue
        here, low, high = line_conditional(walker, across, face)
        if low - here > step + 1e-9:  # Another constraint comes first.
            continue
        density = normal_edges(low, high)[0] / (rate * chance)
        for i in range(len(pulls)):
            there = (gradient[i] + step * across.gradients[face, i]) * sd[i]
            bound = there - (position[i] + step * direction[i] - walker.lower[i]) / sd[i]
            kernel = 1.0 if bound < -5 else 1 - hazard(bound) / hazard(there)  # Stein's
            pulls[i] += density * walker.speed[i, face] * sd[i] ** 2 * kernel


@compiled
def lines_across_faces(walker: Walker, covariance: Floats, variances: Floats) -> Lines:
    """Return for each face the line along which it is best seen, sparing confined coordinates."""
    k, faces = walker.speed.shape
    directions, freedom = np.zeros((faces, k)), np.zeros(k)
    for i in range(k):
        freedom[i] = math.sqrt(variances[i]) / walker.sd[i]
    for face in range(faces):
        for i in range(k):
            add_scaled(directions[face], freedom[i] * walker.speed[i, face], covariance[i])
        for i in range(k):
            directions[face, i] *= freedom[i]
    return lines_along(walker, directions)


@compiled_leaf
def _press_faces(walker: Walker, pressure: Floats) -> None:
    """Add to each face the precision that it lends to the coordinates that it confines."""
    for i in range(len(walker.position)):
        here, low, high = axis_conditional(walker, i, True)
        mean = normal_moments(low, high)[0]
        at_low, at_high = normal_edges(low, high)
        back, forth = (here - low + 1e-9) * walker.sd[i], (high - here + 1e-9) * walker.sd[i]
        below = at_low * (mean - low) if at_low > 0 else 0.0
        above = at_high * (high - mean) if at_high > 0 else 0.0
        slack, slowness, total = walker.slack, walker.slowness[i], pressure[i]
        for face in range(len(slack)):
            reach = slack[face] * slowness[face]
            total[face] += below * ((reach > 0) & (reach < back))
            total[face] += above * ((reach < 0) & (-reach < forth))


@compiled
def pilot(
    rng: np.random.Generator, walker: Walker, faces: Faces | None, sweeps: int, effective: Floats
) -> tuple[Floats, Floats, bool]:
    """Return from a short run the mean, the mean conditional variances, and if faces are sharp.

    They are if they confine some coordinate closely, and then stay in the conditionals.
    ``effective`` becomes the precision of a Gaussian that behaves like the truncated one.
    """
    k, count = walker.speed.shape
    centre, normal, pressure = np.zeros(k), np.zeros(k), np.zeros((k, count))
    in_box, in_faces = np.zeros(k), np.zeros(k)
    for _ in range(sweeps):
        axis_sweep(rng, walker)
        axis_pulls(walker, False, normal, in_box)
        add_scaled(centre, 1 / sweeps, walker.position)
        if faces is not None:
            axis_pulls(walker, True, normal, in_faces)
            _press_faces(walker, pressure)
    sharp = False
    for i in range(k):
        if faces is not None:
            sharp = count > 0 and (sharp or faces.sharp or in_faces[i] < 0.5 * in_box[i])
        for j in range(k):
            effective[i, j] = walker.precision[i, j]
    variances = in_faces if sharp else in_box
    for face in range(count if sharp else 0):
        lent = square = 0.0
        for i in range(k):
            normal[i] = walker.speed[i, face]
            lent += pressure[i, face] / variances[i]
            square += normal[i] ** 2
        for i in range(k if lent > 0 else 0):
            add_scaled(effective[i], lent / square * normal[i], normal)
    for i in range(k):
        variances[i] /= sweeps
        effective[i, i] = max(effective[i, i], 1 / variances[i])
    return centre, variances, sharp
