"""Reads the outcome, treatment, covariates and folds that the built-in targets share."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_choice, listing
from selinf._support.seeds import entropy_from, rank_hash, stream
from selinf.adaptive.covariates import Covariates, make_coding
from selinf.adaptive.folds import Plan, make_plan, resolve_folds
from selinf.adaptive.rows import as_table, column, row_labels, take_rows
from selinf.adaptive.runner import FoldError
from selinf.inputs.binary import encode_binary
from selinf.inputs.columns import as_numbers, holds_numbers, one_column, tidy_column
from selinf.inputs.factors import tidy_frame
from selinf.inputs.notes import Notes
from selinf.inputs.rows import usable_rows
from selinf.inputs.saved_index import note_saved_index, saved_index
from selinf.inputs.spelling import Spellings


class Study(NamedTuple):
    """Clean, complete data."""

    data: Any  # the same rows, as the user gave them
    covariates: Covariates
    outcome: Hashable
    y: Floats
    binary: bool
    treatment: Hashable | None
    a: Floats  # 0 or 1; empty if there is no treatment
    seed: int  # for models that the user left unseeded
    notes: list[str]

    def treatment_in(self, train: Ints) -> Floats:
        """Return the treatment in a fold's training rows, which must hold both arms."""
        a = self.a[train]
        if a.min() == a.max():
            raise FoldError(f"its {len(a)} training rows are all in one arm of {self.treatment!r}.")
        return a


def read_study(
    data: Any,
    roles: dict[str, Hashable],
    covariates: Any,
    *,
    scheme: str,
    folds: Any,
    groups: Any,
    missing: str,
    rng: Any,
) -> tuple[Study, Plan]:
    """Check and code the data; ``roles`` names the outcome's column, and any treatment's."""
    check_choice("missing", missing, ["raise", "drop"])
    table = as_table(data)
    noted, spellings = Notes(), Spellings()
    columns = {
        role: tidy_column(one_column(column(table, name, role), f"{role} {name!r}"), spellings)
        for role, name in roles.items()
    }
    outcome, treatment = roles["outcome"], roles.get("treatment")
    if outcome == treatment:
        raise ValueError(f"Column {outcome!r} cannot be both the outcome and the treatment.")
    labelling = [groups] if np.isscalar(groups) else []
    labelling += [folds] if isinstance(folds, str) else []
    names = _covariate_names(table, covariates, list(roles.values()), labelling, noted)
    frame = tidy_frame(table[names], spellings)
    spellings.note(noted)
    folds = resolve_folds(table, folds)
    groups = None if groups is None else row_labels(table, groups, "groups")

    usable = usable_rows(frame, names, list(columns.values()), None, missing, noted)
    values = {role: named.values[usable] for role, named in columns.items()}
    if not usable.all():
        data, frame = take_rows(data, np.flatnonzero(usable)), frame[usable]
        folds = folds[usable] if isinstance(folds, pd.Series) else folds
        groups = None if groups is None else groups[usable]

    notes = noted.lines
    y, binary = _read_outcome(values["outcome"], f"The outcome {outcome!r}", notes)
    a = np.empty(0)
    if treatment is not None:
        a = _read_binary(values["treatment"], f"The binary treatment {treatment!r}", notes)
    # The rarer of the two is the one that a random fold could lack.
    binaries = ([y] if binary else []) + ([] if treatment is None else [a])
    strata = max(binaries, key=lambda values: abs(values.mean() - 0.5), default=None)

    entropy = entropy_from(rng) + rank_hash(y)
    plan = make_plan(len(y), scheme, folds, groups, stream(entropy, 0), outcome=y, strata=strata)
    coded = Covariates(frame, make_coding(frame, treatment))
    seed = int(stream(entropy, 1).integers(2**31))
    return Study(data, coded, outcome, y, binary, treatment, a, seed, notes), plan


def _covariate_names(
    table: pd.DataFrame, covariates: Any, roles: list[Hashable], labelling: list[Any], notes: Notes
) -> list[Hashable]:
    if covariates is None:
        names = [name for name in table.columns if name not in roles + labelling]
        index = saved_index(table, names)
        note_saved_index(index, notes)
        names = [name for name in names if name not in index]
    else:
        given = [covariates] if np.isscalar(covariates) else covariates
        names = list(dict.fromkeys(column(table, name, "covariates").name for name in given))
    if clashes := [name for name in names if name in roles]:
        raise ValueError(
            f"covariates must not include the outcome or the treatment: {listing(clashes)}."
        )
    if not names:
        raise ValueError("There are no covariates; at least one is needed.")
    return names


def _read_outcome(values: Any, label: str, notes: list[str]) -> tuple[Floats, bool]:
    if not holds_numbers(values):
        if (count := len(pd.unique(values))) > 2:
            raise ValueError(
                f"{label} must hold numbers or two labels, but has {count} values of type "
                f"{values.dtype}. Convert it to numbers, or recode it as 0 and 1."
            )
        return _read_binary(values, label, notes), True
    y = as_numbers(one_column(values, label))
    low, high = y.min(), y.max()
    if low == high:
        raise ValueError(f"{label} is {low:g} in every row.")
    if ((y == low) | (y == high)).all():
        return _read_binary(values, label, notes), True
    return y, False


def _read_binary(values: Any, label: str, notes: list[str]) -> Floats:
    coded, one = encode_binary(values, label)
    notes.append(f"{label} counts {one!r} as 1 ({int(coded.sum())} of {len(coded)} rows).")
    return coded
