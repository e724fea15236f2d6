"""Causal effects by TMLE: in everybody, in a learned subgroup, and under a learned rule."""

import dataclasses
from collections.abc import Hashable
from typing import Any

from selinf._support.checks import check_choice, check_fraction, check_positive
from selinf.adaptive import causal
from selinf.adaptive.finders import Found, as_finder
from selinf.adaptive.folds import BySize
from selinf.adaptive.pooling import pool
from selinf.adaptive.result import AdaptiveResult
from selinf.adaptive.study import read_study
from selinf.adaptive.subgroups import compare_subgroup

_RULE_LEAF_SHARE = 0.1


def average_effect(
    data: Any,
    outcome: Hashable,
    treatment: Hashable,
    covariates: Any = None,
    *,
    outcome_model: Any = None,
    propensity_model: Any = None,
    clip: float | None = None,
    folds: Any = 10,
    groups: Any = None,
    missing: str = "raise",
    confidence_level: float = 0.95,
    rng: Any = None,
    n_jobs: int | None = None,
) -> AdaptiveResult:
    """Estimate the average treatment effect by targeted maximum likelihood (TMLE).

    Parameters
    ----------
    data : data frame or array
        An array's columns are named by number.
    outcome : column name
        Continuous, or binary: booleans, 0 and 1, or any two labels.
    treatment : column name
        Binary.
    covariates : list of column names, optional
        By default all other columns. Text and categorical ones become indicators.
    outcome_model, propensity_model : scikit-learn estimators, optional
        They are cloned. The first predicts the outcome from the covariates and, last, the
        treatment; the second, the treatment. By default, linear regression, or
        logistic regression with a light ridge penalty.
    clip : float, optional
        Propensities are kept within [clip, 1 − clip]. By default 5/(√n·log n), at most 0.1.
    folds : int, labels, column name, scikit-learn splitter or None
        Each fold is predicted by models fitted to the others. None fits them once to all rows,
        which is valid only for models that cannot overfit.
    missing : {"raise", "drop"}
        What to do about rows with missing values in the columns used.
    groups, confidence_level, rng, n_jobs
        As in `estimate`. ``rng`` also seeds any model whose ``random_state`` is None.

    Returns
    -------
    AdaptiveResult
        The mean outcome if all were treated, minus that if none were.

    Examples
    --------
    >>> import numpy as np
    >>> from selinf import adaptive
    >>> age, luck, noise = np.random.default_rng(0).normal(size=(3, 5000))
    >>> treated = age + 2 * luck > 0
    >>> data = np.column_stack([2 * treated + age + noise, treated, age])
    >>> round(adaptive.average_effect(data, outcome=0, treatment=1).estimate)
    2
    """
    check_fraction("confidence_level", confidence_level)
    study, plan = read_study(
        data,
        {"outcome": outcome, "treatment": treatment},
        covariates,
        scheme="whole" if folds is None else "cross",
        folds=folds,
        groups=groups,
        missing=missing,
        rng=rng,
    )
    nuisance = causal.make_nuisance(study, outcome_model, propensity_model, clip)
    fits = causal.fit_folds(study, plan, nuisance, None, n_jobs)
    estimates = causal.estimate_everybody(study, fits)
    clipped, assumptions = causal.describe_clipping(fits, nuisance, plan.n)
    method = f"TMLE, cross-fitted over {len(fits)} folds."
    if folds is None:
        method = "TMLE without cross-fitting, which assumes that neither model can overfit."
    title = f"Average effect of {treatment!r} on {outcome!r}"
    notes = [method, assumptions, *study.notes]
    return pool(plan, estimates, title, notes, confidence_level, fixed_target=True, clipped=clipped)


def subgroup_effect(
    data: Any,
    outcome: Hashable,
    treatment: Hashable,
    covariates: Any = None,
    *,
    finder: Any = None,
    direction: str = "largest",
    min_share: float = 0.2,
    outcome_model: Any = None,
    propensity_model: Any = None,
    clip: float | None = None,
    scheme: str = "forward",
    folds: Any = None,
    groups: Any = None,
    missing: str = "raise",
    confidence_level: float = 0.95,
    rng: Any = None,
    n_jobs: int | None = None,
) -> AdaptiveResult:
    """Estimate the average treatment effect in a subgroup found from the data, by TMLE.

    Parameters
    ----------
    data, outcome, treatment, covariates, outcome_model, propensity_model, clip, missing
        As in `average_effect`.
    finder : scikit-learn regressor or callable, optional
        A regressor is fitted to doubly robust scores, and the subgroup is where it predicts the
        most extreme effects. By default it is a tree of depth 2, and the subgroup its best leaves.
        Or ``finder(train)`` returns a function that marks the members of a sample; that function
        is shown neither the outcome nor the treatment.
    direction : {"largest", "smallest"}
        Which effects a regressor seeks; the smallest is the most negative.
    min_share : float
        The least share of the training rows that a regressor's subgroup holds.
    folds : optional
        As in `estimate`. By default 10, or as few as 3 where a fold's subgroup would be expected
        to hold under 5 rows of the rarer arm or outcome.
    scheme, groups, confidence_level, rng, n_jobs
        As in `estimate`.

    Returns
    -------
    AdaptiveResult
        Its ``estimate`` is the effect in the subgroup. Whether the subgroup stands out is told by
        ``difference``, that effect minus the one in the ``rest``, which leads the table.
        ``folds`` shows each subgroup and its share; ``learned[i](data)`` marks its members.
        ``final_rule`` is the subgroup learned on all rows.

    Raises
    ------
    FoldError
        If the folds' subgroups are all empty, or together hold only one arm.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from selinf import adaptive
    >>> rng = np.random.default_rng(0)
    >>> trial = pd.DataFrame({"site": rng.choice(["A", "B", "C"], 2000)})
    >>> trial["drug"] = rng.random(2000) < 0.5
    >>> trial["score"] = rng.normal(3 * (trial.drug & (trial.site == "B")))
    >>> r = adaptive.subgroup_effect(trial, "score", "drug")
    >>> round(r.estimate), round(r.difference.estimate), str(r.final_rule)
    (3, 3, "site == 'B'")
    """
    check_fraction("confidence_level", confidence_level)
    share = check_fraction("min_share", min_share)
    sign = 1.0 if check_choice("direction", direction, ["largest", "smallest"]) == "largest" else -1
    study, plan = read_study(
        data,
        {"outcome": outcome, "treatment": treatment},
        covariates,
        scheme=scheme,
        folds=BySize(min(share, 1 - share)) if folds is None else folds,
        groups=groups,
        missing=missing,
        rng=rng,
    )
    nuisance = causal.make_nuisance(study, outcome_model, propensity_model, clip)
    # A large subgroup is what is left when a smaller leaf is cut off.
    leaf_share = min(share, (1 - share) / 2)
    find = as_finder(finder, study.seed, leaf_share=leaf_share, sign=sign, top_share=share)
    fits = causal.fit_folds(study, plan, nuisance, find, n_jobs)
    result = compare_subgroup(study, plan, fits, confidence_level)
    clipped, assumptions = causal.describe_clipping(fits, nuisance, plan.n)
    notes = [*result.notes, assumptions, *study.notes]
    result = dataclasses.replace(result, clipped=clipped, notes=notes)
    return _with_final_rule(result, causal.learn_on_all_rows(study, plan, nuisance, find, fits))


