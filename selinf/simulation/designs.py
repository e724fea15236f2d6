"""Regression designs: call one with a random generator to get an instance."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_choice, check_count, check_finite, check_positive
from selinf.simulation.instance import Instance
from selinf.simulation.populations import censoring_hazard, cox_factor, glm_factor
from selinf.simulation.projections import INVERSE_LINKS
from selinf.simulation.random_arrays import LAWS, draw_errors
from selinf.simulation.regression import Regression, check_share


@dataclass(frozen=True, kw_only=True)
class Linear(Regression):
    """A linear model, or one of several departures from it.

    Parameters
    ----------
    n, p : int
        Rows and columns.
    signals : int
        How many coefficients are not zero.
    size : float
        Their value.
    places : {"first", "random"}
        Which columns have them.
    signs : {"same", "random"}
        Whether each is negated at random.
    correlation : float
        Between neighbouring columns for ``structure="ar1"``; between all for ``"equal"``.
    structure : {"ar1", "equal"}
    scaling : {"variance", "norm"}
        Columns have variance 1 in the population, or norm exactly 1 in the sample.
    columns_seed : int, optional
        Draw X and the coefficients from this seed, so that instances differ only in ``y``.
    intercept : float
    sigma : float
        The root mean square of the errors.
    errors : {"normal", "heavy", "skewed"}
        Normal, t with 5 degrees of freedom, or centred exponential.
    rows : {"normal", "heavy", "lognormal"}
        Heavy rows of X are normal ones times a random scale, with kurtosis 4.5. Lognormal
        columns are exp(z), standardized, and then mixed to give the ``correlation``.
    unequal_variances : bool
        Make each error's variance proportional to its row's mean square over the signal
        columns (all columns, if there is no signal).
    curvature : float
        Adds this multiple of z² − 1 to the mean; z is the first signal column (or column 0),
        at variance 1.

    Examples
    --------
    >>> instance = Linear(n=100, p=4, signals=2, size=0.5)(np.random.default_rng(0))
    >>> instance.X.shape, instance.coef
    ((100, 4), array([0.5, 0.5, 0. , 0. ]))
    """

    intercept: float = 0.0
    sigma: float = 1.0
    errors: str = "normal"
    rows: str = "normal"
    unequal_variances: bool = False
    curvature: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_finite("intercept", self.intercept)
        check_positive("sigma", self.sigma)
        check_choice("errors", self.errors, LAWS)
        check_choice("rows", self.rows, ["normal", "heavy", "lognormal"])
        # Symmetric rows keep the curvature uncorrelated with X, and out of the population slopes.
        if check_finite("curvature", self.curvature) and self.rows == "lognormal":
            raise ValueError("curvature needs symmetric columns, not rows='lognormal'.")

    def __call__(self, rng: np.random.Generator) -> Instance:
        # Errors come first: a method given the same seed then meets its hardest case.
        errors = self.sigma * draw_errors(rng, self.errors, self.n)
        X, coef = self._draw(rng, self.rows)
        mean = self.intercept + X @ coef
        if self.curvature or self.unequal_variances:
            squares = (X[:, coef != 0] if coef.any() else X) ** 2 / self._column_variance
            mean += self.curvature * (squares[:, 0] - 1)
            if self.unequal_variances:
                errors *= np.sqrt(squares.mean(axis=1))
        return Instance(X, mean + errors, coef, mean, self.sigma, design=self)


@dataclass(frozen=True, kw_only=True)
class _Generalized(Regression):
    family: ClassVar[str]
    intercept: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_finite("intercept", self.intercept)

    def __call__(self, rng: np.random.Generator) -> Instance:
        X, coef = self._draw(rng)
        mean = INVERSE_LINKS[self.family](self.intercept + X @ coef)
        y = np.asarray(self._respond(rng, mean), dtype=float)
        return Instance(X, y, coef, mean, family=self.family, design=self)

    def _respond(self, rng: np.random.Generator, mean: Floats) -> Ints:
        raise NotImplementedError

    def _population_factor(self, kept: float, omitted: float, intercept: bool) -> float:
        return glm_factor(self.family, self.intercept, kept, omitted, intercept)


@dataclass(frozen=True, kw_only=True)
class Binomial(_Generalized):
    """A logistic model. It takes the parameters of `Linear` from ``n`` to ``intercept``.

    Examples
    --------
    >>> rare = Binomial(n=400, p=10, intercept=-3.0)(np.random.default_rng(0))
    >>> print(rare.mean[0].round(3))
    0.047
    """

    family = "binomial"

    def _respond(self, rng: np.random.Generator, mean: Floats) -> Ints:
        return rng.binomial(1, mean)


@dataclass(frozen=True, kw_only=True)
class Poisson(_Generalized):
    """A log-linear model of counts. It takes the parameters of `Linear` up to ``intercept``.

    Parameters
    ----------
    dispersion : float
        Above 0 the counts are negative binomial, with variance mean + dispersion·mean². Their
        mean is the same, and so are the true targets.

    Examples
    --------
    >>> counts = Poisson(n=400, p=10, intercept=1.0)(np.random.default_rng(0))
    >>> print(counts.mean[0].round(3))
    2.718
    """

    family = "poisson"
    dispersion: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("dispersion", self.dispersion, zero=True)

    def _respond(self, rng: np.random.Generator, mean: Floats) -> Ints:
        if self.dispersion:
            mean = rng.gamma(1 / self.dispersion, self.dispersion * mean)
        return rng.poisson(mean)


@dataclass(frozen=True, kw_only=True)
class Cox(Regression):
    """Proportional hazards, with a constant baseline and independent exponential censoring.

    It takes the parameters of `Linear` from ``n`` to ``columns_seed``, and these.

    Parameters
    ----------
    censoring : float
        The expected share of rows with no event.
    distinct_times : int, optional
        Make ties, by rounding the times up to this many of their quantiles. The true targets
        remain those of the exact times.

    Examples
    --------
    >>> y = Cox(n=400, p=10, censoring=0.7, distinct_times=20)(np.random.default_rng(0)).y
    >>> y.shape, len(set(y[:, 0]))
    ((400, 2), 20)
    """

    censoring: float = 0.3
    distinct_times: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("censoring", self.censoring)
        if self.distinct_times is not None:
            check_count("distinct_times", self.distinct_times, least=2)

    def __call__(self, rng: np.random.Generator) -> Instance:
        X, coef = self._draw(rng)
        hazard = np.exp(X @ coef)
        total = hazard + censoring_hazard(self.censoring, np.sqrt(self._signal_variance(coef)))
        # Of two exponential clocks, when the first rings is independent of which one it is.
        time = rng.standard_exponential(self.n) / total
        event = rng.random(self.n) < hazard / total
        if self.distinct_times is not None:
            grid = np.quantile(time, np.linspace(0, 1, self.distinct_times + 1)[1:])
            time = grid[np.searchsorted(grid, time)]
        return Instance(X, np.column_stack([time, event]), coef, family="cox", design=self)

    def _population_factor(self, kept: float, omitted: float, intercept: bool) -> float:
        return cox_factor(self.censoring, kept, omitted)
