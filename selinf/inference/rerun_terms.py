"""A query's term of log w, from rerunning it along each target's line."""

from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.losses.linear import LinearLoss
from selinf.problems.reruns import HAS_FEATURE, SAME_OUTCOME, SAME_SET, Lines
from selinf.reference.motion import Motion
from selinf.selection.record import Selection
from selinf.targets.estimates import Targets
from selinf.weights.curves import flat_curves, stack_curves
from selinf.weights.lattice import lattice_curve
from selinf.weights.scanning import runs, scan
from selinf.weights.terms import Term, known

_AGREEMENTS = {"feature": HAS_FEATURE, "set": SAME_SET, "outcome": SAME_OUTCOME}


def rerun_terms(
    query: Selection, targets: Targets, given: str, features: Ints | None, tol: float
) -> list[Term]:
    """Return the term and, if it is given each row's own feature, also the term given the set.

    A target with no feature of its own among the selected ones is given the set.
    """
    own = np.full(len(targets), -1)
    if given == "feature" and features is not None:
        own = np.where(np.isin(features, query.columns), features, -1)
    finest = max(_AGREEMENTS[given], SAME_SET)
    needs = np.where(own >= 0, HAS_FEATURE, finest)
    motion, shares = Motion(query, targets, None), targets.shares * np.sqrt(targets.dispersion)
    lines = _lines(motion, shares, own, int(needs.min()))
    noise = query.noise.along(lines, shares, query.stages)
    spacings = np.zeros(len(targets)) if noise is None else noise.sd
    # A problem with a polytope reruns in microseconds, so its edges may as well be exact.
    tolerance = tol * (1e-4 if query.stages and query.outcome.reruns else 1.0)
    nulls = -np.abs(targets.estimate) / np.maximum(targets.std_error, 1e-300)
    scans = scan(query.rerun(lines), nulls, spacings, (lines.least, finest), tolerance)
    tuning = _tuning(motion, lines)

    def curve(line: int, need: int) -> Floats:
        shifts, found = scans[line]
        stretches = runs(shifts, found >= need)
        if noise is None or (np.isinf(stretches).all() and not tuning.any()):
            return flat_curves(stretches)
        return lattice_curve(stretches, noise, line, tuning[line])

    wanted = [needs] if lines.least == finest else [needs, np.full(len(needs), finest)]
    return [known(stack_curves([curve(*pair) for pair in enumerate(some)])) for some in wanted]


def _lines(motion: Motion, shares: Floats, features: Ints, least: int) -> Lines:
    loss, response = motion.loss, None
    if isinstance(loss, LinearLoss) and loss.quadratic:
        response = motion.row_shifts / loss.shares[:, None]
    squares = np.maximum(np.vecdot(shares.T, shares.T), 1e-300)
    influence = -loss.clusters.totals_by_row(shares) / squares
    return Lines(motion.score_shifts, response, influence, features, least)


def _tuning(motion: Motion, lines: Lines) -> Floats:
    """Return by line the slope and curvature of the log chance of a cross-validated level."""
    stage: Any = motion.stages[0] if motion.stages else None
    if stage is None or stage.tuning is None:
        return np.zeros((len(lines.features), 2))
    values, by_coef = stage.tuning
    moves = np.linalg.lstsq(motion.active_rates(stage), stage.scores(lines.scores)[stage.active])[0]
    rates = by_coef @ moves
    return -np.column_stack([values @ rates, np.sum(rates**2, axis=0)])
