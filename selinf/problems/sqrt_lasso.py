"""The square-root lasso."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_positive
from selinf.losses.linear import LinearLoss
from selinf.problems.base import Outcome, View
from selinf.problems.gram import ResponseSquares, score_slopes, walk
from selinf.problems.levels import noise_level
from selinf.problems.local_fits import LocalFit
from selinf.problems.quadratic import SOLVED, minimize_quadratic
from selinf.problems.requirements import independent_kept, least_squares_loss
from selinf.problems.reruns import Lines, Rerun

_ROUNDING = 1e-14  # A smaller share of y's variance cannot be told from a perfect fit.


@dataclass(frozen=True)
class SqrtLasso:
    """Minimize √(mean squared residual) + lam Σ |βⱼ| (Belloni, Chernozhukov and Wang 2011).

    This is the lasso at lam times its own residual scale, so the level needs no σ. It is for least
    squares alone.

    Parameters
    ----------
    lam : float, optional
        By default, the level that about one pure-noise feature is expected to pass.
    keep : list of features, optional
        Covariates that are never penalized and always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> analysis = selinf.Analysis(X, 2 * X[:, 3] + rng.normal(size=100))
    >>> analysis.select(selinf.SqrtLasso(lam=0.4)).active
    [3]
    """

    lam: float | None = None
    _: KW_ONLY
    keep: Any = None

    takes_omega: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.lam is not None:
            check_positive("lam", self.lam)

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        loss = least_squares_loss(view.loss, self)
        kept = independent_kept(view, loss, self.keep)
        penalized = np.setdiff1d(view.columns, kept)
        sd = loss.design.rms[penalized] / math.sqrt(loss.freedom)
        lam = float(self.lam or noise_level(sd))
        level = np.full(loss.size, np.inf)
        level[penalized], level[kept] = lam, 0.0
        fit = LocalFit(loss, np.zeros(loss.size))
        penalty = _ScaledL1(level, ResponseSquares(loss).observed)
        if not fit.minimize(fit.scores, penalty):
            raise ValueError(
                f"At lam={lam:.4g} the square-root lasso fits y exactly, which leaves no residual "
                "scale. Use a larger lam."
            )
        reruns = partial(_reruns, loss, level, fit.coef)
        selected = fit.selected(penalty)
        return Outcome([], "the selected set", kept, lam, selected=selected, reruns=reruns)


def _reruns(loss: LinearLoss, level: Floats, coef: Floats, lines: Lines) -> Rerun:
    fit, slopes = LocalFit(loss, coef), score_slopes(loss, lines)
    square_at = ResponseSquares(loss).along(lines)

    def agreement_at(line: int, shift: float) -> int:
        penalty = _ScaledL1(level, square_at(line, shift))
        return fit.agreement(fit.scores + shift * slopes[line], penalty, lines, line)

    return walk(agreement_at, fit.gram)


class _ScaledL1:
    """The lasso's penalty times the residual scale, for a response of some mean square."""

    def __init__(self, level: Floats, square: float) -> None:
        self.level, self.free, self.square, self.scale = level, level == 0, square, 0.0

    def minimize(self, columns: Ints, hessian: Floats, gradient: Floats, coef: Floats) -> bool:
        self.scale = _settle_scale(hessian, gradient, coef, self.level[columns], self.square)
        return self.scale > 0

    def entering(self, gradient: Floats, coef: Floats) -> Ints:
        return np.flatnonzero(np.abs(gradient) > self.level * (self.scale * (1 + 1e-10)))


def _settle_scale(
    hessian: Floats, gradient: Floats, coef: Floats, levels: Floats, square: float
) -> float:
    """Find the v at which the lasso at levels·√v leaves a mean square of v; return √v, or 0.

    That mean square is piecewise linear in v, so the secant method ends on the right piece.
    """
    scores, starts = hessian @ coef - gradient, np.arange(len(coef) + 1)
    low, high = _ROUNDING * square, 2 * square
    v = max(square - float(coef @ (scores - gradient)), 2 * low)
    last_v, last_excess = 0.0, 0.0
    for attempt in range(200):
        status = minimize_quadratic(hessian, gradient, coef, starts, levels * math.sqrt(v), False)
        excess = square - float(coef @ (scores - gradient)) - v
        if status != SOLVED or v + excess <= 2 * _ROUNDING * square:
            break
        low, high = (v, high) if excess > 0 else (low, v)
        if min(abs(excess), high - low) <= 1e-11 * v + 1e-15 * square:
            return math.sqrt(v)
        slope = (last_excess - excess) / (v - last_v) if attempt else 1.0
        step = excess / slope if slope > 0 else math.inf
        last_v, last_excess = v, excess
        v = v + step if low < v + step < high else max(math.sqrt(low * high), high / 4)
    return 0.0
