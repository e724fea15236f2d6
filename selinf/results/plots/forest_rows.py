"""What a forest plot's rows are called, and the scale on which they share an axis."""

from typing import TYPE_CHECKING

import numpy as np

from selinf._support.arrays import Floats
from selinf.results.plots.canvas import label
from selinf.results.tidy import Labels, lines_by_term, read_labels
from selinf.results.units import Per, indicators, standard_units, units

if TYPE_CHECKING:
    from selinf.results.fit import Fit

# Up to these ratios of the largest to the smallest, rows read well in their own units.
_LIKE_SDS, _LIKE_ERRORS = 2.0, 10.0


def row_scales(fit: Fit, per: Per, ratios: bool) -> tuple[Floats, Floats, str]:
    """Return each row's multiplier, the unit that its name shows, and words for the axis."""
    ones, errors = np.ones(len(fit.selected)), fit.naive_std_error.to_numpy()
    by_column = fit._column_sd is not None
    if isinstance(per, str) and per == "auto":
        # With nothing else known about the rows, their standard errors give a common scale.
        if not by_column and not ratios and _spread(errors) > _LIKE_ERRORS:
            return 1 / errors, ones, "in naive standard errors"
        per = "sd" if by_column and _spread(standard_units(fit)) > _LIKE_SDS else None
    steps = units(fit, per)
    if not isinstance(per, str) and (steps != 1).any():
        return steps, steps, "per unit, or as the row says"
    words = "per standard deviation" if isinstance(per, str) else "per unit" if by_column else ""
    if (levels := indicators(fit)).any():
        words = "between levels" if levels.all() else f"{words}, or between levels"
    return steps, steps, words


def _spread(sizes: Floats) -> float:
    sizes = sizes[sizes > 0]
    return sizes.max() / sizes.min() if len(sizes) else 1.0


def row_names(fit: Fit, steps: Floats, labels: Labels) -> list[str]:
    """Name each row, with its unit or the levels that it is compared with."""
    words, names = read_labels(labels), [""] * len(fit.selected)
    for lines in lines_by_term(fit):
        baseline = [line.labelled(words)[1] for line in lines if line.is_baseline]
        for line in lines:
            if line.row < 0:
                continue
            term, level = line.labelled(words)
            name = fit.selected[line.row]
            if (term, level) != (line.term, line.level):
                name = f"{term}: {level}" if level else term
            names[line.row] = label(name)
            if steps[line.row] != 1:
                names[line.row] += f" (per {_amount(steps[line.row])})"
            elif baseline:
                others = [f"{len(baseline) - 1} more"] if len(baseline) > 2 else baseline[1:]
                against = " and ".join(label(text, 16) for text in [baseline[0], *others])
                names[line.row] += f" (vs {against})"
    return names


def _amount(step: float) -> str:
    return f"{step:,.0f}" if 100 <= step < 1e9 else f"{step:.3g}"
