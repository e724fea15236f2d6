"""Each problem's reruns, against solving it afresh on the moved data."""

import pickle

import numpy as np
import pytest

import selinf
from selinf import AdaptiveLasso, Lar, Slope, SqrtLasso, Stepwise
from selinf.problems import gram
from selinf.problems.reruns import DIFFERS, HAS_FEATURE, SAME_OUTCOME, SAME_SET
from tests.problems.moving import KINDS, SHIFTS, compare, lines_of, selection

ANY_FAMILY = {
    "forward": lambda **keep: selinf.ForwardStepwise(4, **keep),
    "slope": Slope,
    "adaptive": AdaptiveLasso,
    "aic": Stepwise,
    "bic forward": lambda **keep: Stepwise("bic", "forward", **keep),
}
PROBLEMS = ANY_FAMILY | {"lar": lambda **keep: Lar(4, **keep), "sqrt": SqrtLasso}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", PROBLEMS)
def test_least_squares_reruns_are_exact(name, kind):
    seed = KINDS.index(kind)
    chosen = selection(PROBLEMS[name](keep=[7] if seed % 2 else None), kind, seed=seed)
    for least in (HAS_FEATURE, SAME_SET):
        fast, afresh = compare(chosen, least)
        np.testing.assert_array_equal(fast, afresh)
        assert {DIFFERS, SAME_OUTCOME} <= set(afresh)


@pytest.mark.parametrize("noise", [selinf.GaussianNoise(), selinf.ResponseNoise()])
def test_forward_stepwise_reruns_hold_the_noise_fixed(noise):
    chosen = selection(selinf.ForwardStepwise(5, keep=[9]), randomizer=noise)
    fast, afresh = compare(chosen, HAS_FEATURE, np.linspace(-8, 8, 33))
    np.testing.assert_array_equal(fast, afresh)
    assert set(afresh) == {DIFFERS, HAS_FEATURE, SAME_SET, SAME_OUTCOME}


@pytest.mark.parametrize("name", PROBLEMS)
def test_an_outcome_pickles_with_its_reruns(name):
    chosen = selection(PROBLEMS[name](), family="cox" if name == "aic" else "gaussian")
    rerun = pickle.loads(pickle.dumps(chosen.outcome)).reruns
    lines = lines_of(chosen.view(), chosen.columns, SAME_SET)
    assert rerun(lines)(np.array([0]), np.array([0.0])) == SAME_OUTCOME


def test_backward_reruns_stop_early_only_when_the_set_is_lost():
    fast, afresh = compare(selection(Stepwise(direction="backward")), SAME_SET)
    np.testing.assert_array_equal(fast, afresh)


@pytest.mark.parametrize("kind", ["plain", "split", "weights", "wide"])
@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("name", ANY_FAMILY)
def test_other_families_repeat_the_selection_at_no_shift(name, family, kind):
    n = 40 if kind == "wide" else 150
    chosen = selection(ANY_FAMILY[name](keep=[7]), kind, family, n=n, p=8)
    for least in (HAS_FEATURE, SAME_SET):
        lines = lines_of(chosen.view(), chosen.columns, least)
        numbers = np.repeat(np.arange(len(lines.features)), len(SHIFTS))
        shifts = np.tile(SHIFTS, len(lines.features))
        found = chosen.outcome.reruns(lines)(numbers, shifts)
        assert (found[shifts == 0] == SAME_OUTCOME).all()


def poisson_errors(problem, n, seeds=3):
    """Return the shares of shifts at which reruns are wrong, and at which the selection changes."""
    wrong, changed = [], []
    for seed in range(seeds):
        chosen = selection(problem, family="poisson", seed=seed, n=n, p=8, signal=10 / n**0.5)
        view = chosen.view()
        lines = lines_of(view, chosen.columns, SAME_SET)
        # With a canonical link, any change of y that has these scores moves the loss by them.
        Z = np.column_stack([view.loss.design.columns(np.arange(8)), np.ones(n)])
        weighted = view.loss.y[:, None] * Z
        scores = n * np.pad(lines.scores, [(0, 1), (0, 0)])
        lines = lines._replace(response=weighted @ np.linalg.solve(Z.T @ weighted, scores))
        fast, afresh = compare(chosen, SAME_SET, np.arange(-4, 4.1, 0.5), lines)
        wrong.extend(fast != afresh)
        changed.extend(afresh == DIFFERS)
    return np.mean(wrong), np.mean(changed)


@pytest.mark.parametrize("name", ANY_FAMILY)
def test_poisson_reruns_approach_those_of_moving_the_counts(name):
    wrong, changed = poisson_errors(ANY_FAMILY[name](), n=2000)
    assert wrong < 0.15 * changed


def test_a_gram_matrix_forgets_what_it_has_no_room_for(monkeypatch):
    monkeypatch.setattr(gram, "_SPARE_ENTRIES", 0)
    matrix = np.arange(36.0).reshape(6, 6)
    known = gram.Gram(6, lambda columns: matrix[:, columns])
    for column in range(6):
        slot = known.fetch(np.array([column]))[0]
        np.testing.assert_array_equal(known.rows[slot], matrix[:, column])
        known.trim()
    assert len(known.rows) == 2
    for problem in (Lar(4), Slope(), Stepwise("bic")):
        np.testing.assert_array_equal(*compare(selection(problem, "wide"), HAS_FEATURE))
