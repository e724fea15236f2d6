"""A subgroup is compared with the rest, at any ordinary size, and one final rule is given."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selinf import adaptive
from tests.adaptive.designs import OUTCOME, POPULATION, TREATMENT, draw, run


def study(target=adaptive.subgroup_effect, n=600, effect="varying", **options):
    return run(target, draw(np.random.default_rng(0), n, effect=effect), False, 0, options)


@pytest.mark.parametrize("folds", [None, 10])
def test_birth_weights_get_an_answer_for_every_seed(real_data, folds):
    births = real_data("birthwt").drop(columns=["rownames", "low"])
    for seed in range(10):
        r = adaptive.subgroup_effect(births, "bwt", "smoke", folds=folds, rng=seed)
        assert np.isfinite(r.table).all(axis=None)


@pytest.mark.parametrize(("n", "estimated"), [(100, 2), (2000, 8)])
def test_the_default_folds_follow_the_size(n, estimated):
    assert len(study(n=n).folds) == estimated


def test_a_constant_effect_leads_with_no_difference():
    r = study(n=4000, effect="constant")
    assert r.pvalue < 1e-6
    assert abs(r.difference.estimate) < 3 * r.difference.std_error
    text = str(r)
    assert text.index("\ndifference") < text.index("\nsubgroup") < text.index("\nrest")


def test_a_fold_with_no_members_or_no_rest_is_left_out_and_named():
    def finder(train):
        cut = {150: np.inf, 300: -np.inf}.get(len(train), 0.0)
        return lambda sample: sample[:, 2] > cut

    r = study(finder=finder, folds=4)
    assert (r.folds.index.tolist(), r.difference.folds.index.tolist()) == ([3, 4], [4])
    assert r.difference.estimate == pytest.approx(r.folds["estimate"][4] - r.rest.estimate)
    notes = " ".join(r.notes)
    assert "every estimate: fold 2, where the subgroup" in notes
    assert "the difference and the rest: fold 3, where the rest" in notes


def test_a_subgroup_of_everybody_has_no_difference():
    r = study(finder=lambda train: lambda sample: np.ones(len(sample)))
    assert r.table["pvalue"].isna().tolist() == [True, False, True]
    assert "nothing to compare" in " ".join(r.notes)


@pytest.mark.parametrize("target", [adaptive.subgroup_effect, adaptive.rule_effect])
def test_the_final_rule_is_learned_on_all_rows_and_stored(target):
    r, whole = study(target), study(target, scheme="whole")
    assert f"Final rule, learned on all 600 rows: {whole.learned[0]} (" in r.notes[-1]
    assert "no estimate of its own" in r.notes[-1]
    np.testing.assert_array_equal(r.final_rule(POPULATION), whole.learned[0](POPULATION))

    own = study(target, finder=lambda train: lambda sample: sample[:, 2] > len(train) / 1200)
    loaded = pickle.loads(pickle.dumps(own))
    assert str(loaded) == str(own)
    np.testing.assert_array_equal(loaded.final_rule(POPULATION), POPULATION[:, 2] > 0.5)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([0.0, 0.2]))
def test_where_more_is_better_the_rule_is_that_for_the_negated_outcome(seed, min_gain):
    data = draw(np.random.default_rng(seed), 400)
    options = {"folds": np.arange(400) % 3, "min_gain": min_gain}
    fall = adaptive.rule_effect(data, OUTCOME, TREATMENT, **options)
    data[:, OUTCOME] *= -1
    rise = adaptive.rule_effect(data, OUTCOME, TREATMENT, better="higher", **options)
    assert (rise.estimate, rise.std_error) == pytest.approx((fall.estimate, fall.std_error))
    assert (rise.title[:4], str(rise.final_rule)) == ("Rise", str(fall.final_rule))
