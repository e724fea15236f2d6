"""The statistical model of an inference: which rows, which covariance, and what is held fixed."""

from functools import cached_property
from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.inference.choices import (
    Options,
    choose_given,
    choose_method,
    choose_variance,
)
from selinf.losses.linear import LinearLoss
from selinf.problems.levels import MOST_FEATURES
from selinf.reference.residual import Residual
from selinf.selection.combinations import Verdict, judge
from selinf.selection.data import Data
from selinf.selection.record import Selection
from selinf.targets.bias import Overfit, overfit
from selinf.targets.controls import full_estimators
from selinf.targets.covariance import LARGER, OWN, SANDWICH, Covariance
from selinf.targets.estimates import Targets, coefficients_of
from selinf.targets.refit import Refit, refit
from selinf.targets.separation import firth_refit, separating_columns
from selinf.weights.base_law import NORMAL, estimated_scale_law

MOST_COLUMNS = 5000  # in a full target's model, beyond which double selection stands in for it


class Model:
    """The tested features' model, given the queries; ``controls`` are in it but are not tested."""

    def __init__(
        self,
        data: Data,
        queries: list[Selection],
        features: Ints,
        options: Options,
        controls: Ints | None = None,
    ) -> None:
        options.check()
        self.data, self.features, self.controls, self.target = (
            data,
            features,
            controls,
            options.target,
        )
        self.all_queries = queries
        # With the exposures' predictors in the model, y's lasso does not move with their estimates.
        self.conditional = controls is None or queries[0].randomizer is not None
        self.given = choose_given(options, queries)
        self.methods = {query: choose_method(options, self.given, query) for query in queries}
        automatic = "rerun" if "rerun" in self.methods.values() else "mcmc"
        self.method = automatic if options.method == "auto" else options.method
        self._traits = {
            "family": data.family,
            "model": options.model,
            "target": self.target,
            "given": self.given,
            "queries": "one" if len(queries) == 1 else "several" if queries else "none",
            "rows": "clustered" if data.clustered else "independent",
            "effects": "absorbed" if data.dataset.absorb else "none",
            "null": "model" if options.in_full else "target",
        }
        self._judge()
        self._check_sizes()
        # With nothing to test, σ need not be estimated.
        model = options.model if len(features) or options.model != "auto" else "saturated"
        self.variance = choose_variance(data, model)
        self.sandwich, self._traits["variance"] = self.variance != OWN, self.variance
        automatic = "nonparametric" if self.sandwich else "saturated"
        self.tested_variances = options.model == "auto"
        self.name = automatic if options.model == "auto" else options.model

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
        self._fit()
        self._covariance = self._choose_covariance()

        self.residual: Residual | None = None
        self.on_sphere = False
        if self.name == "selected" and data.family == "gaussian":
            self._free_residual(options.in_full)
        if self._uses_sigma and not self.on_sphere and data.given_sigma is None:
            self._traits["sigma"] = "estimated"
        self.verdict = self._judge()

    def _fit(self) -> None:
        """Refit the model, and set up the estimators of its coefficients."""
        data = self.data
        self.double_selection = self.target == "full" and not self._has_room_for_all()
        self.columns = (
            self.features if self.target == "partial" or self.double_selection else data.usable
        )
        if self.controls is not None:  # They come first, so that no exposure stands in for one.
            self.columns = np.append(self.controls, self.features)
        self.one_step_from = self._one_step_point()
        self.refit = self._ordinary = refit(
            self.loss, self.columns, one_step_from=self.one_step_from
        )
        self.separating = self._testable_separation()
        if self.separating:
            self.refit = firth_refit(self.refit)
        # With nothing to adjust for, results are those of the ordinary fit.
        self.overfit = (
            overfit(self.refit) if self.queries and self.one_step_from is None else Overfit()
        )
        self.lost, self._estimators = self.refit.lost, coefficients_of(self.refit)
        if self.double_selection:
            self._estimators, lost = full_estimators(self.refit, data.usable)
            self.lost = lost | self.lost
        if self.double_selection or self.controls is not None:
            self._traits["controls"] = "selected"

    def _testable_separation(self) -> dict[int, float]:
        """Return the separating columns that a finite refit lets us test, with their signs."""
        # Perfectly fitted rows leave a sandwich no residuals, and a Newton step undoes a penalty.
        if self.variance == SANDWICH or self.double_selection:
            return {}
        # Without a penalty, a query's own fit is infinite, and so cannot be linearized.
        kept = {column for query in self.queries for column in query.outcome.kept}
        for stage in (stage for query in self.queries for stage in query.stages if stage.fitted):
            kept.update(stage.columns[stage.upper == 0].tolist())
        return {j: sign for j, sign in separating_columns(self.refit).items() if j not in kept}

    def _choose_covariance(self) -> Covariance:
        chosen = {j for query in self.queries for j in query.columns if j not in query.outcome.kept}
        factors = [list(chosen.intersection(own)) for own in self.data.features.factors.values()]
        alone = [[j] for j in chosen.difference(*factors)]
        selected = [own for own in factors + alone if own] if self.queries else None
        clustered = self.data.clustered and isinstance(self.loss, LinearLoss)
        share = self.loss.weights.sum() / self.data.loss.weights.sum()
        return Covariance(
            self.variance, self.refit, selected, clustered or self.variance == LARGER, share
        )

    def _has_room_for_all(self) -> bool:
        data, loss, p = self.data, self.loss, len(self.data.usable)
        if not isinstance(loss, LinearLoss):
            nodes = data.dataset.X.shape[1]
            if nodes >= data.n or p > MOST_COLUMNS:
                raise ValueError(
                    f"In a graph, target='full' needs more rows than columns (n > p), and at most "
                    f"{MOST_COLUMNS} edges, but n = {data.n} and p = {nodes}. Use target='partial'."
                )
            return True
        # Short of two events for each column, their refit is all but separated.
        events = data.events() if data.family in ("binomial", "cox") else None
        room = np.inf if events is None else events * loss.freedom / data.n / 2
        return p <= min(loss.freedom, MOST_COLUMNS, room) or set(data.usable) <= set(self.features)

    def _judge(self) -> Verdict:
        own = (
            self._traits | query.traits | {"method": method}
            for query, method in self.methods.items()
        )
        return judge([self._traits | {"method": self.method}, *own])

    def _check_sizes(self) -> None:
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

    def _check_fresh_noise(self) -> None:
        draws = [query.noise.draw.tobytes() for query in self.queries if query.noise.draw.any()]
        if len(set(draws)) < len(draws):
            raise ValueError(
                "Two queries were given the same draw, but each needs noise of its own. Only one "
                "RowSplit may serve several, and only with method='split'."
            )

    def _holds_rows_fixed(self, query: Selection) -> bool:
        return query.noise.shown is not None and (self.method == "split" or query.problem is None)

    def _one_step_point(self) -> Floats | None:
        """Without randomization, the selection is exactly linear only in the one-step estimate."""
        if (
            self.loss.quadratic
            or not self.conditional
            or self.rows is not None
            or self.given != "outcome"
            or self.double_selection
        ):
            return None
        for query in reversed(self.queries):
            exact = query.randomizer is None and query.stages and query.stages[0].fitted
            if exact and np.isin(query.columns, self.columns).all():
                return query.stages[0].point
        return None

    def _free_residual(self, in_full: bool) -> None:
        """Let the residual vary if every query allows that; holding it fixed is valid too."""
        noises = [query.noise for query in self.queries]
        movable = (noise.additive or (in_full and noise.shown is None) for noise in noises)
        special = self.method == "rerun" or self.double_selection or self.data.dataset.absorb
        if self.rows is not None or special or not (self.conditional and all(movable)):
            return
        residual = Residual(self.refit, self.queries)
        unknown = self.data.given_sigma is None
        self.on_sphere = unknown and not any(query.uses_sigma for query in self.queries)
        if self.on_sphere or residual.size or in_full:
            self.residual, self._traits["residual"] = residual, "free"

    @property
    def _uses_sigma(self) -> bool:
        return self.data.family == "gaussian" and self.variance != SANDWICH

    @property
    def sigma(self) -> float | None:
        """The σ that standard errors rest on, if any."""
        if self.residual is not None and self.on_sphere:
            return self.residual.own_sigma()
        return self.data.sigma() if self._uses_sigma else None

    @property
    def base_law(self) -> Floats:
        """The law of a standardized estimate, before selection."""
        if self._uses_sigma and self.data.given_sigma is None:
            return estimated_scale_law(self.data.sigma_estimate.freedom)
        return NORMAL

    def coefficients(self) -> Floats:
        """Return a column of weights on the model's columns for each tested feature."""
        picks = self.columns[:, None] == self.features
        return picks * self.data.units[self.features]

    def fitted_part(self, contrasts: Floats, fit: Refit) -> Floats:
        """Leave out the weights on columns that a refit found to be aliased."""
        whole = len(fit.columns) == len(self.columns)
        return contrasts if whole else contrasts[np.isin(self.columns, fit.columns)]

    def targets(
        self, contrasts: Floats, sigma: float | None, least: Floats | None = None
    ) -> Targets:
        """Return the targets with these weights on the columns, and at least these errors."""
        estimators = self._estimators.combined(
            self.overfit.shrinkage * self.fitted_part(contrasts, self.refit)
        )
        return self._covariance.targets(
            estimators._replace(dispersion=self.overfit.dispersion), sigma, least
        )

    @cached_property
    def plain_refit(self) -> Refit:
        """The fit that someone who ignores the selection would make."""
        if self.rows is None and self.one_step_from is None:
            return self._ordinary
        return refit(self.data.loss, self.columns)

    def plain_targets(self, contrasts: Floats, targets: Targets, sigma: float | None) -> Targets:
        """Return the same contrasts as that person would have them."""
        fit = self.plain_refit
        if fit is self.refit and not self.sandwich and self.overfit == Overfit():
            return targets
        estimators = self._estimators
        if fit is not self.refit:
            double = self.double_selection
            estimators = (
                full_estimators(fit, self.data.usable)[0] if double else coefficients_of(fit)
            )
        estimators = estimators.combined(self.fitted_part(contrasts, fit))
        return self._covariance.ordinary(estimators, sigma)

    def plain_sigma(self) -> tuple[float | None, float]:
        """Return that fit's σ and its degrees of freedom."""
        data = self.data
        if not self._uses_sigma or data.given_sigma is not None:
            return data.given_sigma, np.inf
        fit: Any = self.plain_refit
        freedom = fit.loss.freedom - len(fit.columns)
        # The rows' gradients are their shares of the weight times their residuals.
        gradient = fit.expansion.derivatives.gradient
        total = np.sum(gradient**2 / fit.loss.weights) * fit.loss.total_weight**2
        if freedom < 1 or total == 0:
            return data.sigma_estimate[:2]
        return float(np.sqrt(total / freedom)), freedom
