"""The effect in a learned subgroup beside that in the rest, which shows whether it stands out."""

import dataclasses
import math

from selinf._support.checks import listing
from selinf.adaptive import causal
from selinf.adaptive.causal import FoldFit
from selinf.adaptive.folds import Plan, Split
from selinf.adaptive.pooling import FoldEstimate, centring_correction, pool
from selinf.adaptive.result import AdaptiveResult
from selinf.adaptive.runner import FoldError
from selinf.adaptive.study import Study

_MEANING = (
    "The difference, the subgroup's effect minus that in the rest, tests whether the subgroup "
    "stands out. The subgroup's own p-value does not: it is small for a constant effect too."
)
_NO_REST = (
    "Too few rows of either arm are outside the subgroup, so there is nothing to compare it with, "
    "and no evidence that it stands out."
)


def compare_subgroup(study: Study, plan: Plan, fits: list[FoldFit], level: float) -> AdaptiveResult:
    """Return the subgroup's effect, which carries the rest's and the difference."""
    effect = f"Effect of {study.treatment!r} on {study.outcome!r}"

    def pooled(fits: list[FoldFit], estimates: list[FoldEstimate], where: str) -> AdaptiveResult:
        used = plan._replace(splits=[fit.split for fit in fits])
        return pool(used, estimates, f"{effect} {where}", [], level)

    inside, notes = _large_enough(plan, fits, "every estimate", "the subgroup")
    if not (inside and causal.holds_both_arms(study, plan, inside)):
        raise _refusal(study, plan, inside or fits)
    subgroups = causal.estimate_subgroups(study, plan, inside)
    result = pooled(inside, subgroups, "in a learned subgroup")

    others = [fit._replace(found=fit.found._replace(members=~fit.found.members)) for fit in inside]
    outside, left_out = _large_enough(plan, others, "the difference and the rest", "the rest")
    if outside and causal.holds_both_arms(study, plan, outside):
        rests = causal.estimate_subgroups(study, plan, outside)
        by_label = dict(zip(result.folds.index, subgroups, strict=True))
        gaps = [
            _minus(plan, fit.split, by_label[fit.split.label], other)
            for fit, other in zip(outside, rests, strict=True)
        ]
        rest = pooled(outside, rests, "outside a learned subgroup")
        difference = pooled(outside, gaps, "in a learned subgroup, minus that in the rest")
        notes = [_MEANING, *result.notes, *notes, *left_out]
    else:
        rest = difference = dataclasses.replace(
            result,
            title=f"{effect} outside a learned subgroup",
            estimate=math.nan,
            std_error=math.nan,
            folds=result.folds.iloc[:0],
            learned=[],
            notes=[_NO_REST],
        )
        notes = [_NO_REST, *result.notes, *notes]
    return dataclasses.replace(result, rest=rest, difference=difference, notes=notes)


def _large_enough(
    plan: Plan, fits: list[FoldFit], what: str, side: str
) -> tuple[list[FoldFit], list[str]]:
    """Return the folds whose members give a variance, and a note on any others.

    Membership depends on neither the treatment nor the outcome, so the choice biases nothing.
    """
    kept, labels = [], []
    for fit in fits:
        if plan.count_units(fit.split.sample[fit.found.members]) > 1:
            kept.append(fit)
        else:
            labels.append(fit.split.label)
    folds = f"fold{'s' * (len(labels) > 1)} {listing(labels)}"
    note = f"Left out of {what}: {folds}, where {side} has under 2 {_unit(plan)}s."
    return kept, [note] if labels else []


def _unit(plan: Plan) -> str:
    return "row" if plan.groups is None else "group"


def _refusal(study: Study, plan: Plan, fits: list[FoldFit]) -> FoldError:
    split, _, found, _ = fits[0]
    flaws = [
        f"the subgroup ({found.text}) is empty",
        f"its estimate rests on a single {_unit(plan)}",
        f"the subgroup ({found.text}) has only one arm of {study.treatment!r}, or a single "
        f"{_unit(plan)} of the other",
    ]
    flaw = flaws[min(plan.count_units(split.sample[found.members]), 2)]
    return FoldError(
        f"Fold {split.label!r}: {flaw}, and the other folds do not make up for it. "
        "Use fewer folds or larger subgroups."
    )


def _minus(plan: Plan, split: Split, subgroup: FoldEstimate, rest: FoldEstimate) -> FoldEstimate:
    # Each side was centred at its own mean, so its own correction replaces that of the fold.
    inside, outside, whole = (
        centring_correction(plan, split, rows) for rows in (subgroup.members, rest.members, None)
    )
    curve = (inside * subgroup.curve - outside * rest.curve) / whole
    return subgroup._replace(value=subgroup.value - rest.value, curve=curve, members=None)
