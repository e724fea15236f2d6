"""Stepwise searches from one starting model: on the observed data, and along lines."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf.losses.linear import LinearLoss
from selinf.problems.gram import Gram, ResponseSquares, mean_products, score_slopes, walk
from selinf.problems.reruns import SAME_SET, Lines, Rerun, agreement
from selinf.problems.solver import embed, null_solution
from selinf.problems.sweeps import no_sweeps, sweep_column, sweep_vector
from selinf.problems.term_fits import EXACT, ROUGH, Fitted, Neighbourhood
from selinf.problems.term_search import (
    Anchors,
    Model,
    Progress,
    Scope,
    best_move,
    move,
    search,
    weigh_moves,
)

_NO_ANCHORS = Anchors(np.empty((0, 0), dtype=bool), np.empty((0, 0)), np.empty((0, 0)))
_CHUNK = 64  # terms whose blocks are computed together


class _Searcher:
    """A Gram matrix swept on the starting terms, from which searches set out."""

    def __init__(
        self, scope: Scope, start: list[int], products: Callable[[Ints | None, Ints], Floats]
    ) -> None:
        self.scope, size, terms = scope, len(scope.least_variances), len(scope.may_add)
        flags = np.zeros(terms, dtype=bool), np.zeros(size, dtype=bool)
        self._start = Model(*flags, np.zeros(size), _diagonal_blocks(scope, products))
        raw, columns = Gram(size, partial(products, None)), scope.columns(start)
        raw.fetch(columns)
        self._first, self._count = no_sweeps(len(columns), size), 0
        for term in start:
            step = move(scope, self._start, term, raw.rows, raw.slots, self._first, self._count)
            self._count = step[0]

        def swept_columns(columns: Ints) -> Floats:
            rows = np.ascontiguousarray(products(None, columns).T)
            for row, column in zip(rows, columns, strict=True):
                sweep_column(row, column, self._first, 0, self._count)
            return rows.T

        self.gram = Gram(size, swept_columns)
        self.gram.fetch(columns)
        self.sweeps = no_sweeps(3 * scope.most_columns + 10, size)
        self.may_move = np.ones(terms, dtype=bool)

    def swept(self, scores: Floats) -> tuple[Floats, float]:
        """Sweep scores on the starting terms; return also the square that these explain."""
        scores, (pivots, columns) = scores.copy(), self._first
        explained = sum(sweep_vector(scores, columns[i], pivots[i]) for i in range(self._count))
        return scores, explained

    def begin(self, swept_scores: Floats) -> Model:
        """Return the starting model."""
        inside, swept, _, blocks = self._start
        return Model(inside.copy(), swept.copy(), swept_scores.copy(), blocks.copy())

    def weigh(self, model: Model) -> tuple[Floats, Ints]:
        """Return each move's explained square and change in columns."""
        worth, counts = np.empty(len(model.inside)), np.empty(len(model.inside), dtype=np.int64)
        weigh_moves(self.scope, model, worth, counts)
        return worth, counts

    def move(self, model: Model, term: int, step: int) -> int:
        """Make one move, and return the number of sweeps so far."""
        self.gram.fetch(self.scope.columns([term]))
        return move(self.scope, model, term, self.gram.rows, self.gram.slots, self.sweeps, step)[0]

    def search(
        self,
        swept_scores: Floats,
        anchors: Anchors,
        n: float = 0.0,
        square: float = 0.0,
        explained: float = 0.0,
    ) -> Model:
        """Return where the search ends. Least squares gives n, y's square and the start's share."""
        scope, gram, model = self.scope, self.gram, self.begin(swept_scores)
        progress = Progress(float(square - explained), 1e-14 * square + 1e-300)
        while True:
            known = gram.rows, gram.slots, self.sweeps, anchors, self.may_move
            missing, progress = search(scope, model, *known, n, progress)
            if missing < 0:
                return model
            gram.fetch_with_rivals(missing, model.scores, scope.least_variances < np.inf)

    def rerun(self, lines: Lines, observed: Bools, found: Callable[[int, float], Model]) -> Rerun:
        """Compare the models that are found along the lines with the observed terms."""
        scope = self.scope
        if lines.least >= SAME_SET and not (scope.may_add & scope.may_drop).any():
            self.may_move = observed != self._start.inside  # No move can be undone.
        owner = np.full(len(scope.least_variances) + 1, -1)
        owner[scope.members] = np.repeat(np.arange(len(observed)), np.diff(scope.starts))
        terms = owner[lines.features].tolist()
        return walk(
            lambda line, s: agreement(found(line, s).inside, observed, terms[line]), self.gram
        )


def _diagonal_blocks(scope: Scope, products: Callable[[Ints | None, Ints], Floats]) -> Floats:
    blocks = [np.empty(0)]
    for first in range(0, len(scope.may_add), _CHUNK):
        starts = scope.starts[first : first + _CHUNK + 1]
        columns = scope.members[starts[0] : starts[-1]]
        matrix = products(columns, columns)
        blocks += [matrix[a:b, a:b].ravel() for a, b in pairwise((starts - starts[0]).tolist())]
    return np.concatenate(blocks)


