import functools
import re
import runpy
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import selinf
from selinf.simulation import Linear, run

ROOT = Path(__file__).parents[2]
EXAMPLES = {name: ROOT / "examples" / f"{name}_lasso.py" for name in ("huber", "asymmetric")}
GUIDE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
LISTINGS = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
Huber = runpy.run_path(EXAMPLES["huber"])["Huber"]
AsymmetricLasso = runpy.run_path(EXAMPLES["asymmetric"])["AsymmetricLasso"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_listed_whole_and_use_public_names_alone(name):
    source = EXAMPLES[name].read_text(encoding="utf-8")
    assert source in LISTINGS
    assert set(re.findall(r"selinf\.(\w+)", source)) <= set(selinf.__all__)
    assert not re.search(r"from selinf|\._[a-z]", source)


def test_the_huber_example_is_short():
    assert len(EXAMPLES["huber"].read_text(encoding="utf-8").splitlines()) < 60


@pytest.mark.parametrize("number", range(len(LISTINGS)))
def test_listings_run_and_print_a_result(number, capsys):
    exec(LISTINGS[number], {"__name__": "__main__"})
    assert "ci_low" in capsys.readouterr().out


def test_examples_solve_what_they_claim():
    rng = np.random.default_rng(0)
    X, omega = rng.normal(size=(150, 8)), 0.05 * rng.normal(size=8)
    y = X[:, 0] - X[:, 1] + rng.standard_t(3, 150)
    coef = cp.Variable(8)
    residual = y - X @ coef - cp.Variable()
    prices = cp.sum(0.1 * cp.pos(coef) + 0.3 * cp.neg(coef))
    for problem, family, loss, penalty in [
        (selinf.Lasso(0.1, ridge=0), Huber(0.7), cp.huber(residual, 0.7), 0.1 * cp.norm1(coef)),
        (AsymmetricLasso(0.1, 0.3), "gaussian", cp.square(residual), prices),
    ]:
        cp.Problem(cp.Minimize(cp.mean(loss) / 2 + penalty + omega @ coef)).solve("CLARABEL")
        analysis = selinf.Analysis(X, y, family, standardize=False)
        query = analysis.select(problem, selinf.GaussianNoise(0.05), draw=omega)
        assert query.active == np.flatnonzero(np.abs(coef.value) > 1e-5).tolist()
        np.testing.assert_allclose(query.coef, coef.value[query.active], atol=1e-5)


def huber_lasso(instance, rng):
    fit = selinf.lasso(instance.X, instance.y, family=Huber(1.345), rng=rng)
    # What the model leaves out is symmetric and independent of it, so the targets are unmoved.
    return fit, instance.coef[fit.selected]


def asymmetric_lasso(instance, rng):
    analysis = selinf.Analysis(instance.X, instance.y, sigma=1.0, rng=rng)
    analysis.select(AsymmetricLasso(up=0.12, down=0.2))
    return analysis.infer()


STUDIES = {
    "huber": (Linear(n=400, p=20, signals=4, size=0.12, errors="heavy"), huber_lasso, 1000),
    "asymmetric": (Linear(n=100, p=12, signals=3, size=0.2, signs="random"), asymmetric_lasso, 400),
}


@functools.cache
def summaries(name):
    summary = run(*STUDIES[name], raise_errors=True).summary()
    return summary.loc["method"], summary.loc["method (naive)"]


@pytest.mark.parametrize("name", STUDIES)
def test_coverage_is_nominal_and_pivots_are_uniform(name):
    selective, naive = summaries(name)
    assert naive["coverage"] < 0.85
    assert abs(selective["coverage"] - 0.9) < 3 * selective["coverage_se"] < 0.03
    assert selective["uniformity_pvalue"] > 0.001
