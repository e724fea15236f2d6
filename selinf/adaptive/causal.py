"""The steps that all causal targets share: fit the two models, find the members, target, pool."""

import functools
from typing import Any, NamedTuple

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf._support.checks import check_fraction
from selinf.adaptive.finders import Finder, Found
from selinf.adaptive.folds import Plan, Split
from selinf.adaptive.models import Learner, as_mean_model
from selinf.adaptive.pooling import FoldEstimate
from selinf.adaptive.runner import FoldError, run_folds
from selinf.adaptive.study import Study
from selinf.adaptive.tmle import (
    Rows,
    effect_scores,
    jackknife_stretch,
    targeted_at_effect,
    targeted_removal_scores,
)

_MANY_CLIPPED = 0.1


class Nuisance(NamedTuple):
    """The two models that TMLE needs, unfitted."""

    outcome: Learner
    propensity: Learner
    clip: float


class FoldFit(NamedTuple):
    """One fold's members, and the predictions for all the rows that it estimates on."""

    split: Split
    rows: Rows
    found: Found
    clipped: Bools


def make_nuisance(study: Study, outcome_model: Any, propensity_model: Any, clip: Any) -> Nuisance:
    """Check the models, and choose the bound on propensities."""
    if clip is None:
        # The bound shrinks with n, so that its bias vanishes faster than the standard error.
        n = len(study.y)
        clip = min(0.1, 5 / (np.sqrt(n) * np.log(n)))
    elif check_fraction("clip", clip) >= 0.5:
        raise ValueError(f"clip is the least propensity allowed, so must be below 0.5, not {clip}.")
    return Nuisance(
        as_mean_model(outcome_model, "outcome_model", study.binary, study.seed),
        as_mean_model(propensity_model, "propensity_model", True, study.seed + 1),
        float(clip),
    )


def fit_folds(
    study: Study, plan: Plan, nuisance: Nuisance, finder: Finder | None, n_jobs: int | None
) -> list[FoldFit]:
    """Fit both models and the finder in every fold; with no finder, everybody is a member."""
    return run_folds(functools.partial(_fit_fold, study, nuisance, finder), plan, n_jobs)


def learn_on_all_rows(
    study: Study, plan: Plan, nuisance: Nuisance, finder: Finder, fits: list[FoldFit]
) -> Found:
    """Return what the finder learns from all rows, which leaves none to estimate on."""
    if plan.scheme != "whole":
        everything = np.arange(plan.n)
        whole = plan._replace(splits=[Split("all", everything, everything)])
        fits = fit_folds(study, whole, nuisance, finder, 1)
    return fits[0].found


def _fit_fold(study: Study, nuisance: Nuisance, finder: Finder | None, split: Split) -> FoldFit:
    covariates, train, bound = study.covariates, split.train, nuisance.clip
    a = study.treatment_in(train)
    outcome = nuisance.outcome.fit(covariates, train, study.y[train], a)
    propensity = nuisance.propensity.fit(covariates, train, a)

    def predict(rows: Ints) -> tuple[Rows, Bools]:
        raw = propensity.predict(covariates, rows)
        g = np.clip(raw, bound, 1 - bound)
        untreated, treated = outcome.predict_arms(covariates, rows)
        return Rows(study.y[rows], study.a[rows], untreated, treated, g), g != raw

    rows, clipped = predict(split.sample)
    if finder is None:
        found = Found(np.ones(len(split.sample), dtype=bool), None, "")
    else:
        same = split.train is split.sample
        found = finder(study, split, lambda: effect_scores(rows if same else predict(train)[0]))
    return FoldFit(split, rows, found, clipped)


def estimate_everybody(study: Study, fits: list[FoldFit]) -> list[FoldEstimate]:
    """Estimate the average effect in each fold."""
    rows = targeted_at_effect(*_pooled(study, fits, [1] * len(fits)))
    scores = _by_fold(effect_scores(rows), fits)
    return [FoldEstimate(each.mean(), each, None, {}) for each in scores]


