"""The runner passes valid methods, fails invalid ones, and loses nothing on the way."""

from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Lasso

from selinf.simulation import Estimates, Linear, run, workload

SMALL = Linear(n=30, p=4, signals=2)


def least_squares(instance, selected, rows):
    A = np.column_stack([np.ones(len(rows)), instance.X[rows][:, selected]])
    inverse = np.linalg.pinv(A)[1:]
    return inverse @ instance.y[rows], instance.sigma * np.linalg.norm(inverse, axis=1)


def split_fit(instance, selected, rows):
    """A fit with the attributes of the package's own, from normal theory."""
    estimate, std_error = least_squares(instance, selected, rows)
    table = pd.DataFrame({"estimate": estimate}, index=selected)
    table["pvalue"] = 2 * stats.norm.sf(np.abs(estimate / std_error))

    def conf_int(level):
        half = stats.norm.isf((1 - level) / 2) * std_error
        return pd.DataFrame({"ci_low": estimate - half, "ci_high": estimate + half})

    def pivot(values):
        return stats.norm.cdf((estimate - values) / std_error)

    return SimpleNamespace(
        selected=selected, table=table, conf_int=conf_int, pivot=pivot, rows=rows
    )


def after_lasso(instance, rng):
    def select(rows):
        lasso = Lasso(alpha=0.02).fit(instance.X[rows], instance.y[rows])
        return np.flatnonzero(lasso.coef_).tolist()

    order = rng.permutation(len(instance.y))
    everything, selected = select(order), select(order[:40])
    return {
        "reused": Estimates(*least_squares(instance, everything, order), selected=everything),
        "split": split_fit(instance, selected, order[40:]),
    }


def noisy(instance, rng):
    return Estimates(instance.y[:3] + rng.standard_normal(3), 2**0.5, instance.mean[:3])


@pytest.fixture(scope="module")
def lasso_study():
    return run(workload("S"), after_lasso, 250, raise_errors=True)


@pytest.mark.parametrize("where", [None, "~is_signal"])
def test_splitting_passes_and_reusing_the_data_fails(lasso_study, where):
    summary = lasso_study.summary(where)
    split, reused = summary.loc["split"], summary.loc["reused"]
    assert abs(split.coverage - 0.9) < 3 * split.coverage_se < 0.02
    assert split.uniformity_pvalue > 0.001
    assert reused.coverage < 0.9 - 10 * reused.coverage_se
    assert reused.uniformity_pvalue < 1e-10
    assert reused.median_length < split.median_length


def test_the_summary_is_that_of_the_rows(lasso_study):
    rows = lasso_study.rows.query("method == 'reused'")
    line = lasso_study.summary().loc["reused"]
    assert line.pivots == len(rows)
    assert line.coverage == rows["pivot"].between(0.05, 0.95).mean()
    assert line.mean_length == pytest.approx((rows.ci_high - rows.ci_low).mean())
    assert line.power == (rows.pvalue[rows.feature < 10] < 0.1).mean()
    assert line.type_1_error == (rows.pvalue[rows.truth == 0] < 0.1).mean()
    found_all = rows.groupby("replicate").is_signal.transform("sum") == 10
    assert rows.is_null.any()
    assert rows.is_null.equals(found_all & (rows.feature >= 10))
    assert "coverage" in repr(lasso_study)


def test_subsets_by_query_mask_or_function_agree(lasso_study):
    first = 10
    expected = lasso_study.summary(lasso_study.rows.feature >= first)
    pd.testing.assert_frame_equal(lasso_study.summary("feature >= @first"), expected)
    pd.testing.assert_frame_equal(lasso_study.summary(lambda rows: ~rows.is_signal), expected)
    assert lasso_study.summary("feature < 0").pivots.tolist() == [0, 0]


def test_naive_columns_groups_and_rows_that_are_not_estimable():
    def method(instance, rng):
        fit = split_fit(instance, [0, 1, 2, 3], np.arange(30))
        estimate, std_error = least_squares(instance, fit.selected, fit.rows)
        fit.table["naive_estimate"], fit.naive_std_error = estimate, std_error / 2
        fit.table.loc[3, "pvalue"] = np.nan
        fit.groups = {"mixed": [1, 2], "noise": [3]}
        fit.group_table = pd.DataFrame({"pvalue": [0.0, rng.random()]}, index=list(fit.groups))
        return fit

    summary = run(SMALL, {"z": method}, 200, confidence_level=0.8, raise_errors=True).summary()
    assert summary.index.tolist() == ["z", "z (naive)", "z (groups)"]
    assert summary.pivots.tolist() == [600, 800, 400]
    assert summary.not_estimable.tolist() == [200, 0, 0]
    own, naive, groups = (line for _, line in summary.iterrows())
    assert abs(own.coverage - 0.8) < 3.5 * own.coverage_se
    halved = 2 * stats.norm.cdf(stats.norm.ppf(0.9) / 2) - 1
    assert abs(naive.coverage - halved) < 3.5 * naive.coverage_se
    assert own.null_uniformity_pvalue > 0.001 > naive.null_uniformity_pvalue
    assert abs(groups.type_1_error - 0.2) < 3.5 * groups.type_1_error_se
    assert groups.power == 1
    assert np.isnan(groups.coverage)


