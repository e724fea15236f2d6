"""Decides where log w needs another node, and which nodes need longer chains.

An error ε in the slope at x changes a pivot's log odds by ε·K(x) dx, where K(x) is the chance of
lying beyond x, given the side of 0. That one kernel weighs the Monte Carlo error, the error of
interpolation and the need to go further out.
"""

import math
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.compiling import compiled
from selinf.weights.curves import LEFT, RIGHT
from selinf.weights.nodes import (
    MOST_NODES,
    NODE_CURVATURE,
    NODE_SLOPE,
    Nodes,
    X,
    fill_curve,
    sorted_nodes,
)
from selinf.weights.pivots import log_odds, shift_at

PROBED_ODDS = np.array([5.3, 1.0, -1.0, -5.3])  # the ends of a 99% interval, and the middle
_UNCOVERED = 0.01  # the mass that may lie beyond the last node
_UNDERFLOW = 1500.0  # log odds far beyond what a float can show


class Goal(NamedTuple):
    """The pivots that must be accurate."""

    base: Floats
    nulls: Floats  # a shift for each target
    probes: Floats  # (target, probe): shifts with about ``PROBED_ODDS``; may have no columns
    tolerance: float


class Plan(NamedTuple):
    """The planner's findings, by target."""

    curves: Floats
    counts: Ints
    odds: Floats  # at the null
    error: Floats  # the Monte Carlo standard deviation of those log odds
    wanted: Floats  # (factor, target, node): the total effort that each estimate should have
    sources: Ints  # (target, node): for a new node, the old one to start from


@compiled
def _kernel(
    curve: Floats, gaps: Ints, masses: Floats, table: Floats, influence: Floats, reach: Floats
) -> None:
    """Integrate K against each node's hat function, and store K at the inner end of each gap."""
    last = len(table) - 1
    for node in range(last + 1):
        influence[node] = reach[node] = 0.0
    reach[last + 1] = 0.0
    for side in (-1, 1):
        outer = 0.0
        for step in range(len(curve)):
            piece = step if side < 0 else len(curve) - 1 - step
            left, right, gap = curve[piece, LEFT], curve[piece, RIGHT], gaps[piece]
            if (left < 0) != (side < 0):
                break
            inner = outer + masses[piece]
            reach[gap + 1] = inner
            if gap < 0 or gap == last:
                influence[max(gap, 0)] += 0.5 * inner
            else:
                area = (right - left) * (inner + outer + math.sqrt(inner * outer)) / 3
                share = (0.5 * (left + right) - table[gap, X]) / (table[gap + 1, X] - table[gap, X])
                influence[gap] += (1 - share) * area
                influence[gap + 1] += share * area
            outer = inner


@compiled
def _interpolation_error(table: Floats, gap: int, information: float, rough: bool) -> float:
    """Estimate the error of log w across a gap, from how far its slope is from a straight line."""
    width = table[gap + 1, X] - table[gap, X]
    first, last = table[gap, NODE_CURVATURE], table[gap + 1, NODE_CURVATURE]
    mismatch = table[gap + 1, NODE_SLOPE] - table[gap, NODE_SLOPE] - 0.5 * width * (first + last)
    size = width * (abs(mismatch) + width * abs(last - first) / 12)
    # The constants fit log Φ, the sharpest bend that this much information allows.
    return float(size * min(0.1, (0.03 if rough else 0.005) * width * width * information))


@compiled
def _lengthen(
    nodes: Nodes, target: int, order: Ints, influence: Floats, allowed: float, wanted: Floats
) -> float:
    """Return the sd of the log odds; if it is too large, share out more effort by Neyman's rule."""
    parts = np.zeros((len(nodes.effort), len(order)))
    variance = cost = 0.0
    for factor in range(len(parts)):
        effort, estimates = nodes.effort[factor, target], nodes.estimates[factor, target]
        for rank, node in enumerate(order):
            # A short run that looks much quieter than both of its neighbours is not believed.
            before, after = order[max(rank - 1, 0)], order[min(rank + 1, len(order) - 1)]
            floor = min(estimates[before, 1] * effort[before], estimates[after, 1] * effort[after])
            part = influence[rank] ** 2 * max(estimates[node, 1], 0.7 * floor / effort[node])
            parts[factor, rank] = math.sqrt(part * effort[node])
            variance, cost = variance + part, cost + parts[factor, rank]
    for factor in range(len(parts) if variance > allowed * allowed else 0):
        for rank, node in enumerate(order):
            need = parts[factor, rank] * cost / (0.75 * allowed * allowed)
            wanted[factor, target, node] = max(wanted[factor, target, node], need)
    return math.sqrt(variance)


