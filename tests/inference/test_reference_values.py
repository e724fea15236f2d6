"""Values obtained without this package: rejection sampling, 40-digit quadrature, and R."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_diabetes

import selinf

REJECTION, TAILS, POLYHEDRAL = (
    json.loads((Path(__file__).parents[1] / "data" / f"{name}.json").read_text())
    for name in ["rejection_pivots", "tail_values", "r_polyhedral"]
)
TOL = 0.002


def replay(case):
    analysis = selinf.Analysis(
        case["X"], case["y"], sigma=case["sigma"], intercept=False, standardize=False
    )
    for spec in case["queries"]:
        ridge = {"ridge": 0} if spec["problem"] == "Lasso" else {}
        problem = getattr(selinf, spec["problem"])(**spec["problem_args"], **ridge)
        noise = spec["randomizer"] and getattr(selinf, spec["randomizer"])(
            **spec["randomizer_args"]
        )
        query = analysis.select(problem, noise, among=spec.get("among"), draw=spec.get("draw"))
        if "active" in spec:
            assert (query.active, query.signs) == (spec["active"], spec["signs"])
    return analysis


def check_pivots(case, method, allowance):
    fit = replay(case).infer(
        case["features"], target=case["target"], model=case["model"], method=method, tol=TOL
    )
    naive_misses = 0
    for row in case["pivots"]:
        bound = allowance(row["std_error"])
        assert fit.pivot(row["value"])[row["feature"]] == pytest.approx(row["pivot"], abs=bound)
        naive = (fit.table["naive_estimate"] - row["value"]) / fit.naive_std_error
        naive_misses += abs(stats.norm.cdf(naive[row["feature"]]) - row["pivot"]) > bound
    assert naive_misses >= len(case["pivots"]) / 2


@pytest.mark.parametrize("name", REJECTION)
def test_pivots_match_rejection_sampling(name):
    check_pivots(REJECTION[name], "mcmc", lambda error: 4 * np.hypot(error, TOL))


@pytest.mark.parametrize(
    "name", ["lasso_response_noise", "lasso_gaussian", "lasso_full_target", "screening_threshold"]
)
def test_expectation_propagation_matches_rejection_sampling(name):
    check_pivots(REJECTION[name], "ep", lambda error: 4 * np.hypot(error, TOL))


@pytest.mark.parametrize("name", REJECTION)
def test_counted_draws_match_rejection_sampling(name):
    case = REJECTION[name]
    row = min(case["pivots"], key=lambda row: abs(row["pivot"] - 0.5))
    options = {key: case[key] for key in ["features", "target", "model"]}
    draws = replay(case).sample(row["feature"], row["value"], draws=10_000, **options)
    error = np.sqrt(0.25 / draws.ess["target"] + row["std_error"] ** 2)
    assert error < 0.02
    assert np.mean(draws.target <= draws.observed) == pytest.approx(row["pivot"], abs=4 * error)


def check_rows(table, rows, relative, of_length):
    for row in rows:
        found = table.loc[row["feature"]]
        assert found["pvalue"] == pytest.approx(row["pvalue"], rel=relative, abs=0)
        for key in row.keys() & {"ci_low", "estimate", "ci_high"}:
            assert found[key] == pytest.approx(
                row[key], abs=of_length * (row["ci_high"] - row["ci_low"])
            )


@pytest.mark.parametrize("method", ["mcmc", "ep"])
@pytest.mark.parametrize("name", TAILS)
def test_far_tails_and_long_intervals(name, method):
    case = TAILS[name]
    fit = replay(case).infer(method=method, confidence_level=case["confidence_level"])
    check_rows(fit.table, case["rows"], 0.02, 0.005)


@pytest.mark.parametrize("method", ["auto", "rerun"])
@pytest.mark.parametrize("name", POLYHEDRAL)
def test_unrandomized_results_match_r(name, method, real_data):
    case = POLYHEDRAL[name]
    if case["data"] == "diabetes":
        X, y = load_diabetes(return_X_y=True)
    else:
        frame = real_data(case["data"])
        response = ["y", "status"] if case["family"] == "cox" else ["y"]
        X, y = frame.drop(columns=response).to_numpy(), frame[response].to_numpy()
    analysis = selinf.Analysis(X, y, case["family"], case["sigma"], standardize=False)
    query = analysis.select(getattr(selinf, case["problem"])(**case["problem_args"]), None)
    listed = [row["feature"] for row in case["rows"]]
    assert listed == (query.active if case["problem"] == "Lasso" else query.active[-1:])
    fit = analysis.infer(given="outcome", method=method, confidence_level=case["confidence_level"])
    check_rows(fit.table, case["rows"], 1e-4, 1e-4)
