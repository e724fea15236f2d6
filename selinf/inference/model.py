"""The statistical model of an inference: which rows, which covariance, and what is held fixed."""

from functools import cached_property
from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_choice
from selinf.reference.residual import Residual
from selinf.selection.combinations import Verdict, judge
from selinf.selection.data import Data
from selinf.selection.record import Selection
from selinf.targets.estimates import ModelTargets, SandwichTargets, Targets, contrasts_of
from selinf.targets.refit import Refit, refit
from selinf.weights.base_law import NORMAL, estimated_scale_law

MOST_FEATURES = 1000
MOST_COLUMNS = 5000  # in the model of a full target


class Model:
    """The tested features' model, given the queries; ``in_full`` is for drawing whole data sets."""

    def __init__(
        self,
        data: Data,
        queries: list[Selection],
        features: Ints,
        *,
        target: str,
        model: str,
        method: str,
        in_full: bool = False,
    ) -> None:
        data.check_unchanged()
        self.data, self.features = data, features
        self.target = check_choice("target", target, ["partial", "full"])
        self.name = check_choice("model", model, ["saturated", "selected", "nonparametric"])
        self.method = check_choice("method", method, ["mcmc", "ep", "split"])
        self._traits = {"family": data.family, "model": model, "method": method}
        if in_full:
            self._traits["null"] = "model"
        self.all_queries = queries
        self._judge()
        self._check_sizes()

        # Conditioning on rows that were seen leaves the other rows, and no factor.
        seen = [query for query in queries if self._holds_rows_fixed(query)]
        self.queries = [query for query in queries if query not in seen]
        self._check_fresh_noise()
        self.loss, self.rows = data.loss, None
        if seen:
            unseen = ~np.array([query.noise.shown for query in seen]).any(axis=0)
            if not unseen.any():
                raise ValueError("Every row has been seen, so none is held out for inference.")
            self.loss, self.rows = data.loss.on_rows(unseen), np.flatnonzero(unseen)
        self.columns = features if target == "partial" else data.usable
        self.one_step_from = self._one_step_point()
        self.refit = refit(self.loss, self.columns, one_step_from=self.one_step_from)

        least_squares = data.family == "gaussian"
        own_covariance = data.family in ("binomial", "poisson", "cox") and not data.weighted
        self.sandwich = model == "nonparametric" or not (least_squares or own_covariance)
        self.residual: Residual | None = None
        self.on_sphere = False
        if model == "selected" and least_squares:
            self._free_residual(in_full)
        if least_squares and not (self.sandwich or self.on_sphere) and data.given_sigma is None:
            self._traits["sigma"] = "estimated"
        self.verdict = self._judge()

    def _judge(self) -> Verdict:
        return judge([self._traits, *(query.traits | self._traits for query in self.all_queries)])

    def _check_sizes(self) -> None:
        data = self.data
        if len(self.features) > MOST_FEATURES:
            raise ValueError(
                f"At most {MOST_FEATURES} features can be tested, not {len(self.features)}. "
                "Select fewer, for instance through a larger lam."
            )
        for query in self.all_queries:
            if len(query.columns) > MOST_FEATURES and self.method != "split":
                raise ValueError(
                    f"A query selected {len(query.columns)} features, and at most {MOST_FEATURES} "
                    "can be sampled. Select fewer, or use method='split'."
                )
        if self.target == "full":
            p = data.dataset.X.shape[1] if data.family == "graph" else len(data.usable)
            if p >= data.n or len(data.usable) > MOST_COLUMNS:
                raise ValueError(
                    f"target='full' needs more rows than columns (n > p), and at most "
                    f"{MOST_COLUMNS} coefficients, but n = {data.n} and p = {p}. "
                    "Use target='partial'."
                )

    def _check_fresh_noise(self) -> None:
        draws = [query.noise.draw.tobytes() for query in self.queries if query.noise.draw.any()]
        if len(set(draws)) < len(draws):
            raise ValueError(
                "Two queries were given the same draw, but each needs noise of its own. Only one "
                "RowSplit may serve several, and only with method='split'."
            )

    def _holds_rows_fixed(self, query: Selection) -> bool:
        return query.noise.shown is not None and (self.method == "split" or not query.stages)

    def _one_step_point(self) -> Floats | None:
        """Without randomization, the selection is exactly linear only in the one-step estimate."""
        if self.loss.quadratic or self.rows is not None:
            return None
        for query in reversed(self.queries):
            exact = query.randomizer is None and query.stages[0].fitted
            if exact and np.isin(query.columns, self.columns).all():
                return query.stages[0].point
        return None

    def _free_residual(self, in_full: bool) -> None:
        """Let the residual vary if every query allows that; holding it fixed is valid too."""
        noises = [query.noise for query in self.queries]
        movable = (noise.additive or (in_full and noise.shown is None) for noise in noises)
        if self.rows is not None or not all(movable):
            return
        residual = Residual(self.refit, self.queries)
        unknown = self.data.given_sigma is None
        self.on_sphere = unknown and not any(query.uses_sigma for query in self.queries)
        if self.on_sphere or residual.size or in_full:
            self.residual, self._traits["residual"] = residual, "free"

    @property
    def sigma(self) -> float | None:
        """The σ that standard errors rest on, if any."""
        if self.residual is not None and self.on_sphere:
            return self.residual.own_sigma()
        return self.data.sigma() if self.data.family == "gaussian" and not self.sandwich else None

    @property
    def base_law(self) -> Floats:
        """The law of a standardized estimate, before selection."""
        data = self.data
        if self.sandwich or data.family != "gaussian" or data.given_sigma is not None:
            return NORMAL
        return estimated_scale_law(data.sigma_estimate[1])

    def coefficients(self) -> Floats:
        """Return a column of weights on the model's columns for each tested feature."""
        picks = self.columns[:, None] == self.features
        return picks * self.data.units[self.features]

    def targets(self, contrasts: Floats, sigma: float | None, fit: Refit | None = None) -> Targets:
        """Return the targets with these weights on the model's columns."""
        # With nothing to adjust for, results are those of the ordinary sandwich.
        widened = self.sandwich and fit is None and bool(self.queries)
        fit = fit or self.refit
        if len(fit.columns) < len(self.columns):
            contrasts = contrasts[np.isin(self.columns, fit.columns)]
        estimators, weights = contrasts_of(fit, contrasts), fit.loss.weights
        if self.sandwich:
            return SandwichTargets(estimators, widened)
        dispersion = 1 / np.count_nonzero(weights) if sigma is None else sigma**2 / weights.sum()
        return ModelTargets(estimators, dispersion, weights.sum() / self.data.loss.weights.sum())

    @cached_property
    def plain_refit(self) -> Refit:
        """The fit that someone who ignores the selection would make."""
        if self.rows is None and self.one_step_from is None:
            return self.refit
        return refit(self.data.loss, self.columns)

    def plain_sigma(self) -> tuple[float | None, float]:
        """Return that fit's σ and its degrees of freedom."""
        data = self.data
        if data.family != "gaussian" or self.sandwich or data.given_sigma is not None:
            return data.given_sigma, np.inf
        fit: Any = self.plain_refit
        freedom = data.n - len(fit.columns) - fit.loss.intercept
        # The rows' gradients are their shares of the weight times their residuals.
        gradient = fit.expansion.derivatives.gradient
        total = np.sum(gradient**2 / fit.loss.weights) * fit.loss.total_weight**2
        if freedom < 1 or total == 0:
            return data.sigma_estimate[:2]
        return float(np.sqrt(total / freedom)), freedom