def test_any_data_and_a_result_paired_with_its_truth():
    def t_interval(data, rng):
        test = stats.ttest_1samp(data, 0)
        plain = {"estimate": data.mean(), "std_error": stats.sem(data)}
        own = SimpleNamespace(**plain, pvalue=test.pvalue, conf_int=test.confidence_interval)
        return {"t": (own, 0.0), "z": (SimpleNamespace(**plain), 0.0)}

    summary = run(lambda rng: rng.standard_normal(3), t_interval, 400).summary()
    expected = [0.9, 2 * stats.t.cdf(stats.norm.ppf(0.95), 2) - 1]
    assert np.all(np.abs(summary.coverage - expected) < 3.5 * summary.coverage_se)
    np.testing.assert_allclose(summary.type_1_error, 1 - summary.coverage)


def test_failures_are_counted_against_the_fits_that_they_cost():
    def fragile(instance, rng):
        if instance.replicate == 1:
            raise ArithmeticError("no luck")
        good = noisy(instance, rng)
        return {"a": good, "b": None if instance.replicate == 2 else good}

    methods = {"fragile": fragile, "broken": lambda instance, rng: 1 / 0, "sound": noisy}
    with pytest.warns(UserWarning, match="5 of 5 replicates failed.*ZeroDivisionError"):
        study = run(SMALL, methods, 5)
    counts = study.summary()[["replicates", "failed"]].T.to_dict("list")
    assert counts == {"fragile/a": [4, 1], "fragile/b": [3, 2], "sound": [5, 0], "broken": [0, 5]}
    assert [1, "fragile", "ArithmeticError: no luck"] in study.failures.to_numpy().tolist()
    with pytest.raises(ArithmeticError, match="In replicate 1"):
        run(SMALL, fragile, 2, raise_errors=True)


def test_a_failing_design_and_an_empty_selection_are_told_apart():
    with pytest.warns(UserWarning, match="3 of 3"):
        failed = run(lambda rng: 1 / 0, noisy, 3).summary()
    empty = run(SMALL, lambda instance, rng: Estimates([], [], selected=[]), 3).summary()
    assert failed.iloc[0, :3].tolist() == [0, 3, 0]
    assert empty.iloc[0, :3].tolist() == [3, 0, 0]


def test_seedings():
    def seen(seeding):
        calls = []

        def method(instance, rng):
            calls.append((instance.replicate, rng, instance.y[0]))
            return {}

        run(SMALL, method, 3, seed=5, seeding=seeding)
        return calls

    assert seen("matched") == [
        (i, 5 + i, SMALL(np.random.default_rng(5 + i)).y[0]) for i in range(3)
    ]
    _, seeds, responses = zip(*seen("reused"), strict=True)
    assert (seeds, len(set(responses))) == ((5, 5, 5), 3)


def test_the_default_noise_is_independent_of_the_data_and_equal_across_methods():
    study = run(SMALL, {"first": noisy, "second": noisy}, 300)
    first, second = (line for _, line in study.summary().iterrows())
    assert first.uniformity_pvalue > 0.001
    np.testing.assert_array_equal(first, second)


def portable_method():
    # Defined inside a function, so that workers get it by value and need not import this file.
    def method(instance, rng):
        selected = rng.choice(4, 2, replace=False)
        return Estimates(instance.X[:, selected].T @ instance.y / 30, 0.3, selected=selected)

    return method


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_workers_change_nothing(backend):
    with joblib.parallel_config(backend=backend):
        parallel = run(SMALL, portable_method(), 40, n_jobs=2)
    serial = run(SMALL, portable_method(), 40)
    pd.testing.assert_frame_equal(parallel.rows, serial.rows, check_exact=True)


def test_a_dask_cluster_changes_nothing(tmp_path):
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    # The scheduler serves its health routes even with no dashboard; keep those local too.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            local_directory=tmp_path,
            scheduler_kwargs=scheduler,
            **loopback,
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        clustered = run(SMALL, portable_method(), 40, checkpoint=tmp_path / "study.jsonl")
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 1
    serial = run(SMALL, portable_method(), 40)
    pd.testing.assert_frame_equal(clustered.rows, serial.rows, check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "S"}, "design must be callable"),
        ({"method": {"a": 1}}, "method must be callable"),
        ({"replicates": 0}, "replicates must be"),
        ({"confidence_level": 90}, "confidence_level must be"),
        ({"seeding": "same"}, "seeding must be one of"),
        ({"method": lambda *_: Estimates([1, 2], 1, [0, 0, 0])}, "truth has shape"),
        ({"method": lambda *_: Estimates(1, 1, np.nan)}, "truth must be finite"),
        ({"method": lambda *_: Estimates(1, -1, 0)}, "must not be negative"),
        ({"method": lambda *_: Estimates(1, 1)}, "Give either truth"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(**{"design": SMALL, "method": noisy, "replicates": 2} | options, raise_errors=True)
