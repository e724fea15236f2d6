"""Solutions against cvxpy, regreg, scikit-learn and statsmodels; ψ; the group determinant."""

import tracemalloc
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import regreg.api as rr
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from sklearn import covariance, linear_model

import selinf
from selinf.problems.solver import null_solution
from selinf.reference.pieces import stage_determinant

N, P = 60, 8
GROUPS = np.array([0, 0, 0, 1, 1, 2, 3, 3])
FACTORS = np.array([1, 2, 0, 1, 0.5, 1, 1, 3])
FAMILIES = ["gaussian", "binomial", "poisson", "cox"]


def make(family, seed=0, n=N, p=P):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    eta = 0.7 * X[:, 0] - 0.7 * X[:, min(3, p - 1)] + 0.2
    if family == "cox":
        return X, np.column_stack([rng.exponential(np.exp(-eta)), rng.random(n) < 0.7])
    if family == "gaussian":
        return X, eta + rng.normal(size=n)
    return X, rng.poisson(np.exp(eta)) if family == "poisson" else rng.random(n) < 1 / (
        1 + np.exp(-eta)
    )


def dense(query, p=P):
    coef = np.zeros(p)
    coef[query.active] = query.coef
    return coef


def cvxpy_loss(family, eta, y, weights):
    if family == "cox":  # There are no ties.
        terms = [
            weights[i] * (cp.log_sum_exp((eta + np.log(weights))[y[:, 0] >= y[i, 0]]) - eta[i])
            for i in np.flatnonzero(y[:, 1])
        ]
        return sum(terms) / weights.sum()
    if family == "gaussian":
        return weights @ cp.square(y - eta) / (2 * weights.sum())
    cumulant = cp.logistic(eta) if family == "binomial" else cp.exp(eta)
    return weights @ (cumulant - cp.multiply(y, eta)) / weights.sum()


PENALTIES = {
    "lasso": (selinf.Lasso(0.08, ridge=0.01), lambda b: 0.08 * cp.norm1(b)),
    "elastic net": (
        selinf.Lasso(0.1, 0.6, FACTORS, ridge=0.01),
        lambda b: 0.1 * FACTORS @ (0.6 * cp.abs(b) + 0.2 * cp.square(b)),
    ),
    "positive": (selinf.Lasso(0.03, positive=True, ridge=0.01), lambda b: 0.03 * cp.norm1(b)),
    "kept": (selinf.Lasso(0.1, ridge=0.01, keep=[7]), lambda b: 0.1 * cp.norm1(b[:7])),
    "group lasso": (
        selinf.GroupLasso(GROUPS, 0.07, ridge=0.01),
        lambda b: (
            0.07 * sum(np.sqrt(np.sum(g == GROUPS)) * cp.norm2(b[g == GROUPS]) for g in range(4))
        ),
    ),
}


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("family", FAMILIES)
def test_solution_matches_cvxpy(family, name):
    (X, y), (problem, penalty), rng = make(family), PENALTIES[name], np.random.default_rng(1)
    weights, offset = rng.uniform(0.5, 2, N), rng.normal(0, 0.2, N)
    analysis = selinf.Analysis(
        X, y, family, standardize=False, sample_weight=weights, offset=offset
    )
    query = analysis.select(problem, selinf.GaussianNoise(0.02))
    b, intercept = cp.Variable(P, nonneg=name == "positive"), cp.Variable()
    loss = cvxpy_loss(family, X @ b + offset + (0 if family == "cox" else intercept), y, weights)
    objective = loss + penalty(b) + query.draw @ b + 0.005 * cp.sum_squares(b)
    cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    assert query.active
    assert dense(query) == pytest.approx(b.value, abs=3e-4)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_solution_matches_regreg(family, grouped):
    X, y = make(family)
    loss = getattr(rr.glm, {"binomial": "logistic"}.get(family, family))(X, y.astype(float))
    weights = {g: np.sqrt(np.sum(g == GROUPS)) for g in range(4)}
    atom = (
        rr.group_lasso(GROUPS, weights=weights, lagrange=0.07 * N)
        if grouped
        else rr.l1norm(P, lagrange=0.07 * N)
    )
    problem = selinf.GroupLasso(GROUPS, 0.07, ridge=0) if grouped else selinf.Lasso(0.07, ridge=0)
    analysis = selinf.Analysis(X, y, family, intercept=False, standardize=False)
    query = analysis.select(problem, selinf.GaussianNoise(0.02))
    linear = rr.identity_quadratic(0, 0, N * query.draw, 0)
    expected = rr.simple_problem(loss, atom).solve(linear, tol=1e-14, min_its=500, max_its=5000)
    assert dense(query) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize(("n", "p", "lam"), [(60, 8, 0.1), (40, 300, 0.15), (40, 300, 0.01)])
