"""Refuses questions that results, once shown, could have suggested."""

from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints


def _question(columns: Any, contrasts: Floats | None = None) -> Any:
    weights = None if contrasts is None else contrasts[np.argsort(columns)].tobytes()
    return tuple(np.sort(columns).tolist()), weights


class PeekGuard:
    """What an analysis has shown, and what may still be asked of it."""

    def __init__(self) -> None:
        self.shown: Ints | None = None  # the features of the latest results
        self._allowed: set[Any] = set()

    def check_query(self, prespecified: bool) -> None:
        """Refuse a new query after results."""
        if self.shown is not None and not prespecified:
            raise ValueError(
                "Results have been shown, so a new query could have been chosen by them, which "
                "cannot be accounted for. If it was planned beforehand, pass prespecified=True."
            )

    def check(self, columns: Ints, prespecified: bool, contrasts: Floats | None = None) -> None:
        """Refuse new features or contrasts after results."""
        if self.shown is None or prespecified or _question(columns, contrasts) in self._allowed:
            return
        raise ValueError(
            "Results have been shown, so these features or contrasts could have been chosen by "
            "them, which cannot be accounted for. If they were planned beforehand, pass "
            "prespecified=True."
        )

    def allow(self, columns: Any) -> None:
        """Note features that no result can have influenced."""
        self._allowed.add(_question(columns))

    def record(self, columns: Ints, contrasts: Floats | None = None) -> None:
        """Note results that are about to be shown."""
        self.shown = columns
        self._allowed |= {_question(columns, contrasts), _question(columns)}
