"""Leaves out the inactive coordinates whose Gaussian noise keeps them far inside their box."""

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf.samplers.measure import BOX, GAUSSIAN, Affine, Measure, Region
from selinf.samplers.slices import Moves


@compiled
def _taken(matrix: Floats, kept: Ints) -> Floats:
    taken = np.zeros((len(matrix), len(kept)))
    for i in range(len(matrix)):
        for j in range(len(kept)):
            taken[i, j] = matrix[i, kept[j]]
    return taken


@compiled
def _entries(vector: Floats, kept: Ints) -> Floats:
    taken = np.zeros(len(kept))
    for j in range(len(kept)):
        taken[j] = vector[kept[j]]
    return taken


@compiled
def pruned(measure: Measure, moves: Moves, means: Floats, reach: Floats) -> tuple[Measure, Moves]:
    """Keep the rows whose ``means`` are within ``reach`` of a bound, and rows of other kinds."""
    blocks, lower, upper, scale, observed = measure.region
    far = np.zeros(len(means))
    for block in range(len(blocks)):
        if blocks[block, 0] == BOX and blocks[block, 1] == GAUSSIAN:
            for j in range(blocks[block, 3], blocks[block, 4]):
                far[j] = min(means[j] - lower[j], upper[j] - means[j]) > reach[j]
    kept, before = np.zeros(len(means), np.int64), np.zeros(len(means) + 1, np.int64)
    for j in range(len(means)):
        kept[before[j]] = j
        before[j + 1] = before[j] + (far[j] == 0)
    if before[-1] == len(means):
        return measure, moves
    kept, moved = kept[: before[-1]], np.zeros(blocks.shape, np.int64)
    for block in range(len(blocks)):
        for part in range(5):
            moved[block, part] = blocks[block, part] if part < 2 else before[blocks[block, part]]
    values, by_coef, by_shift, by_latent = measure.rows
    rows = Affine(
        _entries(values, kept),
        _taken(by_coef, kept),
        _taken(by_shift, kept),
        _taken(by_latent, kept),
    )
    region = Region(
        moved,
        _entries(lower, kept),
        _entries(upper, kept),
        _entries(scale, kept),
        _entries(observed, kept),
    )
    smaller = Measure(
        measure.noise, measure.laws, rows, region, measure.lower, measure.upper, measure.determinant
    )
    return smaller, Moves(moves.directions, moves.noise, _taken(moves.rows, kept))
