"""The copy of the data that free exploration gets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats, Ints
from selinf.selection.data import Data
from selinf.selection.noise import Noise


@dataclass(frozen=True, eq=False)
class Exploration:
    """A copy of the data that may be used for anything; it unpacks as ``X, y``.

    Attributes
    ----------
    X : DataFrame, ndarray or sparse array
        With factors coded as columns.
    y, sample_weight, offset : ndarray or None
    rows : ndarray
        The numbers of the rows that it holds.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> analysis = selinf.Analysis(rng.normal(size=(50, 3)), rng.normal(size=50))
    >>> X, y = analysis.explore(holdout=0.4, by="rows")
    >>> X.shape
    (30, 3)
    """

    X: Any
    y: Floats | None
    sample_weight: Floats | None
    offset: Floats | None
    rows: Ints

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))


def hand_out(data: Data, noise: Noise) -> Exploration:
    """Copy what a draw of `ResponseNoise` or `RowSplit` shows."""
    dataset = data.dataset
    rows = np.arange(data.n) if noise.shown is None else np.flatnonzero(noise.shown)
    X, y = dataset.X[rows], getattr(noise.loss, "y", None)
    if isinstance(X, np.ndarray) and dataset.names != list(range(X.shape[1])):
        X = pd.DataFrame(X, rows, dataset.names)
    y, weights, offset = (v if v is None else v[rows] for v in (y, dataset.weights, dataset.offset))
    return Exploration(X, y, weights, offset, rows)
