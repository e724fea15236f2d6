"""The four schemes, the ways to give folds, groups, and how the folds are run."""

import functools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn import model_selection as splitters
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.pipeline import make_pipeline

from selinf import adaptive
from selinf._support import progress
from tests.adaptive.designs import OUTCOME, TREATMENT, LeastSquares, best_mean, draw

SCHEMES = ["forward", "cross", "reuse", "whole"]
DATA = np.random.default_rng(0).normal(size=(200, 6))


def rows_seen(n, **options):
    """Return each fold's training rows and estimation rows, as sets."""
    seen = []

    def learn(train):
        def estimator(sample):
            seen.append((set(train), set(sample)))
            return sample.mean(), sample

        return estimator

    adaptive.estimate(np.arange(n), learn, **options)
    return seen


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_scheme_follows_its_definition(scheme):
    fold = np.arange(200) % 5
    everything = fold >= 0
    pairs = {
        "forward": [(fold < v, fold == v) for v in range(1, 5)],
        "cross": [(fold != v, fold == v) for v in range(5)],
        "reuse": [(fold != v, everything) for v in range(5)],
        "whole": [(everything, everything)],
    }[scheme]
    picks = [DATA[train].mean(axis=0).argmax() for train, _ in pairs]
    values = np.array([DATA[sample, pick] for (_, sample), pick in zip(pairs, picks, strict=True)])
    if scheme in ("forward", "cross"):
        variance = values.var(axis=1).mean() / values.size
    else:
        variance = values.mean(axis=0).var() / 200
    r = adaptive.estimate(DATA, best_mean, scheme=scheme, folds=fold)
    assert scheme == "whole" or len(set(picks)) > 1
    assert r.estimate == pytest.approx(values.mean())
    assert r.std_error == pytest.approx(np.sqrt(variance))
    np.testing.assert_allclose(r.folds["estimate"], values.mean(axis=1))
    assert r.folds["learned"].tolist() == [f"best={pick}" for pick in picks]
    assert ("Assumes" in str(r)) == (scheme != "forward")


def test_unequal_and_small_folds_are_averaged_equally():
    fold = np.repeat([0, 1, 2], [100, 92, 8])
    r = adaptive.estimate(DATA[:, :1], best_mean, folds=fold)
    large, small = DATA[fold == 1, 0], DATA[fold == 2, 0]
    assert r.estimate == pytest.approx((large.mean() + small.mean()) / 2)
    assert r.std_error**2 == pytest.approx((large.var() / 92 + small.var(ddof=1) / 8) / 4)


@given(st.integers(40, 150), st.integers(2, 10), st.integers(0, 1000), st.booleans())
def test_forward_folds_learn_on_exactly_the_earlier_ones(n, folds, seed, grouped):
    groups = np.arange(n) // 2
    seen = rows_seen(n, folds=folds, rng=seed, groups=groups if grouped else None)
    assert len(seen) == folds - max(1, round(folds / 5))
    earlier = seen[0][0]
    for train, sample in seen:
        assert train == earlier
        assert not train & sample
        assert not (grouped and set(groups[list(train)]) & set(groups[list(sample)]))
        earlier = train | sample
    assert earlier == set(range(n))


