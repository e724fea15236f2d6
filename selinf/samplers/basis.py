"""Chooses coordinates in which the constraints that matter most are bounds."""

import math

import numpy as np
from scipy import linalg

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf._support.numerics import dot

_LEAST_NEW = 0.3  # of a coordinate's variance; axis moves mix slowly among alike coordinates


@compiled
def _unlike(correlation: Floats) -> Ints:
    """Take in turn each variable that those taken before leave much of unexplained."""
    size, count = len(correlation), 0
    factor, taken = np.zeros((size, size)), np.zeros(size, np.int64)
    for j in range(size):
        row = factor[count]
        for a in range(count):
            row[a] = (correlation[j, taken[a]] - dot(row[:a], factor[a])) / factor[a, a]
        new = 1 - dot(row[:count], row)
        if new > _LEAST_NEW:
            row[count], taken[count] = math.sqrt(new), j
            count += 1
    return taken[:count]


def basis_for(normals: Floats) -> tuple[Ints, Floats, Floats]:
    """Span some unit vectors by a few of them, the first if possible, and by orthonormal ones.

    Returns the numbers of those few, all the vectors of the basis, and their inner products.
    """
    first = normals[: 3 * normals.shape[1]]
    products = first @ first.T
    taken = _unlike(products)
    if len(taken) == len(normals):
        return taken, normals, products
    vectors, rest = normals[taken], np.delete(normals, taken, axis=0)
    rest -= rest @ vectors.T @ np.linalg.solve(products[np.ix_(taken, taken)], vectors)
    further, sizes, _ = linalg.qr(rest.T, mode="economic", pivoting=True, check_finite=False)
    vectors = np.vstack([vectors, further.T[np.abs(sizes.diagonal()) > 1e-7]])
    return taken, vectors, vectors @ vectors.T
