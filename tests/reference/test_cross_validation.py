"""The chance of a cross-validated level, which joins the reference measure as `Stage.tuning`."""

import numpy as np
import pytest
from scipy import special

import selinf
from selinf.problems import cross_validation
from tests.reference.brute_force import (
    GRID,
    Edited,
    analyse,
    correlated,
    lines,
    our_pivots,
    pivots_of_seen,
)

TAU = 0.5


def test_a_stages_tuning_multiplies_the_weight_as_quadrature_says():
    X = np.ones((100, 1))  # The query sees 0.2 + u/10, and its coefficient is 0.1 + u/10.
    y, tuning = 0.2 + np.resize([1.0, -1.0], 100), (np.array([0.5]), np.array([[8.0]]))
    seen = np.arange(-1, GRID[-1] + 4, 0.002)[:, None] + 0.001
    chance = np.exp(-0.5 * (0.5 + 8.0 * seen[:, 0] / 10) ** 2)
    found = our_pivots(analyse(X, y, Edited(selinf.Lasso(0.1), tuning=tuning), 0 * y)[0])
    np.testing.assert_allclose(found, pivots_of_seen(seen, chance, TAU), atol=0.002)
    assert np.abs(found - pivots_of_seen(seen, np.ones(len(seen)), TAU)).max() > 0.1


def held_out_losses(X, responses, levels, sweeps):
    """Return the held-out loss by level and response, from coordinate descent on each fold."""
    losses = np.zeros((len(levels), responses.shape[1]))
    for fold in range(5):
        seen = np.arange(len(X)) % 5 != fold
        gram, scores = X[seen].T @ X[seen], X[seen].T @ responses[seen]
        coef = np.zeros_like(scores)
        for loss, level in zip(losses, levels * seen.sum(), strict=True):
            for j in np.tile(np.arange(X.shape[1]), sweeps):
                score = scores[j] - gram[j] @ coef + gram[j, j] * coef[j]
                coef[j] = (score - np.clip(score, -level, level)) / gram[j, j]
            loss += 0.5 * np.sum((responses[~seen] - X[~seen] @ coef) ** 2, axis=0)
    return losses


@pytest.fixture
def cross_validated(monkeypatch):
    """Select with known folds; also return the exact chance of the level, for any moves of y."""
    found = {}

    def record(name):
        real = getattr(cross_validation, name)

        def recorded(*arguments):
            found[name] = real(*arguments)
            return found[name]

        monkeypatch.setattr(cross_validation, name, recorded)

    record("_path")
    record("_dispersion")
    monkeypatch.setattr(cross_validation, "_deal", lambda loss, rng: np.arange(len(loss.y)) % 5)

    def select(rng, rows=30, columns=15):
        X = correlated(rng, rows, columns, 0.0)
        y, noise = X[:, :2] @ [0.6, -0.5] + rng.normal(size=rows), TAU * rng.normal(size=rows)
        analysis, query = analyse(X, y, selinf.Lasso("cv"), noise)
        levels = np.abs(X.T @ (y + noise)).max() / rows * 0.88 ** np.arange(len(found["_path"]))

        def chance(moves, sweeps):
            losses = held_out_losses(X, (y + noise)[:, None] + moves, levels, sweeps)
            chances = special.softmax(-losses / found["_dispersion"], axis=0)
            return chances[np.isclose(levels, query.lam)][0]

        return X, y, noise, analysis, query, chance

    return select


@pytest.mark.parametrize("seed", range(3))
def test_tuning_has_the_slope_of_the_levels_exact_log_chance(seed, cross_validated, monkeypatch):
    monkeypatch.setattr(cross_validation, "_NOISE", 0.0)  # so that the slope is taken at a point
    X, *_, query, chance = cross_validated(np.random.default_rng(seed))
    steps = 1e-5 * X[:, query.active]
    up, down = np.split(np.log(chance(np.hstack([steps, -steps]), sweeps=40)), 2)
    values, rates = query._stages[0].tuning
    assert np.abs(up - down).max() / 2e-5 > 1
    # Levels with a chance under 0.003 are left out of the draw, which accounts for the allowance.
    np.testing.assert_allclose(-values @ rates, (up - down) / 2e-5, atol=0.1)


def corrections(X, y, noise, analysis, query, chance, rng):
    """Return what the level's chance adds to the first feature's pivots: ours, then brute force's.

    That redraws the noise within the selected span, and cross-validates draws that keep the signs.
    """
    Z, seen = X[:, query.active], rng.uniform(-5, 5, 400_000)
    basis = np.linalg.qr(Z)[0]
    line, shifts = basis.T @ lines(Z)[:, 0], TAU * rng.normal(size=(Z.shape[1], len(seen)))
    shifts += np.outer(line, seen - line @ shifts) - basis.T @ noise[:, None]
    coef = query.coef[:, None] + np.linalg.pinv(Z) @ basis @ shifts
    kept = np.flatnonzero(np.all(coef.T * query.signs > 0, axis=1))[:400]
    weights = chance(basis @ shifts[:, kept], sweeps=10), np.ones(len(kept))
    exact, plain = (pivots_of_seen(seen[kept, None], some, TAU)[:, 0] for some in weights)
    fixed = analyse(X, y, selinf.Lasso(query.lam), noise)[0]
    return (our_pivots(analysis) - our_pivots(fixed))[:, 0], exact - plain


TOO_ROUGH = pytest.mark.xfail(strict=True, reason="At 30 rows, a second-order correction is rough.")


@pytest.mark.parametrize("shape", [(100, 40), pytest.param((30, 15), marks=TOO_ROUGH)], ids=str)
def test_the_correction_brings_pivots_nearer_to_brute_force(cross_validated, shape):
    generators = map(np.random.default_rng, range(12))
    ours, exact = np.hstack([corrections(*cross_validated(rng, *shape), rng) for rng in generators])
    assert np.linalg.norm(ours - exact) < np.linalg.norm(exact)
