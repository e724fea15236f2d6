"""The standard least-squares problems of the benchmarks."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from selinf._support.checks import check_choice
from selinf.simulation.designs import Linear
from selinf.simulation.instance import Instance


@dataclass(frozen=True)
class Workload:
    """A design with the lasso penalty that goes with it; it can be called like the design.

    Attributes
    ----------
    design : Linear
    lam : float
        On the scale of the mean loss, for the columns as they are (not standardized).

    Examples
    --------
    >>> Workload(Linear(n=50, p=5), lam=0.1)(np.random.default_rng(0)).X.shape
    (50, 5)
    """

    design: Linear
    lam: float

    def __call__(self, rng: np.random.Generator) -> Instance:
        return self.design(rng)


_unit_norm = partial(Linear, scaling="norm", signals=10, size=5.0)
_WORKLOADS = {
    "S": Workload(_unit_norm(n=100, p=200), 2.5 / 100),
    "M": Workload(_unit_norm(n=1000, p=500), 2.5 / 1000),
    "L": Workload(_unit_norm(n=5000, p=2000, signals=30), 3.3 / 5000),
    "C": Workload(_unit_norm(n=300, p=100, size=4.0, places="random", correlation=0.9), 2.2 / 300),
}


def workload(name: str) -> Workload:
    """Return a standard problem, with unit-norm columns and σ = 1.

    Parameters
    ----------
    name : {"S", "M", "L", "C"}
        Small, medium, large, or with correlated columns.

    Examples
    --------
    >>> small = workload("S")
    >>> small.design.n, small.design.p, small.lam
    (100, 200, 0.025)
    """
    return _WORKLOADS[check_choice("name", name, _WORKLOADS)]
