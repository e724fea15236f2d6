"""The columns and coefficients that all regression designs share."""

from dataclasses import dataclass

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_choice, check_count, check_finite, check_positive
from selinf.simulation.random_arrays import draw_rows


def check_share(name: str, value: float) -> None:
    """Refuse anything but a number from 0 up to, and not including, 1."""
    if check_positive(name, value, zero=True) >= 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class Regression:
    """The law of X and of the coefficients. `Linear` documents the fields."""

    n: int
    p: int
    signals: int = 0
    size: float = 1.0
    places: str = "first"
    signs: str = "same"
    correlation: float = 0.0
    structure: str = "ar1"
    scaling: str = "variance"
    columns_seed: int | None = None

    def __post_init__(self) -> None:
        check_count("n", self.n, least=2)
        if check_count("signals", self.signals, least=0) > check_count("p", self.p):
            raise ValueError(f"signals={self.signals} is more than the p={self.p} columns.")
        check_finite("size", self.size)
        check_choice("places", self.places, ["first", "random"])
        check_choice("signs", self.signs, ["same", "random"])
        check_share("correlation", self.correlation)
        check_choice("structure", self.structure, ["ar1", "equal"])
        check_choice("scaling", self.scaling, ["variance", "norm"])
        if self.columns_seed is not None:
            check_count("columns_seed", self.columns_seed, least=0)

    def population(self, coef: Floats, columns: Ints, intercept: bool) -> Floats:
        """Return the limit, over rows from this design, of a fit to ``columns``."""
        signals = np.flatnonzero(coef)
        shared = self._covariance(columns, signals) @ coef[signals]
        slopes = np.linalg.solve(self._covariance(columns, columns), shared)
        kept = slopes @ shared
        if kept == 0:
            return slopes
        omitted = max(self._signal_variance(coef) - kept, 0.0)
        return slopes * self._population_factor(np.sqrt(kept), np.sqrt(omitted), intercept)

    def _population_factor(self, kept: float, omitted: float, intercept: bool) -> float:
        """Return the ratio of the family's population slopes to those of least squares."""
        return 1.0

    @property
    def _column_variance(self) -> float:
        return 1 / self.n if self.scaling == "norm" else 1.0

    def _covariance(self, first: Ints, second: Ints) -> Floats:
        distance = np.abs(first[:, None] - second)
        power = distance if self.structure == "ar1" else np.minimum(distance, 1)
        return np.asarray(self._column_variance * float(self.correlation) ** power)

    def _signal_variance(self, coef: Floats) -> float:
        signals = np.flatnonzero(coef)
        return float(coef[signals] @ self._covariance(signals, signals) @ coef[signals])

    def _draw(self, rng: np.random.Generator, law: str = "normal") -> tuple[Floats, Floats]:
        """Return X and the coefficients."""
        if self.columns_seed is not None:
            # A stream of its own, lest X repeat the errors of the replicate with that seed.
            rng = np.random.default_rng(np.random.SeedSequence(self.columns_seed, spawn_key=(0,)))
        X = draw_rows(rng, law, self.n, self.p)
        self._correlate(X)
        if self.scaling == "norm":
            X /= np.sqrt(np.einsum("ij,ij->j", X, X))
        coef = np.zeros(self.p)
        order = rng.permutation(self.p) if self.places == "random" else np.arange(self.p)
        signs = rng.choice([-1, 1], self.signals) if self.signs == "random" else 1
        coef[order[: self.signals]] = self.size * signs
        return X, coef

    def _correlate(self, X: Floats) -> None:
        """Mix white columns in place, with no p × p matrix."""
        rho = self.correlation
        if rho and self.structure == "ar1":
            X[:, 1:] *= np.sqrt(1 - rho**2)
            for j in range(1, self.p):
                X[:, j] += rho * X[:, j - 1]
        elif rho:
            common = X.mean(axis=1, keepdims=True)
            X *= np.sqrt(1 - rho)
            X += (np.sqrt(1 + (self.p - 1) * rho) - np.sqrt(1 - rho)) * common
