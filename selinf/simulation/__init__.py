"""Simulated data with known targets, and a runner that measures a method's calibration on them."""

from selinf.simulation.checkpoint import load
from selinf.simulation.designs import Binomial, Cox, Linear, Poisson
from selinf.simulation.estimates import Estimates
from selinf.simulation.graphs import Graph
from selinf.simulation.instance import Instance
from selinf.simulation.runner import run
from selinf.simulation.statistics import clustered_mean, uniformity_pvalue
from selinf.simulation.study import Study
from selinf.simulation.workloads import Workload, workload

__all__ = [
    "Binomial",
    "Cox",
    "Estimates",
    "Graph",
    "Instance",
    "Linear",
    "Poisson",
    "Study",
    "Workload",
    "clustered_mean",
    "load",
    "run",
    "uniformity_pvalue",
    "workload",
]
