"""The table for a paper: a row for each term and level."""

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.checks import named
from selinf.inputs.dataset import ModelTerm
from selinf.results.text_frame import TextFrame
from selinf.results.units import Per, indicators, units

if TYPE_CHECKING:
    from selinf.results.fit import Fit

type Labels = Mapping[Any, str] | pd.Series | None

_REFERENCE, _POOLED = "reference", "pooled with the reference"


class Line(NamedTuple):
    """A row of the table."""

    term: Hashable
    level: str
    row: int  # of the fit, or −1
    note: str = ""

    @property
    def is_baseline(self) -> bool:
        return self.note in (_REFERENCE, _POOLED)

    def labelled(self, labels: Mapping[Any, str]) -> tuple[Hashable, str]:
        """Return the term and the level in the user's words."""
        term = labels.get(self.term, self.term)
        if isinstance(term, tuple):
            term = " – ".join(str(labels.get(node, node)) for node in term)
        return term, labels.get((self.term, self.level), self.level)


def read_labels(labels: Labels) -> dict[Any, str]:
    """Return labels as a dict of text."""
    if labels is not None and not isinstance(labels, Mapping | pd.Series):
        raise TypeError(f"labels must be a dict from terms to text, not {type(labels).__name__}.")
    texts = {} if labels is None else {key: str(text) for key, text in labels.items()}
    # Levels are text here, though the user's may be numbers.
    pairs = (key for key in texts if isinstance(key, tuple) and len(key) == 2)
    return texts | {(term, str(level)): texts[term, level] for term, level in pairs}


def lines_by_term(fit: Fit) -> Iterator[list[Line]]:
    """Yield the lines of each tested term, in the order of the fit's rows."""
    terms = fit._terms or {}
    owners = {row: name for name, term in terms.items() for row in term.columns}
    done = set()
    for row, name in enumerate(fit.selected):
        if row not in owners:
            yield [Line(name, "", row)]
        elif owners[row] not in done:
            done.add(owners[row])
            yield _lines(fit, owners[row], terms[owners[row]])


def _lines(fit: Fit, name: Hashable, term: ModelTerm) -> list[Line]:
    if not term.levels:
        return [
            Line(name, _suffix(fit.selected[row], name), row) for row in term.columns if row >= 0
        ]
    # A full target's model, and one with controls, may hold levels that are not tested.
    if fit.target != "partial" or fit.controls is not None:
        absent = "not tested"
    else:
        absent = "not in the model" if term.reference is None else _POOLED
    first = [] if term.reference is None else [Line(name, term.reference, -1, _REFERENCE)]
    return first + [
        Line(name, level, row, absent if row < 0 else "")
        for level, row in zip(term.levels, term.columns, strict=True)
    ]


def _suffix(column: Hashable, term: Hashable) -> str:
    """Return what a column's name adds to its term's: "2" for "bs(age)[2]"."""
    column, term = str(column), str(term)
    if column.startswith(f"{term}[") and column.endswith("]"):
        return column[len(term) + 1 : -1]
    return "" if column == term else column


def tidy(fit: Fit, level: float | None, per: Per, labels: Labels, ratios: bool) -> TextFrame:
    """See ``Fit.tidy``."""
    words, effects = read_labels(labels), fit._effects(level, per, ratios)
    joint = {
        frozenset(members): (name, pvalue)
        for (name, members), pvalue in zip(fit.groups.items(), fit.group_table.pvalue, strict=True)
        if len(members) > 1
    }
    lines: list[Line] = []
    pvalues = {}
    for term in lines_by_term(fit):
        members = frozenset(fit.selected[line.row] for line in term if line.row >= 0)
        if members in joint:
            pvalues[len(lines)] = joint.pop(members)[1]
        lines += term
    for name, pvalue in joint.values():
        pvalues[len(lines)] = pvalue
        lines.append(Line(name, "", -1, f"joint test of {named(fit.groups[name])}"))

    if per is not None:
        steps = units(fit, per)
        effects.insert(0, "per", np.where(indicators(fit) & (steps == 1), np.nan, steps))
    table = effects.reset_index(drop=True).reindex([line.row for line in lines])
    table = table.reset_index(drop=True)
    estimate = table.columns[-4]
    table[estimate] = np.where([line.is_baseline for line in lines], float(ratios), table[estimate])
    table["joint_pvalue"] = pd.Series(pvalues, dtype=float)
    reasons = [fit.not_estimable.get(name) for name in fit.selected] + [None]
    table["note"] = [
        f"not estimable: {why}" if (why := reasons[line.row]) else line.note for line in lines
    ]
    names = [line.labelled(words) for line in lines]
    return TextFrame(table.set_axis(pd.MultiIndex.from_tuples(names, names=["term", "level"])))
