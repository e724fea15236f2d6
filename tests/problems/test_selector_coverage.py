"""Intervals after each selector cover weak effects, where naive ones do not."""

import numpy as np
import pytest

import selinf
from selinf import AdaptiveLasso, Lar, Slope, SqrtLasso, Stepwise
from selinf.simulation import Binomial, Linear

LINEAR = Linear(n=80, p=16, signals=2, size=0.1, correlation=0.3)
LOGISTIC = Binomial(n=200, p=10, signals=2, size=0.1, correlation=0.3)


@pytest.mark.parametrize(
    ("problem", "design", "randomizer"),
    [
        (selinf.ForwardStepwise(2), LINEAR, "auto"),
        (Lar(2), LINEAR, "auto"),
        (SqrtLasso(), LINEAR, "auto"),
        (AdaptiveLasso(), LINEAR, "auto"),
        (Slope(), LOGISTIC, "auto"),
        (Stepwise(), LINEAR, None),
        (Stepwise(direction="forward"), LOGISTIC, "auto"),
    ],
    ids=["forward", "lar", "sqrt", "adaptive", "slope", "aic", "logistic aic"],
)
def test_intervals_cover_and_naive_ones_do_not(problem, design, randomizer):
    rng, covered, naive = np.random.default_rng(0), [], []
    while len(covered) < 150:
        instance = design(rng)
        analysis = selinf.Analysis(instance.X, instance.y, instance.family, instance.sigma)
        analysis.select(problem, randomizer)
        fit = analysis.infer(confidence_level=0.9)
        table, truth = fit.table, instance.truth(fit)
        covered.extend((table.ci_low <= truth) & (truth <= table.ci_high))
        naive.extend(abs(table.naive_estimate - truth) <= 1.645 * fit.naive_std_error)
    allowed = 3 * np.sqrt(0.9 * 0.1 / len(covered))
    assert abs(np.mean(covered) - 0.9) < allowed < 0.9 - np.mean(naive)