@compiled
def _add_node(nodes: Nodes, plan: Plan, target: int, x: float, source: int) -> None:
    node = nodes.counts[target]
    if node < MOST_NODES:
        nodes.x[target, node], plan.sources[target, node] = x, source
        nodes.counts[target] += 1


@compiled
def plan_target(nodes: Nodes, goal: Goal, plan: Plan, target: int) -> None:
    """Rebuild a target's curve, and add to the plan whatever the goal still needs."""
    order, table = sorted_nodes(nodes, target)
    last = len(order) - 1
    gaps, masses = np.empty(plan.curves.shape[1], np.int64), np.empty(plan.curves.shape[1])
    plan.counts[target] = fill_curve(
        table, nodes.known[target], 0.9 * goal.base[0, 1], plan.curves[target], gaps
    )
    curve = plan.curves[target, : plan.counts[target]]
    rough = False
    for estimates in nodes.estimates:
        rough |= math.isnan(estimates[target, 0, 2])
    influence, reach, excess = np.empty(last + 1), np.empty(last + 2), np.zeros(last + 2)
    beyond = np.zeros(2)
    # The probes only steer the effort, so one of a mixture's wider components can stand in for it.
    steering = goal.base[1:2] if len(goal.base) > 1 else goal.base

    for probe in range(goal.probes.shape[1] + 1):
        if probe < goal.probes.shape[1]:
            odds, everywhere = PROBED_ODDS[probe], (-math.inf, math.inf)
            shift = shift_at(
                curve, steering, odds, goal.probes[target, probe], everywhere, 0.15, masses
            )
            goal.probes[target, probe] = shift
        else:
            shift = goal.nulls[target]
            odds = plan.odds[target] = log_odds(curve, goal.base, shift, masses)
        if len(nodes.effort) == 0:
            continue
        _kernel(curve, gaps, masses, table, influence, reach)
        # Far in a tail, an error counts relative to the p-value, and then to its logarithm.
        sensitivity = max(0.25 / math.cosh(0.5 * max(abs(odds) - 1, 0.0)) ** 2, 0.05)
        allowed = goal.tolerance / sensitivity * max(1.0, abs(odds) / 10)
        ignored = abs(odds) > _UNDERFLOW and abs(shift) > 100
        error = _lengthen(
            nodes, target, order, influence, math.inf if ignored else allowed, plan.wanted
        )
        plan.error[target] = error
        if ignored:
            continue
        allowed = min(goal.tolerance, 0.005) * max(1.0, abs(odds) / 500)
        if probe < goal.probes.shape[1]:
            allowed *= 0.25 / sensitivity
        allowed = max(allowed, 0.3 * error)  # A finer curve would only follow the noise.
        for gap in range(last):
            error = _interpolation_error(table, gap, nodes.information[target], rough)
            excess[gap + 1] = max(excess[gap + 1], error * reach[gap + 1] / allowed)
        for side, end in enumerate((0, last)):
            if reach[end + side] > _UNCOVERED:
                pull = table[end, NODE_SLOPE] + shift - table[end, X]
                pull *= (2 * side - 1) / (1 - min(table[end, NODE_CURVATURE], 0.0))
                beyond[side] = max(beyond[side], max(pull, -1.0) + 3.0)

    before = nodes.counts[target]
    for side, end in enumerate((0, last)):
        if beyond[side] > 0:
            _add_node(
                nodes, plan, target, table[end, X] + (2 * side - 1) * beyond[side], order[end]
            )
    for gap in range(last):
        width = table[gap + 1, X] - table[gap, X]
        if excess[gap + 1] > 1 and width * width * nodes.information[target] > 0.25:
            parts = 2 if excess[gap + 1] < 40 else 3
            for part in range(1, parts):
                source = order[gap + (2 * part > parts)]
                _add_node(nodes, plan, target, table[gap, X] + width * part / parts, source)
    if nodes.counts[target] > before:  # New nodes share the burden, so longer chains can wait.
        for factor in range(len(nodes.effort)):
            for node in range(before):
                plan.wanted[factor, target, node] = 0.0


@compiled
def plan_all(nodes: Nodes, goal: Goal, plan: Plan, targets: Ints) -> None:
    """Plan for each of some targets."""
    for target in targets:
        plan_target(nodes, goal, plan, target)
