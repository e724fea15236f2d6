"""Random arrays whose entries have mean 0 and variance 1, in several shapes."""

import numpy as np

from selinf._support.arrays import Floats

LAWS = ("normal", "heavy", "skewed")


def draw_errors(rng: np.random.Generator, law: str, n: int) -> Floats:
    """Draw independent errors: normal, t with 5 degrees of freedom, or centred exponential."""
    if law == "heavy":
        return np.asarray(rng.standard_t(5, n) * np.sqrt(3 / 5))
    return rng.standard_exponential(n) - 1 if law == "skewed" else rng.standard_normal(n)


def draw_rows(rng: np.random.Generator, law: str, n: int, p: int) -> Floats:
    """Draw independent rows with identity covariance."""
    if law == "skewed":
        return rng.standard_exponential((n, p)) - 1
    rows = rng.standard_normal((n, p))
    if law == "lognormal":
        return (np.exp(rows - 0.5) - 1) / np.sqrt(np.e - 1)
    if law == "heavy":
        # One scale for a whole row widens every estimate's law, yet leaves all moments finite.
        rows *= np.sqrt(rng.gamma(2.0, 0.5, (n, 1)))
    return rows
