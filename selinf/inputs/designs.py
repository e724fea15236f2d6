"""The study's design: clusters, fixed effects, strata, delayed entry and exposure."""

from typing import Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import listing
from selinf.inputs.columns import Column, as_numbers, split_columns
from selinf.inputs.notes import Notes, count_of
from selinf.inputs.tables import is_table, to_pandas

FEWEST_CLUSTERS = 5
_HOMES = {
    "absorb": ("gaussian", "least squares", "Put the factor among the predictors and in keep="),
    "strata": ("cox", 'family="cox"', "For fixed effects in least squares, use absorb="),
    "entry": ("cox", 'family="cox"', "Leave it out"),
    "exposure": ("poisson", 'family="poisson"', "For a treatment's effect, use selinf.effect"),
}
# The most sets of labels that each option takes. Several strata are crossed.
_MOST_SETS = {"cluster": 1, "absorb": 2, "strata": np.inf}


def design_roles(family: str, **options: Any) -> dict[str, Any]:
    """Return the options that were given, with several sets of labels as "absorb[0]" and so on."""
    roles = {}
    for option, value in options.items():
        if value is None:
            continue
        if option in _HOMES and family != _HOMES[option][0]:
            _, home, advice = _HOMES[option]
            here = "a graph" if family == "graph" else f"the {family} family"
            raise ValueError(f"{option} belongs to {home} alone, not to {here}. {advice}.")
        sets = _label_sets(value, option) if option in _MOST_SETS else [value]
        if len(sets) > (most := _MOST_SETS.get(option, 1)):
            raise ValueError(
                f"{option} takes at most {count_of(int(most), 'set')} of labels, not {len(sets)}."
            )
        for number, labels in enumerate(sets):
            roles[option if len(sets) == 1 else f"{option}[{number}]"] = labels
    return roles


def is_labels(role: str) -> bool:
    """Tell whether a role's values only say which rows go together."""
    return role.partition("[")[0] in _MOST_SETS


def _label_sets(value: Any, option: str) -> list[Any]:
    if isinstance(value, list | tuple):
        # Labels for the rows are at least three scalars, of which some repeat or there are many.
        names = all(isinstance(part, str) for part in value) and len(set(value)) == len(value) < 5
        if len(value) < 3 or names or any(np.ndim(part) for part in value[:2]):
            return list(value)
    elif len(getattr(value, "shape", ())) == 2:
        if is_table(value):
            return [series for _, series in to_pandas(value, option).items()]
        return split_columns(value, option)
    return [value]


def read_design(columns: dict[str, Column], y: Floats | None, notes: Notes) -> dict[str, Any]:
    """Return a Dataset's fields for the design, given complete columns."""
    sets = {
        option: [column for role, column in columns.items() if role.partition("[")[0] == option]
        for option in _MOST_SETS
    }
    fields: dict[str, Any] = {"absorb": tuple(map(_fixed_effects, sets["absorb"]))}
    if sets["cluster"]:
        fields["cluster"] = _clusters(*sets["cluster"])
    if y is not None and sets["strata"]:
        fields["strata"] = _strata(sets["strata"], y[:, 1], notes)
    if y is not None and "entry" in columns:
        fields["entry"] = _entry(columns["entry"], y[:, 0])
    return fields


def _coded(column: Column) -> tuple[Ints, list[Any]]:
    if column.values.dtype.kind == "f" and np.abs(column.values).max() > 2**53:
        raise ValueError(
            f"{column.label} holds identifiers too long to tell apart as floats. Read it as text."
        )
    codes, labels = pd.factorize(column.values, sort=True)
    return codes.astype(np.int64, copy=False), labels.tolist()


def _clusters(column: Column) -> Ints:
    codes, labels = _coded(column)
    if len(labels) < FEWEST_CLUSTERS:
        raise ValueError(
            f"{column.label} has only {count_of(len(labels), 'cluster')} ({listing(labels)}), too "
            f"few to estimate a variance from: at least {FEWEST_CLUSTERS} are needed, and 40 are "
            "better. With so few groups, adjust for them as a factor, in keep=."
        )
    return codes


def _fixed_effects(column: Column) -> Ints:
    codes, labels = _coded(column)
    if len(labels) == len(codes):
        raise ValueError(
            f"{column.label} has a different label in every row, so its fixed effects would leave "
            "nothing to explain. Name a column whose labels repeat."
        )
    return codes


def _strata(columns: list[Column], event: Floats, notes: Notes) -> Ints:
    codes, labels = _coded(columns[0])
    for column in columns[1:]:
        inner, names = _coded(column)
        pairs, codes = np.unique(codes * len(names) + inner, return_inverse=True)
        labels = [(labels[pair // len(names)], names[pair % len(names)]) for pair in pairs]
    if len(labels) == len(codes):
        raise ValueError(
            "strata has a different label in every row, so no two rows can be compared. Name a "
            "column whose labels repeat."
        )
    idle = np.bincount(codes, event) == 0
    if idle.any():
        empty = [str(labels[k]) for k in np.flatnonzero(idle)]
        notes.add(
            f"No events in {len(empty)} of {len(labels)} strata ({listing(empty, 5)}), so "
            f"{count_of(idle[codes].sum())} add nothing to the fit.",
            strata_without_events=empty,
        )
    return codes


def _entry(column: Column, time: Floats) -> Floats:
    entry = as_numbers(column, "Give it on the scale of y's time.")
    if not np.isfinite(entry).all():
        raise ValueError(f"{column.label} has infinite values. Correct or drop those rows.")
    late = np.flatnonzero(entry >= time)
    if len(late):
        raise ValueError(
            f"{column.label} is at or after the exit time in {count_of(len(late))}, such as entry "
            f"{entry[late[0]]:g} with exit {time[late[0]]:g}. A row is at risk after its entry and "
            "up to its exit, both on the same clock. Correct or drop those rows."
        )
    return entry
