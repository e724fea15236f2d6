"""Every kernel must carry exact draws of a known law to other exact draws of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import special, stats

from selinf._support.numerics import normal_edges, normal_moments
from selinf.reference.pieces import NO_DETERMINANT
from selinf.samplers import gibbs, slices
from selinf.samplers.chain import run_chain
from selinf.samplers.distances import within_box, within_faces
from selinf.samplers.gibbs_slopes import walker_at
from selinf.samplers.measure import (
    BALL,
    BOX,
    EXACT,
    GAUSSIAN,
    LAPLACE,
    LOGISTIC,
    RANKED,
    Affine,
    Determinant,
    Latent,
    Measure,
    Region,
)
from selinf.weights.base_law import NORMAL
from selinf.weights.engines import GibbsEngine

DRAWS = 3000
METHODS = {GAUSSIAN: "normal", LAPLACE: "laplace", LOGISTIC: "logistic"}
NOISE_BY_COEF = np.array([[1.0, 0.8], [0.6, 1.2]])
ROWS_BY_COEF = np.array([[1.0, 0.5, -0.4], [0.0, -0.7, 0.6]])


def measure_with(law=GAUSSIAN, kind=BOX, noisy=False, determinant=False, latent=0):
    """Two coordinates and three rows, of which the first is the winner if they are ranked."""
    noise = Affine(np.array([0.3, -0.2]), NOISE_BY_COEF, np.ones((1, 2)), np.full((latent, 2), 0.5))
    by_latent = np.tile([0.0, 0.3, -0.3], (latent, 1))
    rows = Affine(np.array([1.0, 0.2, -0.1]), ROWS_BY_COEF, np.zeros((1, 3)), by_latent)
    block = np.array([[kind, law if noisy else EXACT, 0 if kind == RANKED else 1, 1, 3]])
    scale = np.array([0, 0.5, 0.5]) * noisy
    region = Region(block, np.full(3, -0.8), np.full(3, 0.8), scale, rows.values)
    jacobian = Determinant(
        np.array([[1.3, 0.2], [0.2, 1.1]]), np.array([0, 1]), np.array([1.1, 0.9])
    )
    lower, upper = np.array([-1.0, -0.5]), np.array([np.inf, 2.0])
    return Measure(
        noise,
        np.full(2, law),
        rows,
        region,
        lower,
        upper,
        jacobian if determinant else NO_DETERMINANT,
    )


def by_rejection(measure, prior, rng, size=200_000):
    """Return exact draws of (coef, latent, z), by inverting ψ and discarding what is not in B."""
    draw = getattr(rng, METHODS[measure.laws[0]])
    whole = rng.normal(size=(size, len(prior.start) + prior.hidden))
    latent = whole[:, : len(prior.start)]
    if prior.radius:
        latent = latent * prior.radius / np.linalg.norm(whole, axis=1, keepdims=True)
    noise, rows, region = measure.noise, measure.rows, measure.region
    coef = (draw(size=(size, 2)) - noise.values - latent @ noise.by_latent) @ np.linalg.inv(
        noise.by_coef
    )
    z = (
        rows.values
        + coef @ rows.by_coef
        + latent @ rows.by_latent
        - region.scale * draw(size=(size, 3))
    )
    inside = {
        BOX: np.abs(z[:, 1:]).max(axis=1) < 0.8,
        BALL: np.linalg.norm(z[:, 1:], axis=1) < 0.8,
        RANKED: np.abs(z[:, 1:]).max(axis=1) < z[:, 0],
    }[region.blocks[0, 0]]
    inside &= np.all((coef > measure.lower) & (coef < measure.upper), axis=1)
    if len(measure.determinant.owners):
        jacobian = np.linalg.det(measure.determinant.matrix + coef[:, :, None] * np.eye(2))
        inside &= rng.random(size) * jacobian[inside].max() < jacobian
    hidden = np.sum(whole[:, len(prior.start) :] ** 2, axis=1, keepdims=True)
    stored = np.hstack([coef, whole[:, : len(prior.start)], hidden])
    return np.hstack([coef, latent, z])[inside], stored[inside]


def gibbs_kernel(along_lines):
    def prepare(measure, prior):
        engine = GibbsEngine(measure)

        def step(rng, stored, z):
            walker = walker_at(
                engine._polytope, engine._faces, 0, 0.0, stored[:2], stored[:2], 100.0
            )
            lines = gibbs.lines_along(walker, np.array([[1.0, -1.0], [0.3, 1.0]]))
            for _ in range(5):
                gibbs.line_sweep(rng, walker, lines) if along_lines else gibbs.axis_sweep(
                    rng, walker
                )
            return np.append(walker.position, measure.rows.values + walker.position @ ROWS_BY_COEF)

        return step

    return prepare


def slice_kernel(measure, prior):
    moves = slices.moves_for(measure, whiten=True)

    def step(rng, stored, z):
        state = slices.state_at(measure, stored, 0, 0.0, prior.radius)
        state.z[:] = z
        out = np.empty((5, 2)), np.empty((5, len(prior.start))), np.empty((5, 3))
        run_chain(rng, measure, moves, prior, NORMAL, 0, state, out)
        return np.concatenate([part[-1] for part in out])

    return step


NONE, FREE, SPHERE = Latent(np.empty(0)), Latent(np.zeros(2)), Latent(np.zeros(2), 2.0, 3)
KERNELS = {
    "axes, box": (gibbs_kernel(False), measure_with(), NONE),
    "axes, ranked": (gibbs_kernel(False), measure_with(kind=RANKED), NONE),
    "lines, box": (gibbs_kernel(True), measure_with(), NONE),
    "lines, ranked": (gibbs_kernel(True), measure_with(kind=RANKED), NONE),
    "slices, hard ball": (slice_kernel, measure_with(kind=BALL), NONE),
    "slices, determinant": (slice_kernel, measure_with(determinant=True), NONE),
    "ellipses": (slice_kernel, measure_with(noisy=True, latent=2), FREE),
    "sphere": (slice_kernel, measure_with(LAPLACE, noisy=True, latent=2), SPHERE),
} | {
    f"slices, {METHODS[law]}, {name}": (slice_kernel, measure_with(law, kind, noisy=True), NONE)
    for law in METHODS
    for name, kind in {"box": BOX, "ball": BALL, "ranked": RANKED}.items()
}


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_keeps_a_known_law(name):
    prepare, measure, prior = KERNELS[name]
    rng = np.random.default_rng(0)
    exact, stored = by_rejection(measure, prior, rng)
    step = prepare(measure, prior)
    moved = np.array([step(rng, stored[i], exact[i, -3:]) for i in range(DRAWS)])
    for after, before, fresh in zip(moved.T, exact[:DRAWS].T, exact[DRAWS:].T, strict=True):
        assert stats.ks_2samp(after, fresh).pvalue > 1e-4
        assert np.corrcoef(after, before)[0, 1] < 0.6


def test_the_known_law_test_notices_a_missing_determinant():
    rng = np.random.default_rng(0)
    exact, stored = by_rejection(measure_with(determinant=True), NONE, rng)
    step = slice_kernel(measure_with(), NONE)
    moved = np.array([step(rng, stored[i], exact[i, -3:]) for i in range(DRAWS)])
    assert stats.ks_2samp(moved[:, 1], exact[DRAWS:, 1]).pvalue < 1e-4


@njit
def moments(low, high):
    return normal_moments(low, high)


@pytest.mark.parametrize("low", [-9.0, -2.0, 0.3, 5.0, 30.0])
@pytest.mark.parametrize("width", [0.5, 3.0, np.inf])
def test_truncated_normal_moments_match_scipy(low, width):
    law, high = stats.truncnorm(low, low + width), low + width
    assert moments(low, high) == pytest.approx(law.stats(), rel=1e-5, abs=1e-9)
    log_mass = special.logsumexp(stats.norm.logsf([low, high]), b=[1, -1])
    if low > -8:
        assert normal_edges(low, high)[0] == pytest.approx(
            np.exp(stats.norm.logpdf(low) - log_mass)
        )


@njit
def distances(slack, speed):
    slowness, endless = gibbs.reciprocals(speed.reshape(1, -1))[0], np.full(len(slack), np.inf)
    return (
        within_faces(slack, slowness, np.inf, np.inf),
        within_box(0 * speed, -slack, endless, speed),
        within_box(0 * speed, -endless, slack, -speed),
    )


@given(st.integers(0, 2**32), st.integers(1, 150))
def test_distances_to_faces_and_to_a_box_match_plain_minima(seed, size):
    rng = np.random.default_rng(seed)
    slack = np.where(rng.random(size) < 0.2, np.inf, rng.exponential(size=size))
    speed = rng.normal(size=size) * (rng.random(size) < 0.7)  # Zeros of both signs occur.
    expected = [
        np.min(slack[side] / np.abs(speed[side]), initial=np.inf) for side in (speed > 0, speed < 0)
    ]
    np.testing.assert_allclose(distances(slack, speed), [expected] * 3)
