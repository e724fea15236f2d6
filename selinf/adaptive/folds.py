"""Which rows learn and which estimate: the folds, and the four schemes that use them."""

import copy
from collections.abc import Hashable
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_choice, check_count
from selinf.adaptive.rows import row_labels
from selinf.inputs.rows import check_enough_rows

SCHEMES = ["forward", "cross", "reuse", "whole"]
_RARE_ROWS = 5  # expected in each fold's subgroup
_FEWEST_FOLDS, _MOST_FOLDS = 3, 10


class Split(NamedTuple):
    """The row numbers of one fold."""

    label: Hashable
    train: Ints
    sample: Ints  # the rows estimated on


class BySize(NamedTuple):
    """Asks for as many random folds as leave enough rows in a subgroup of this share."""

    share: float

    def count_for(self, n: int, strata: Floats | None) -> int:
        """Return the number of folds, where ``strata`` marks the rarer arm or outcome."""
        rare = n if strata is None else min(strata.sum(), n - strata.sum())
        return int(np.clip(self.share * rare // _RARE_ROWS, _FEWEST_FOLDS, _MOST_FOLDS))


class Plan(NamedTuple):
    """Every fold's rows, and what the variance must know of how they were dealt."""

    scheme: str
    splits: list[Split]
    n: int
    groups: Ints | None  # a code for each row
    strata: Floats | None  # a 0/1 variable that every fold has the same share of

    @property
    def estimated(self) -> Ints:
        """The rows of each fold's sample, one fold after another."""
        return np.concatenate([split.sample for split in self.splits])

    def units(self, rows: Ints) -> Ints:
        """Return a number for each of ``rows``, which only dependent rows share."""
        return rows if self.groups is None else self.groups[rows]

    def count_units(self, rows: Ints) -> int:
        """Return how many independent rows, or groups, there are among ``rows``."""
        return int(np.count_nonzero(np.bincount(self.units(rows))))


def resolve_folds(data: Any, folds: Any) -> Any:
    """Return ``folds`` as a count, a splitter, a series of labels, `BySize` or None."""
    if isinstance(folds, Number):
        return check_count("folds", folds, least=2)
    if isinstance(folds, type):
        raise TypeError(f"folds must be an instance, such as {folds.__name__}(), not a class.")
    if folds is None or isinstance(folds, BySize) or hasattr(folds, "get_n_splits"):
        return folds
    return row_labels(data, folds, "folds")


def make_plan(
    n: int,
    scheme: str,
    folds: Any,
    groups: pd.Series | None,
    generator: np.random.Generator,
    *,
    outcome: Floats | None = None,
    strata: Floats | None = None,
) -> Plan:
    """Lay out the folds; ``folds`` comes from `resolve_folds`."""
    check_choice("scheme", scheme, SCHEMES)
    check_enough_rows(n, [])
    codes = None if groups is None else pd.factorize(groups)[0]
    if codes is not None and codes.max(initial=0) == 0:
        raise ValueError("groups has the same label in every row, which gives no variance.")
    everything = np.arange(n)
    if scheme == "whole":
        return Plan(scheme, [Split("all", everything, everything)], n, codes, None)
    if folds is None:
        raise ValueError(f"scheme={scheme!r} needs folds; only scheme='whole' does without.")

    if isinstance(folds, BySize):
        folds = folds.count_for(n, strata)
    if codes is not None or not isinstance(folds, int):
        strata = None
    if isinstance(folds, int):
        splits = _from_labels(_deal(n, folds, codes, strata, generator))
    elif isinstance(folds, pd.Series):
        splits = _from_labels(folds)
    else:
        splits = _from_splitter(folds, n, outcome, codes, generator)
    _check_separate(splits, n, codes)

    if scheme == "forward":
        splits = _look_back_only(splits, n)
    if scheme == "reuse":
        splits = [split._replace(sample=everything) for split in splits]
    return Plan(scheme, splits, n, codes, strata)


def _deal(
    n: int, count: int, groups: Ints | None, strata: Floats | None, generator: np.random.Generator
) -> Ints:
    """Shuffle the rows, or the groups, and deal them to folds 1, 2, … like cards."""
    units = n if groups is None else int(groups.max()) + 1
    if count > units:
        kind = "rows" if groups is None else "groups"
        raise ValueError(f"folds={count} is more than the {units} {kind} of data.")
    order = generator.permutation(units)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    labels = np.empty(units, dtype=int)
    # The folds take their turns in a random order, or the last would get all the left-over cases.
    labels[order] = generator.permutation(count)[np.arange(units) % count] + 1
    return labels if groups is None else labels[groups]


def _from_labels(labels: Any) -> list[Split]:
    codes, names = pd.factorize(labels, sort=True)
    if len(names) < 2:
        raise ValueError("folds must hold at least two different labels.")
    if len(names) > len(codes) / 2:
        raise ValueError(
            f"{len(names)} folds are too many for {len(codes)} rows: each needs at least 2 rows."
        )
    return [
        Split(name, np.flatnonzero(codes != code), np.flatnonzero(codes == code))
        for code, name in enumerate(names.tolist())
    ]


def _from_splitter(
    splitter: Any,
    n: int,
    outcome: Floats | None,
    groups: Ints | None,
    generator: np.random.Generator,
) -> list[Split]:
    splitter = copy.deepcopy(splitter)  # Splitting advances a RandomState that it may hold.
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = int(generator.integers(2**31))
    try:
        pairs = list(splitter.split(np.empty((n, 1)), outcome, groups))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"folds: {type(splitter).__name__} could not split the rows ({error}). A splitter "
            "sees only groups= and the outcome, if any; to split on anything else, pass labels."
        ) from error
    if any(np.max(rows, initial=0) >= n for pair in pairs for rows in pair):
        raise ValueError(
            f"folds: {type(splitter).__name__} names rows beyond the {n} in use. If rows were "
            "dropped for missing values, pass labels."
        )
    return [
        Split(label, np.sort(train), np.sort(test)) for label, (train, test) in enumerate(pairs, 1)
    ]


def _check_separate(splits: list[Split], n: int, groups: Ints | None) -> None:
    """Refuse folds that would make rows, or groups, count twice."""
    units = np.arange(n) if groups is None else groups
    kind = "row" if groups is None else "group"
    taken = np.zeros(n, dtype=bool)
    for label, train, sample in splits:
        if not (len(train) and len(sample)):
            raise ValueError(f"Fold {label!r} has no rows to train on, or none to estimate on.")
        held_out = np.zeros(n, dtype=bool)
        held_out[units[sample]] = True
        if held_out[units[train]].any():
            raise ValueError(f"Fold {label!r} shares a {kind} with its own training rows.")
        if (held_out & taken).any():
            raise ValueError(
                f"Fold {label!r} shares a {kind} with an earlier fold. Folds must not overlap, "
                "so repeated or resampled splits cannot be used."
            )
        taken |= held_out


def _look_back_only(splits: list[Split], n: int) -> list[Split]:
    """Hide the later folds from each fold's training, and leave the first fifth to train only."""
    position = np.full(n, -1)
    for index, split in enumerate(splits):
        position[split.sample] = index
    # A splitter may itself set rows aside for training, as TimeSeriesSplit does.
    first = 0 if position.min() < 0 else max(1, round(len(splits) / 5))
    return [
        split._replace(train=split.train[position[split.train] < index])
        for index, split in enumerate(splits)
        if index >= first
    ]
