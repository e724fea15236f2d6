"""Makes and joins the parts of a `Measure`."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats
from selinf.problems.base import Stage
from selinf.samplers.measure import (
    BALL,
    BOX,
    EXACT,
    RANKED,
    Affine,
    Determinant,
    Measure,
    Region,
)

NOTHING = np.empty(0)
NO_BLOCKS = np.empty((0, 5), dtype=np.int64)
NO_DETERMINANT = Determinant(np.empty((0, 0)), np.empty(0, dtype=np.int64), NOTHING)
NO_REGION = Region(NO_BLOCKS, NOTHING, NOTHING, NOTHING, NOTHING)


def affine(values: Floats, by_coef: Floats, by_direction: Floats, targets: int) -> Affine:
    """Pack rows with a column for each coordinate, and for each target and latent direction."""
    parts = values, by_coef.T, by_direction.T[:targets], by_direction.T[targets:]
    return Affine(*(np.ascontiguousarray(part) for part in parts))


def stage_region(stage: Stage, law: int = EXACT, scale: Floats | None = None) -> Region:
    """Describe B on rows that hold the magnitudes, then the inactive z; the first have no block."""
    magnitudes, inactive = stage.polar()[1], stage.inactive
    k, stop = len(magnitudes), len(magnitudes) + len(inactive)
    if stage.ranked:
        blocks = [(RANKED, law, 0, k, stop)]
    elif stage.groups is None:
        blocks = [(BOX, law, k, k, stop)]
    else:
        edges = (
            k + np.flatnonzero(np.diff(stage.groups[inactive], prepend=-1, append=-1))
        ).tolist()
        blocks = []
        for start, end in itertools.pairwise(edges):
            kind = BOX if end - start == 1 else BALL
            if kind == BOX and blocks and blocks[-1][0] == BOX:
                start = blocks.pop()[2]
            blocks.append((kind, law, start, start, end))
    return Region(
        np.array(blocks, dtype=np.int64) if len(inactive) else NO_BLOCKS,
        np.append(stage.floors(), stage.lower[inactive]),
        np.append(np.full(k, np.inf), stage.upper[inactive]),
        np.zeros(stop) if scale is None else np.append(np.zeros(k), scale[inactive]),
        np.append(magnitudes, stage.subgradient[inactive]),
    )


def stage_determinant(stage: Stage) -> Determinant:
    """Return the Jacobian as a function of the magnitudes' displacements."""
    if stage.determinant is None:
        return NO_DETERMINANT
    magnitudes = stage.polar()[1]
    owners = np.repeat(np.arange(len(magnitudes)), np.bincount(stage.owners()) - 1)
    # Where the matrix is huge in some directions, one triangle's rounding would swamp the others.
    matrix = (stage.determinant + stage.determinant.T) / 2
    norms, values = magnitudes[owners], np.linalg.eigvalsh(matrix)
    least = max(values.min(initial=np.inf) - 1e-12 * values.max(initial=0.0), 0.0)
    return Determinant(matrix + np.diag(norms), owners, norms + least)


def join_regions(regions: Sequence[Region]) -> Region:
    """Put regions one after another."""
    if len(regions) < 2:
        return regions[0] if regions else NO_REGION
    offsets = np.cumsum([0, *(len(region.lower) for region in regions)])
    moved = [
        region._replace(blocks=region.blocks + offset * np.array([0, 0, 1, 1, 1]))
        for region, offset in zip(regions, offsets, strict=False)
    ]
    return Region(*map(np.concatenate, zip(*moved, strict=True)))


def join_determinants(determinants: Sequence[Determinant], sizes: Sequence[int]) -> Determinant:
    """Multiply Jacobians, each in the next ``sizes`` coordinates."""
    if not any(len(determinant.owners) for determinant in determinants):
        return NO_DETERMINANT
    matrices, owners, diagonals = zip(*determinants, strict=True)
    moved = [some + offset for some, offset in zip(owners, np.cumsum([0, *sizes]), strict=False)]
    return Determinant(linalg.block_diag(*matrices), *map(np.concatenate, (moved, diagonals)))


def _join_affine(parts: Sequence[Affine]) -> Affine:
    values, by_coef, by_shift, by_latent = zip(*parts, strict=True)
    joined = (
        np.concatenate(values),
        linalg.block_diag(*by_coef),
        np.hstack(by_shift),
        np.hstack(by_latent),
    )
    return Affine(*(np.ascontiguousarray(part) for part in joined))


def join(measures: Sequence[Measure], targets: int, latent: int) -> Measure:
    """Multiply measures with coordinates of their own, which share targets and latent data."""
    nothing = affine(np.empty(0), np.empty((0, 0)), np.empty((0, targets + latent)), targets)
    empty = Measure(
        nothing, NO_DETERMINANT.owners, nothing, NO_REGION, NOTHING, NOTHING, NO_DETERMINANT
    )
    noise, laws, rows, regions, lower, upper, determinants = zip(empty, *measures, strict=True)
    return Measure(
        _join_affine(noise),
        np.concatenate(laws),
        _join_affine(rows),
        join_regions(regions),
        np.concatenate(lower),
        np.concatenate(upper),
        join_determinants(determinants, [len(some) for some in lower]),
    )
