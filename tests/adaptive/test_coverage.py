"""Short seeded simulations; benchmarks/adaptive_coverage.py runs the same designs for longer."""

import numpy as np
import pytest
from scipy import stats

from tests.adaptive import designs as designs

# Each bound is this many standard errors wide: under 1% of seeds would fail any in this file.
WIDTH = 3.7


def calibration(study):
    """Return how many standard errors from nominal the coverage and the errors' variance are."""
    rows = study.rows.query("estimable")
    count = len(rows)
    coverage = (rows["covered"].mean() - 0.95) / np.sqrt(0.95 * 0.05 / count)
    std_errors = rows["length"] / (2 * stats.norm.ppf(0.975))
    squares = np.square((rows["estimate"] - rows["truth"]) / std_errors).sum()
    return np.array([coverage, (np.log(squares / count)) / np.sqrt(2 / count)])


@pytest.mark.parametrize(
    ("design", "replicates", "options"),
    [
        (designs.tied_means, 1000, {}),
        (designs.clustered_means, 400, {}),
        (designs.risk, 250, {"n": 500, "folds": 5}),
        (designs.risk_difference, 250, {"n": 500, "folds": 5}),
        (designs.rare_outcome_risk, 400, {"folds": 2}),
        (designs.model_effect, 250, {"n": 500, "folds": 5}),
        (designs.average_effect, 250, {"folds": 5}),
        (designs.average_effect, 250, {"binary": True, "folds": None}),
        (designs.subgroup_effect, 250, {"n": 1000, "folds": 5, "effect": "none"}),
        (designs.subgroup_effect, 250, {"n": 189, "effect": "constant", "difference": True}),
        (designs.clustered_subgroup, 250, {"folds": 5}),
        (designs.rule_effect, 250, {"n": 1000, "folds": 5}),
        (designs.rule_effect, 250, {"n": 1000, "folds": 5, "effect": "none"}),
    ],
)
def test_the_default_scheme_is_calibrated(design, replicates, options):
    assert np.abs(calibration(designs.simulate(design, replicates, **options))).max() < WIDTH


@pytest.mark.parametrize(
    ("design", "replicates", "options"),
    [
        (designs.tied_means, 100, {"scheme": "cross"}),
        (designs.tied_means, 30, {"scheme": "whole"}),
        (designs.clustered_means, 30, {"grouped": False}),
        (designs.risk, 20, {"scheme": "reuse", "n": 500, "folds": 5}),
        (designs.subgroup_effect, 100, {"scheme": "whole", "n": 1000, "effect": "none"}),
    ],
)
def test_the_same_check_fails_without_the_safeguard(design, replicates, options):
    coverage, variance = calibration(designs.simulate(design, replicates, **options))
    assert coverage < -WIDTH
    assert variance > WIDTH


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("outcome", "propensity"), [(True, False), (False, True), (True, True)])
def test_tmle_is_biased_only_when_both_models_are_wrong(outcome, propensity, binary):
    wrong = {"outcome": outcome, "propensity": propensity}
    study = designs.simulate(designs.wrong_models, 80, n=2000, folds=3, binary=binary, **wrong)
    bias, error = designs.bias(study)
    assert (abs(bias) > WIDTH * error) == (outcome and propensity)
