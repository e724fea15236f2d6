"""A term of log w: what one query, or one factor of it, says about each of some targets.

Terms add. A way to get log w only has to return one, made of any of three parts.
"""

from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.samplers.measure import GAUSSIAN, Measure
from selinf.samplers.region import line_limits
from selinf.weights.curves import add_curves, flat_curves
from selinf.weights.engines import Engine, PropagationEngine, engine_for


class Term(NamedTuple):
    """The sum of an exact curve, an exact quadratic, and what engines must estimate."""

    curves: Floats  # (target, piece, 6), as in `curves`
    quadratic: Floats  # (target, slope at 0 | curvature)
    engines: list[tuple[Engine, Ints]]  # each with its own numbers for the targets

    @property
    def size(self) -> int:
        """The number of targets."""
        return len(self.quadratic)

    def plus(self, other: Term) -> Term:
        """Return the sum of two terms."""
        curves = add_curves(self.curves, other.curves)
        return Term(curves, self.quadratic + other.quadratic, self.engines + other.engines)

    def part(self, which: Ints) -> Term:
        """Return the term of some of the targets."""
        engines = [(engine, numbers[which]) for engine, numbers in self.engines]
        return Term(self.curves[which], self.quadratic[which], engines)


def known(curves: Floats) -> Term:
    """Return the term that equals these curves."""
    return Term(curves, np.zeros((len(curves), 2)), [])


def within(limits: Floats) -> Term:
    """Return the term that is 0 between each target's two limits, and −∞ beyond."""
    return known(flat_curves(limits[:, None]))


def zero(size: int) -> Term:
    """Return the term of no selection."""
    return within(np.full((size, 2), (-np.inf, np.inf)))


def estimated(engine: Engine) -> Term:
    """Return the term of an engine's targets."""
    size = len(engine.quadratic)
    return zero(size)._replace(engines=[(engine, np.arange(size))])


def measure_term(measure: Measure, *, propagate: bool) -> Term:
    """Return the term of one factor of the reference measure: exact if nothing is left to draw."""
    noise, region = measure.noise, measure.region
    if len(measure.lower) + len(measure.laws) == 0 and not region.scale.any():
        return within(np.array([line_limits(region, speeds) for speeds in measure.rows.by_shift]))
    if len(measure.lower) + len(region.blocks) == 0 and np.all(measure.laws == GAUSSIAN):
        parts = noise.by_shift @ noise.values, np.sum(noise.by_shift**2, axis=1)
        return zero(len(noise.by_shift))._replace(quadratic=-np.column_stack(parts))
    return estimated(PropagationEngine(measure) if propagate else engine_for(measure))
