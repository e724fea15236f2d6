"""Goodnight's (1979) sweep operator, applied to one column at a time.

Sweeping a Gram matrix on column k puts k into the regression, and sweeping again takes it out. A
column outside then holds residual covariances, and a vector of scores holds the coefficients of the
columns inside and the residual scores of the others. Only the pivots' columns are ever formed, so a
step costs one pass over the earlier steps, and nothing if the last rerun began in the same way.
"""

from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled_leaf
from selinf._support.numerics import add_scaled

NEGLIGIBLE = 1e-10  # the share of its variance below which a column is collinear with the model


class Sweeps(NamedTuple):
    """The pivots so far, ended by −1, and each one's column just before it was swept."""

    pivots: Ints
    columns: Floats


def no_sweeps(most: int, size: int) -> Sweeps:
    """Make room for some sweeps of a matrix."""
    return Sweeps(np.full(most + 1, -1), np.empty((most, size)))


@compiled_leaf
def sweep_vector(vector: Floats, column: Floats, pivot: int) -> float:
    """Carry a vector through one sweep, and return the gain in its explained square."""
    entry, variance = vector[pivot], column[pivot]
    add_scaled(vector, -entry / variance, column)
    vector[pivot] = entry / abs(variance)  # The variance is negative on the way out.
    return entry * entry / variance


@compiled_leaf
def sweep_column(column: Floats, number: int, sweeps: Sweeps, start: int, stop: int) -> None:
    """Carry the matrix's own column of this number through some sweeps."""
    for step in range(start, stop):
        pivot, swept = sweeps.pivots[step], sweeps.columns[step]
        if pivot == number:
            for i in range(len(column)):
                column[i] = swept[i] / abs(swept[pivot])
            column[pivot] = -1 / swept[pivot]
        else:
            sweep_vector(column, swept, pivot)


@compiled_leaf
def record_sweep(sweeps: Sweeps, step: int, pivot: int, row: Floats, start: int) -> None:
    """Make this the pivot of a step, given its column as it was before step ``start``."""
    if sweeps.pivots[step] != pivot:
        sweeps.pivots[step], sweeps.pivots[step + 1] = pivot, -1
        for i in range(len(row)):
            sweeps.columns[step, i] = row[i]
        sweep_column(sweeps.columns[step], pivot, sweeps, start, step)


@compiled_leaf
def shrink_variances(variances: Floats, column: Floats, pivot: int) -> None:
    """Update the residual variances as a column enters; its own becomes 0."""
    unit = 1 / column[pivot]
    for j in range(len(variances)):
        variances[j] -= column[j] * column[j] * unit
    variances[pivot] = 0.0
