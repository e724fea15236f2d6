"""Joint draws from a reference measure."""

import math

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.compiling import compiled
from selinf._support.numerics import dot
from selinf.samplers.measure import Latent, Measure
from selinf.samplers.slices import Moves, State, latent_scale, slice_sweep


@compiled
def _redraw_scale(
    rng: np.random.Generator, moves: Moves, state: State, mixture: Floats, current: int
) -> int:
    """Redraw the component of the scale mixture that the last entry of the noise follows."""
    unscaled = state.noise[-1] / math.sqrt(mixture[current, 1])
    chosen, best = current, -math.inf
    for component in range(len(mixture)):
        key = mixture[component, 0] - 0.5 * mixture[component, 1] * unscaled**2
        key -= math.log(rng.standard_exponential())  # the Gumbel-max trick
        if key > best:
            chosen, best = component, key
    ratio = math.sqrt(mixture[chosen, 1] / mixture[current, 1])
    state.noise[-1] *= ratio
    for move in range(len(moves.noise)):
        moves.noise[move, -1] *= ratio
    return chosen


@compiled
def run_chain(
    rng: np.random.Generator,
    measure: Measure,
    moves: Moves,
    prior: Latent,
    mixture: Floats,
    component: int,
    state: State,
    out: tuple[Floats, Floats, Floats],
) -> int:
    """Fill ``out`` with draws of ``coef``, the latent data and z; return the last component.

    The last entry of the noise has been scaled for ``component`` of ``mixture``, whose rows hold
    a log height and a precision.
    """
    coef, latent, z = out
    for draw in range(len(coef)):
        slice_sweep(rng, measure, moves, prior, state)
        if len(mixture) > 1:
            component = _redraw_scale(rng, moves, state, mixture, component)
        scale = latent_scale(prior.radius, dot(state.latent[:-1], state.latent) + state.latent[-1])
        for i in range(coef.shape[1]):
            coef[draw, i] = state.coef[i]
        for i in range(latent.shape[1]):
            latent[draw, i] = scale * state.latent[i]
        for j in range(z.shape[1]):
            z[draw, j] = state.z[j]
    return component
