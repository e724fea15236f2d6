"""Views of many kinds of data, and reruns to compare with solving afresh."""

import numpy as np
from scipy import sparse

import selinf
from selinf.problems.reruns import DIFFERS, HAS_FEATURE, SAME_OUTCOME, SAME_SET, Lines
from tests.cases import respond

SHIFTS = np.array([-1e6, -1e3, -30, *np.arange(-9, 9.1, 1.5), 30, 1e3, 1e6])
KINDS = ["plain", "wide", "split", "weights", "offset", "origin", "sparse", "among", "units"]
KINDS += ["absorbed"]


def selection(
    problem, kind="plain", family="gaussian", seed=0, randomizer=None, n=80, p=12, signal=1
):
    """Select on correlated columns, three of which matter, with the twist that ``kind`` names."""
    rng = np.random.default_rng(seed)
    p = 2 * n if kind == "wide" else p
    X = rng.normal(size=(n, p)) + 0.6 * rng.normal(size=(n, 1)) + 0.3
    X *= rng.random((n, p)) < 0.5 if kind == "sparse" else 1
    offset = rng.normal(size=n) / 2
    y = respond(family, signal * X[:, :3] @ [0.8, -0.6, 0.4] + offset * (kind == "offset"), rng)
    options = {
        "weights": {"sample_weight": rng.uniform(0.3, 3, n)},
        "offset": {"offset": offset},
        "origin": {"intercept": family == "cox"},
        "absorbed": {"absorb": np.arange(n) % 5},
        "units": {"standardize": False},
    }.get(kind, {})
    X = X * rng.uniform(0.3, 10, p) if kind == "units" else X
    X = sparse.csc_array(X) if kind == "sparse" else X
    sigma = 1.0 if family == "gaussian" else None
    analysis = selinf.Analysis(X, y, family, sigma, rng=seed, **options)
    among = [j for j in range(p) if j not in (4, 5)] if kind == "among" else None
    analysis.select(problem, selinf.RowSplit() if kind == "split" else randomizer, among=among)
    return analysis._selections[-1]


def lines_of(view, columns, least):
    """Return the lines of up to three coefficients, in the model with these columns."""
    loss = view.loss
    around = loss.expand(np.append(np.zeros(loss.size), loss.start()))
    columns = np.array(columns)
    inverse = np.linalg.inv(around.hessian(columns, columns))
    picked = np.unique([0, len(columns) // 2, len(columns) - 1])
    steps = (inverse / np.sqrt(inverse.diagonal() * loss.total_weight))[:, picked]
    response = loss.design.columns(columns) @ steps if loss.quadratic else None
    features = columns[picked] if least == HAS_FEATURE else np.full(len(picked), -1)
    return Lines(around.hessian(None, columns) @ steps, response, None, features, least)


def reported(outcome):
    if outcome.selected is not None:
        return [(column, 0) for column in outcome.selected]
    entries = [(s.columns[s.active[0]], np.sign(s.coef[0])) for s in outcome.stages]
    return [(column, 0) for column in outcome.kept] + entries


def compare(chosen, least, shifts=SHIFTS, lines=None):
    """Return the agreements that reruns find, and those of solving again for the moved y."""
    view, observed = chosen.view(), reported(chosen.outcome)
    lines = lines or lines_of(view, chosen.columns, least)
    numbers = np.repeat(np.arange(len(lines.features)), len(shifts))
    shifts = np.tile(shifts, len(lines.features))
    afresh = []
    for line, shift in zip(numbers, shifts, strict=True):
        loss = view.loss.with_response(view.loss.y + shift * lines.response[:, line])
        found = reported(chosen.problem.solve(view._replace(loss=loss)))
        level = HAS_FEATURE if lines.features[line] in dict(found) else DIFFERS
        level = SAME_SET if set(dict(found)) == set(dict(observed)) else level
        afresh.append(SAME_OUTCOME if found == observed else level)
    both = np.array([chosen.outcome.reruns(lines)(numbers, shifts), afresh])
    return np.where(both < least, DIFFERS, both)
