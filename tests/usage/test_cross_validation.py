"""Cross-validated penalties."""

import numpy as np
import pytest

import selinf
from tests.cases import assert_usable, every_family, every_penalty, make, respond


@every_penalty
@every_family
def test_both_rules_find_the_signals(select, family):
    X, y = make(family, n=300, p=20)
    best, sparser = (select(X, y, family=family, lam=rule) for rule in ("cv", "cv_1se"))
    assert 0 < best.lam < sparser.lam
    for fit in best, sparser:
        assert {"x0", "x1"} <= set(fit.selected)
        assert fit.accuracy == "approximate"
        assert select(X, y, family=family, lam=fit.lam).selected == fit.selected
        assert_usable(fit)


def cross_validated(problem, X, y, family, draw, **options):
    return selinf.Analysis(X, y, family, **options).select(problem, draw=draw)


PROBLEMS = [selinf.Lasso("cv"), selinf.GroupLasso(np.arange(20) // 2, "cv_1se")]


@pytest.mark.parametrize("problem", PROBLEMS, ids=["lasso", "group"])
def test_it_sees_only_the_noisy_response(problem):
    X, y = make(p=20)
    noise = np.random.default_rng(1).normal(size=200)
    other_y = 5 * X.x9.to_numpy()
    query = cross_validated(problem, X, y, "gaussian", noise, sigma=1)
    other = cross_validated(problem, X, other_y, "gaussian", y + noise - other_y, sigma=1)
    assert other.lam == pytest.approx(query.lam)
    assert other.active == query.active


@pytest.mark.parametrize("problem", PROBLEMS, ids=["lasso", "group"])
@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_it_sees_only_the_rows_that_are_shown(problem, family):
    X, y = make(family, p=20)
    other_y = y.copy()
    other_y[120:] = respond(family, 2 * X.x9[120:], np.random.default_rng(1))
    query, other = (cross_validated(problem, X, v, family, np.arange(120)) for v in (y, other_y))
    assert other.lam == pytest.approx(query.lam)
    assert other.active == query.active
