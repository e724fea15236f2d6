"""The change in its column that each row's effect is reported for."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats
from selinf._support.checks import check_positive, suggestion

if TYPE_CHECKING:
    from selinf.results.fit import Fit

type Per = Mapping[Any, float | str] | pd.Series | str | None


def units(fit: Fit, per: Per) -> Floats:
    """Return what multiplies each row's coefficient."""
    steps = np.ones(len(fit.selected))
    if per is None:
        return steps
    if isinstance(per, str) and per == "sd":
        return standard_units(fit)
    if not isinstance(per, Mapping | pd.Series):
        raise ValueError(f'per must be "sd", or a dict such as {{"age": 10}}, not {per!r}.')
    rows: dict[Hashable, int] = {name: row for row, name in enumerate(fit.selected)}
    # Units are written down before the selection is known, so they may name untested columns.
    known = rows.keys() | (fit._column_names or ())
    for name, step in per.items():
        if name in (fit._terms or {}) and name not in rows:
            raise ValueError(f"per names {name!r}, which is a whole term and has no single unit.")
        if name not in known:
            hint = suggestion(name, fit._column_names or fit.selected)
            raise ValueError(f"per names {name!r}, which is not a row of this fit. {hint}")
        if not (isinstance(step, str) and step == "sd"):
            step = check_positive(f"per[{name!r}]", step)
        if name in rows:
            steps[rows[name]] = standard_units(fit)[rows[name]] if step == "sd" else step
    return steps


def standard_units(fit: Fit) -> Floats:
    """Return each column's standard deviation, or 1 where it only tells two levels apart."""
    if fit._column_sd is None:
        if not fit.selected:
            return np.empty(0)
        raise ValueError(
            "This fit has no standard deviations of columns: its rows are contrasts, edges or bare "
            "estimates, or an earlier release made it. Give per as a dict of numbers."
        )
    return np.where(indicators(fit), 1.0, fit._column_sd)


def indicators(fit: Fit) -> Any:
    """Mark the rows of a factor's levels, and of columns coded 0 and 1, or 1 and 2."""
    found = np.zeros(len(fit.selected), dtype=bool)
    if fit._column_sd is not None and fit._column_mean is not None:
        # Whole numbers have this variance only if they take just the two values around their mean.
        share = fit._column_mean % 1
        found = np.isclose(fit._column_sd**2, share * (1 - share), rtol=1e-9, atol=0)
    for term in (fit._terms or {}).values():
        if term.kind == "factor":
            found[[row for row in term.columns if row >= 0]] = True
    return found
