"""Each query's factors g(ψ)·|det|·1_B of the reference measure.

A factor's coordinates are displacements of the magnitudes from their observed values. Its rows
hold, stage after stage, the magnitudes and then the inactive z, unless those cannot move.
"""

from typing import NamedTuple, cast

import numpy as np

from selinf._support.arrays import Floats
from selinf.problems.base import Stage
from selinf.reference.motion import Motion
from selinf.reference.pieces import (
    NO_DETERMINANT,
    NO_REGION,
    NOTHING,
    affine,
    stage_determinant,
    stage_region,
)
from selinf.reference.row_noise import row_noise_factor
from selinf.samplers.measure import BOX, EXACT, Affine, Measure
from selinf.selection.noise import AddedNoise
from selinf.selection.record import Selection
from selinf.targets.estimates import Targets


class Factors(NamedTuple):
    """A query's independent factors."""

    measures: list[Measure]
    holds_all: bool  # whether all that the query saw is held fixed, as in splitting


def factors(
    query: Selection, targets: Targets, latent_shifts: Floats | None = None, *, split: bool = False
) -> Factors:
    """Return a query's factors; with ``split``, they hold fixed all that it saw."""
    return _BUILDERS[query.noise.enters](Motion(query, targets, latent_shifts), split)


def _without_noise(motion: Motion, split: bool) -> Factors:
    return Factors([_unrandomized(motion, stage) for stage in motion.stages], False)


def _with_added_noise(motion: Motion, split: bool) -> Factors:
    noise, build = cast(AddedNoise, motion.query.noise), _all_noise if split else _added_noise
    steps = zip(motion.stages, noise.entries, strict=True)
    return Factors([build(motion, stage, noise, row[stage.columns]) for stage, row in steps], split)


def _with_row_noise(motion: Motion, split: bool) -> Factors:
    """Where the selected columns are collinear, no part of what the query saw can be freed."""
    if not split and (measure := row_noise_factor(motion, motion.stages)):
        return Factors([measure], False)
    if measure := row_noise_factor(motion, []):
        return Factors([measure], True)
    raise ValueError("The fit is perfect on too many rows for a split. Test fewer features.")


_BUILDERS = {"nowhere": _without_noise, "objective": _with_added_noise, "data": _with_row_noise}


def _no_rows(motion: Motion) -> Affine:
    return affine(np.empty(0), np.empty((0, 0)), np.empty((0, motion.count)), len(motion.targets))


def _added_noise(motion: Motion, stage: Stage, noise: AddedNoise, omega: Floats) -> Measure:
    """The active entries of ω are the noise, and the inactive ones blur the faces of B."""
    directions, magnitudes = stage.polar()
    active, inactive, k = stage.active, stage.inactive, len(magnitudes)
    scale, shifts = noise.scale[stage.columns], stage.scores(motion.score_shifts)
    unit = 1 / scale[active, None]
    region = stage_region(stage, noise.law, scale)
    return Measure(
        affine(
            omega[active] * unit[:, 0],
            -motion.active_rates(stage) @ directions * unit,
            shifts[active] * unit,
            len(motion.targets),
        ),
        np.full(len(active), noise.law),
        affine(
            region.observed + np.append(np.zeros(k), omega[inactive]),
            np.vstack([np.eye(k), -motion.inactive_rates(stage, directions)]),
            np.vstack([np.zeros((k, motion.count)), shifts[inactive]]),
            len(motion.targets),
        ),
        region,
        stage.floors() - magnitudes,
        np.full(k, np.inf),
        stage_determinant(stage),
    )


def _all_noise(motion: Motion, stage: Stage, noise: AddedNoise, omega: Floats) -> Measure:
    """With the randomized scores held fixed, ω follows the data."""
    scale = noise.scale[stage.columns]
    shifts = stage.scores(motion.score_shifts) / scale[:, None]
    entries = affine(omega / scale, np.empty((len(scale), 0)), shifts, len(motion.targets))
    laws = np.full(len(scale), noise.law)
    return Measure(entries, laws, _no_rows(motion), NO_REGION, NOTHING, NOTHING, NO_DETERMINANT)


def _unrandomized(motion: Motion, stage: Stage) -> Measure:
    """With ω = 0, the solution follows the data."""
    shifts, k = stage.scores(motion.score_shifts), len(stage.active)
    coef = np.linalg.solve(motion.active_rates(stage), shifts[stage.active])
    rates = motion.inactive_rates(stage, np.eye(k))
    z = shifts[stage.inactive] - rates @ coef
    z[np.abs(z) < 1e-10 * (np.abs(rates) @ np.abs(coef))] = 0.0  # what is left of an exact 0
    region = stage_region(stage)
    region = region._replace(blocks=np.vstack([(BOX, EXACT, 0, 0, k), region.blocks]))
    speeds = np.vstack([stage.polar()[0].T @ coef, z])
    rows = affine(region.observed, np.empty((len(speeds), 0)), speeds, len(motion.targets))
    laws = NO_DETERMINANT.owners
    return Measure(_no_rows(motion), laws, rows, region, NOTHING, NOTHING, NO_DETERMINANT)
