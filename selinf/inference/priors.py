"""Reads the user's priors, and tabulates each in a coordinate that is easy to sample.

With x a coefficient's distance from its estimate in standard errors, that coordinate is
u = x + Φ⁻¹(F(x)) for the prior's distribution function F. The second term sends bounds far away
and widens spikes, and it is nearly constant where the prior is vague.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import listing
from selinf.inputs.features import Features
from selinf.samplers.hamiltonian import Priors

_LEVELS = special.ndtr(np.linspace(-7.5, 7.5, 501))
_SPREAD = np.sinh(np.linspace(-16, 16, 2001))  # in units of x; denser near the middle
_NOTHING = -1e4  # the log density in a gap of the support


def read_priors(prior: Any, features: Features, tested: Ints) -> list[Any]:
    """Return a frozen law, or None for a flat prior, for each tested feature."""
    names = [features.names[column] for column in tested]
    if isinstance(prior, Mapping) or hasattr(prior, "items"):
        given = {j: law for name, law in prior.items() for j in features.resolve([name], "prior")}
        if missing := [name for name, j in zip(names, tested, strict=True) if j not in given]:
            raise ValueError(f"prior has no entry for {listing(missing)}. None gives a flat one.")
        return [_checked(given[column]) for column in tested]
    if isinstance(prior, list | tuple):
        if len(prior) != len(names):
            raise ValueError(
                f"prior has {len(prior)} entries, but {len(names)} features are tested: "
                f"{listing(names)}."
            )
        return [_checked(law) for law in prior]
    return [_checked(prior)] * len(names)


def _checked(law: Any) -> Any:
    if law is None:
        return None
    from scipy import stats

    kind = getattr(law, "dist", law)
    if isinstance(kind, stats.rv_discrete):
        raise ValueError(f"A prior needs a density, but {kind.name} is discrete.")
    if not isinstance(kind, stats.rv_continuous) or (law is kind and kind.numargs):
        raise TypeError(
            "A prior must be None, or a frozen scipy.stats law of one number with a density, such "
            f"as scipy.stats.norm(0, 1), not {law!r}."
        )
    with np.errstate(all="ignore"):
        quartiles = np.array([law.ppf(0.25), law.ppf(0.75)])
    if quartiles.ndim > 1:
        raise ValueError("A prior's parameters must be single numbers. Give a list of laws.")
    if not -np.inf < quartiles[0] < quartiles[1] < np.inf:
        raise ValueError(
            f"The prior {kind.name} has no density with these parameters. Is its scale positive?"
        )
    return law


def tabulate(laws: list[Any], estimate: Floats, unit: Floats, centre: Floats) -> Priors:
    """Tabulate the priors of x = (value − estimate) / unit, most finely near x = centre."""
    table = np.full((3, len(laws), len(_LEVELS) + len(_SPREAD) + 1), np.inf)
    with np.errstate(all="ignore"):
        quantiles = {law: law.ppf(_LEVELS) for law in set(laws) - {None}}
        for j, law in enumerate(laws):
            x = centre[j] + _SPREAD
            if law is None:
                rows = np.array([x, x, 0 * x])[:, [0, -1]]
            else:
                values = np.union1d(estimate[j] + unit[j] * x, quantiles[law])
                rows = _tabulate_one(law, values, estimate[j], unit[j])
            table[:, j, : rows.shape[1]] = rows
    longest = np.isfinite(table[0]).sum(axis=1).max()
    return Priors(*np.ascontiguousarray(table[..., :longest]))


def _floored(tail: Floats) -> Floats:
    """Level off a tail's chances before they lose their digits, as 1 − F soon does."""
    return tail + (1e-300 if np.any((tail > 0) & (tail < 1e-20)) else 1e-10)


def _tabulate_one(law: Any, values: Floats, estimate: float, unit: float) -> Floats:
    low, high = law.support()
    values = values[(low < values) & (values < high)]
    x, density = (values - estimate) / unit, law.logpdf(values) + np.log(unit)
    below, above = _floored(law.cdf(values)), _floored(law.sf(values))
    scores = np.where(below < above, special.ndtri(below), -special.ndtri(above))
    log_speed = np.logaddexp(0.0, density + 0.5 * (scores**2 + np.log(2 * np.pi)))  # of du/dx
    heights = density - log_speed
    rows = np.array([x + scores, x, heights])
    # Beyond the last place where the density can be computed, there is taken to be none.
    known = np.flatnonzero(np.isfinite(heights))
    rows[2, np.isneginf(heights)] = heights[known].min() + _NOTHING
    rows = rows[:, known[0] : known[-1] + 1]
    rows = rows[:, np.isfinite(rows).all(axis=0)]
    rising = np.diff(np.maximum.accumulate(rows[0]), prepend=-np.inf) > 1e-6
    return rows[:, rising]
