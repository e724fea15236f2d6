"""A problem's fast reruns agree with solving it afresh on the moved data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import selinf
from selinf.problems.reruns import HAS_FEATURE, SAME_SET, Lines
from tests.cases import make

PROBLEMS = {
    "lasso": selinf.Lasso(0.1),
    "positive": selinf.Lasso(0.05, positive=True, keep=["x4"]),
    "net": selinf.Lasso(0.15, l1_ratio=0.5, penalty_factor={"x3": 2.0}),
    "groups": selinf.GroupLasso([0, 1, 1, 2, 2, 2, 3, 3, 4], 0.1),
    "factor": selinf.GroupLasso(lam=0.08, keep=["x5"]),
    "top": selinf.MarginalScreening(3, keep=["x2"]),
    "threshold": selinf.MarginalScreening(threshold=0.2),
}


@pytest.mark.parametrize("name", PROBLEMS)
@given(seed=st.integers(0, 999), n=st.sampled_from([14, 60]), correlation=st.sampled_from([0, 3]))
def test_fast_reruns_match_solving_afresh(name, seed, n, correlation):
    X, y = make(n=n, seed=seed)
    X = X.add(correlation * X.x7, axis=0).assign(f=np.resize(list("abcd"), n))
    analysis = selinf.Analysis(X, y, sigma=1.0)
    analysis.select(PROBLEMS[name])
    query, rng = analysis._selections[0], np.random.default_rng(seed)
    loss = query.noise.loss
    response = loss.design.columns(np.arange(loss.size)) @ rng.normal(size=(loss.size, 2)) / 20
    scores = loss.design.products(loss.shares[:, None] * response)
    features = np.array([-1, query.columns[0] if query.columns else -1])
    lines = Lines(scores, response, 0 * response, features, HAS_FEATURE)
    shifts = np.array([-1e5, -30, -4, -2, -1, -0.3, -0.1, 0.1, 0.3, 1, 2, 4, 30, 1e5])
    arguments = np.repeat([0, 1], len(shifts)), np.tile(shifts, 2)
    fast = query.rerun(lines)(*arguments)
    query.outcome = query.outcome._replace(reruns=None)
    finest = SAME_SET if name in ("groups", "factor") else np.inf
    slow = query.rerun(lines)(*arguments)
    np.testing.assert_array_equal(np.minimum(fast, finest), np.minimum(slow, finest))


def test_a_rule_that_takes_no_omega_needs_reruns_outside_least_squares():
    class Best:
        takes_omega = False

        def solve(self, view):
            scores = view.loss.expand(np.zeros(view.loss.size + 1)).gradient(view.columns)
            return selinf.Outcome([], "the best", selected=[int(np.abs(scores).argmax())])

    analysis = selinf.Analysis(*make("binomial"), "binomial")
    analysis.select(Best(), None)
    with pytest.raises(ValueError, match="reruns of its own"):
        analysis.infer()
