"""SLOPE: sorted L1 penalized estimation."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import special

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import as_floats, check_fraction, check_positive
from selinf._support.errors import ConvergenceError
from selinf.losses.linear import LinearLoss, regression_loss
from selinf.problems.base import Outcome, View
from selinf.problems.gram import score_slopes, walk
from selinf.problems.levels import noise_level
from selinf.problems.local_fits import LocalFit
from selinf.problems.requirements import independent_kept
from selinf.problems.reruns import Lines, Rerun
from selinf.problems.solver import null_solution
from selinf.problems.sorted_l1 import SortedL1


@dataclass(frozen=True)
class Slope:
    """Minimize mean loss + Σ lamᵢ × the ith largest abs(βⱼ) (Bogdan et al. 2015).

    The levels fall, so each feature that enters lowers the bar for the next.

    Parameters
    ----------
    lam : float or sequence, optional
        The levels from the largest down, with one for each penalized candidate; or the first level
        alone, which scales the default ones. By default, ¾ × i^¼ pure-noise features are expected
        to pass the ith level, so that about one is selected.
    fdr : float, optional
        Take Benjamini and Hochberg's levels instead: ``fdr`` × i are expected to pass the ith.
    keep : list of features, optional
        Covariates that are never penalized and always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 4))
    >>> analysis = selinf.Analysis(X, 2 * X[:, 3] + rng.normal(size=100))
    >>> analysis.select(selinf.Slope(lam=[0.8, 0.7, 0.6, 0.5])).active
    [3]
    """

    lam: Any = None
    _: KW_ONLY
    fdr: float | None = None
    keep: Any = None

    takes_omega: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.fdr is not None:
            check_fraction("fdr", self.fdr)
            if self.lam is not None:
                raise ValueError("Give Slope lam or fdr, not both.")
        if np.isscalar(self.lam):
            check_positive("lam", self.lam)
        elif self.lam is not None:
            levels = as_floats("lam", self.lam)
            listed = levels.ndim == 1 and len(levels) and np.isfinite(levels).all()
            if not (listed and levels[0] > 0 and np.all(np.diff(levels, append=0) <= 0)):
                raise ValueError(
                    "lam must be a list of finite levels that starts above 0, never rises, and "
                    "does not fall below 0."
                )
            object.__setattr__(self, "lam", tuple(levels.tolist()))

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        loss = regression_loss(view.loss, self)
        kept = independent_kept(view, loss, self.keep)
        columns, every = np.setdiff1d(view.columns, kept), np.arange(loss.size)
        levels = self._levels(view, columns)
        penalty = SortedL1(levels, np.isin(every, columns), np.isin(every, kept))
        point = fit_sorted(loss, penalty)
        reruns = partial(_reruns, loss, penalty, point)
        selected = np.union1d(np.flatnonzero(point[: loss.size]), kept).astype(int).tolist()
        lam = float(levels.max(initial=0.0))
        return Outcome([], "the selected set", kept, lam, selected=selected, reruns=reruns)

    def _levels(self, view: View, columns: Ints) -> Floats:
        count = len(columns)
        if isinstance(self.lam, tuple):
            if len(self.lam) != count:
                raise ValueError(
                    f"lam has {len(self.lam)} levels for {count} penalized features. Give one for "
                    "each candidate column that is neither kept nor set aside."
                )
            return np.array(self.lam)
        ranks = np.arange(1, count + 1)
        chances = self.fdr * ranks / count if self.fdr else 0.75 * ranks**0.25 / (count + 1)
        quantiles = -special.ndtri(chances / 2)
        if self.lam is not None:
            return self.lam * quantiles / quantiles[:1]
        # The one sd that stands for them all, which differ only if columns are not standardized.
        sd = noise_level(view.score_sd()[columns]) / (noise_level(np.ones(count)) or 1.0)
        return sd * quantiles


def _reruns(loss: LinearLoss, penalty: SortedL1, point: Floats, lines: Lines) -> Rerun:
    fit, slopes = LocalFit(loss, point), score_slopes(loss, lines)

    def agreement_at(line: int, shift: float) -> int:
        return fit.agreement(fit.scores + shift * slopes[line], penalty, lines, line)

    return walk(agreement_at, fit.gram)


def fit_sorted(loss: LinearLoss, penalty: SortedL1) -> Floats:
    """Return the point that minimizes loss + penalty, by proximal Newton steps."""
    point = null_solution(loss).point

    def objective(point: Floats) -> float:
        with np.errstate(all="ignore"):  # A trial step may overflow, and is then shortened.
            return loss.likelihood.value(loss.predictor(point)) + penalty.value(point[: loss.size])

    value = objective(point)
    scale = abs(value)
    for _ in range(100):
        fit = LocalFit(loss, point)
        if not fit.minimize(fit.scores, penalty):
            break
        trial, eta = np.append(fit.coef, point[loss.size :]), loss.predictor(point)
        rows, move = loss.likelihood.derivatives(eta), loss.predictor(trial) - eta
        if loss.intercept:
            lift = -(rows.gradient.sum() + rows.diagonal @ move) / rows.diagonal.sum()
            trial[-1], move = trial[-1] + lift, move + lift
        fall = move @ rows.hessian_times(move[:, None])[:, 0]
        scale = max(scale, fall)
        if loss.quadratic or fall <= 1e-14 * scale:
            return trial
        for _ in range(60):
            if (reached := objective(trial)) <= value + 1e-13 * scale:
                point, value = trial, reached
                break
            trial = 0.5 * (trial + point)
    raise ConvergenceError(
        "The solver did not converge. Look for nearly collinear columns, or try a larger lam."
    )
