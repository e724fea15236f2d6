"""Runs the engines until the planner is content."""

import itertools
from collections.abc import Callable

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.errors import ConvergenceError
from selinf.samplers.measure import Jobs
from selinf.weights.engines import Engine
from selinf.weights.nodes import MOST_NODES, MOST_PIECES, Nodes
from selinf.weights.planner import PROBED_ODDS, Goal, Plan, plan_all
from selinf.weights.terms import Term

_FIRST_NODES = np.array([0.0, 1.0, -1.0, 2.5, -2.5, 5.0, -5.0])
_FIRST_SOURCES = np.array([0, 0, 0, 1, 2, 3, 4])
_LONGEST_RUN = 256
_MOST_EFFORT = 100_000
_STRIDE = 16  # standard deviations that a chain travels, at worst, for a unit of effort
_CALL_BUDGET = 2e9  # operations between chances to show progress and to notice Ctrl-C


def estimate(
    term: Term,
    base: Floats,
    nulls: Floats,
    tolerance: float,
    rng: np.random.Generator,
    tick: Callable[[], None],
    *,
    intervals: bool = True,
) -> Plan:
    """Estimate log w well enough for the pivots at ``nulls`` and, if asked, for intervals."""
    size, engines = term.size, term.engines
    shape = len(engines), size, MOST_NODES
    first = 1 if not engines else len(_FIRST_NODES) if intervals else 5
    nodes = Nodes(
        np.zeros(shape[1:]),
        np.full(size, first),
        np.zeros((*shape, 3)),
        np.zeros(shape, dtype=np.int64),
        sum((engine.quadratic[numbers] for engine, numbers in engines), term.quadratic),
        term.curves,
        sum((engine.information[numbers] for engine, numbers in engines), np.zeros(size)),
    )
    plan = Plan(
        np.empty((size, term.curves.shape[1] + (MOST_PIECES if engines else 1), 6)),
        np.zeros(size, dtype=np.int64),
        np.zeros(size),
        np.zeros(size),
        np.zeros(shape),
        np.zeros(shape[1:], dtype=np.int64),
    )
    nodes.x[:, :first], plan.sources[:, :first] = _FIRST_NODES[:first], _FIRST_SOURCES[:first]
    probes = np.zeros((size, 1)) + (-PROBED_ODDS / 2 if intervals and engines else np.empty(0))
    goal = Goal(base, nulls, probes, tolerance)
    states = [np.zeros((size * MOST_NODES, len(engine.start))) for engine, _ in engines]
    for stored, (engine, _) in zip(states, engines, strict=True):
        stored[::MOST_NODES] = engine.start

    changed = np.ones(size, dtype=bool)
    while True:
        for factor, stored in enumerate(states):
            changed[_advance(nodes, plan, factor, engines[factor], stored, rng, tick)] = True
        if not changed.any():
            return plan
        plan.wanted[:] = 0.0
        plan_all(nodes, goal, plan, np.flatnonzero(changed))
        changed[:] = False


def _advance(
    nodes: Nodes,
    plan: Plan,
    factor: int,
    part: tuple[Engine, Ints],
    states: Floats,
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> Ints:
    """Run the chains that the plan asks of one factor, and return the targets concerned."""
    engine, numbers = part
    effort, wanted = nodes.effort[factor], plan.wanted[factor]
    new = (effort == 0) & (np.arange(MOST_NODES) < nodes.counts[:, None])
    due = new | (wanted > effort)
    origins = len(due) if engine.shares_origin and due[:, 0].any() else 0
    due[:origins, 0] = False
    slots = np.append(np.arange(origins) * MOST_NODES, np.flatnonzero(due))
    targets = slots // MOST_NODES
    if len(slots) == 0:
        return targets
    spent, needed, x = effort.take(slots), wanted.take(slots), nodes.x.take(slots)
    if np.any((needed > _MOST_EFFORT) & (spent >= _LONGEST_RUN)):
        raise ConvergenceError(
            "The chain mixes too slowly to bring the Monte Carlo error under tol. "
            "Ask for a larger tol, or test fewer strongly correlated features."
        )
    more = np.minimum(np.ceil(needed) - spent, np.minimum(15 * spent, _LONGEST_RUN))
    more = np.maximum(more, 1).astype(np.int64)
    if origins:  # A chain that serves every target can afford to be long.
        more[:origins] = max(more[:origins].max(), origins // 2)
    more = np.minimum(more, int(_CALL_BUDGET / (engine.cost + 1)) + 1)
    sources = np.where(spent > 0, slots, targets * MOST_NODES + plan.sources.take(slots))
    jobs = Jobs(numbers[targets], slots, sources, x, x - nodes.x.take(sources), more)
    # Calls are cut to about equal cost, with the shared chain counted once.
    units = more + np.abs(jobs.step) * engine.speed[jobs.target] / _STRIDE
    costs = np.cumsum(units * (np.arange(len(slots)) >= origins)) * engine.cost
    cuts = [0, *np.flatnonzero(np.diff(costs // _CALL_BUDGET)) + 1, len(slots)]
    results = np.empty((len(slots), 3))
    for start, stop in itertools.pairwise(cuts):
        results[start:stop] = engine.slopes(
            rng, Jobs(*(field[start:stop] for field in jobs)), states
        )
        tick()
    if not np.isfinite(results[:, :2]).all():
        raise ConvergenceError("The sampler broke down. Look for nearly collinear columns.")
    estimates = nodes.estimates[factor].reshape(-1, 3)
    share = (more / (spent + more))[:, None]
    powers = np.array([1, 2, 1])  # The variance of a weighted mean takes the weights squared.
    estimates[slots] = (1 - share) ** powers * estimates[slots] + share**powers * results
    effort.put(slots, spent + more)
    return targets
