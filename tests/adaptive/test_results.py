"""What a result says, draws and keeps, and what the default finders find."""

import functools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

from selinf import adaptive
from selinf.adaptive.describing import describe_leaves
from tests.adaptive.designs import LeastSquares, best_mean

DATA = np.random.default_rng(0).normal(0.2, size=(200, 3))


@pytest.fixture(scope="module")
def trial():
    """The drug raises the score by 3 at site B, and lowers it by 1 elsewhere."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"site": rng.choice([*"ABC"], 1500), "age": rng.uniform(20, 80, 1500)})
    frame["arm"] = rng.choice(["placebo", "drug"], 1500)
    effect = np.where(frame["site"] == "B", 3, -1)
    return frame.assign(score=rng.normal(effect * (frame["arm"] == "drug")))


def test_intervals_and_pvalues_are_the_normal_ones():
    r = adaptive.estimate(DATA, best_mean, confidence_level=0.8)
    law = stats.norm(r.estimate, r.std_error)
    assert r.conf_int() == pytest.approx(law.interval(0.8))
    assert r.conf_int(0.99) == pytest.approx(law.interval(0.99))
    assert r.pvalue == pytest.approx(2 * law.cdf(0))
    assert r.pvalues(null=-2, alternative="greater") == pytest.approx(law.cdf(-2), 1e-6, abs=0)


def test_the_summary_states_the_labels_and_the_estimand(trial):
    data = trial.assign(score=np.where(trial["score"] > 0, "case", "control"))
    text = " ".join(str(adaptive.rule_effect(data, "score", "arm", folds=5)).split())
    assert "'arm' counts 'drug' as 1" in text
    assert "'score' counts 'case' as 1" in text
    assert "average of the 4 parameters learned from 300 to 1200 of the 1500 rows" in text


def test_a_label_that_looks_missing_is_pointed_out(trial):
    r = adaptive.average_effect(trial.replace("C", "n/a"), "score", "arm", folds=2)
    assert "'n/a' counts as a label" in " ".join(r.notes)


def test_users_text_stays_text_in_html(trial):
    data = trial.replace({"B": "<i>", "drug": "<u>"}).rename(columns={"score": "<script>"})
    folds = np.tile(["<b>1", "<b>2"], 750)
    html = adaptive.subgroup_effect(data, "<script>", "arm", direction="smallest", folds=folds)
    html = html._repr_html_()
    for tag in ["script", "b", "i"]:
        assert f"<{tag}>" not in html
        assert f"&lt;{tag}&gt;" in html


@pytest.mark.parametrize(
    ("options", "sites", "effect"),
    [({}, {"B"}, 3), ({"direction": "smallest", "min_share": 0.6}, {"A", "C"}, -1)],
)
def test_the_default_finder_finds_a_planted_subgroup(trial, options, sites, effect):
    r = adaptive.subgroup_effect(trial, "score", "arm", folds=5, **options)
    assert abs(r.estimate - effect) < 4 * r.std_error
    new = pd.DataFrame({"age": 50.0, "site": [*"ABC"]})
    assert set(new["site"][r.learned[-1](new)]) == sites
    with pytest.raises(ValueError, match="'site' has new labels: 'D'"):
        r.learned[-1](new.assign(site="D"))


def test_any_regressor_finds_the_top_share(trial):
    options = {"finder": LeastSquares(), "min_share": 0.25, "scheme": "whole"}
    r = adaptive.subgroup_effect(trial, "score", "arm", **options)
    assert r.folds["share"].item() == 0.25
    assert set(trial["site"][r.learned[0](trial)]) == {"B"}


def test_a_rule_chooses_those_who_gain(trial):
    r = adaptive.rule_effect(trial, "score", "arm", folds=5)
    assert r.folds["learned"].iloc[-1] == "site == 'B'"
    assert abs(r.estimate - 3 * (1 / 3) * (1 / 2)) < 4 * r.std_error


def test_a_rule_that_chooses_nobody_counts_as_zero(trial):
    never = adaptive.rule_effect(trial, "score", "arm", min_gain=100, folds=3)
    assert (never.estimate, never.conf_int()) == (0, (0, 0))
    assert np.isnan(never.pvalue)
    assert "no p-value" in str(never)

    def late(train):
        return lambda sample: (sample["site"] == "B") & (len(train) > 500)

    once = adaptive.rule_effect(trial, "score", "arm", finder=late, folds=3)
    first, second = once.folds["estimate"]
    assert (first, once.estimate) == (0, second / 2)
    assert "nobody in 1 of 2 folds" in str(once)


@given(st.integers(0, 1000), st.integers(1, 4))
def test_a_trees_description_selects_the_same_rows_as_the_tree(seed, depth):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(10, size=(80, 3)), columns=[*"uvw"])
    tree = DecisionTreeRegressor(max_depth=depth, random_state=0).fit(frame, rng.normal(size=80))
    chosen = rng.random(tree.tree_.node_count) < 0.5
    text = describe_leaves(tree.tree_, chosen, [(name, None) for name in frame])
    described = {"everybody": True, "nobody": False}.get(text)
    described = frame.eval(text) if described is None else described
    assert (described == chosen[tree.apply(frame)]).all()


def column_mean(column, sample):
    return sample[:, column].mean(), sample[:, column]


class ColumnMean:
    def __init__(self, train):
        self.column, self.train = 1, train

    def __call__(self, sample):
        return column_mean(self.column, sample)


def with_an_unassigned_name(train):
    column = 1
    if not len(train):
        spare = 0
    return lambda sample: column_mean(column if len(sample) else spare, sample)


@pytest.mark.parametrize(
    "learn",
    [
        lambda train: functools.partial(column_mean, 1),
        lambda train: lambda sample, column=1: column_mean(column, sample),
        lambda train: lambda sample: (*column_mean(1, sample), "column=1"),
        ColumnMean,
        with_an_unassigned_name,
    ],
)
def test_the_folds_show_what_was_learned(learn):
    assert set(adaptive.estimate(DATA, learn).folds["learned"]) == {"column=1"}


def test_a_result_with_closures_can_be_pickled():
    r = adaptive.estimate(DATA, best_mean)
    loaded = pickle.loads(pickle.dumps(r))
    assert str(loaded) == str(r)
    assert loaded.learned[0](DATA)[0] == r.learned[0](DATA)[0]


@pytest.mark.parametrize("target", [adaptive.average_effect, adaptive.subgroup_effect])
def test_the_plot_shows_every_interval_and_cuts_off_no_text(trial, target):
    data = trial.rename(columns={"site": "a rather long name in $\\units$ of the clinic"})
    r = target(data, "score", "arm", folds=4)
    ax = r.plot()
    figure = ax.figure
    figure.draw_without_rendering()
    plt.close(figure)
    ends = [line[:, 0] for bars in ax.collections for line in bars.get_segments()]
    shown = pd.concat([r.folds, r.table])
    np.testing.assert_allclose(ends, shown[["ci_low", "ci_high"]])
    assert len(ax.get_yticklabels()) == len(shown)
    for text in [*ax.get_yticklabels(), ax.xaxis.label]:
        assert all(figure.bbox.contains(*corner) for corner in text.get_window_extent().corners())
