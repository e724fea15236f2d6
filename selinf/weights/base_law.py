"""The law of a standardized estimate before selection: a scale mixture of normals.

A base law is an array with a row for each component: its log height at 0, and its precision. The
widest component comes first.
"""

import functools

import numpy as np
from scipy import special

from selinf._support.arrays import Floats

NORMAL = np.array([[0.0, 1.0]])
_FLOOR = 0.01  # Below this quantile χ² is held constant, which keeps the tails normal.


@functools.cache
def _upper_quadrature(points: int = 5) -> tuple[Floats, Floats]:
    """Return Gauss's rule for a uniform variable above the floor, on the normal-score scale."""
    grid, spacing = np.polynomial.legendre.leggauss(40)
    lowest = special.ndtri(_FLOOR)
    grid = lowest + (grid + 1) / 2 * (7 - lowest)
    mass = spacing * np.exp(-(grid**2) / 2)
    basis = np.linalg.qr(np.sqrt(mass)[:, None] * np.vander(grid, points, increasing=True))[0]
    nodes, vectors = np.linalg.eigh(basis.T @ (grid[:, None] * basis))
    return special.ndtr(nodes), (1 - _FLOOR) * vectors[0] ** 2


@functools.lru_cache(64)
def estimated_scale_law(freedom: float) -> Floats:
    """Return the mixture of N(0, ν / max(χ²_ν, its 1% quantile)), for σ estimated on ν degrees."""
    levels, weights = _upper_quadrature()
    precisions = special.chdtri(freedom, 1 - np.append(_FLOOR, levels)) / freedom
    heights = np.log(np.append(_FLOOR, weights)) + 0.5 * np.log(precisions)
    return np.column_stack([heights, precisions])


def log_density(base: Floats, z: Floats, dimensions: int = 1) -> Floats:
    """Return the log density, up to a constant, at distance z from the centre."""
    heights = base[:, 0] + 0.5 * (dimensions - 1) * np.log(base[:, 1])
    return np.logaddexp.reduce(heights - 0.5 * np.multiply.outer(z**2, base[:, 1]), axis=-1)
