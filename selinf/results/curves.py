"""Finds the spline or polynomial that the user means, or says why it has no curve."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from selinf._support.checks import listing, suggestion
from selinf.inputs.dataset import ModelTerm
from selinf.results.pivot_rows import PivotRows

if TYPE_CHECKING:
    from selinf.results.fit import Fit


def find_curve(fit: Fit, wanted: Hashable) -> tuple[ModelTerm, PivotRows]:
    """Return the term that has this name, spaces apart, or that is a function of this variable."""
    terms = fit._terms or {}
    bases = {name: term for name, term in terms.items() if term.kind == "basis"}
    if not bases:
        raise ValueError(
            "This fit has no curve. A curve needs a formula with a spline or polynomial, such as "
            '"bs(age, df=4)", whose coefficients are tested; keep= makes sure that they are.'
        )
    found = [name for name in bases if _squeezed(name) == _squeezed(wanted)]
    found = found or [name for name, term in bases.items() if term.variable == wanted]
    if not found:
        hint = suggestion(wanted, bases)
        raise ValueError(f"{wanted!r} is not a tested spline or polynomial. {hint}")
    if len(found) > 1:
        raise ValueError(f"{wanted!r} has several terms. Name one of {listing(found)}.")
    name, term = found[0], bases[found[0]]
    if fit._curves and name in fit._curves:
        return term, fit._curves[name]
    tested = [fit.selected[row] for row in term.columns if row >= 0]
    if term.basis is None:
        why = "it is not a function of one numeric column"
    elif lost := [column for column in tested if column in fit.not_estimable]:
        why = f"{lost[0]!r} is not estimable: {fit.not_estimable[lost[0]]}"
    elif len(tested) < len(term.columns):
        why = (
            f"only {len(tested)} of its {len(term.columns)} columns were selected. "
            "The group lasso selects whole terms, and keep= holds one in the model"
        )
    else:
        why = f"method={fit.method!r} gives none"
    raise ValueError(f"{name!r} has no curve, because {why}.")


def _squeezed(name: Hashable) -> str:
    return "".join(str(name).split())
