"""The lasso and the elastic net."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from selinf._support.checks import as_floats, check_flag, check_positive
from selinf.problems.base import Outcome, View
from selinf.problems.levels import check_lam, noise_level
from selinf.problems.penalized import kept_columns, solve_penalized
from selinf.problems.solver import Penalty


@dataclass(frozen=True)
class Lasso:
    """Minimize mean loss + lam Σ fⱼ (l1_ratio·|βⱼ| + (1 − l1_ratio)·βⱼ²/2) + ωᵀβ + ridge·‖β‖²/2.

    Parameters
    ----------
    lam : float, "cv" or "cv_1se", optional
        glmnet's ``lambda``, and scikit-learn's ``alpha``. By default, the level that about one
        pure-noise feature is expected to pass.
    l1_ratio : float
        Below 1, the elastic net. In least squares, unless ``lam`` is a number, βⱼ²/2 is divided by
        σ, so that the selection does not depend on y's units.
    penalty_factor : sequence or dict, optional
        The fⱼ, used as given: 0 leaves a feature unpenalized, and infinity leaves it out.
    positive : bool
        Whether penalized coefficients must be positive.
    ridge : float, optional
        By default 0, or a small value where added noise could make the objective unbounded.
    keep : list of features, optional
        Covariates that are never penalized and always tested.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> analysis = selinf.Analysis(X, 2 * X[:, 3] + rng.normal(size=100))
    >>> analysis.select(selinf.Lasso(lam=0.8, keep=[0])).active
    [0, 3]
    """

    lam: float | str | None = None
    l1_ratio: float = 1.0
    penalty_factor: Any = None
    positive: bool = False
    ridge: float | None = None
    _: KW_ONLY
    keep: Any = None

    def __post_init__(self) -> None:
        check_lam(self.lam)
        check_flag("positive", self.positive)
        if check_positive("l1_ratio", self.l1_ratio) > 1:
            raise ValueError(f"l1_ratio must be above 0 and at most 1, not {self.l1_ratio!r}.")
        if self.ridge is not None:
            check_positive("ridge", self.ridge, zero=True)

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
        factor = np.full(view.loss.size, np.inf)
        factor[view.columns] = self._factors(view)[view.columns]
        factor[kept_columns(view, self.keep)] = 0.0
        ridge = (1 - self.l1_ratio) * np.where(np.isfinite(factor), factor, 0.0)
        if self.l1_ratio < 1 and not isinstance(self.lam, Real):
            ridge /= view.sigma()  # A level that we choose is in y's units, and the ridge has none.
        unit = Penalty(self.l1_ratio * factor, ridge, view.omega[0], None, bool(self.positive))

        def default() -> float:
            penalized = (factor > 0) & np.isfinite(factor)
            sd = view.score_sd()[penalized] / unit.level[penalized]
            return noise_level(sd, share=0.5 if self.positive else 1.0)

        lam, stage, reruns = solve_penalized(view, unit, self.lam, self.ridge, default)
        kept = stage.columns[stage.upper == 0].tolist()
        return Outcome([stage], "the selected set and its signs", kept, lam, reruns=reruns)

    def _factors(self, view: View) -> Any:
        factors = np.ones(view.loss.size)
        if self.penalty_factor is not None:
            given = view.features.by_column(self.penalty_factor, "penalty_factor")
            factors[list(given)] = as_floats("penalty_factor", list(given.values()))
            if not np.all(factors >= 0):
                raise ValueError("penalty_factor must hold numbers that are 0 or more.")
        return factors
