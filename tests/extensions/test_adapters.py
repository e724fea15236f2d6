import pickle
import sys

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import regreg.api as rr
import statsmodels.api as sm
from scipy import sparse, stats

import selinf
from selinf import CvxpyLoss, InvalidProblemError, RegregLoss, RegregPenalty
from selinf.targets.bias import Overfit

N, P = 200, 8
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, P)) * np.linspace(0.7, 1.5, P)
ETA = 0.9 * X[:, 0] - 0.6 * X[:, 3]
Y = {
    "gaussian": ETA + RNG.standard_t(4, N),
    "binomial": 1.0 * (RNG.logistic(size=N) < 2 * ETA),
    "poisson": 1.0 * RNG.poisson(np.exp(ETA)),
}
WEIGHTS, OMEGA = RNG.integers(0, 3, N) * 1.0, 0.02 * RNG.normal(size=P)
GROUPS = np.array([2, 0, 2, 1, 1, 0, 3, 3])

GLMS = {
    "gaussian": rr.glm.gaussian(X, Y["gaussian"]),
    "binomial": rr.glm.logistic(X, Y["binomial"]),
    "poisson": rr.glm.poisson(X, Y["poisson"]),
    "probit": rr.glm.probit(X, Y["binomial"]),
    "trials": rr.glm.logistic(X, Y["binomial"] + (ETA > 0), trials=np.full(N, 2.0)),
    "huber": rr.glm.huber(
        X, Y["gaussian"], 0.8, case_weights=WEIGHTS, coef=1.5, saturated_offset=0.2 * X[:, 7]
    ),
}
ATOMS = {
    "l1": rr.l1norm(P, lagrange=20.0),
    "weighted": rr.weighted_l1norm([0.5, 0, 2, 1, np.inf, 1, 1, 3], lagrange=20.0),
    "groups": rr.group_lasso(GROUPS, lagrange=20.0),
    "weighted groups": rr.group_lasso(GROUPS, {0: 0.0, 1: 0.5, 3: 6.0}, lagrange=20.0),
}


def solution(query):
    return pd.Series(query.coef, query.active).reindex(range(P), fill_value=0.0).to_numpy()


def randomized(problem, y, family, **options):
    analysis = selinf.Analysis(X, y, family, standardize=False, **options)
    return analysis.select(problem, selinf.GaussianNoise(0.02), draw=OMEGA)


@pytest.mark.parametrize("atom", ATOMS)
@pytest.mark.parametrize("glm", GLMS)
def test_solutions_are_regregs(glm, atom):
    loss = RegregLoss(GLMS[glm])
    query = randomized(RegregPenalty(ATOMS[atom], ridge=0.01), loss.y, loss, intercept=False)
    extra = rr.identity_quadratic(N * 0.01, 0, N * OMEGA, 0)
    expected = rr.simple_problem(GLMS[glm], ATOMS[atom]).solve(extra, tol=1e-14, min_its=100)
    assert 0 < np.count_nonzero(expected) < P
    np.testing.assert_allclose(solution(query), expected, atol=1e-6)


@pytest.mark.parametrize("atom", ATOMS)
def test_regreg_penalties_pass_the_public_check(atom):
    loss = RegregLoss(GLMS["huber"])
    problem = RegregPenalty(ATOMS[atom])
    query = selinf.check_problem(problem, X, loss.y, family=loss, among=range(7), points=5)
    assert 0 in query.active
    assert 7 not in query.candidates


EXPRESSIONS = {
    "gaussian": lambda eta, y: cp.square(y - eta) / 2,
    "binomial": lambda eta, y: cp.logistic(eta) - cp.multiply(y, eta),
    "poisson": lambda eta, y: cp.exp(eta) - cp.multiply(y, eta),
    "huber": lambda eta, y: cp.huber(y - eta, 0.8),
    "expectile": lambda eta, y: 0.8 * cp.pos(y - eta) ** 2 + 0.2 * cp.pos(eta - y) ** 2,
}


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("name", ["binomial", "huber", "expectile"])
def test_solutions_are_cvxpys(name, grouped):
    y, coef, intercept = Y.get(name, Y["gaussian"]), cp.Variable(P), cp.Variable()
    if grouped:
        problem = selinf.GroupLasso(GROUPS, 0.1, ridge=0)
        penalty = np.sqrt(2) * sum(cp.norm(coef[g == GROUPS]) for g in range(4))
    else:
        problem, penalty = selinf.Lasso(0.1, ridge=0), cp.norm1(coef)
    loss = (WEIGHTS + 1) @ EXPRESSIONS[name](X @ coef + intercept, y) / np.sum(WEIGHTS + 1)
    cp.Problem(cp.Minimize(loss + 0.1 * penalty + OMEGA @ coef)).solve("CLARABEL")
    query = randomized(problem, y, CvxpyLoss(EXPRESSIONS[name]), sample_weight=WEIGHTS + 1)
    assert 0 < len(query.active) < P
    np.testing.assert_allclose(solution(query), coef.value, atol=1e-4)