@given(st.sampled_from(SCHEMES), st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_a_change_of_units_carries_through(scheme, scale, shift):
    before = adaptive.estimate(DATA, best_mean, scheme=scheme)
    after = adaptive.estimate(scale * (DATA + shift), best_mean, scheme=scheme)
    assert after.estimate / scale - shift == pytest.approx(before.estimate)
    assert after.pvalues(null=scale * shift) == pytest.approx(before.pvalue)


@given(st.integers(0, 1000), st.floats(1e-4, 1e4), st.floats(-100, 100))
def test_tmle_follows_the_units_and_the_coding_of_the_arms(seed, scale, shift):
    data = draw(np.random.default_rng(seed), 150)
    recoded = data * [1, 1, 1, -1, scale] + [0, 0, 0, 1, scale * shift]
    before, after = (
        adaptive.average_effect(each, OUTCOME, TREATMENT, folds=None) for each in (data, recoded)
    )
    assert after.estimate / scale == pytest.approx(-before.estimate, abs=1e-6)
    assert after.std_error / scale == pytest.approx(before.std_error)


def test_the_grouped_variance_is_the_clustered_sandwich():
    groups = np.random.default_rng(1).integers(30, size=200)
    fit = sm.OLS(DATA[:, 0], np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    r = adaptive.estimate(DATA[:, :1], best_mean, scheme="whole", groups=groups)
    assert r.std_error == pytest.approx(fit.bse[0])
    assert "each of 30 groups. With so few" in " ".join(r.notes)


@pytest.mark.parametrize(
    "target", [adaptive.average_effect, adaptive.subgroup_effect, adaptive.rule_effect]
)
def test_copies_of_a_row_in_one_group_add_no_precision(target):
    data, rows = draw(np.random.default_rng(0), 300), np.arange(300)
    options = {"outcome_model": LeastSquares(), "propensity_model": LeastSquares(), "clip": 0.05}
    if target is not adaptive.average_effect:
        options["finder"] = lambda train: lambda sample: sample[:, 2] > 0
    once, fourfold = (
        target(data[each], OUTCOME, TREATMENT, folds=each % 3, groups=each, **options)
        for each in (rows, np.repeat(rows, 4))
    )
    assert fourfold.estimate == pytest.approx(once.estimate)
    assert fourfold.std_error == pytest.approx(once.std_error)


@pytest.mark.parametrize(
    ("splitter", "scheme", "groups"),
    [
        (splitters.KFold(4, shuffle=True, random_state=0), "cross", None),
        (splitters.GroupKFold(4), "cross", np.arange(60) % 12),
        (splitters.TimeSeriesSplit(4, gap=2), "forward", None),
        (splitters.ShuffleSplit(1, test_size=0.3, random_state=0), "forward", None),
    ],
)
def test_a_splitter_gives_its_own_splits(splitter, scheme, groups):
    splits = splitter.split(np.arange(60), groups=groups)
    expected = [(set(train), set(test)) for train, test in splits]
    assert rows_seen(60, folds=splitter, scheme=scheme, groups=groups) == expected


def test_an_unseeded_splitter_is_seeded_by_rng_and_left_as_it_was():
    splitter = splitters.KFold(3, shuffle=True)
    first, again, other = (rows_seen(60, folds=splitter, rng=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert splitter.random_state is None


@pytest.mark.parametrize("folds", [10, splitters.StratifiedKFold(10)])
def test_a_rare_outcome_is_spread_over_the_folds(folds):
    data = np.c_[DATA[:, 0], np.arange(200) < 10]
    options = {"learner": LeastSquares(), "loss": lambda y, _: y, "scheme": "cross"}
    r = adaptive.prediction_risk(data, 1, folds=folds, **options)
    np.testing.assert_allclose(r.folds["estimate"], 0.05)


def test_stratified_forward_folds_estimate_a_share_as_well_as_all_rows_do():
    data = np.c_[DATA[:, 0], np.arange(200) < 20]
    r = adaptive.prediction_risk(data, 1, learner=LeastSquares(), loss=lambda y, _: y, folds=2)
    assert (r.estimate, r.std_error) == pytest.approx((0.1, np.sqrt(0.1 * 0.9 / 200)))


class Recording(LeastSquares):
    fits = Counter()  # noqa: RUF012

    def __init__(self, role=""):
        self.role = role

    def fit(self, X, y):
        Recording.fits[self.role, X.tobytes()] += 1
        return super().fit(X, y)


CAUSAL = ["outcome_model", "propensity_model"]


@pytest.mark.parametrize(
    ("target", "roles", "scheme"),
    [(adaptive.average_effect, CAUSAL, None)]
    + [
        (target, roles, scheme)
        for scheme in SCHEMES
        for target, roles in [
            (adaptive.prediction_risk, ["learner", "baseline"]),
            (adaptive.model_effect, ["learner"]),
            (adaptive.subgroup_effect, [*CAUSAL, "finder"]),
            (adaptive.rule_effect, [*CAUSAL, "finder"]),
        ]
    ],
)
def test_each_model_is_fitted_once_in_each_fold(target, roles, scheme):
    Recording.fits.clear()
    models = {role: Recording(role) for role in roles}
    columns = [OUTCOME] if target is adaptive.prediction_risk else [OUTCOME, TREATMENT]
    options = {"scheme": scheme} if scheme else {}
    r = target(draw(np.random.default_rng(0), 600), *columns, folds=3, **models, **options)
    final = r.final_rule is not None and scheme != "whole"  # one more fit, to all rows
    assert list(Recording.fits.values()) == [1] * len(roles) * (len(r.folds) + final)
    assert not any(hasattr(model, "coef_") for model in models.values())


def test_workers_change_neither_results_nor_errors():
    data = draw(np.random.default_rng(0), 600)
    forest = make_pipeline(ExtraTreesRegressor(3, min_samples_leaf=10))  # Left unseeded.
    for call in [
        functools.partial(adaptive.estimate, DATA, best_mean),
        functools.partial(adaptive.rule_effect, data, OUTCOME, TREATMENT, outcome_model=forest),
    ]:
        alone = call(folds=4)
        for backend in ["loky", "threading", "multiprocessing"]:
            with parallel_config(backend=backend):
                shared = call(folds=4, n_jobs=2)
                assert call(folds=4).estimate == alone.estimate
            assert (shared.estimate, shared.std_error) == (alone.estimate, alone.std_error)
            pd.testing.assert_frame_equal(shared.folds, alone.folds, check_exact=True)
    with pytest.raises(adaptive.FoldError, match=r"Fold \d+: learn raised ZeroDivisionError"):
        adaptive.estimate(DATA, lambda train: 1 / 0, n_jobs=2)


def test_only_a_long_run_shows_a_progress_bar(monkeypatch, capsys):
    for delay, shown in [(1e6, False), (0, True)]:
        bar = functools.partial(progress.progress_bar, delay=delay)
        monkeypatch.setattr("selinf._support.parallel.progress_bar", bar)
        adaptive.estimate(DATA, best_mean)
        assert ("0/8" in capsys.readouterr().err) == shown


def test_left_over_cases_favour_no_fold():
    data = np.c_[DATA[:, 0], np.arange(200) < 3]
    options = {"learner": LeastSquares(), "loss": lambda y, _: y, "folds": 2}
    shares = [adaptive.prediction_risk(data, 1, rng=seed, **options).estimate for seed in range(50)]
    # The fold estimated on holds one case or two, with equal chance.
    assert abs(np.mean(shares) - 0.015) < 4 * 0.005 / np.sqrt(50)
