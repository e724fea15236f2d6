"""Translates the user's names for features into column numbers."""

import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from selinf._support.checks import suggestion
from selinf.inputs.dummies import stand_ins


class Features:
    """The names of a loss's coordinates, and of the factors that span several."""

    def __init__(
        self, names: list[Hashable], factors: dict[Hashable, list[int]], set_aside: dict[int, str]
    ) -> None:
        self.names, self.factors, self.set_aside = names, factors, set_aside
        self._references = stand_ins(factors, set_aside)

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {name: number for number, name in enumerate(self.names)}

    def _columns_of(self, name: Any, argument: str) -> list[int]:
        if isinstance(name, bool | np.bool_):
            raise TypeError(f"{argument} takes names or column numbers, not a boolean mask.")
        name = tuple(name) if isinstance(name, list | np.ndarray) else name
        if not isinstance(name, Hashable):
            raise TypeError(f"{argument} takes names or column numbers, not {name!r}.")
        if name in self.factors:
            return self.factors[name]
        if name in self._numbers:
            return [self._numbers[name]]
        if isinstance(name, tuple) and name[::-1] in self._numbers:  # an edge, either way round
            return [self._numbers[name[::-1]]]
        named_by_text = isinstance(self.names[0], str)
        if named_by_text and isinstance(name, Integral) and 0 <= int(name) < len(self.names):
            return [int(name)]
        if isinstance(name, str) and (columns := self._as_in_a_formula(name)):
            return columns
        advice = suggestion(name, [*self.factors, *self.names])
        raise ValueError(f"{argument} names {name!r}, which is not a feature. {advice}")

    def _as_in_a_formula(self, name: str) -> list[int]:
        """Find a term however it is spaced, quoted or ordered, or else a variable's transforms."""
        known = {own: [j] for j, own in enumerate(self.names)} | self.factors
        terms = {_normal(own): known[own] for own in known if isinstance(own, str)}
        if (wanted := _normal(name)) in terms:
            return terms[wanted]
        call = re.compile(rf"[\w.]+\({re.escape(':'.join(wanted))}(,.*)?\)")
        found = (terms[term] for term in terms if len(term) == 1 and call.fullmatch(term[0]))
        return sorted({j for columns in found for j in columns})

    def resolve(self, names: Any, argument: str) -> list[int]:
        """Return the columns of one name or of several, in order and without repeats."""
        one = isinstance(names, str) or not isinstance(names, Iterable)
        if isinstance(names, tuple) and isinstance(self.names[0], tuple):  # an edge, or several
            one = len(names) > 0 and np.isscalar(names[0])
        listed = [names] if one else names
        return list(dict.fromkeys(j for name in listed for j in self._columns_of(name, argument)))

    def usable(self, names: Any, argument: str) -> list[int]:
        """Like ``resolve``, for features that must be in the model."""
        columns = []
        for j in self.resolve(names, argument):
            # A reference level is in the model through the levels that are compared with it.
            columns += self.factors[self._references[j]] if j in self._references else [j]
        for column in columns:
            if column in self.set_aside:
                raise ValueError(
                    f"{argument} names {self.names[column]!r}, which is collinear and was set "
                    f"aside ({self.set_aside[column]}). Leave it out."
                )
        return list(dict.fromkeys(columns))

    def variables(self) -> dict[Hashable, list[int]]:
        """Return the columns of each factor and of each other feature, in order."""
        owner = {j: name for name, columns in self.factors.items() for j in columns}
        owner |= self._references
        variables: dict[Hashable, list[int]] = {}
        for j, name in enumerate(self.names):
            variables.setdefault(owner.get(j, name), []).append(j)
        return variables

    def by_column(self, values: Any, argument: str) -> dict[int, Any]:
        """Read one value for each column or each variable, or a mapping from some names."""
        labelled = hasattr(values, "index") and hasattr(values, "items")
        if isinstance(values, Mapping) or (labelled and values.index.dtype.kind != "i"):
            return {
                j: value for name, value in values.items() for j in self.resolve([name], argument)
            }
        advice = "Give an entry for each column, or a dict."
        if not isinstance(values, Iterable):
            raise TypeError(f"{argument} cannot be {values!r}. {advice}")
        values = list(values)
        if len(values) == len(self.names):
            return dict(enumerate(values))
        variables = self.variables().values()
        if len(values) != len(variables):
            raise ValueError(
                f"{argument} has {len(values)} entries for {len(variables)} columns. {advice}"
            )
        return {j: value for columns, value in zip(variables, values, strict=True) for j in columns}


def _normal(term: str) -> tuple[str, ...]:
    return tuple(sorted(re.sub(r"[\s`]", "", term).replace('"', "'").split(":")))