@pytest.mark.parametrize("family", Y)
def test_inference_is_that_of_the_built_in_family(family, monkeypatch):
    options = {"lam": 0.06, "randomizer": selinf.RowSplit(), "model": "nonparametric"}
    options |= {"draw": np.arange(160), "method": "ep"}
    # A custom loss is not known to be logistic, and so is not shrunk for overfitting.
    monkeypatch.setattr("selinf.inference.model.overfit", lambda fit: Overfit())
    expected = selinf.lasso(X, Y[family], family=family, **options).table
    assert len(expected) >= 2
    for loss in (RegregLoss(GLMS[family].saturated_loss), CvxpyLoss(EXPRESSIONS[family])):
        fit = selinf.lasso(X, Y[family], family=loss, **options)
        pd.testing.assert_frame_equal(fit.table, expected, rtol=1e-4)
        pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).table, fit.table)


def test_from_regreg_selects_as_regreg_and_has_statsmodels_sandwich():
    glm, atom = GLMS["probit"], ATOMS["weighted"]
    active = np.flatnonzero(rr.simple_problem(glm, atom).solve(tol=1e-12))
    fit = selinf.from_regreg(glm, atom, randomizer=None)
    assert (fit.selected, fit.lam) == (active.tolist(), 20 / N)
    reference = sm.Probit(Y["binomial"], X[:, active]).fit(disp=False, cov_type="HC0")
    np.testing.assert_allclose(fit.table["naive_estimate"], reference.params, rtol=1e-6)
    # The sandwich may carry a small-sample factor, but not regreg's expected information.
    np.testing.assert_allclose(fit.naive_std_error, reference.bse, rtol=len(active) / N)


def test_from_regreg_takes_sparse_designs_and_tests_groups():
    y = Y["gaussian"].copy()
    glm = rr.glm.huber(sparse.csr_matrix(X), y, 1.0)
    fit = selinf.from_regreg(glm, rr.group_lasso(list("aabbccdd"), lagrange=25.0))
    assert fit.groups == {"a": [0, 1], "b": [2, 3]}
    assert (fit.group_table["pvalue"] < 0.01).all()
    np.testing.assert_array_equal(glm.data[1], Y["gaussian"])
    assert not glm.coefs.any()


def test_regreg_rows_have_their_own_values():
    y = Y["binomial"]
    found = np.asarray(RegregLoss(GLMS["probit"]).value(ETA, y))
    np.testing.assert_allclose(found, -stats.norm.logcdf((2 * y - 1) * ETA))


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_second_derivatives_hold_in_any_units(unit):
    y = unit * (100 + Y["gaussian"])
    eta = unit * (100 + ETA)
    second = RegregLoss(rr.glm.huber(X, y, unit)).derivatives(eta, y)[1]
    np.testing.assert_allclose(unit * second, np.abs(y - eta) < unit, atol=1e-6)


def test_large_counts_start_on_the_log_scale():
    y = 1000 * Y["poisson"]
    options = {"lam": 200.0, "draw": np.arange(160), "method": "split", "model": "nonparametric"}
    fit = selinf.lasso(X, y, family=RegregLoss(rr.glm.poisson(X, y)), **options)
    expected = selinf.lasso(X, y, family="poisson", **options)
    assert fit.selected
    pd.testing.assert_frame_equal(fit.table, expected.table, rtol=1e-4)


