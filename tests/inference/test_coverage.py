"""Seeded simulations, with bounds from their standard errors. benchmarks/ has the long ones."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import selinf
from selinf.simulation import Binomial, Cox, Graph, Linear, Poisson, run

SHAPE = {"n": 400, "p": 24, "signals": 4, "correlation": 0.3, "places": "random"}
LINEAR = Linear(**SHAPE, size=0.13)
DESIGNS = {
    "gaussian": LINEAR,
    "binomial": Binomial(**SHAPE, size=0.28),
    "poisson": Poisson(**SHAPE, size=0.13),
    "cox": Cox(**SHAPE, size=0.16),
}
WIDE = Linear(n=100, p=200, signals=8, size=0.35)
PROBLEMS = {
    "lasso": selinf.lasso,
    "groups": partial(selinf.group_lasso, groups=np.arange(24) // 2),
    "stepwise": partial(selinf.forward_stepwise, steps=4),
    "top k": partial(selinf.marginal_screening, k=4),
    "threshold": selinf.marginal_screening,
}
EXACT, ASYMPTOTIC, ESTIMATED = (0.9, 0.9), (0.885, 0.92), (0.885, 0.95)


def covers(row, band):
    return band[0] - 3 * row.coverage_se < row.coverage < band[1] + 3 * row.coverage_se


def check(design, method, band, replicates=300, uniform="uniformity_pvalue", **options):
    """The method covers and its pivots are uniform, where the naive one fails."""
    study = run(design, method, replicates, raise_errors=True, **options)
    ours, naive = (study.summary().loc[name] for name in ["method", "method (naive)"])
    assert ours.coverage_se < 0.015
    assert covers(ours, band)
    assert not covers(naive, band)
    if band != ESTIMATED:
        assert ours[uniform] > 0.001 > naive[uniform]
    return study


def fitting(function, known=True, **options):
    def method(data, rng):
        return function(
            data.X, data.y, family=data.family, sigma=data.sigma if known else None, **options
        )

    return method


@pytest.mark.parametrize("seeding", ["matched", "reused"])
def test_lasso_is_calibrated_however_the_user_seeds_it(seeding):
    def method(data, rng):
        return selinf.lasso(data.X, data.y, sigma=1.0, rng=rng)

    check(replace(WIDE, columns_seed=0), method, EXACT, 500, seeding=seeding)


@pytest.mark.parametrize(
    ("design", "replicates"),
    [
        (WIDE, 500),
        (LINEAR, 300),
        (Linear(n=40, p=30, signals=3, size=0.5), 400),
        (Linear(n=40, p=30, signals=0), 800),
        (Linear(n=40, p=800, signals=0), 800),
        (Linear(n=80, p=30, signals=8, size=2.0), 300),
    ],
)
def test_defaults_cover_without_being_too_wide(design, replicates):
    study = run(design, fitting(selinf.lasso, known=False), replicates, raise_errors=True)
    row = study.summary().loc["method"]
    assert covers(row, ESTIMATED)
    assert row.coverage < 0.95


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("family", DESIGNS)
def test_every_problem_in_every_family(family, problem):
    check(
        DESIGNS[family],
        fitting(PROBLEMS[problem]),
        EXACT if family == "gaussian" else ASYMPTOTIC,
        250,
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_group_pvalues_are_uniform_under_the_null(family):
    method = fitting(
        selinf.group_lasso, groups=np.arange(24) // 3, lam=0.07 if family == "gaussian" else 0.035
    )
    study = run(replace(DESIGNS[family], signals=0), method, 450, raise_errors=True)
    groups = study.summary().loc["method (groups)"]
    assert groups.type_1_error_se < 0.015
    assert abs(groups.type_1_error - 0.1) < 3 * groups.type_1_error_se
    assert groups.null_uniformity_pvalue > 0.001


@pytest.mark.parametrize("rows", ["normal", "heavy"])
def test_graph(rows):
    design = Graph(n=400, p=10, edges=6, size=0.14, rows=rows)
    # With heavy tails, the estimates of true edges are still visibly skewed at this n.
    uniform = "uniformity_pvalue" if rows == "normal" else "null_uniformity_pvalue"
    check(design, lambda data, rng: selinf.graphical_lasso(data.X), ASYMPTOTIC, uniform=uniform)


@pytest.mark.parametrize(
    "randomizer", [selinf.GaussianNoise(), selinf.LaplaceNoise(), selinf.RowSplit(), None]
)
def test_other_randomizers_in_least_squares(randomizer):
    band = ASYMPTOTIC if isinstance(randomizer, selinf.RowSplit) else EXACT
    check(LINEAR, fitting(selinf.lasso, randomizer=randomizer), band)


def test_cross_validated_lasso_on_its_false_selections():
    design = Linear(n=60, p=40, signals=4, size=0.25, correlation=0.7, places="random")
    study = run(design, fitting(selinf.lasso, lam="cv"), 300, raise_errors=True)
    summary = study.summary("~is_signal")
    assert covers(summary.loc["method"], (0.89, 0.92))
    assert not covers(summary.loc["method (naive)"], (0.89, 0.92))


@pytest.mark.parametrize("count", [2, 3])
def test_sequences_cover_and_forgetting_the_first_query_does_not(count):
    def method(data, rng):
        whole, forgetful = (selinf.Analysis(data.X, data.y, sigma=1.0, rng=seed) for seed in (1, 2))
        screened = whole.select(selinf.MarginalScreening(k=6)).active
        later = [
            (selinf.Lasso(0.12), selinf.RowSplit(0.5)),
            (selinf.Lasso(0.12), selinf.ResponseNoise(0.5)),
        ]
        for analysis in (whole, forgetful):
            among = screened
            for problem, randomizer in later[3 - count :]:
                among = analysis.select(problem, randomizer, among=among).active
        return {"whole": whole.infer(), "forgetful": forgetful.infer()}

    summary = run(replace(WIDE, n=200, size=0.15), method, 200, raise_errors=True).summary()
    band = EXACT if count == 2 else ASYMPTOTIC
    assert covers(summary.loc["whole"], band)
    assert not covers(summary.loc["forgetful"], band)


def test_nonparametric_model_covers_under_unequal_variances_and_saturated_does_not():
    def method(data, rng):
        analysis = selinf.Analysis(data.X, data.y)
        analysis.select(selinf.Lasso())
        return {model: analysis.infer(model=model) for model in ["nonparametric", "saturated"]}

    design = Linear(n=600, p=15, signals=2, size=0.15, unequal_variances=True)
    summary = run(design, method, 400, raise_errors=True).summary()
    assert covers(summary.loc["nonparametric"], ASYMPTOTIC)
    assert not covers(summary.loc["saturated"], ASYMPTOTIC)


def test_about_one_noise_feature_passes_the_default_level():
    for family, design in DESIGNS.items():
        counts = []
        for seed in range(200):
            data = replace(design, signals=0, correlation=0.0, p=60)(np.random.default_rng(seed))
            analysis = selinf.Analysis(data.X, data.y, family)
            counts.append(len(analysis.select(selinf.Lasso()).active))
        assert abs(np.mean(counts) - 1) < 4 / np.sqrt(200)