def test_solution_matches_scikit_learn(n, p, lam, l1_ratio):
    X, y = make("gaussian", n=n, p=p)
    query = selinf.Analysis(X, y, sigma=1, standardize=False).select(selinf.Lasso(lam, l1_ratio))
    peer = linear_model.ElasticNet(lam, l1_ratio=l1_ratio, tol=1e-13, max_iter=10**6)
    assert dense(query, p) == pytest.approx(peer.fit(X, y + query.draw).coef_, abs=1e-8)


def test_graph_matches_scikit_learn_and_cvxpy():
    X = make("gaussian", n=200, p=6)[0]
    analysis = selinf.Analysis(X, standardize=False)
    upper = np.triu_indices(6, 1)

    def edges(query):
        precision = np.zeros((6, 6))
        precision[tuple(np.transpose(query.active))] = query.coef
        return precision[upper]

    split = analysis.select(selinf.GraphicalLasso(0.2))
    S = covariance.empirical_covariance(X[split.draw])
    expected = covariance.graphical_lasso(S, 0.2, tol=1e-10, enet_tol=1e-12, max_iter=1000)[1]
    assert 0 < len(split.active) < 15
    assert edges(split) == pytest.approx(expected[upper], abs=1e-6)

    noisy = analysis.select(selinf.GraphicalLasso(0.2, ridge=0), selinf.LaplaceNoise(0.03))
    theta = cp.Variable((6, 6), symmetric=True)
    loss = cp.trace(covariance.empirical_covariance(X) @ theta) - cp.log_det(theta)
    objective = loss + 2 * (0.2 * cp.norm1(theta[upper]) + noisy.draw @ theta[upper])
    cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    assert edges(noisy) == pytest.approx(theta.value[upper], abs=3e-4)


def test_cox_with_ties_matches_statsmodels():
    X, y = make("cox", n=200, p=4)
    y[:, 0] = np.ceil(3 * y[:, 0])
    fit = selinf.Analysis(X, y, "cox").infer(range(4))
    peer = sm.PHReg(y[:, 0], X, y[:, 1], ties="efron").fit()
    assert fit.table["estimate"].to_numpy() == pytest.approx(peer.params, rel=1e-6)
    assert fit.table["pvalue"].to_numpy() == pytest.approx(peer.pvalues, rel=1e-5)


@given(
    seed=st.integers(0, 10**6),
    family=st.sampled_from(FAMILIES),
    p=st.sampled_from([1, 8, 150]),
    lam=st.floats(0.05, 0.5),
    noise=st.sampled_from([selinf.GaussianNoise, selinf.LaplaceNoise, selinf.LogisticNoise]),
    standardize=st.booleans(),
)
def test_psi_at_the_solution_is_omega(seed, family, p, lam, noise, standardize):
    X, y = make(family, seed, p=p)
    query = selinf.Analysis(X, y, family, standardize=standardize).select(
        selinf.Lasso(lam), noise(0.03)
    )
    assert query.psi(y, query.coef, query.subgradient) == pytest.approx(query.draw, abs=1e-11)
    assert np.all(np.abs(query.subgradient) <= lam * (1 + 1e-12))


