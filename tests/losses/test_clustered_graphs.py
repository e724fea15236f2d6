"""A graph's covariance and default level allow for clusters."""

import numpy as np
import pytest

import selinf
from tests.cases import make_graph


def panel(rng, count=90, p=8):
    """Return independent columns, each with half its variance between clusters of unequal size."""
    cluster = np.repeat(np.arange(count), rng.integers(2, 15, count))
    return rng.normal(size=(count, p))[cluster] + rng.normal(size=(len(cluster), p)), cluster


def test_copies_of_a_row_in_one_cluster_add_nothing():
    X, edges = make_graph(p=4), [("x0", "x2"), ("x1", "x3"), ("x0", "x1")]
    copied = X.loc[X.index.repeat(3)]
    once = selinf.Analysis(X).infer(edges)
    thrice = selinf.Analysis(copied.to_numpy(), cluster=copied.index.to_numpy())
    thrice = thrice.infer([(0, 2), (1, 3), (0, 1)])
    np.testing.assert_allclose(thrice.naive_std_error, once.naive_std_error, rtol=1e-6)


def test_share_products_are_the_transpose_of_shares():
    rng = np.random.default_rng(0)
    X, cluster = panel(rng, 20, 4)
    loss = selinf.Analysis(X, cluster=cluster)._data.loss
    around = loss.expand(np.append(rng.normal(size=6) / 10, loss.start()))
    vectors = rng.normal(size=(len(X), 2))
    expected = around.shares(np.arange(6)).T @ vectors
    np.testing.assert_allclose(around.share_products(vectors), expected, atol=1e-12)


def test_the_default_level_passes_about_one_noise_edge():
    rng, counts = np.random.default_rng(0), []
    for _ in range(40):
        X, cluster = panel(rng)
        analyses = selinf.Analysis(X, cluster=cluster), selinf.Analysis(X)
        counts.append([len(each.select(selinf.GraphicalLasso()).active) for each in analyses])
    aware, unaware = np.mean(counts, axis=0)
    assert 0.4 < aware < 1.6
    assert unaware > 4


@pytest.mark.parametrize("randomizer", ["auto", selinf.GaussianNoise()], ids=["split", "added"])
def test_selected_noise_edges_are_rejected_at_the_nominal_rate(randomizer):
    rng, aware, unaware = np.random.default_rng(1), [], []
    while len(aware) < 300:
        X, cluster = panel(rng)
        options = {"lam": 0.08, "randomizer": randomizer}
        aware.extend(selinf.graphical_lasso(X, cluster=cluster, **options).table.pvalue < 0.1)
        unaware.extend(selinf.graphical_lasso(X, **options).table.pvalue < 0.1)
    allowed = 3 * 0.3 / np.sqrt(len(aware))
    assert abs(np.mean(aware) - 0.1) < allowed < np.mean(unaware) - 0.1