type Found = tuple[Model, Callable[[Lines], Rerun]]


def search_least_squares(loss: LinearLoss, scope: Scope, start: list[int]) -> Found:
    """Search by n·log(RSS/n); reruns are exact."""
    searcher = _Searcher(scope, start, partial(mean_products, loss))
    swept, explained = searcher.swept(-null_solution(loss).gradient)
    n = float(np.count_nonzero(loss.weights))
    model = searcher.search(swept, _NO_ANCHORS, n, ResponseSquares(loss).observed, explained)
    return model, partial(_least_squares_reruns, loss, scope, start, model.inside)


def _least_squares_reruns(
    loss: LinearLoss, scope: Scope, start: list[int], observed: Bools, lines: Lines
) -> Rerun:
    searcher = _Searcher(scope, start, partial(mean_products, loss))
    swept, explained = searcher.swept(-null_solution(loss).gradient)
    square_at, slopes = ResponseSquares(loss).along(lines), score_slopes(loss, lines)
    swept_slopes, gains = zip(*map(searcher.swept, slopes), strict=True)
    cross = 2 * slopes @ (swept * searcher.begin(swept).swept)
    n = float(np.count_nonzero(loss.weights))

    def found(line: int, shift: float) -> Model:
        scores = swept + shift * swept_slopes[line]
        fitted = explained + shift * (cross[line] + shift * gains[line])
        return searcher.search(scores, _NO_ANCHORS, n, square_at(line, shift), fitted)

    return searcher.rerun(lines, observed, found)


class _Route(NamedTuple):
    """The models that a search by exact fits went through."""

    visited: Bools  # (model, term)
    deviances: Floats  # of each move from there
    point: Floats  # the last model's fit


def search_likelihood(loss: LinearLoss, scope: Scope, start: list[int]) -> Found:
    """Search by exact fits; reruns expand the loss at the last, and are anchored to the others."""
    searcher = _Searcher(scope, start, partial(mean_products, loss))
    model, step = searcher.begin(np.zeros(loss.size)), 0
    around = Neighbourhood(loss, np.flatnonzero(model.swept))
    visited, exact = [], []
    while True:
        counts = searcher.weigh(model)[1]
        term, deviances, best = _best_neighbour(around, scope, counts)
        visited.append(model.inside.copy())
        exact.append(deviances)
        if term < 0 or step + abs(counts[term]) > len(searcher.sweeps.columns):
            break
        step, columns = searcher.move(model, term, step), np.flatnonzero(model.swept)
        point = embed(loss, best.columns, best.coef)
        around = Neighbourhood(loss, columns, np.append(point[columns], point[loss.size :]))
    route = _Route(np.array(visited), np.array(exact), embed(loss, *around.fitted[:2]))
    return model, partial(_likelihood_reruns, loss, scope, start, route)


def _likelihood_reruns(
    loss: LinearLoss, scope: Scope, start: list[int], route: _Route, lines: Lines
) -> Rerun:
    expansion, support = loss.expand(route.point), np.flatnonzero(route.point[: loss.size])
    curvature = expansion.derivatives.diagonal.sum()

    def hessian(rows: Ints | None, columns: Ints) -> Floats:
        # With this share of the plain products, a separating column is not taken as collinear.
        plain = mean_products(loss, rows, columns)
        return expansion.hessian(rows, columns) / curvature + 1e-6 * plain

    searcher = _Searcher(scope, start, hessian)
    unit = math.sqrt(np.count_nonzero(loss.weights) / curvature)  # makes squares deviances
    scores = curvature * hessian(None, support) @ route.point[support] - expansion.gradient(None)
    swept = searcher.swept(unit * scores)[0]
    slopes = [searcher.swept(unit * slope)[0] for slope in score_slopes(loss, lines)]
    model, step = searcher.begin(swept), 0
    approximate = [searcher.weigh(model)[0]]
    for term in np.diff(route.visited, axis=0).nonzero()[1].tolist():
        step = searcher.move(model, term, step)
        approximate.append(searcher.weigh(model)[0])
    anchors = Anchors(route.visited, route.deviances, np.array(approximate))

    def found(line: int, shift: float) -> Model:
        return searcher.search(swept + shift * slopes[line], anchors)

    return searcher.rerun(lines, route.visited[-1], found)


def _best_neighbour(
    around: Neighbourhood, scope: Scope, counts: Ints
) -> tuple[int, Floats, Fitted]:
    """Return the best move, every move's deviance, and the fit after the best."""
    deviances, fits = np.zeros(len(counts)), {-1: around.fitted}
    terms = np.flatnonzero(counts)
    for tolerance in (ROUGH, EXACT):
        for term in terms.tolist():
            neighbour = around.adding if counts[term] > 0 else around.dropping
            fits[term] = neighbour(scope.columns([term]), tolerance)
            deviances[term] = abs(fits[term].deviance - around.fitted.deviance)
        gains = np.sign(counts) * deviances - scope.cost * counts
        terms = terms[gains[terms] > gains.max(initial=0.0) - 10 * ROUGH]
    term = best_move(scope, deviances, counts)
    return term, deviances, fits[term]
