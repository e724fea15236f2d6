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
from selinf.inputs.factors import as_factor, non_numeric, unbox_numbers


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
            for level in ([None] if levels is None else levels[0 if self.every_level else 1 :])
        ]

    def read(self, data: Any) -> Covariates:
        """Take the covariates out of new data."""
        table = as_table(data)
        for name, levels in self.levels.items():
            values = column(table, name, "covariates")
            if levels and (unseen := set(_as_text(values)) - set(levels)):
                raise ValueError(f"Column {name!r} has new labels: {listing(sorted(unseen))}.")
        return Covariates(unbox_numbers(table[list(self.levels)]), self)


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
        factors = [name for name, levels in self.coding.levels.items() if levels]
        texts = {name: _as_text(self.frame[name]) for name in factors}
        terms = self.coding.terms
        matrix = np.empty((len(self.frame), len(terms)))
        for index, (name, level) in enumerate(terms):
            matrix[:, index] = self.frame[name] if level is None else texts[name] == level
        return matrix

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


def _as_text(values: pd.Series) -> pd.Categorical:
    codes, labels = pd.factorize(values, use_na_sentinel=False)
    return pd.Categorical([str(label) for label in labels])[codes]
