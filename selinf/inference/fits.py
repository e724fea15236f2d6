"""Puts a result together: the targets, their selective law, the naive answers and group tests."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import linalg, special

from selinf._support.arrays import Floats
from selinf.inference.model import Model
from selinf.inference.selective_laws import group_log_odds, selective_pivots
from selinf.inference.summary import describe, describe_rare
from selinf.inference.testable import lost_rows, triage
from selinf.inputs.dataset import ModelTerm
from selinf.results.fit import Fit
from selinf.results.pivot_rows import PivotRows
from selinf.targets.contrasts import read_contrasts
from selinf.targets.covariance import LARGER
from selinf.targets.estimates import Targets, shares_in


def infer(model: Model, contrasts: Any, tol: float, level: float, seed: list[int]) -> Fit:
    """Test the model's features, or some contrasts of them."""
    data = model.data
    names = [data.features.names[column] for column in model.features]
    weights = model.coefficients()
    groups = {} if contrasts is not None else _groups(model)
    if contrasts is not None:
        names, matrix = read_contrasts(contrasts, data.features, model.features)
        weights = weights @ matrix
    sigma = model.sigma if names else data.given_sigma
    every, rows, targets, reasons, widened, sides = triage(
        model, weights, sigma, by_feature=contrasts is None
    )
    own = model.features[rows] if contrasts is None else None
    pivots, given_set, held_whole = selective_pivots(
        model, targets, rows, len(names), tol, seed, own
    )
    if sides.any():
        pivots = pivots._replace(open_sides=sides[pivots.covered])
        given_set = given_set and given_set._replace(open_sides=sides[given_set.covered])
    tied = set(rows.tolist()).difference(pivots.covered.tolist())
    reasons |= dict.fromkeys(tied, "the selection is exactly tied; use a randomizer")
    used_sigma = any(query.uses_sigma for query in model.all_queries)
    if sigma is None and data.family == "gaussian" and used_sigma:
        sigma = data.sigma()
    by_column = contrasts is None and data.family != "graph"
    terms = _tested_terms(model) if by_column else {}
    return Fit(
        selected=names,
        confidence_level=level,
        sigma=data.given_sigma or sigma,
        lam=next(
            (query.outcome.lam for query in reversed(model.all_queries) if query.problem), None
        ),
        family=data.family,
        model=model.name,
        target=model.target if model.controls is None else "full",
        method=model.method,
        intercept=data.dataset.intercept,
        rows=model.rows,
        accuracy=model.verdict.accuracy,
        not_estimable={
            names[row]: reason
            for row, reason in sorted(reasons.items())
            if row not in pivots.covered
        },
        groups={name: [names[row] for row in members] for name, members in groups.items()},
        _pivots=pivots,
        _naive=_naive(model, weights, every, sigma),
        _group_tests=_group_tests(model, groups, weights, reasons, tol, seed),
        _notes=describe(model, len(names), held_whole)
        + describe_rare(
            [names[row] for row in widened], [names[row] for row in rows if sides[row]]
        ),
        _nodes=data.dataset.names if data.family == "graph" else None,
        given=model.given,
        controls=None
        if model.controls is None
        else [data.features.names[j] for j in model.controls],
        _set_pivots=given_set,
        data_notes=data.dataset.details,
        _column_sd=data.dataset.summary.sd[model.features] if by_column else None,
        _column_mean=data.dataset.summary.mean[model.features] if by_column else None,
        _column_names=data.dataset.names if by_column else None,
        _terms=terms,
        _curves=_curves(model, terms, reasons, sigma, tol, seed),
    )


def _tested_terms(model: Model) -> dict[Hashable, ModelTerm]:
    rows = {column: row for row, column in enumerate(model.features.tolist())}
    return {
        name: term._replace(columns=[rows.get(column, -1) for column in term.columns])
        for name, term in (model.data.dataset.terms or {}).items()
        if not rows.keys().isdisjoint(term.columns)
    }


def _curves(
    model: Model,
    terms: dict[Hashable, ModelTerm],
    reasons: dict[int, str],
    sigma: float | None,
    tol: float,
    seed: list[int],
) -> dict[Hashable, PivotRows]:
    """Test the height of each whole spline or polynomial along its grid."""
    curves = {}
    for name, term in terms.items():
        if term.basis is not None and min(term.columns) >= 0 and not reasons.keys() & term.columns:
            targets = model.targets(model.coefficients()[:, term.columns] @ term.basis.T, sigma)
            places = np.arange(len(targets))
            curves[name] = selective_pivots(
                model, targets, places, len(places), tol, [*seed, 2]
            ).rows
    return curves


def _naive(model: Model, weights: Floats, targets: Targets, used_sigma: float | None) -> Floats:
    """Return the estimates, standard errors and p-values of the ordinary refit."""
    if not len(targets):
        return np.empty((3, 0))
    sigma, freedom = model.plain_sigma()
    lost = lost_rows(model, weights)
    targets = model.plain_targets(weights * ~lost, targets, used_sigma)
    estimate = targets.estimate
    std_error = targets.std_error * (sigma / used_sigma if sigma and used_sigma else 1.0)
    std_error = np.where(lost | (std_error == 0), np.nan, std_error)
    score = -np.abs(estimate) / std_error
    pvalue = 2 * (special.ndtr(score) if freedom == np.inf else special.stdtr(freedom, score))
    return np.array([np.where(lost, np.nan, estimate), std_error, pvalue])


def _groups(model: Model) -> dict[Hashable, list[int]]:
    """Return the rows of the last query's groups, or else of each factor and term."""
    named = model.data.features.factors
    for query in model.all_queries:
        named = query.outcome.groups or named
    places = {column: row for row, column in enumerate(model.features.tolist())} if named else {}
    rows = {name: [places[j] for j in columns if j in places] for name, columns in named.items()}
    return {name: members for name, members in rows.items() if members}


def _own_basis(model: Model, group: Floats) -> Floats:
    """Return contrasts that span a group, and that both covariances leave uncorrelated.

    The larger variance of each then makes a joint test that ignores how a factor is coded.
    """
    if model.variance != LARGER or group.shape[1] == 1:
        return group
    fit = model.refit
    fitted = model.fitted_part(group, fit)
    pulls = fit.inverse @ fitted
    shares = shares_in(fit.expansion, fit.columns, pulls)
    return group @ linalg.eigh(shares.T @ shares, fitted.T @ pulls)[1]


def _group_tests(
    model: Model,
    groups: dict[Hashable, list[int]],
    weights: Floats,
    reasons: dict[int, str],
    tol: float,
    seed: list[int],
) -> Floats:
    """Return each group's size, statistic, p-value and Monte Carlo error."""
    table = np.full((len(groups), 4), np.nan)
    table[:, 0] = [len(members) for members in groups.values()]
    tested = ([row for row in members if row not in reasons] for members in groups.values())
    whole = {place: members for place, members in enumerate(tested) if members}
    table[list(whole), 0] = [len(members) for members in whole.values()]
    if whole:
        sets = [_own_basis(model, weights[:, members]) for members in whole.values()]
        statistic, odds, error = group_log_odds(model, sets, tol, [*seed, 1])
        pvalue = special.expit(-odds)
        table[list(whole), 1:] = np.column_stack([statistic, pvalue, pvalue * (1 - pvalue) * error])
    return table