def rule_effect(
    data: Any,
    outcome: Hashable,
    treatment: Hashable,
    covariates: Any = None,
    *,
    finder: Any = None,
    better: str = "lower",
    min_gain: float = 0.0,
    outcome_model: Any = None,
    propensity_model: Any = None,
    clip: float | None = None,
    scheme: str = "forward",
    folds: Any = 10,
    groups: Any = None,
    missing: str = "raise",
    confidence_level: float = 0.95,
    rng: Any = None,
    n_jobs: int | None = None,
) -> AdaptiveResult:
    """Estimate the gain from removing an exposure in those expected to gain, by TMLE.

    The exposure is ``treatment``. The gain is the improvement in the whole population's mean
    outcome, so a rule that chooses nobody gains 0.

    Parameters
    ----------
    data, outcome, treatment, covariates, outcome_model, propensity_model, clip, missing
        As in `average_effect`.
    finder : scikit-learn regressor or callable, optional
        Learns the rule, as in `subgroup_effect`. By default it is a tree of depth 2, with at least
        a tenth of the training rows in each leaf.
    better : {"lower", "higher"}
        Which outcomes are better. The gain is a fall, as in risk, or a rise, as in birth weight.
    min_gain : float
        A regressor's rule chooses those whose predicted gain is above this.
    scheme, folds, groups, confidence_level, rng, n_jobs
        As in `estimate`.

    Returns
    -------
    AdaptiveResult
        ``folds`` shows each rule and its share; ``learned[i](data)`` marks whom it chooses. If
        every rule chooses nobody, the p-value is NaN. ``final_rule`` is learned on all rows.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from selinf import adaptive
    >>> rng = np.random.default_rng(0)
    >>> men = pd.DataFrame({"age": rng.uniform(40, 60, 8000), "smokes": rng.random(8000) < 0.5})
    >>> men["ill"] = rng.random(8000) < 0.1 + 0.4 * (men.smokes & (men.age > 50))
    >>> round(adaptive.rule_effect(men, "ill", "smokes", min_gain=0.1).estimate, 1)
    0.1
    """
    check_fraction("confidence_level", confidence_level)
    gain = check_positive("min_gain", min_gain, zero=True)
    sign = 1.0 if check_choice("better", better, ["lower", "higher"]) == "lower" else -1.0
    study, plan = read_study(
        data,
        {"outcome": outcome, "treatment": treatment},
        covariates,
        scheme=scheme,
        folds=folds,
        groups=groups,
        missing=missing,
        rng=rng,
    )
    nuisance = causal.make_nuisance(study, outcome_model, propensity_model, clip)
    find = as_finder(finder, study.seed, leaf_share=_RULE_LEAF_SHARE, sign=sign, threshold=gain)
    fits = causal.fit_folds(study, plan, nuisance, find, n_jobs)
    estimates = causal.estimate_rules(study, fits, sign)
    clipped, assumptions = causal.describe_clipping(fits, nuisance, plan.n, members_only=True)
    change = f"{'Fall' if sign > 0 else 'Rise'} in {outcome!r}"
    title = f"{change} from removing {treatment!r} where a learned rule expects a gain"
    notes = [assumptions, *study.notes]
    if idle := sum(not fit.found.members.any() for fit in fits):
        notes.append(f"The rule chose nobody in {idle} of {len(fits)} folds, which count as 0.")
    result = pool(plan, estimates, title, notes, confidence_level, clipped=clipped)
    return _with_final_rule(result, causal.learn_on_all_rows(study, plan, nuisance, find, fits))


def _with_final_rule(result: AdaptiveResult, final: Found) -> AdaptiveResult:
    note = (
        f"Final rule, learned on all {len(final.members)} rows: {final.text} "
        f"({final.members.mean():.0%} of them)."
    )
    if result.scheme != "whole":
        note += " It has no estimate of its own: those below are for the folds' rules."
    return dataclasses.replace(result, final_rule=final.learned, notes=[*result.notes, note])
