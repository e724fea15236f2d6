"""The loss of a precision matrix Θ: ½ (tr SΘ − log det Θ), with a coordinate for each edge."""

import itertools
from collections.abc import Hashable
from typing import Any

import numpy as np

from selinf._support.arrays import Bools, Floats, Ints
from selinf.losses.clusters import Clusters
from selinf.losses.design import Design
from selinf.losses.loss import Loss

MOST_EDGES = 3000
_BLOCK = 2**15  # numbers in a temporary array


def check_edges(count: int) -> None:
    """Refuse a graph whose Hessian would be too large."""
    if count > MOST_EDGES:
        raise ValueError(f"A graph can have at most {MOST_EDGES} edges. Use a larger lam.")


class PrecisionLoss(Loss):
    """The Gaussian log-likelihood of the rows; the diagonal of Θ is the nuisance."""

    runaway_cause = (
        "the columns of the edges {} are collinear, or the rows too few. Drop a column, or use a "
        "larger lam."
    )

    def __init__(
        self, design: Design, nodes: list[Hashable], weights: Floats, clusters: Clusters
    ) -> None:
        self.design, self.nodes, self.weights, self.clusters = design, nodes, weights, clusters
        self.names = list(itertools.combinations(nodes, 2))
        self.size = len(self.names)
        self.shares = weights / weights.sum()
        self.Z = design.columns(np.arange(len(nodes)))
        self.Z -= self.shares @ self.Z
        self.covariance = self.Z.T @ (self.shares[:, None] * self.Z)
        self.first, self.second = (
            np.append(ends, np.arange(len(nodes))) for ends in np.triu_indices(len(nodes), 1)
        )
        self.diagonal = self.size + np.arange(len(nodes))
        # An edge stands twice in Θ, and a diagonal entry once.
        self.count = np.where(self.first == self.second, 0.5, 1.0)

    def matrix(self, columns: Ints, coef: Floats) -> Floats:
        """Return Θ, given some of its coordinates."""
        matrix = np.zeros_like(self.covariance)
        matrix[self.first[columns], self.second[columns]] = coef
        matrix[self.second[columns], self.first[columns]] = coef
        return matrix

    def entries(self, matrix: Floats, columns: Ints) -> Floats:
        """Return the derivatives of ½ tr(matrix Θ) along some coordinates."""
        return self.count[columns] * matrix[self.first[columns], self.second[columns]]

    def hessian(self, inverse: Floats, rows: Ints, columns: Ints) -> Floats:
        """Return a block of the Hessian at the Θ with this inverse."""
        left, right = (inverse.take(end[columns], axis=1) for end in (self.first, self.second))
        right *= self.count[columns]
        block, step = np.empty((len(rows), len(columns))), _BLOCK // (len(columns) + 1) + 1
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            i, j, count = self.first[some], self.second[some], self.count[some, None]
            block[start : start + step] = (left[i] * right[j] + right[i] * left[j]) * count
        return block

    def start(self) -> Floats:
        variances = self.covariance.diagonal()
        for node in np.flatnonzero(variances <= 1e-20 * self.design.rms**2):
            raise ValueError(
                f"Column {self.nodes[node]!r} is constant on one side of the split. Leave it out."
            )
        return 1 / variances

    def block(self, columns: Ints) -> _PrecisionBlock:
        check_edges(len(columns))
        return _PrecisionBlock(self, columns)

    def expand(self, point: Floats) -> _PrecisionExpansion:
        return _PrecisionExpansion(self, point)

    def null_variance(self, point: Floats) -> Floats:
        variances = self.covariance.diagonal()
        products = variances[self.first] * variances[self.second]
        return products[: self.size] * (self.shares @ self.shares)

    def clustered_variance(self) -> Floats:
        """Return each edge's cluster-robust variance of score, in the graph with no edges."""
        rows = np.flatnonzero(self.weights)
        rows = rows[np.argsort(self.clusters.codes[rows])]
        clusters = np.split(rows, np.flatnonzero(np.diff(self.clusters.codes[rows])) + 1)
        squares = np.zeros_like(self.covariance)
        for own in clusters:
            Z, shares = self.Z[own], self.shares[own]
            squares += (Z.T @ (shares[:, None] * Z) - shares.sum() * self.covariance) ** 2
        return self.entries(squares, np.arange(self.size)) * len(clusters) / (len(clusters) - 1)

    def on_rows(self, used: Bools) -> PrecisionLoss:
        return PrecisionLoss(self.design, self.nodes, self.weights * used, self.clusters)

    def with_response(self, y: Any) -> PrecisionLoss:
        """Return the loss of another data matrix, since a graph's data are X itself."""
        design = Design(y, self.design.center, self.design.scale, self.design.rms)
        return PrecisionLoss(design, self.nodes, self.weights, self.clusters)