def estimate_subgroups(study: Study, plan: Plan, fits: list[FoldFit]) -> list[FoldEstimate]:
    """Estimate the average effect in each fold's subgroup."""
    rows, weights, span = _pooled(study, fits, [fit.found.members.sum() for fit in fits])
    rows = targeted_at_effect(rows, weights, span)
    stretch = jackknife_stretch(rows, weights, plan.units(_members(fits)))
    scores, stretched = (_by_fold(effect_scores(rows, by), fits) for by in (1.0, stretch))
    estimates = []
    for fit, each, wider in zip(fits, scores, stretched, strict=True):
        curve = (wider - wider.mean()) / fit.found.members.mean()
        estimates.append(
            _fold_estimate(fit, each.mean(), curve)._replace(members=fit.found.members)
        )
    return estimates


def estimate_rules(study: Study, fits: list[FoldFit], sign: float) -> list[FoldEstimate]:
    """Estimate the fall in the mean outcome, times ``sign``, under each fold's rule."""
    if study.a[_members(fits)].all():
        for split, _, found, _ in fits:
            if found.members.any():
                raise FoldError(
                    f"Fold {split.label!r}: the rule ({found.text}) chooses only one arm, the "
                    "exposed, and no other fold has unexposed rows to compare them with."
                )
    sizes = [len(fit.found.members) for fit in fits]
    scores = _by_fold(sign * targeted_removal_scores(*_pooled(study, fits, sizes)), fits)
    return [
        _fold_estimate(fit, each.sum() / size, each)
        for fit, each, size in zip(fits, scores, sizes, strict=True)
    ]


def holds_both_arms(study: Study, plan: Plan, fits: list[FoldFit]) -> bool:
    """Tell whether the folds' members, together, have two rows or groups in each arm.

    A row's score is unbiased by itself, so only the pooled fluctuation needs both arms.
    """
    rows = _members(fits)
    return all(plan.count_units(rows[study.a[rows] == arm]) > 1 for arm in (0, 1))


def describe_clipping(
    fits: list[FoldFit], nuisance: Nuisance, n: int, *, members_only: bool = False
) -> tuple[int, str]:
    """Return how many rows had their propensity clipped, and the summary's sentences on TMLE."""
    rows = [f.split.sample[f.clipped & (f.found.members | (not members_only))] for f in fits]
    count = len(np.unique(np.concatenate(rows)))
    many = count > _MANY_CLIPPED * n
    caution = " With so many, the arms overlap too little to trust the result."
    return count, (
        "Assumes no unmeasured confounding. The estimate needs one of the two models to be right, "
        f"and the interval both. Propensities clipped to [{nuisance.clip:.3g}, "
        f"{1 - nuisance.clip:.4g}]: {count} of {n} rows.{caution if many else ''}"
    )


def _members(fits: list[FoldFit]) -> Ints:
    return np.concatenate([fit.split.sample[fit.found.members] for fit in fits])


def _pooled(
    study: Study, fits: list[FoldFit], divisors: list[int]
) -> tuple[Rows, Floats, tuple[float, float]]:
    """Return all folds' members, their weights in the final average, and the outcome's range."""
    rows = Rows(*np.hstack([np.array(fit.rows)[:, fit.found.members] for fit in fits]))
    weights = np.repeat(1 / np.array(divisors), [fit.found.members.sum() for fit in fits])
    return rows, weights, (study.y.min(), study.y.max())


def _by_fold(values: Floats, fits: list[FoldFit]) -> list[Floats]:
    return np.split(values, np.cumsum([fit.found.members.sum() for fit in fits])[:-1])


def _fold_estimate(fit: FoldFit, value: float, curve_of_members: Floats) -> FoldEstimate:
    members = fit.found.members
    curve = np.zeros(len(members))
    curve[members] = curve_of_members
    columns = {"share": members.mean(), "learned": fit.found.text}
    return FoldEstimate(value, curve, fit.found.learned, columns)
