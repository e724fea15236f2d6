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
    targeted_effect_scores,
    targeted_removal_scores,
)

_MANY_CLIPPED = 0.1


class Nuisance(NamedTuple):
    """The two models that TMLE needs, unfitted."""

    outcome: Learner
    propensity: Learner
    clip: float


class FoldFit(NamedTuple):
    """One fold's members, and the predictions for them."""

    rows: Rows
    found: Found
    clipped: Ints  # row numbers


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

    if finder is None:
        found = Found(np.ones(len(split.sample), dtype=bool), None, "")
    else:
        found = finder(study, split, lambda: effect_scores(predict(train)[0]))
    members = split.sample[found.members]
    if not len(members):
        return FoldFit(Rows(*np.empty((5, 0))), found, members)
    rows, clipped = predict(members)
    return FoldFit(rows, found, members[clipped])


def estimate_everybody(study: Study, fits: list[FoldFit]) -> list[FoldEstimate]:
    """Estimate the average effect in each fold."""
    scores = _target(targeted_effect_scores, study, fits, [1] * len(fits))
    return [FoldEstimate(each.mean(), each, None, {}) for each in scores]


def estimate_subgroups(study: Study, plan: Plan, fits: list[FoldFit]) -> list[FoldEstimate]:
    """Estimate the average effect in each fold's subgroup."""
    for split, (rows, found, _) in zip(plan.splits, fits, strict=True):
        if len(set(rows.a)) < 2:
            size = len(rows.a)
            flaw = (
                f"has only one arm of {study.treatment!r} in its {size} rows"
                if size
                else "is empty"
            )
            raise FoldError(
                f"Fold {split.label!r}: the subgroup ({found.text}) {flaw}. "
                "Use fewer folds or larger subgroups."
            )
    scores = _target(targeted_effect_scores, study, fits, [len(fit.rows.y) for fit in fits])
    return [
        _fold_estimate(fit, each.mean(), (each - each.mean()) / fit.found.members.mean())._replace(
            members=fit.found.members
        )
        for fit, each in zip(fits, scores, strict=True)
    ]


def estimate_rules(study: Study, plan: Plan, fits: list[FoldFit]) -> list[FoldEstimate]:
    """Estimate the fall in the mean outcome under each fold's rule."""
    if all(fit.rows.a.all() for fit in fits):
        for split, fit in zip(plan.splits, fits, strict=True):
            if len(fit.rows.a):
                raise FoldError(
                    f"Fold {split.label!r}: the rule ({fit.found.text}) chooses only one arm, the "
                    "exposed, and no other fold has unexposed rows to compare them with."
                )
    sizes = [len(fit.found.members) for fit in fits]
    scores = _target(targeted_removal_scores, study, fits, sizes)
    return [
        _fold_estimate(fit, each.sum() / size, each)
        for fit, each, size in zip(fits, scores, sizes, strict=True)
    ]


def describe_clipping(fits: list[FoldFit], nuisance: Nuisance, n: int) -> tuple[int, str]:
    """Return how many rows had their propensity clipped, and the summary's sentences on TMLE."""
    count = len(np.unique(np.concatenate([fit.clipped for fit in fits])))
    many = count > _MANY_CLIPPED * n
    caution = " With so many, the arms overlap too little to trust the result."
    return count, (
        "Assumes no unmeasured confounding. The estimate needs one of the two models to be right, "
        f"and the interval both. Propensities clipped to [{nuisance.clip:.3g}, "
        f"{1 - nuisance.clip:.4g}]: {count} of {n} rows.{caution if many else ''}"
    )


def _target(scores_of: Any, study: Study, fits: list[FoldFit], divisors: list[int]) -> list[Floats]:
    """Fluctuate once for all folds, each row weighted as it is in the final average."""
    counts = [len(fit.rows.y) for fit in fits]
    rows = Rows(*map(np.concatenate, zip(*(fit.rows for fit in fits), strict=True)))
    weights = np.repeat(1 / np.array(divisors), counts)
    scores = scores_of(rows, weights, (study.y.min(), study.y.max()))
    return np.split(scores, np.cumsum(counts)[:-1])


def _fold_estimate(fit: FoldFit, value: float, curve_of_members: Floats) -> FoldEstimate:
    members = fit.found.members
    curve = np.zeros(len(members))
    curve[members] = curve_of_members
    columns = {"share": members.mean(), "learned": fit.found.text}
    return FoldEstimate(value, curve, fit.found.learned, columns)
