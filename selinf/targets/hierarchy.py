"""Completes a selection to a model of whole terms."""

import numpy as np

from selinf._support.arrays import Ints
from selinf.inputs.dataset import Dataset


def whole_terms(dataset: Dataset, selected: list[int]) -> Ints:
    """Add the main effects of each selected interaction, and the rest of each spline or polynomial.

    This is a function of the selected set, so it needs no adjustment.
    """
    terms, chosen, added = dataset.terms or {}, set(selected), set[int]()
    for term in terms.values():
        if not chosen.isdisjoint(term.columns):
            added.update(term.columns if term.kind == "basis" else ())
            added.update(j for margin in term.margins for j in terms[margin].columns)
    added -= chosen | dataset.set_aside.keys()
    columns = [*selected, *sorted(added)]
    return np.array(sorted(columns) if selected == sorted(selected) else columns, dtype=np.int64)
