"""Population limits of models that omit some signals, by quadrature.

With normal columns the true linear predictor is v + u: its least-squares projection v on the
tested columns, and a remainder u independent of them. The response depends on those columns
through v alone, so each family's limit is the least-squares coefficient times one factor, which
depends on the columns only through the standard deviations of v and u.
"""

import numpy as np
from scipy import optimize, special

from selinf._support.arrays import Floats
from selinf.simulation.projections import INVERSE_LINKS, project_mean


def _normal_nodes(sd: float) -> tuple[Floats, Floats]:
    """Return nodes and weights for N(0, sd²), evenly spaced so as to resolve a steep link."""
    z = np.linspace(-9, 9, 2 * int(18 * max(sd, 1.0)) + 1)
    weights = np.exp(-(z**2) / 2)
    return sd * z, weights / weights.sum()


def glm_factor(family: str, baseline: float, kept: float, omitted: float, intercept: bool) -> float:
    """Return the population slope on v, where v and u have sds ``kept`` and ``omitted``."""
    if family == "poisson" and intercept:
        return 1.0  # E exp(u) only moves the intercept
    (v, v_weights), (u, u_weights) = _normal_nodes(kept), _normal_nodes(omitted)
    mean = INVERSE_LINKS[family](baseline + v[:, None] + u) @ u_weights
    return float(project_mean(v[:, None] / kept, mean, family, intercept, v_weights)[0] / kept)


def censoring_hazard(censoring: float, sd: float) -> float:
    """Return the constant hazard that censors that share, when log hazards are N(0, sd²)."""
    if censoring == 0:
        return 0.0
    eta, weights = _normal_nodes(sd)
    reach = abs(special.logit(censoring)) + eta[-1] + 1
    root = optimize.brentq(lambda x: special.expit(x - eta) @ weights - censoring, -reach, reach)
    return float(np.exp(root))


def cox_factor(censoring: float, kept: float, omitted: float) -> float:
    """Return the slope on v at which the population's partial likelihood score is zero."""
    sd = float(np.hypot(kept, omitted))
    eta, weights = _normal_nodes(sd)
    times = np.exp(np.arange(-7 * sd - 25, 7 * sd + 4, 0.4))[:, None]
    at_risk = weights * np.exp(-times * (np.exp(eta) + censoring_hazard(censoring, sd)))
    events = times * np.exp(eta) * at_risk  # a density in log time and eta
    eventful = events.sum(axis=1) > 1e-14
    at_risk, events = at_risk[eventful], events[eventful]
    event_counts, event_total = events.sum(axis=1), events.sum(axis=0) @ eta

    def score(slope: float) -> float:
        # Given eta = v + u, v is normal with mean eta·(kept/sd)² and so integrates out exactly.
        tilt = np.exp(slope * (kept / sd) ** 2 * eta)
        risk_set_mean = (at_risk @ (tilt * eta)) / (at_risk @ tilt) + slope * omitted**2
        return float(event_total - event_counts @ risk_set_mean)

    return float(optimize.brentq(score, 0.0, 1.5))
