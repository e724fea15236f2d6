"""What a large graph needs: its measure built in blocks, and an early count of its edges."""

import numpy as np
import pytest
from sklearn import covariance

import selinf
from selinf.losses import precision
from selinf.problems import graphical_lasso
from selinf.reference import row_noise
from tests.cases import assert_same, make_graph


def test_the_size_of_blocks_changes_nothing(monkeypatch):
    X = make_graph()
    whole = selinf.graphical_lasso(X, 0.1, method="mcmc")
    monkeypatch.setattr(precision, "_BLOCK", 24)
    monkeypatch.setattr(row_noise, "_BLOCK", 24)
    assert_same(whole, selinf.graphical_lasso(X, 0.1, method="mcmc"))


def test_too_many_edges_are_counted_as_scikit_learn_does_and_refused_unsolved(monkeypatch):
    X, counts = np.random.default_rng(0).normal(size=(500, 100)), []

    def check(count):
        counts.append(count)
        precision.check_edges(count)

    monkeypatch.setattr(graphical_lasso, "check_edges", check)
    monkeypatch.setattr(graphical_lasso, "Lasso", None)
    with pytest.raises(ValueError, match="at most 3000 edges"):
        selinf.Analysis(X, standardize=False).select(
            selinf.GraphicalLasso(0.015), draw=np.arange(400)
        )
    fitted = covariance.graphical_lasso(np.cov(X[:400].T, ddof=0), 0.015, tol=1e-3)[1]
    assert counts == [pytest.approx(np.count_nonzero(np.triu(fitted, 1)), rel=0.01)]
