"""From a model's queries to the selective law of its targets."""

import functools
from typing import Any, NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.inference.likelihood import selective_mle
from selinf.inference.model import Model
from selinf.inference.rerun_terms import rerun_terms
from selinf.reference.factors import Factors, factors
from selinf.reference.residual import absorbed
from selinf.results.pivot_rows import PivotRows
from selinf.selection.record import Selection
from selinf.targets.estimates import Targets
from selinf.weights.curves import support
from selinf.weights.engines import SliceEngine, engine_for
from selinf.weights.line_law import Law, line_law
from selinf.weights.sphere_law import sphere_law
from selinf.weights.terms import Term, estimated, measure_term, within, zero

_TIE = 1e-9  # standard errors


class Weight(NamedTuple):
    """The sum of the queries' terms."""

    term: Term
    held_whole: list[Selection]  # the queries of which all that they saw is held fixed
    given_set: Term | None = None  # the same given the set, if ``term`` is given less


def log_weight(
    model: Model, targets: Targets, sigma: float | None, tol: float, features: Ints | None = None
) -> Weight:
    """Add up every query's term; ``features`` has the targets' columns, if any."""
    total, split = zero(len(targets)), model.method == "split"
    if model.residual is not None and sigma is not None:
        measure, own, start = model.residual.measure(targets, sigma, split=split)
        return Weight(estimated(engine_for(*absorbed(measure, start)[:2])), _held_whole(model, own))
    held_whole, given_set = [], None
    for query in model.queries if model.conditional else []:
        if model.methods[query] == "rerun" and query.problem is not None:
            term, *finer = rerun_terms(query, targets, model.given, features, tol)
            terms, given_set = [term], next(iter(finer), None)
        else:
            measures, holds_all = factors(query, targets, split=split)
            terms = [
                measure_term(each, propagate=model.method in ("ep", "mle")) for each in measures
            ]
            held_whole += [query] * holds_all
        total = functools.reduce(Term.plus, terms, total)
    return Weight(total, held_whole, given_set)


def _held_whole(model: Model, own: list[Factors]) -> list[Selection]:
    return [query for query, some in zip(model.queries, own, strict=True) if some.holds_all]


def _untied(term: Term) -> tuple[Term, Ints]:
    """Leave out targets that lie on the very edge of the selection, whose pivots are 0 or 1."""
    kept = np.flatnonzero(np.abs(support(term.curves)).min(axis=1) > _TIE)
    return term.part(kept), kept


class Pivots(NamedTuple):
    """The selective law of some rows of a table."""

    rows: PivotRows
    given_set: PivotRows | None
    held_whole: list[Selection]


def selective_pivots(
    model: Model,
    targets: Targets,
    places: Ints,
    size: int,
    tol: float,
    seed: list[int],
    features: Ints | None = None,
) -> Pivots:
    """Return the pivots of targets with these places among ``size`` rows; tied ones get none."""
    scale = targets.signs * targets.std_error

    def rows(law: Law | None, kept: Any = slice(None)) -> PivotRows:
        return PivotRows(size, law, places[kept], targets.estimate[kept], scale[kept])

    def along_lines(term: Term) -> PivotRows:
        term, kept = _untied(term)
        return rows(line_law(term, model.base_law, nulls[kept], tol, seed), kept)

    if len(targets) == 0:
        return Pivots(rows(None), None, [])
    if model.method == "mle":
        estimate, covariance = selective_mle(model, targets)
        std_error = np.sqrt(covariance.diagonal())
        law: Law = line_law(zero(len(targets)), model.base_law, -estimate / std_error, tol, seed)
        return Pivots(PivotRows(size, law, places, estimate, std_error), None, [])
    nulls = -np.abs(targets.estimate) / targets.std_error
    if model.residual is not None and model.on_sphere:
        residual = model.residual
        measure, own, start = residual.measure(
            targets, residual.own_sigma(), split=model.method == "split"
        )
        engine = SliceEngine(measure, residual.sphere(start))
        law = sphere_law(engine, residual.freedom, nulls, tol, seed)
        return Pivots(rows(law), None, _held_whole(model, own))
    term, held_whole, given_set = log_weight(model, targets, model.sigma, tol, features)
    return Pivots(
        along_lines(term), None if given_set is None else along_lines(given_set), held_whole
    )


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
        scale = members.signs * members.std_error
        contrasts.append(
            group @ (np.linalg.lstsq(members.correlation(), members.estimate / scale)[0] / scale)
        )
    targets = model.targets(np.column_stack(contrasts), sigma)
    radii = np.maximum(targets.estimate / np.maximum(targets.std_error, 1e-300), 2 * _TIE)
    sizes = np.array([group.shape[1] for group in groups])
    positive = within(np.column_stack([-radii, np.full(len(radii), np.inf)]))
    term, kept = _untied(log_weight(model, targets, sigma, tol).term.plus(positive))
    # A χ law is close to a normal one around its mode, which is enough to place the nodes.
    centres = np.sqrt(sizes - 1) - radii
    law = line_law(term, model.base_law, centres[kept], tol, seed, intervals=False)
    odds, error = np.full((2, len(groups)), np.nan)
    odds[kept] = [law.chi_log_odds(row, radii[j], sizes[j]) for row, j in enumerate(kept)]
    error[kept] = law.null_error
    return radii, odds, error
