"""From whatever the caller holds to a Dataset."""

from typing import Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats
from selinf._support.checks import check_choice, check_flag, listing
from selinf._support.errors import PerfectFitError
from selinf.inputs.arguments import gather
from selinf.inputs.columns import Column, as_numbers, holds_numbers
from selinf.inputs.dataset import Dataset
from selinf.inputs.designs import design_roles, read_design
from selinf.inputs.dummies import REFERENCE, regroup_dummies
from selinf.inputs.factors import Coded, code_frame
from selinf.inputs.given import as_given
from selinf.inputs.matrices import take_rows
from selinf.inputs.notes import Notes
from selinf.inputs.offsets import read_offset
from selinf.inputs.redundancy import describe_redundant, find_column, find_redundant
from selinf.inputs.response import read_response
from selinf.inputs.rows import check_enough_rows, is_complete, read_weights, usable_rows
from selinf.losses.design import ColumnSummary, summarize_columns

FAMILIES = ("gaussian", "binomial", "poisson", "cox", "graph", "custom")


def read_dataset(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    family: str = "gaussian",
    intercept: bool = True,
    sample_weight: Any = None,
    offset: Any = None,
    missing: str = "raise",
    cluster: Any = None,
    absorb: Any = None,
    strata: Any = None,
    entry: Any = None,
    exposure: Any = None,
) -> Dataset:
    """Check and convert the data arguments, leaving the caller's objects unchanged.

    docs/inputs.md lists the accepted forms and the errors.

    >>> table = {"y": [1, 4, 2, 3], "dose": [1, 2, 3, 5], "arm": ["a", "b", "b", "a"]}
    >>> dataset = read_dataset("y ~ .", data=table)
    >>> dataset.names, dataset.factors
    (['dose', 'arm[T.b]'], {'arm': [1]})
    """
    check_choice("family", family, FAMILIES)
    check_choice("missing", missing, ("raise", "drop"))
    check_flag("intercept", intercept)
    roles = design_roles(
        family, cluster=cluster, absorb=absorb, strata=strata, entry=entry, exposure=exposure
    )
    original, notes = X, Notes()
    X, names, model, columns, table = gather(
        X, y, data, family, notes, sample_weight=sample_weight, offset=offset, **roles
    )
    implied = family in ("cox", "graph") or any(role.startswith("absorb") for role in roles)
    intercept = implied or bool(intercept and (not model or model.intercept))
    check_enough_rows(X.shape[0], [])
    weights = read_weights(columns.get("sample_weight"))

    # A clean matrix is passed over once: a finite summary vouches for every entry.
    summary, rows = None, None
    clean = all(map(is_complete, columns.values())) and (weights is None or weights.all())
    if clean and not isinstance(X, pd.DataFrame):
        summary = _summarize(X, weights)
    if summary is None or not np.isfinite(summary.sd).all():
        rows = usable_rows(X, names, list(columns.values()), weights, missing, notes)
        X, summary = take_rows(X, rows), None
        columns = {role: Column(label, values[rows]) for role, (label, values) in columns.items()}
        weights = None if weights is None else weights[rows]

    responses = [columns[role] for role in ("y", "time", "event") if role in columns]
    if model:
        from selinf.inputs.formulas import code_terms, response_columns

        responses += response_columns(model, X)
        coded = code_terms(model.terms, X, intercept)
    else:
        coded = code_frame(X, intercept) if isinstance(X, pd.DataFrame) else Coded(X, names, {})
    y, coding = read_response(responses, family)
    offset = read_offset(columns, family, y, notes)
    if summary is None:
        summary = _summarize(coded.X, weights)
    _check_magnitudes(coded, summary, y=y, sample_weight=weights, offset=offset)
    if y is not None:
        _refuse_response_in_X(coded, summary, weights, _disguises(y, responses, family))
    notes.lines += coding
    coded, set_aside = _set_aside(coded, summary, intercept, family, notes)
    design = read_design(columns, y, notes) if roles else {}
    return Dataset(
        X=coded.X,
        y=y,
        names=coded.names,
        factors=coded.factors,
        weights=weights,
        offset=offset,
        summary=summary,
        set_aside=set_aside,
        notes=notes.lines,
        intercept=intercept,
        terms=coded.terms,
        given=as_given(original, names, table, rows, coded, set_aside),
        details=notes.details,
        **design,
    )


def _summarize(X: Any, weights: Floats | None) -> ColumnSummary:
    with np.errstate(all="ignore"):
        return summarize_columns(X, weights)


def _check_magnitudes(coded: Coded, summary: ColumnSummary, **vectors: Floats | None) -> None:
    for name, values in vectors.items():
        # Text such as "inf" shows only once it has been read as a number.
        if values is not None and not np.abs(values).max() < 1e150:
            raise ValueError(f"{name} has infinite or huge values. Correct or rescale them.")
    if 0 < summary.sd.min() <= summary.sd.max() < np.inf:
        return
    extreme = ~np.isfinite(summary.sd) | ((summary.sd == 0) & (summary.fingerprint != 0))
    if extreme.any():
        names = listing(coded.names[j] for j in np.flatnonzero(extreme))
        raise ValueError(f"X's columns {names} are too large or small to square. Rescale them.")


def _disguises(y: Floats, responses: list[Column], family: str) -> list[Floats]:
    """Return the forms in which the response would show if it had been left among the columns."""
    if family == "binomial":
        raw = responses[0]
        return [y, 1 - y, *([as_numbers(raw)] if holds_numbers(raw.values) else [])]
    if family == "gaussian":
        return [y]
    return [values for values in np.atleast_2d(y.T) if values.min() < values.max()]


def _refuse_response_in_X(
    coded: Coded, summary: ColumnSummary, weights: Floats | None, forms: list[Floats]
) -> None:
    for values in forms:
        j = find_column(coded.X, summary.mean, weights, values)
        if j is not None:
            raise PerfectFitError(
                f"X's column {coded.names[j]!r} is a copy of the response y. "
                "Drop it from the predictors."
            )


def _set_aside(
    coded: Coded, summary: ColumnSummary, intercept: bool, family: str, notes: Notes
) -> tuple[Coded, dict[int, str]]:
    references: list[int] = []
    if family != "graph":
        coded, references = regroup_dummies(coded, summary, intercept)
    reasons = find_redundant(coded.X, coded.names, summary, intercept, references)
    if family == "graph" and reasons:
        listed = describe_redundant(reasons, coded.names)
        raise ValueError(f"A graph cannot have constant or copied columns. Drop {listed} from X.")
    if len(reasons) == len(coded.names):
        raise ValueError(
            f"Every predictor is constant, so there is nothing to select: {listing(coded.names)}."
        )
    if references:
        levels = [coded.names[j] for j in references]
        notes.add(
            "A full set of dummies is read as a factor, whose other levels are compared with the "
            f"first: {listing(levels, 5)}.",
            reference_levels=levels,
        )
    if reasons:
        notes.add(
            f"Set aside, never selected: {describe_redundant(reasons, coded.names)}.",
            set_aside={coded.names[j]: reason for j, reason in reasons.items()},
        )
    return coded, dict(sorted((reasons | dict.fromkeys(references, REFERENCE)).items()))
