"""A factor that came already coded with all its levels, as pandas.get_dummies does by default."""

from collections.abc import Hashable

import numpy as np

from selinf.inputs.dataset import ModelTerm
from selinf.inputs.factors import Coded
from selinf.losses.design import ColumnSummary

REFERENCE = "the reference level of a full set of dummies"
_TOLERANCE = 1e-9


def regroup_dummies(
    coded: Coded, summary: ColumnSummary, intercept: bool
) -> tuple[Coded, list[int]]:
    """Make a factor of each full set of named dummies, and return the columns of first levels."""
    if not isinstance(coded.names[0], str) or not (sets := _full_sets(coded, summary)):
        return coded, []
    names, factors, references = coded.names, dict(coded.factors), list[int]()
    terms = dict(coded.terms or {name: ModelTerm([j], "number") for j, name in enumerate(names)})
    # A column is left alone if it is part of a term, or if another term is built on it.
    free = {term.columns[0] for term in terms.values() if term.kind == "number"}
    free -= {j for term in terms.values() for part in term.margins for j in terms[part].columns}
    for columns in sets:
        labels = [str(names[j]) for j in columns]
        stem = _stem(labels)
        if not free.issuperset(columns) or not (stem or len(columns) > 2):
            continue  # two with unrelated names count as copies
        levels = tuple(label[len(stem) + 1 :] if stem else label for label in labels)
        name: Hashable = stem if stem and stem not in terms else "/".join(labels)
        # Without an intercept, the first factor keeps all its levels to stand in for one.
        first = int(intercept or bool(factors))
        references += columns[:first]
        factors[name] = columns[first:]
        terms = {key: term for key, term in terms.items() if term.columns[0] not in columns}
        reference = levels[0] if first else None
        terms[name] = ModelTerm(factors[name], "factor", levels=levels[first:], reference=reference)
    if factors == coded.factors:
        return coded, []
    terms = dict(sorted(terms.items(), key=lambda item: item[1].columns))
    return Coded(coded.X, names, factors, terms), references


def _stem(labels: list[str]) -> str:
    """Return what precedes the last underscore that all labels share."""
    stem = labels[0].rpartition("_")[0]
    while stem and not all(label.startswith(f"{stem}_") for label in labels):
        stem = stem.rpartition("_")[0]
    return stem


def _full_sets(coded: Coded, summary: ColumnSummary) -> list[list[int]]:
    """Find runs of 0/1 columns with one 1 in each row, reading only those whose summary fits."""
    mean, sd, fingerprint = summary
    binary = np.abs(sd**2 - mean * (1 - mean)) < _TOLERANCE
    if np.count_nonzero(binary) < 2:
        return []
    # Any other column counts as 2, so that no run crosses it.
    total = np.append(0, np.where(binary, mean, 2).cumsum())
    prints = np.append(0, np.where(binary, fingerprint, 0).cumsum())
    starts = np.flatnonzero(binary & (sd > 0))
    ends = np.minimum(np.searchsorted(total, total[starts] + 1 - _TOLERANCE), len(mean))
    gaps = np.abs(total[ends] - total[starts] - 1) + np.abs(prints[ends] - prints[starts])
    sets: list[list[int]] = []
    for start, end in zip(starts[gaps < _TOLERANCE], ends[gaps < _TOLERANCE], strict=True):
        if sets and start <= sets[-1][-1]:
            continue
        entries = coded.X[:, start:end]
        if (entries.sum(axis=1) == 1).all() and ((entries != 0).sum(axis=1) == 1).all():
            sets.append([j for j in range(start, end) if sd[j] > 0])
    return sets


def stand_ins(factors: dict[Hashable, list[int]], set_aside: dict[int, str]) -> dict[int, Hashable]:
    """Return, for each reference level's column, the factor whose columns follow it."""
    return {
        j: min((name for name in factors if factors[name][0] > j), key=factors.__getitem__)
        for j, reason in set_aside.items()
        if reason == REFERENCE
    }
