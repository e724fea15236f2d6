"""From a model's queries to the selective law of its targets."""

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.inference.model import Model
from selinf.reference.factors import Factors, factors
from selinf.reference.residual import absorbed
from selinf.selection.record import Selection
from selinf.targets.estimates import Targets
from selinf.weights.curves import support
from selinf.weights.engines import SliceEngine, engine_for
from selinf.weights.line_law import Law, line_law
from selinf.weights.sphere_law import sphere_law
from selinf.weights.terms import Term, estimated, measure_term, within, zero

_TIE = 1e-9  # standard errors


def log_weight(model: Model, targets: Targets, sigma: float | None) -> tuple[Term, list[Selection]]:
    """Return the sum of the queries' terms, and the queries that are held fixed whole."""
    total, split = zero(len(targets)), model.method == "split"
    if model.residual is not None and sigma is not None:
        measure, own, start = model.residual.measure(targets, sigma, split=split)
        return estimated(engine_for(*absorbed(measure, start)[:2])), _held_whole(model, own)
    own = [factors(query, targets, split=split) for query in model.queries]
    for some in own:
        for measure in some.measures:
            total = total.plus(measure_term(measure, propagate=model.method == "ep"))
    return total, _held_whole(model, own)


def _held_whole(model: Model, own: list[Factors]) -> list[Selection]:
    return [query for query, some in zip(model.queries, own, strict=True) if some.holds_all]


def _untied(term: Term) -> tuple[Term, Ints]:
    """Leave out targets that lie on the very edge of the selection, whose pivots are 0 or 1."""
    kept = np.flatnonzero(np.abs(support(term.curves)).min(axis=1) > _TIE)
    return term.part(kept), kept


def selective_law(
    model: Model, targets: Targets, tol: float, seed: list[int]
) -> tuple[Law, Ints, list[Selection]]:
    """Return the targets' law, which of them it covers, and the queries held fixed whole."""
    nulls = -np.abs(targets.estimate) / targets.std_error
    if model.residual is not None and model.on_sphere:
        residual = model.residual
        measure, own, start = residual.measure(
            targets, residual.own_sigma(), split=model.method == "split"
        )
        engine = SliceEngine(measure, residual.sphere(start))
        law = sphere_law(engine, residual.freedom, nulls, tol, seed)
        return law, np.arange(len(nulls)), _held_whole(model, own)
    term, held_whole = log_weight(model, targets, model.sigma)
    term, kept = _untied(term)
    return line_law(term, model.base_law, nulls[kept], tol, seed), kept, held_whole


def group_log_odds(
    model: Model, groups: list[Floats], tol: float, seed: list[int]
) -> tuple[Floats, Floats, Floats]:
    """Test sets of contrasts jointly, each given the direction of its estimates.

    Returns each statistic √(TᵀV⁻¹T), the log odds of a smaller one, and their Monte Carlo error.
    """
    sigma = model.data.sigma() if model.on_sphere else model.sigma
    contrasts = []
    for group in groups:
        members = model.targets(group, sigma)
        contrasts.append(group @ np.linalg.solve(members.covariance(), members.estimate))
    targets = model.targets(np.column_stack(contrasts), sigma)
    radii = np.maximum(targets.estimate / np.maximum(targets.std_error, 1e-300), 2 * _TIE)
    sizes = np.array([group.shape[1] for group in groups])
    positive = within(np.column_stack([-radii, np.full(len(radii), np.inf)]))
    term, kept = _untied(log_weight(model, targets, sigma)[0].plus(positive))
    # A χ law is close to a normal one around its mode, which is enough to place the nodes.
    centres = np.sqrt(sizes - 1) - radii
    law = line_law(term, model.base_law, centres[kept], tol, seed, intervals=False)
    odds, error = np.full((2, len(groups)), np.nan)
    odds[kept] = [law.chi_log_odds(row, radii[j], sizes[j]) for row, j in enumerate(kept)]
    error[kept] = law.null_error
    return radii, odds, error