def test_a_cvxpy_loss_is_minimized_inside_its_domain():
    y = 1 / (3 + 0.5 * ETA) * np.random.default_rng(1).gamma(4, 1 / 4, N)
    gamma = CvxpyLoss(lambda eta, y: cp.multiply(y, eta) - cp.log(eta))
    fit = selinf.Analysis(X, y, gamma).infer(features=[0, 3])
    with pytest.warns(UserWarning, match="domain"):
        model = sm.GLM(y, sm.add_constant(X[:, [0, 3]]), sm.families.Gamma())
    np.testing.assert_allclose(fit.table["estimate"], model.fit().params[1:], rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda eta, y: cp.norm(y - eta), "sum over rows"),
        (lambda eta, y: cp.square(y - eta + cp.sum(eta) / N), "not a sum over rows"),
        (lambda eta, y: cp.square(y - eta[::-1]), "not a sum over rows"),
        (lambda eta, y: -cp.square(y - eta), "not convex"),
        (lambda eta, y: cp.abs(y - eta), "not smooth"),
        (lambda eta, y: cp.square(y - eta) + 0.1 * cp.pos(y - eta), "not smooth"),
        (lambda eta, y: cp.square(y - eta - cp.Variable()), "no other variable"),
        (lambda eta, y: cp.square(y - eta - cp.Parameter()), "no value"),
    ],
)
def test_unsuitable_cvxpy_losses_are_refused_every_time(function, message):
    loss = CvxpyLoss(function)
    for _ in range(2):
        with pytest.raises(InvalidProblemError, match=message):
            selinf.lasso(X, Y["gaussian"], family=loss)


class Centred(rr.gaussian_loglike):
    def smooth_objective(self, eta, mode="both", check_feasibility=False, case_weights=None):
        return super().smooth_objective(eta - eta.mean(), mode, case_weights=case_weights)


class Concave(rr.gaussian_loglike):
    def smooth_objective(self, eta, mode="both", check_feasibility=False, case_weights=None):
        return -super().smooth_objective(eta, mode, case_weights=case_weights)


RIDGE, GLM, L1 = rr.identity_quadratic(1, 0, 0, 0), GLMS["gaussian"], ATOMS["l1"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RegregLoss(rr.glm.cox(X, np.exp(ETA), Y["binomial"])), "family='cox'"),
        (lambda: RegregLoss(Centred((N,), ETA)), "not a sum over rows"),
        (lambda: RegregLoss(Concave((N,), ETA)), "not convex"),
        (lambda: RegregLoss(rr.squared_error(X, ETA)), "takes a regreg glm"),
        (lambda: RegregLoss(rr.glm.gaussian(X, ETA, quadratic=RIDGE)), "quadratic"),
        (lambda: RegregLoss(rr.glm.gaussian(X, ETA, offset=OMEGA)), "offset"),
        (lambda: selinf.lasso(X, ETA, family=RegregLoss(GLM)), "y differs"),
        (lambda: RegregPenalty(rr.l1norm(P, bound=1.0)), "lagrange, not bound"),
        (lambda: RegregPenalty(rr.l1norm(P, lagrange=1.0, quadratic=RIDGE)), "quadratic"),
        (lambda: RegregPenalty(rr.l1norm(P, lagrange=1.0, offset=OMEGA)), "offset"),
        (lambda: RegregPenalty(rr.sparse_group_lasso(GROUPS, 1.0, lagrange=1.0)), "must be regreg"),
        (lambda: RegregPenalty(rr.group_lasso(GROUPS, {0: -1}, lagrange=1.0)), "0 or more"),
        (lambda: selinf.from_regreg(GLM, rr.l1norm(3, lagrange=1.0)), "for 3 columns"),
        (lambda: selinf.from_regreg(L1, GLM), "must be a regreg glm"),
        (lambda: selinf.from_regreg(GLM, L1, family="poisson"), "comes from the regreg"),
        (lambda: selinf.from_regreg(GLM, L1, lam=0.1), "no option 'lam'"),
        (lambda: CvxpyLoss(cp.square(cp.Variable(N))), "takes a function"),
        (lambda: selinf.lasso(X, ETA, family=CvxpyLoss(lambda eta, y: y)), "cvxpy expression"),
    ],
)
def test_what_cannot_be_honoured_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("library", "call"),
    [
        ("cvxpy", lambda: CvxpyLoss(EXPRESSIONS["huber"])),
        ("regreg", lambda: RegregLoss(GLM)),
        ("regreg", lambda: RegregPenalty(L1)),
        ("regreg", lambda: selinf.from_regreg(GLM, L1)),
    ],
)
def test_a_missing_library_says_what_to_install(library, call, monkeypatch):
    for module in ("cvxpy", "regreg.api"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "selinf\[{library}\]"'):
        call()
