"""One simulated data set, and the true value of whatever a fit to it estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.checks import check_choice, listing
from selinf.simulation.projections import INVERSE_LINKS, project_mean, project_precision

_SUPPLY_TRUTH = "Have the method return the pair (fit, truth), with a true value for each row."


@dataclass(frozen=True, eq=False)
class Instance:
    """A data set and the law that it came from.

    Attributes
    ----------
    X : ndarray of shape (n, p)
    y : ndarray or None
        The response; for Cox two columns, time and event; None for a graph.
    coef : ndarray
        The coefficients that made the data; for a graph, the precision matrix.
    mean : ndarray or None
        The mean of ``y`` given ``X``; None for Cox and for a graph.
    sigma : float or None
        The errors' standard deviation, for a linear design.
    family : {"gaussian", "binomial", "poisson", "cox", "graph"}
    design : object or None
        The built-in design that made it, which knows its population.
    replicate : int or None
        Its number within a study.

    Examples
    --------
    >>> from selinf.simulation import Estimates, Linear
    >>> instance = Linear(n=50, p=5, signals=2, size=3.0)(np.random.default_rng(0))
    >>> instance.truth(Estimates([2.9, 3.1, 0.2], 0.15, selected=[0, 1, 4]))
    array([3., 3., 0.])
    """

    X: Floats = field(repr=False)
    y: Floats | None = field(repr=False)
    coef: Floats = field(repr=False)
    mean: Floats | None = field(default=None, repr=False)
    sigma: float | None = None
    family: str = "gaussian"
    design: Any = None
    replicate: int | None = None

    def truth(self, fit: Any) -> Floats:
        """Return the true value of the target of each row of ``fit``.

        It reads ``fit.selected`` and, where present, the options of `coefficients`.
        """
        names = ["target", "model", "family", "intercept", "rows"]
        options = {name: getattr(fit, name) for name in names if hasattr(fit, name)}
        return self.coefficients(fit.selected, **options)

    def coefficients(
        self,
        features: Sequence[Any],
        *,
        target: str = "partial",
        model: str = "saturated",
        family: str | None = None,
        intercept: bool = True,
        rows: Ints | None = None,
    ) -> Floats:
        """Return the true coefficients of ``features``; a zero is exactly 0.

        Parameters
        ----------
        features : sequence
            Column numbers; for a graph, pairs of them.
        target : {"partial", "full"}
            Whether the model holds ``features`` alone, or every column.
        model : {"saturated", "selected", "nonparametric"}
            The first two fit the true mean given X. The last fits the population, if rows are
            drawn from a known one by the same family, and otherwise the true mean too.
            Cox and graph targets are always the population's.
        family : str, optional
            The loss that is fitted; by default the data's own.
        intercept : bool
            Whether the model has one.
        rows : array of int, optional
            The rows that the model is fitted on, if not all.
        """
        check_choice("target", target, ["partial", "full"])
        check_choice("model", model, ["saturated", "selected", "nonparametric"])
        family = family or self.family
        tested = self._positions(features)
        if not len(tested):
            return np.zeros(0)
        given_X = family in INVERSE_LINKS and self.mean is not None
        if given_X and self.design is not None and family == self.family:
            random_rows = model == "nonparametric" and self.design.columns_seed is None
            # The rows of X cannot determine more coefficients than there are of them.
            too_wide = target == "full" and self.X.shape[1] + intercept > len(self.X)
            given_X = not (random_rows or too_wide)
        if not given_X and family != self.family:
            raise ValueError(
                f"The target of a {model} {family} fit to {self.family} data is not known. "
                + _SUPPLY_TRUTH
            )
        if family == "graph":
            values = self._edge_values(tested, target)
        else:
            columns = tested if target == "partial" else np.arange(self.X.shape[1])
            if given_X:
                values = self._given_X(columns, family, intercept, rows)
            elif self.design is None:
                raise ValueError(f"This instance's population is not known. {_SUPPLY_TRUTH}")
            else:
                values = self.design.population(self.coef, columns, intercept)
            values = values if target == "partial" else values[tested]
        return np.where(np.abs(values) <= self._rounding_error(tested), 0.0, values)

    def is_signal(self, features: Sequence[Any]) -> Bools:
        """Return whether each feature had a part in making the data."""
        tested = self._positions(features)
        if not len(tested):
            return np.zeros(0, dtype=bool)
        return np.asarray(self.coef[tuple(tested.T) if tested.ndim == 2 else tested] != 0)

    def _positions(self, features: Sequence[Any]) -> Ints:
        if not len(features):
            return np.zeros(0, dtype=int)
        p, graph = self.X.shape[1], self.family == "graph"
        tested = np.asarray(features)
        shaped = tested.dtype.kind in "iu" and tested.shape[1:] == ((2,) if graph else ())
        if not (shaped and tested.min() >= 0 and tested.max() < p):
            raise ValueError(
                f"The tested features {listing(features)} are not {'pairs of ' * graph}column "
                f"numbers from 0 to {p - 1}, so their targets are not known. {_SUPPLY_TRUTH}"
            )
        return tested

    def _given_X(self, columns: Ints, family: str, intercept: bool, rows: Ints | None) -> Floats:
        assert self.mean is not None
        used = slice(None) if rows is None else np.asarray(rows)
        return project_mean(self.X[:, columns][used], self.mean[used], family, intercept)

    def _edge_values(self, edges: Ints, target: str) -> Floats:
        values = np.asarray(self.coef[tuple(edges.T)])
        if target == "full" or np.count_nonzero(values) == np.count_nonzero(np.triu(self.coef, 1)):
            return values
        return project_precision(self.coef, edges)

    def _rounding_error(self, tested: Ints) -> Floats:
        """Return the size below which a computed coefficient is zero, in each one's own units."""
        if self.family == "graph":
            return np.asarray(1e-11 * np.sqrt(self.coef.diagonal()[tested].prod(axis=1)))
        reach = (
            np.abs(self.mean).max() if self.family == "gaussian" and self.mean is not None else 1
        )
        return np.asarray(1e-11 * reach / np.abs(self.X[:, tested]).max(axis=0))