@given(seed=st.integers(0, 10**6), lam=st.floats(0.01, 1.0))
def test_response_noise_is_omega(seed, lam):
    X, y = make("gaussian", seed, p=90)
    analysis = selinf.Analysis(X, y, sigma=1, intercept=False, standardize=False)
    query = analysis.select(selinf.Lasso(lam))
    assert query.omega == pytest.approx(-X.T @ query.draw / N, abs=1e-13)


@pytest.mark.parametrize("family", FAMILIES)
def test_group_determinant_matches_a_finite_difference_jacobian(family):
    X, y = make(family)
    problem, noise = selinf.GroupLasso(GROUPS, 0.02, ridge=0.01), selinf.GaussianNoise(0.005)
    query = selinf.Analysis(X, y, family).select(problem, noise)
    stage, groups = query._stages[0], GROUPS[query.active]
    directions, norms = stage.polar()
    tangents = np.linalg.svd(directions)[0][:, len(norms) :]
    assert tangents.shape[1] >= 3

    def active_psi(o):
        """ψ in polar coordinates: the group norms, then moves of the directions."""
        moved = directions.sum(axis=1) + tangents @ o[len(norms) :]
        unit = moved / np.sqrt(np.bincount(groups, moved**2))[groups]
        z = stage.subgradient.copy()
        z[query.active] = 0.02 * np.sqrt(np.bincount(GROUPS))[groups] * unit
        return query.psi(y, unit * o[stage.owners()], z)[query.active]

    def jacobian(sizes):
        o, steps = np.append(sizes, np.zeros(tangents.shape[1])), 1e-6 * np.eye(len(groups))
        return abs(np.linalg.det([(active_psi(o + h) - active_psi(o - h)) / 2e-6 for h in steps]))

    def ours(sizes):
        matrix, owners, diagonal = stage_determinant(stage)
        assert np.linalg.eigvalsh(matrix - np.diag(diagonal))[0] > -1e-12
        return np.linalg.det(matrix + np.diag((sizes - norms)[owners]))

    active = np.array(query.active)
    hessian = query._selection.expansion.hessian(active, active) + 0.01 * np.eye(len(active))
    assert jacobian(norms) == pytest.approx(np.linalg.det(hessian) * ours(norms), rel=1e-5)
    if family == "gaussian":  # The Hessian is constant, so the formula holds all over B.
        other = norms * np.linspace(0.3, 4, len(norms))
        assert jacobian(other) / jacobian(norms) == pytest.approx(
            ours(other) / ours(norms), rel=1e-5
        )
        assert abs(np.log(ours(other) / ours(norms))) > 0.1


@pytest.mark.parametrize(("n", "p"), [(100, 20_000), (100_000, 20)])
def test_no_square_matrix_is_formed(n, p):
    X, y = make("gaussian", n=n, p=p)
    selinf.lasso(X[:50, :20], y[:50])
    tracemalloc.start()
    fit = selinf.lasso(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 in fit.selected
    assert peak < 4 * X.nbytes


@pytest.mark.parametrize("n", [100, 20_000])
def test_changing_x_in_place_never_reaches_the_result(n):
    X, y = make("gaussian", n=n)
    expected, analysis = selinf.lasso(X, y).table, selinf.Analysis(X, y)
    analysis.select(selinf.Lasso())
    X[:, 1] *= 2
    if n == 100:
        assert analysis.infer().table.equals(expected)
    else:
        with pytest.raises(ValueError, match="changed in place"):
            analysis.infer()


def test_a_poisson_loss_whose_minimum_is_near_zero():
    """With a mean count of e, its two terms cancel."""
    for seed in range(400):
        rng = np.random.default_rng(seed)
        y, weights = rng.poisson(np.e, 400), rng.uniform(0.9, 1.1, 400)
        mean = np.average(y, weights=weights)
        offset = np.full(400, 10 ** rng.uniform(-5, -3))
        analysis = selinf.Analysis(np.arange(400.0)[:, None], y, "poisson")
        loss = replace(analysis._data.loss, y=y * np.e / mean, weights=weights, offset=offset)
        assert null_solution(loss).point[-1] == pytest.approx(1 - offset[0], abs=1e-9)
