"""The reference measure as plain arrays: all that a kernel knows about a selection.

Everything is affine in three displacements: the free coordinates of o (``coef``), a target's
standardized estimate x (``shift``), and latent data that queries share (``latent``).
"""

from typing import NamedTuple

from selinf._support.arrays import Floats, Ints

EXACT, GAUSSIAN, LAPLACE, LOGISTIC = range(4)  # noise laws; EXACT is no noise
BOX, BALL, RANKED = range(3)  # kinds of constraint


class Affine(NamedTuple):
    """Rows that equal ``values + coef @ by_coef + x * by_shift[target] + latent @ by_latent``."""

    values: Floats
    by_coef: Floats
    by_shift: Floats
    by_latent: Floats


class Region(NamedTuple):
    """The set B, as constraints on z = (affine rows) − scale·noise.

    Each row of ``blocks`` is (kind, law, start, split, stop). Rows from split to stop have noise
    of that law and lie in a BOX from ``lower`` to ``upper``, or in a BALL of radius ``upper``, or
    are RANKED: smaller in size than every row from start to split.
    """

    blocks: Ints
    lower: Floats
    upper: Floats
    scale: Floats
    observed: Floats  # z itself, which is in B


class Determinant(NamedTuple):
    """The Jacobian det(matrix + diag(coef[owners])); an empty matrix stands for a constant."""

    matrix: Floats
    owners: Ints
    diagonal: Floats  # positive, and so small that matrix − diag(diagonal) is semidefinite


class Measure(NamedTuple):
    """The density Π g(noise) · |det| · 1_B, for ``coef`` between ``lower`` and ``upper``."""

    noise: Affine  # ψ, in units that make its entries independent and standard
    laws: Ints  # of each entry of ψ
    rows: Affine
    region: Region
    lower: Floats
    upper: Floats
    determinant: Determinant


class Latent(NamedTuple):
    """Shared data: standard normal or, if ``radius`` is positive, uniform on that sphere."""

    start: Floats
    radius: float = 0.0
    hidden: int = 0  # further dimensions of the sphere, on which nothing depends


class Jobs(NamedTuple):
    """Chains to run with x held fixed, each from the stored state of an earlier one."""

    target: Ints
    slot: Ints  # where its last state is stored
    source: Ints
    x: Floats
    step: Floats  # x, less that of the source
    effort: Ints  # in multiples of the shortest run
