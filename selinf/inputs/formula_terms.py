"""What each term of a formula is: a number, a factor, a basis or an interaction."""

import re
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from formulaic.parser.types import Factor, Term

from selinf._support.arrays import Floats
from selinf.inputs.dataset import ModelTerm

_GRID_POINTS = 15
_BASIS = re.compile(r"(bs|cc|cr|cs|poly)\(")
_POWER = re.compile(r"(?:I\()?\s*([^()*]+?)\s*\*\*\s*(\d+)\s*\)?")


def term_name(term: Term) -> str:
    """Name a term as the formula does, without backticks."""
    return ":".join(part.expr for part in term.factors).replace("`", "")


def describe_terms(
    spec: Any, X: Floats, frame: pd.DataFrame, sources: dict[Term, list[str]]
) -> dict[Hashable, ModelTerm]:
    """Describe the terms that have columns in X; ``sources`` has each one's variables."""
    found, start = {}, 0
    for term, _, labels in spec.structure:
        if term.degree and labels:
            found[term] = list(range(start, start + len(labels))), labels
            start += len(labels)
    powers = {term: _powers(term) for term in found}
    orders = {term: power.total() for term, power in powers.items()}
    below = {k: [term for term in found if orders[term] < k] for k in set(orders.values())}
    terms: dict[Hashable, ModelTerm] = {}
    for term, (columns, labels) in found.items():
        own, expression = powers[term], term.factors[0].expr
        margins = tuple(term_name(other) for other in below[own.total()] if powers[other] < own)
        kind, state = spec.encoder_state.get(expression, (None, {}))
        variables = sources[term]
        if len(term.factors) > 1 or margins:
            described = ModelTerm(columns, "interaction", margins)
        elif kind is Factor.Kind.CATEGORICAL:
            described = _factor(columns, labels, expression, state)
        elif len(columns) > 1 or _BASIS.match(expression):
            described = ModelTerm(columns, "basis")
            if len(variables) == 1 and frame[variables[0]].dtype.kind in "if":
                values = frame[variables[0]]
                grid = np.linspace(values.min(), values.max(), _GRID_POINTS)
                basis = _evaluated(spec, term, variables[0], grid) - X[:, columns].mean(axis=0)
                if np.isfinite(basis).all():
                    described = described._replace(variable=variables[0], grid=grid, basis=basis)
        else:
            described = ModelTerm(columns, "number")
        terms[term_name(term)] = described
    return terms


def _powers(term: Term) -> Counter[str]:
    """Count the times that each thing is multiplied in: I(x ** 2) is x's interaction with x."""
    powers = Counter[str]()
    for part in term.factors:
        power = (
            _POWER.fullmatch(part.expr) if part.expr.count("(") == part.expr.count(")") else None
        )
        base, times = power.groups() if power else (part.expr, 1)
        powers[base.replace("`", "")] += int(times)
    return powers


def _factor(columns: list[int], labels: list[str], expression: str, state: Any) -> ModelTerm:
    marks = [label[len(expression) + 1 : -1] for label in labels]
    every = [str(level) for level in state["categories"]]
    levels = [mark.removeprefix("T.") for mark in marks]
    if len(every) == len(marks) or not set(levels) < set(every):  # not in treatment coding
        return ModelTerm(columns, "factor", levels=tuple(marks))
    reference = next(level for level in every if level not in levels)
    return ModelTerm(columns, "factor", levels=tuple(levels), reference=reference)


def _evaluated(spec: Any, term: Term, variable: str, grid: Floats) -> Floats:
    with np.errstate(all="ignore"):
        part = spec.subset([term]).update(na_action="ignore")
        return np.asarray(part.get_model_matrix(pd.DataFrame({variable: grid}), context={}), float)
