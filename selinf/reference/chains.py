"""Runs chains on the joint reference measure."""

from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.errors import ConvergenceError
from selinf._support.progress import LateBar
from selinf._support.seeds import stream
from selinf.samplers.chain import run_chain
from selinf.samplers.measure import GAUSSIAN, Affine, Latent, Measure
from selinf.samplers.slices import moves_for, state_at, stored_start, sweep_cost

_WARM_UP = 500
_MOST_BYTES = 4e9
_CALL_BUDGET = 1e8  # operations between chances to show progress and to notice Ctrl-C


class Chains(NamedTuple):
    """Draws, each of shape (chain, draw, entry)."""

    coef: Floats
    latent: Floats
    z: Floats


def with_shift_as_coordinate(measure: Measure, centre: float, precision: float) -> Measure:
    """Append the first target's x to the coordinates, and its normal law to the noise."""
    noise, rows = measure.noise, measure.rows
    noise = Affine(*(np.concatenate([part, np.zeros((*part.shape[:-1], 1))], -1) for part in noise))
    noise.values[-1], noise.by_shift[0, -1] = -centre * np.sqrt(precision), np.sqrt(precision)
    return measure._replace(
        noise=noise._replace(by_coef=np.vstack([noise.by_coef, noise.by_shift[0]])),
        laws=np.append(measure.laws, GAUSSIAN),
        rows=rows._replace(by_coef=np.vstack([rows.by_coef, rows.by_shift[0]])),
        lower=np.append(measure.lower, -np.inf),
        upper=np.append(measure.upper, np.inf),
    )


def run_chains(
    measure: Measure, prior: Latent, mixture: Floats, chains: int, draws: int, seed: list[int]
) -> Chains:
    """Run each chain from the observed point, and drop its first draws."""
    sizes = len(measure.lower), len(prior.start), len(measure.rows.values)
    if 8 * chains * draws * sum(sizes) > _MOST_BYTES:
        raise ValueError(
            f"{chains * draws} draws of {sum(sizes)} coordinates would not fit in 4 GB. "
            "Ask for fewer draws."
        )
    out = Chains(*(np.empty((chains, _WARM_UP + draws, size)) for size in sizes))
    step = int(_CALL_BUDGET / sweep_cost(measure)) + 1
    moves = moves_for(measure, whiten=True)
    with LateBar("sampling", chains * (_WARM_UP + draws)) as bar:
        for chain in range(chains):
            rng, component = stream(seed, chain), 0
            own = moves._replace(noise=moves.noise.copy())
            state = state_at(measure, stored_start(measure, prior), 0, 0.0, prior.radius)
            for start in range(0, _WARM_UP + draws, step):
                coef, latent, z = (part[chain, start : start + step] for part in out)
                component = run_chain(
                    rng, measure, own, prior, mixture, component, state, (coef, latent, z)
                )
                bar.update(len(coef))
    if not all(np.isfinite(part[:, -1]).all() for part in out):
        raise ConvergenceError("The sampler broke down. Look for nearly collinear columns.")
    return Chains(*(part[:, _WARM_UP:] for part in out))
