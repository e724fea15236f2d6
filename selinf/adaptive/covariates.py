"""Covariates in the form that each scikit-learn estimator needs."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import listing
from selinf.adaptive.rows import as_table, column
from selinf.inputs.factors import (
    as_factor,
    as_text,
    indicators,
    non_numeric,
    tidy_frame,
    with_columns,
)
from selinf.inputs.spelling import Spellings, identity


class Coding(NamedTuple):
    """How the covariates become numbers: the same in every fold, and for new data."""

    levels: dict[Hashable, list[Any] | None]  # for each covariate; None if it is numeric
    treatment: Hashable | None
    every_level: bool = False  # else a factor's first level is the baseline

    @property
    def terms(self) -> list[tuple[Hashable, Any]]:
        """Each coded column's covariate, and the level that it indicates or None."""
        return [
            (name, level)
            for name, levels in self.levels.items()
            for level in ([None] if levels is None else self.coded(levels))
        ]

    def coded(self, levels: list[Any]) -> list[Any]:
        """Return those of a factor's levels that get a column."""
        return levels if self.every_level else levels[1:]

    def read(self, data: Any) -> Covariates:
        """Take the covariates out of new data."""
        table = as_table(data)
        columns = {name: column(table, name, "covariates") for name in self.levels}
        numeric = [name for name, levels in self.levels.items() if not levels]
        changed = {
            name: series.array for name, series in tidy_frame(table[numeric], Spellings()).items()
        }
        for name, levels in self.levels.items():
            if levels:
                changed[name] = _with_known_labels(columns[name], levels)
        return Covariates(with_columns(table[list(columns)], changed).set_axis(table.index), self)


def make_coding(frame: pd.DataFrame, treatment: Hashable | None) -> Coding:
    """Code text and categorical columns as factors, whose levels are sorted as text."""
    levels: dict[Hashable, list[Any] | None] = dict.fromkeys(frame.columns)
    for name in non_numeric(frame):
        levels[name] = sorted(map(str, as_factor(frame[name]).categories))
    return Coding(levels, treatment)


class Covariates:
    """The covariates of some rows, as the user's columns and as a matrix."""

    def __init__(self, frame: pd.DataFrame, coding: Coding) -> None:
        self.frame = frame
        self.coding = coding

    @cached_property
    def matrix(self) -> Floats:
        rows: list[Any] = []
        for name, levels in self.coding.levels.items():
            if levels is None:
                rows.append(self.frame[name].to_numpy(np.float64, na_value=np.nan))
            else:
                rows += list(indicators(as_text(self.frame[name]), self.coding.coded(levels)))
        return np.ascontiguousarray(np.reshape(rows, (-1, len(self.frame))).T, dtype=np.float64)

    def features(self, rows: Ints | slice, by_name: bool, treatment: Any = None) -> Any:
        """Return a model's input: a copy of some rows, with the treatment, if given, last."""
        if by_name:
            frame = self.frame.iloc[rows].copy()
            if treatment is not None:
                frame[self.coding.treatment] = treatment
            return frame
        matrix = self.matrix[rows]
        if treatment is None:
            return matrix
        return np.column_stack([matrix, np.broadcast_to(treatment, len(matrix))])


def selects_by_name(model: Any) -> bool:
    """Say whether a model codes the columns itself, and so needs them as they are."""
    return any(isinstance(part, ColumnTransformer) for part in model.get_params().values())


def _with_known_labels(values: pd.Series, levels: list[str]) -> Any:
    """Return a column of new data with each label spelled as it was in training."""
    text = as_text(values)
    if set(text.categories) <= set(levels):
        return values.array
    spelled = {identity(level): level for level in levels}
    known = {a: a if a in levels else spelled.get(identity(a)) for a in text.categories}
    if unseen := [label for label, level in known.items() if level is None]:
        raise ValueError(f"Column {values.name!r} has new labels: {listing(unseen)}.")
    return np.array(list(known.values()), dtype=object)[text.codes]
