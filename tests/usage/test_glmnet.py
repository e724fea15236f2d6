"""The recipes of docs/from_r.md give glmnet's coefficients.

glmnet.json holds those of glmnet 5.0, at a convergence threshold of 1e-16.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

import selinf
from selinf import Lasso

GLMNET = json.loads((Path(__file__).parents[1] / "data" / "glmnet.json").read_text())
X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
ROWS = np.arange(len(y))
F = np.array([0, 1, 2, 1, 0.5, 1, 3, 1, 1, 1])
SD_Y, RMS_Y = y.std(ddof=0), np.sqrt(np.mean(y**2))
ORIGIN = {"X": X / X.std(ddof=0), "intercept": False, "standardize": False}
BINOMIAL = {"y": y > 140, "family": "binomial"}
UNTIED = {"y": (y.rank(method="first"), ROWS % 4 > 0), "family": "cox"}


def net(lam, a, s, **options):
    c = a + (1 - a) / s
    return Lasso(lam * c, a / c, **options)


RECIPES = {
    "lasso": (Lasso(3), {}),
    "raw": (Lasso(20), {"standardize": False}),
    "weights": (Lasso(3), {"sample_weight": 1 + ROWS % 3}),
    "factors": (Lasso(3 * 10 / F.sum(), penalty_factor=F), {}),
    "excluded": (Lasso(3 * 10 / F.sum(), penalty_factor=[*F[:8], np.inf, 1]), {}),
    "keep": (Lasso(3 * 10 / 8, keep=["age", "sex"]), {}),
    "net": (net(6, 0.5, SD_Y), {}),
    "net_factors": (net(6 * 10 / F.sum(), 0.5, SD_Y, penalty_factor=F), {}),
    "net_origin": (net(6, 0.5, RMS_Y), ORIGIN),
    "origin": (Lasso(3), ORIGIN),
    "binomial": (Lasso(0.02), BINOMIAL),
    "binomial_net": (Lasso(0.04, 0.5), BINOMIAL),
    "binomial_origin": (Lasso(0.02), BINOMIAL | ORIGIN),
    "poisson_net": (Lasso(0.15, 0.5), {"y": y // 40, "family": "poisson"}),
    "cox": (Lasso(0.03), UNTIED),
    "cox_net": (Lasso(0.06, 0.5), UNTIED),
    "efron": (Lasso(0.03), {"y": (y // 50 + 1, ROWS % 4 > 0), "family": "cox"}),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_gives_glmnet_s_coefficients(name):
    problem, options = RECIPES[name]
    query = selinf.Analysis(**{"X": X, "y": y} | options).select(problem, randomizer=None)
    sd = np.sqrt(np.cov(X.T, aweights=options.get("sample_weight"), ddof=0).diagonal())
    theirs = pd.Series(GLMNET[name], X.columns) * (1 if name == "raw" else sd)
    assert query.active == theirs.index[theirs != 0].tolist()
    np.testing.assert_allclose(query.coef, theirs[query.active], atol=1e-5 * theirs.abs().max())