class _PrecisionBlock:
    def __init__(self, loss: PrecisionLoss, columns: Ints) -> None:
        self.loss, self.columns = loss, columns
        self._all = np.append(columns, loss.diagonal)

    def value(self, coef: Floats) -> float:
        matrix = self.loss.matrix(self._all, coef)
        try:
            factor = np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            return np.inf
        return float(0.5 * np.vdot(matrix, self.loss.covariance) - np.log(factor.diagonal()).sum())

    def derivatives(self, coef: Floats) -> tuple[Floats, Floats]:
        inverse = np.linalg.inv(self.loss.matrix(self._all, coef))
        gradient = self.loss.entries(self.loss.covariance - inverse, self._all)
        return gradient, self.loss.hessian(inverse, self._all, self._all)

    def full_gradient(self, coef: Floats) -> Floats:
        inverse = np.linalg.inv(self.loss.matrix(self._all, coef))
        return self.loss.entries(self.loss.covariance - inverse, np.arange(self.loss.size))

    def moved(self, step: Floats) -> Floats:
        rms = self.loss.design.rms
        return np.abs(self.loss.matrix(self._all, step) * np.outer(rms, rms)).max(axis=0)


class _PrecisionExpansion:
    def __init__(self, loss: PrecisionLoss, point: Floats) -> None:
        self.loss, self._edges = loss, np.arange(loss.size)
        self._inverse = np.linalg.inv(loss.matrix(np.arange(len(point)), point))
        self._within = np.linalg.inv(loss.hessian(self._inverse, loss.diagonal, loss.diagonal))

    def _across(self, edges: Ints) -> Floats:
        """Return the Hessian between some edges and the diagonal."""
        return self._inverse[self.loss.first[edges]] * self._inverse[self.loss.second[edges]]

    def _profiled(self, raw: Floats, edges: Ints, of_diagonal: Floats) -> Floats:
        """Take from edges' gradients, in place, what the diagonal takes up when it is refitted."""
        refitted, step = self._within @ of_diagonal, _BLOCK // len(self._within)
        for start in range(0, len(edges), step):
            raw[start : start + step] -= self._across(edges[start : start + step]) @ refitted
        return raw

    def gradient(self, columns: Ints | None) -> Floats:
        columns = self._edges if columns is None else columns
        matrix = self.loss.covariance - self._inverse
        return self._profiled(self.loss.entries(matrix, columns), columns, 0.5 * matrix.diagonal())

    def hessian(self, rows: Ints | None, columns: Ints) -> Floats:
        rows = self._edges if rows is None else rows
        raw = self.loss.hessian(self._inverse, rows, columns)
        return self._profiled(raw, rows, self._across(columns).T)

    def shares(self, columns: Ints) -> Floats:
        loss, Z = self.loss, self.loss.Z
        raw = Z[:, loss.first[columns]] * Z[:, loss.second[columns]]
        raw -= 0.5 * Z**2 @ (self._within @ self._across(columns).T)
        return loss.clusters.pooled(loss.shares[:, None] * (raw - loss.shares @ raw))

    def share_products(self, vectors: Floats) -> Floats:
        Z, shares, vectors = self.loss.Z, self.loss.shares, self.loss.clusters.pooled(vectors)
        weights = shares[:, None] * (vectors - shares @ vectors)
        raw = np.empty((vectors.shape[1], self.loss.size))
        places = (self.loss.first * len(Z.T) + self.loss.second)[: self.loss.size]
        Z = np.ascontiguousarray(Z)
        for row, weight in zip(raw, weights.T, strict=True):
            # A matrix's product with itself takes half the time of any other.
            up, down = (
                Z[side] * np.sqrt(np.abs(weight[side, None])) for side in (weight > 0, weight < 0)
            )
            row[:] = (up.T @ up - down.T @ down).take(places)
        return self._profiled(raw.T, self._edges, 0.5 * (Z**2).T @ weights)
