"""A design whose rows have a sparse precision matrix."""

from dataclasses import dataclass

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import check_choice, check_count, check_finite
from selinf.simulation.instance import Instance
from selinf.simulation.random_arrays import LAWS, draw_rows

_LEAST_EIGENVALUE = 0.1


@dataclass(frozen=True, kw_only=True)
class Graph:
    """Independent rows with a sparse precision matrix, which is the instance's ``coef``.

    Parameters
    ----------
    n, p : int
        Rows and nodes.
    edges : int, optional
        How many edges to place at random. By default a chain joins each node to the next.
    size : float
        The precision matrix at an edge. Its diagonal is 1, raised where that is needed to keep
        every eigenvalue at 0.1 or more.
    rows : {"normal", "heavy", "skewed"}
        Heavy rows are normal ones times a random scale, with kurtosis 4.5. Skewed ones are
        linear in centred exponentials. All have the same covariance.

    Examples
    --------
    >>> Graph(n=200, p=3, size=0.3)(np.random.default_rng(0)).coef
    array([[1. , 0.3, 0. ],
           [0.3, 1. , 0.3],
           [0. , 0.3, 1. ]])
    """

    n: int
    p: int
    edges: int | None = None
    size: float = 0.3
    rows: str = "normal"

    def __post_init__(self) -> None:
        check_count("n", self.n, least=2)
        pairs = check_count("p", self.p, least=2) * (self.p - 1) // 2
        if self.edges is not None and check_count("edges", self.edges, least=0) > pairs:
            raise ValueError(f"edges={self.edges} is more than the {pairs} pairs of nodes.")
        check_finite("size", self.size)
        check_choice("rows", self.rows, LAWS)

    def __call__(self, rng: np.random.Generator) -> Instance:
        precision = self._draw_precision(rng)
        root = np.linalg.inv(np.linalg.cholesky(precision))
        X = draw_rows(rng, self.rows, self.n, self.p) @ root
        return Instance(X, None, precision, family="graph", design=self)

    def _draw_precision(self, rng: np.random.Generator) -> Floats:
        i, j = np.triu_indices(self.p, 1)
        chosen = j == i + 1 if self.edges is None else rng.choice(len(i), self.edges, replace=False)
        precision = np.zeros((self.p, self.p))
        precision[i[chosen], j[chosen]] = precision[j[chosen], i[chosen]] = self.size
        np.fill_diagonal(precision, max(1.0, _LEAST_EIGENVALUE - np.linalg.eigvalsh(precision)[0]))
        return precision
