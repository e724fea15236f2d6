"""The selective law of each target along its line, with σ known or plugged in."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol

import numba
import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.progress import LateBar, config
from selinf._support.seeds import stream
from selinf.weights.base_law import log_density
from selinf.weights.curves import LEFT, RIGHT, evaluate
from selinf.weights.pivots import all_log_odds, all_shifts_at
from selinf.weights.planner import Plan
from selinf.weights.scheduling import estimate
from selinf.weights.terms import Term

_CHUNK = 24  # targets that share a random stream and a thread
_SLOW = 1e7  # operations in a unit of effort
_TAIL_ODDS = 7.0  # Beyond these log odds, nodes that were placed for intervals may not reach.


class Law(Protocol):
    """Pivots for each target, as functions of the shift (θ − observed) / sd."""

    @property
    def null_odds(self) -> Floats:
        """The log odds of x <= 0 if each target is 0."""

    @property
    def null_error(self) -> Floats:
        """The Monte Carlo standard deviation of those log odds."""

    def log_odds(self, shifts: Floats) -> Floats:
        """Return the log odds of x <= 0, at one shift for each target."""

    def shifts_at(self, wanted: Floats) -> Floats:
        """Return, for each of some log odds, every target's shift."""

    def log_weight(self, row: int, x: Floats) -> Floats:
        """Return one target's log w."""


def estimate_all(
    term: Term,
    base: Floats,
    nulls: Floats,
    tolerance: float,
    seed: list[int],
    *,
    intervals: bool = True,
) -> tuple[Floats, Ints, Floats, Floats]:
    """Return the curves, their lengths, the log odds at ``nulls`` and their Monte Carlo error.

    Targets are estimated in chunks, which are the same for any number of threads.
    """
    count = -(-term.size // _CHUNK) if term.engines else 1
    chunks, stopped = np.array_split(np.arange(term.size), max(count, 1)), threading.Event()
    with LateBar("sampling", term.size) as bar:

        def tick() -> None:
            if stopped.is_set():
                raise InterruptedError
            bar.update(0)

        def run(rows: Ints) -> Plan:
            rng = stream(seed, *rows[:1].tolist())
            part = term if count == 1 else term.part(rows)
            plan = estimate(part, base, nulls[rows], tolerance, rng, tick, intervals=intervals)
            bar.update(len(rows))
            return plan

        plans = _map(run, chunks, sum(engine.cost for engine, _ in term.engines), stopped)
    counts, odds, error = (
        np.concatenate([getattr(plan, name) for plan in plans])
        for name in ("counts", "odds", "error")
    )
    longest = counts.max(initial=0)
    curves = np.concatenate([plan.curves[:, :longest] for plan in plans])
    curves[np.arange(longest) >= counts[:, None]] = 0.0
    return curves, counts, odds, error


def _map(
    run: Callable[[Ints], Plan], chunks: list[Ints], cost: float, stopped: threading.Event
) -> list[Plan]:
    """Leave slow kernels to other threads, since only the main one can notice Ctrl-C."""
    threads = min(config.threads or numba.config.NUMBA_NUM_THREADS, len(chunks))
    if threads == 1 and cost < _SLOW:
        return [run(chunk) for chunk in chunks]
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(run, chunk) for chunk in chunks]
        for future in futures:
            # A wait with no limit is deaf to Ctrl-C once some libraries are imported.
            while wait([future], timeout=0.1).not_done:
                pass
            future.result()
        return [future.result() for future in futures]
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)


def line_law(
    term: Term,
    base: Floats,
    nulls: Floats,
    tolerance: float,
    seed: list[int],
    *,
    intervals: bool = True,
) -> LineLaw:
    """Estimate log w well enough for the pivots at ``nulls`` and, if asked, for intervals."""
    found = estimate_all(term, base, nulls, tolerance, seed, intervals=intervals)
    return LineLaw(*found, base, nulls, term if term.engines else None, tolerance, seed)


class LineLaw(NamedTuple):
    """See ``Law``."""

    curves: Floats
    counts: Ints
    null_odds: Floats
    null_error: Floats
    base: Floats
    nulls: Floats
    term: Term | None  # kept only if a far null could need new draws
    tolerance: float
    seed: list[int]

    def log_odds(self, shifts: Floats) -> Floats:
        odds = all_log_odds(self.curves, self.counts, self.base, shifts)
        far = np.flatnonzero((np.abs(odds) > _TAIL_ODDS) & (shifts != self.nulls))
        if self.term is not None and len(far):
            odds[far] = estimate_all(
                self.term.part(far),
                self.base,
                shifts[far],
                self.tolerance,
                self.seed,
                intervals=False,
            )[2]
        return odds

    def shifts_at(self, wanted: Floats) -> Floats:
        return all_shifts_at(
            self.curves, self.counts, self.base, wanted, self.nulls, self.null_odds
        )

    def log_weight(self, row: int, x: Floats) -> Floats:
        return evaluate(self.curves[row, : self.counts[row]], x)

    def chi_log_odds(self, row: int, radius: float, dimensions: int) -> float:
        """Return the log odds of x <= 0 if radius + x is the norm of a base-law vector."""
        curve = self.curves[row, : self.counts[row]]
        points, weights = np.polynomial.legendre.leggauss(6)
        widest = (np.sqrt(dimensions) + 12) / np.sqrt(self.base[0, 1])
        sides = []
        for end in (max(curve[0, LEFT], -radius), min(curve[-1, RIGHT], widest)):
            # Panels shrink towards x = 0, where a far tail has all of its mass.
            breaks = np.clip(curve[:, :2].ravel() / end, 0, 1)
            edges = np.union1d(np.append(0.0, breaks), np.geomspace(1e-7, 1, 160))
            x = end * (edges[:-1, None] + np.diff(edges)[:, None] * (points + 1) / 2).ravel()
            log_widths = np.log(np.outer(np.diff(edges), weights).ravel())
            height = self.log_weight(row, x) + (dimensions - 1) * np.log(radius + x)
            height += log_density(self.base, radius + x, dimensions)
            sides.append(np.logaddexp.reduce(height + log_widths) + np.log(abs(end)))
        return float(sides[0] - sides[1])
