"""Draws from a reference measure, and tests of any statistic."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats
from selinf._support.errors import ConvergenceError
from selinf._support.progress import LateBar
from selinf._support.report import Report
from selinf._support.seeds import stream
from selinf._support.storage import Stored
from selinf.samplers.diagnostics import effective_size_and_r_hat

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WORST_R_HAT = 1.1


class Responses(NamedTuple):
    """Each draw's y, made on demand: ``centre + directions @ amounts``, plus any free part."""

    X: Any
    y: Floats
    weights: Floats
    centre: Floats
    directions: Floats
    amounts: Floats
    # The basis that the free part is orthogonal to, its spread by draw, and whether that is a norm.
    free: tuple[Floats, Floats, bool] | None
    seed: list[int]

    def blocks(self) -> Iterator[Floats]:
        """Yield the responses in order, a few megabytes at a time."""
        n, rng = len(self.centre), stream([*self.seed, 1])
        amounts = self.amounts.reshape(self.amounts.shape[0] * self.amounts.shape[1], -1)
        step = 2**19 // n + 1
        for start in range(0, len(amounts), step):
            block = self.centre + amounts[start : start + step] @ self.directions.T
            if self.free is not None and self.free[0].shape[1] < n:
                fixed, spread, is_norm = self.free
                free = rng.standard_normal(block.shape)
                free -= free @ fixed @ fixed.T
                if is_norm:
                    free /= np.linalg.norm(free, axis=1, keepdims=True)
                block += free * spread.reshape(-1, 1)[start : start + step] / np.sqrt(self.weights)
            yield block


class MonteCarloPValue(float):
    """A p-value that is counted from draws: a float that also has its ``mc_error``.

    Examples
    --------
    >>> import selinf
    >>> pvalue = selinf.MonteCarloPValue(0.04, 0.002)
    >>> pvalue < 0.05, pvalue.mc_error
    (True, 0.002)
    """

    mc_error: float

    def __new__(cls, pvalue: float, mc_error: float = 0.0) -> MonteCarloPValue:
        """Attach the Monte Carlo standard deviation."""
        self = super().__new__(cls, pvalue)
        self.mc_error = mc_error
        return self

    def __repr__(self) -> str:
        return f"{self:.4g} (Monte Carlo error {self.mc_error:.2g})"


@dataclass(eq=False, repr=False)
class Draws(Stored, Report):
    """Joint draws of the data and of each query's solution; arrays start with (chain, draw).

    Attributes
    ----------
    target : ndarray
        The tested feature's estimate, which is all of the data that moves in the saturated model.
        Under ``null_features`` it is ``response``.
    coef, subgradient : list of ndarray
        For each query, as in `Query`.
    response : ndarray
        Whole responses. For least squares with normal errors.
    feature, value, observed
        The tested feature, its value under the null, and its observed estimate. None under
        ``null_features``.
    diagnostics : DataFrame
        The bulk effective sample size ``ess`` and the rank ``r_hat`` of each free coordinate. They
        are attributes too.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> analysis = selinf.Analysis(X, X[:, 3] + rng.normal(size=100), sigma=1.0)
    >>> query = analysis.select(selinf.Lasso(lam=0.5))
    >>> draws = analysis.sample(3, value=1.0, draws=1000, chains=2)
    >>> draws.target.shape, draws.coef[0].shape, draws.subgradient[0].shape
    ((2, 1000), (2, 1000, 1), (2, 1000, 4))
    """

    feature: Hashable | None
    value: float | None
    observed: float | None
    coef: list[Floats]
    subgradient: list[Floats]
    _target: Floats | None
    _names: list[tuple[list[Hashable], list[Hashable]]]
    _responses: Responses | None

    @property
    def target(self) -> Floats:
        return self.response if self._target is None else self._target

    @cached_property
    def response(self) -> Floats:
        responses = self._whole_data()
        return np.vstack(list(responses.blocks())).reshape(*responses.amounts.shape[:2], -1)

    def _whole_data(self) -> Responses:
        if self._responses is None:
            raise ValueError(
                "Whole responses are drawn only for least squares with normal errors. "
                "Use draws.target."
            )
        return self._responses

    def free_coordinates(self) -> dict[str, Floats]:
        """Return the draws, by name, of each coordinate that is not held fixed."""
        found = {} if self._target is None else {"target": self._target}
        for number, names in enumerate(self._names):
            for kind, labels in zip(("coef", "subgradient"), names, strict=True):
                values = getattr(self, kind)[number]
                if values.strides[1] == 0:
                    continue
                sizes = np.abs(values[:, :100]).max(axis=(0, 1), initial=0.0)
                for place in np.flatnonzero(np.ptp(values, axis=(0, 1)) > 1e-9 * sizes):
                    name = f"{kind}[{number}]: {labels[place]}"
                    found[f"{name} ({place})" if name in found else name] = values[..., place]
        return found

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        free = self.free_coordinates()
        found = effective_size_and_r_hat(np.stack(list(free.values()), -1)) if free else ([], [])
        return pd.DataFrame(dict(zip(["ess", "r_hat"], found, strict=True)), list(free))

    @property
    def ess(self) -> pd.Series:
        return self.diagnostics["ess"]

    @property
    def r_hat(self) -> pd.Series:
        return self.diagnostics["r_hat"]

    def pvalue(self, statistic: Callable[[Any, Floats], float]) -> MonteCarloPValue:
        """Return the chance under the null of a ``statistic(X, y)`` at least as large as observed.

        X is the numeric matrix of all columns, in the user's units, and y an array. It needs whole
        responses.
        """
        responses = self._whole_data()
        X, y = responses.X, responses.y
        if isinstance(X, np.ndarray):
            X = X.view()
            X.flags.writeable = False
        observed, shape = float(statistic(X, np.array(y))), responses.amounts.shape[:2]
        found = []
        with LateBar("statistic", shape[0] * shape[1]) as bar:
            for block in responses.blocks():
                for response in block:
                    found.append(float(statistic(X, response)))
                    bar.update(1)
        values = np.reshape(found, (*shape, 1))
        if np.isnan(observed) or np.isnan(values).any():
            raise ValueError("statistic returned NaN. It must give a number for any response.")
        # A statistic that the conditioning holds fixed differs only by rounding.
        beyond = (values >= observed) | np.isclose(values, observed, rtol=1e-10, atol=0)
        pvalue = (1 + np.count_nonzero(beyond)) / (1 + beyond.size)
        if np.allclose(values, values[0, 0], rtol=1e-10, atol=0):
            return MonteCarloPValue(pvalue, 0.0)
        size, r_hat = effective_size_and_r_hat(values)
        if r_hat[0] > _WORST_R_HAT:
            raise ConvergenceError(
                f"The chains disagree on this statistic (R-hat {r_hat[0]:.2f}). Ask for more draws."
            )
        if beyond.any() and not beyond.all():
            size = effective_size_and_r_hat(beyond.astype(float))[0]
        return MonteCarloPValue(
            pvalue, float(np.sqrt(max(pvalue * (1 - pvalue), 1 / size[0]) / size[0]))
        )

    def plot(self, coordinate: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw each chain's trace of one of ``free_coordinates``, by default the first."""
        from selinf.results.plots.traces import plot_traces

        return plot_traces(self, coordinate, ax)

    def _report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        null = "the null model" if self.feature is None else f"{self.feature!r} = {self.value:g}"
        notes = ["The free coordinates with the smallest effective sample sizes:"]
        return (
            f"Draws from the reference measure, under {null}",
            notes,
            [self.diagnostics.nsmallest(10, "ess")],
        )
