"""The rules that pick winners from summary statistics, and the events that they leave."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import check_count, check_fraction, check_positive, listing
from selinf._support.progress import LateBar
from selinf.inputs.summary_statistics import SummaryStatistics
from selinf.weights.winning_lines import same_top, stays_in_top, still_passes


class Race(NamedTuple):
    """Who won, and where along each winner's line it does, as (winner, interval, 2).

    Winners with fewer intervals than others end in empty ones.
    """

    rule: str  # in words
    rows: Ints  # the best first
    own: Floats
    same_set: Floats | None = None  # where all the same rows win, if that differs from ``own``


def run_race(data: SummaryStatistics, top: Any, threshold: Any, fdr: Any) -> Race:
    """Apply the one rule that was given."""
    rules = {"top": top, "threshold": threshold, "fdr": fdr}
    given = [name for name, value in rules.items() if value is not None]
    if len(given) != 1:
        found = f", not {' and '.join(given)}" if given else ""
        raise ValueError(f"Give exactly one rule: top=, threshold= or fdr={found}.")
    if top is not None:
        return _top(data, check_count("top", top))
    count = len(data.estimates)
    if threshold is not None:
        cutoff = check_positive("threshold", threshold, zero=True)
        words = f"the estimates with |z| above {cutoff:.4g}"
        # Strictly above, so that no winner is on the edge of its event.
        return _step_up(
            data, words, lambda ranks: np.full(len(ranks), np.nextafter(cutoff, np.inf))
        )
    level = check_fraction("fdr", fdr)
    words = (
        f"Benjamini and Hochberg's two-sided discoveries, at a false discovery rate of {level:g}"
    )
    return _step_up(data, words, lambda ranks: -special.ndtri(level * ranks / (2 * count)))


def _top(data: SummaryStatistics, top: int) -> Race:
    estimates, errors, count = data.estimates, data.std_errors, len(data.estimates)
    if top > count:
        raise ValueError(f"top={top} is more than the {count} estimates.")
    runner_up = -np.inf if top == count else np.partition(estimates, -top - 1)[-top - 1]
    won = estimates > runner_up
    if np.count_nonzero(won) < top:
        tied = listing(data.labels[estimates == runner_up].tolist())
        raise ValueError(
            f"The last place of top={top} is an exact tie between {tied}, at {runner_up:g}. "
            "Choose another top, or give the estimates with more digits."
        )
    rows = _best_first(estimates, np.flatnonzero(won))
    words = "the largest estimate" if top == 1 else f"the {top:,} largest estimates"
    if data.correlation is None:
        behind = (runner_up - estimates[rows]) / errors[rows]
        return Race(words, rows, np.column_stack([behind, np.full(top, np.inf)])[:, None])

    def events(row: int, correlations: Floats) -> tuple[Floats, Floats]:
        speeds = correlations * errors
        return stays_in_top(estimates, speeds, row, top), same_top(estimates, speeds, won)

    return Race(words, rows, *_along_lines(events, rows, data.correlation))


def _step_up(data: SummaryStatistics, words: str, cutoff_at: Any) -> Race:
    """Pass the r largest |z|, for the largest r at which they all reach the cutoff of rank r."""
    z, count = data.z, len(data.estimates)
    sizes = np.abs(z)
    hopeful = np.sort(sizes[sizes >= cutoff_at(np.array([count]))])[::-1]
    cutoffs = cutoff_at(np.arange(1, len(hopeful) + 1))
    reached = np.flatnonzero(hopeful >= cutoffs)
    cutoff = cutoffs[reached[-1]] if len(reached) else np.inf
    won = sizes >= cutoff
    rows = _best_first(sizes, np.flatnonzero(won))
    # With the others fixed, a winner that stays beyond the cutoff changes no count.
    own = np.array([[-np.inf, -cutoff], [cutoff, np.inf]]) - z[rows, None, None]
    if data.correlation is None or not len(rows):
        return Race(words, rows, own)
    cutoffs = cutoff_at(np.arange(1, count + 1))

    def events(row: int, speeds: Floats) -> tuple[Floats, Floats]:
        alone = still_passes(z, speeds, cutoffs, np.arange(count) == row, 0)
        return alone, still_passes(z, speeds, cutoffs, won, len(rows))

    return Race(words, rows, *_along_lines(events, rows, data.correlation))


def _best_first(scores: Floats, rows: Ints) -> Ints:
    return rows[np.argsort(-scores[rows], kind="stable")]


def _along_lines(events: Any, rows: Ints, correlation: Floats) -> Floats:
    """Return each winner's own event, and that of the set, in one padded array."""
    found = []
    with LateBar("winners", len(rows)) as bar:
        for row in rows.tolist():
            found.append(events(row, np.ascontiguousarray(correlation[row])))
            bar.update(1)
    padded = np.zeros((2, len(rows), max(len(event) for pair in found for event in pair), 2))
    for place, pair in enumerate(found):
        for kind, event in enumerate(pair):
            padded[kind, place, : len(event)] = event
    return padded
