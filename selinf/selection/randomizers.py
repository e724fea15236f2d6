"""Ways to hide part of the information from a query, which leaves it for inference."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf._support.checks import as_floats, check_fraction, check_positive
from selinf.samplers.measure import GAUSSIAN, LAPLACE, LOGISTIC
from selinf.selection.data import Data
from selinf.selection.noise import AddedNoise, NoisyResponse, SomeRows


class Request(NamedTuple):
    """What a randomizer is asked to perturb."""

    data: Data
    among: Ints  # in the order of the user's draw
    steps: int | None
    draw: Any
    rng: np.random.Generator
    entropy: list[int]  # the part of its seed that does not come from the data


def _checked_draw(draw: Any, shapes: list[tuple[int, ...]], meaning: str) -> Floats:
    values = as_floats("draw", draw)
    if values.shape not in shapes:
        raise ValueError(f"draw has shape {values.shape}, but needs {shapes[0]}: {meaning}.")
    if not np.isfinite(values).all():
        raise ValueError("draw holds NaN or infinity. Give finite numbers.")
    return values


@dataclass(frozen=True)
class _Holdout:
    holdout: float = 0.2

    def __post_init__(self) -> None:
        check_fraction("holdout", self.holdout)


class ResponseNoise(_Holdout):
    """Show the query y + e, with e ~ N(0, τ²σ²) and τ² = holdout / (1 − holdout).

    The default for least squares. Its ``draw`` is e.

    Parameters
    ----------
    holdout : float
        The share of the information that the query does not see.

    Examples
    --------
    >>> import selinf
    >>> selinf.ResponseNoise()
    ResponseNoise(holdout=0.2)
    """

    uses_sigma = True

    def perturb(self, request: Request) -> NoisyResponse:
        data, loss = request.data, request.data.loss
        tau = math.sqrt(self.holdout / (1 - self.holdout))
        sd = tau * data.sigma()
        if request.draw is None:
            e = sd * request.rng.standard_normal(data.n) / np.sqrt(loss.weights)
        else:
            e = _checked_draw(request.draw, [(data.n,)], "noise for each row")
        return NoisyResponse(loss.with_response(loss.y + e), e, tau, sd)  # type: ignore[attr-defined]


class RowSplit(_Holdout):
    """Show the query some of the rows; inference then uses them all.

    The default outside least squares. Its ``draw`` holds the numbers of the rows that are shown,
    or a mask of them.

    Parameters
    ----------
    holdout : float
        The share of the rows that the query does not see.

    Examples
    --------
    >>> import selinf
    >>> selinf.RowSplit(holdout=0.5)
    RowSplit(holdout=0.5)
    """

    uses_sigma = False

    def perturb(self, request: Request) -> SomeRows:
        loss, n = request.data.loss, request.data.n
        clusters = loss.clusters
        chosen = np.zeros(clusters.count, dtype=bool)
        if request.draw is None:
            order = request.rng.permutation(clusters.count)
            chosen[order[: round((1 - self.holdout) * clusters.count)]] = True
        else:
            rows = np.arange(n)[self._rows(np.asarray(request.draw), n)]
            chosen[clusters.codes[rows]] = True
            if np.count_nonzero(chosen[clusters.codes]) != len(rows):
                raise ValueError("draw splits a cluster. Show all of each cluster's rows, or none.")
        used, shown = chosen[clusters.codes], np.count_nonzero(chosen)
        if not 2 <= shown < clusters.count:
            raise ValueError(
                f"The split shows {shown} of {clusters.count} "
                f"{'rows' if clusters.count == n else 'clusters'}. It must show two or more and "
                "hold out one or more: change holdout or draw."
            )
        tau = math.sqrt((clusters.count - shown) / shown)
        xi = clusters.spread((chosen * loss.weights.sum() / loss.weights[used].sum() - 1) / tau)
        return SomeRows(loss.on_rows(used), np.flatnonzero(used), tau, used, xi)

    @staticmethod
    def _rows(draw: Any, n: int) -> Any:
        mask = draw.dtype == bool and draw.shape == (n,)
        numbers = draw.dtype.kind in "iu" and draw.ndim == 1 and len(np.unique(draw)) == len(draw)
        if not (mask or (numbers and np.all((draw >= 0) & (draw < n)))):
            raise ValueError(
                f"draw must hold different row numbers from 0 to {n - 1}, or be a mask of shape "
                f"({n},). It has shape {draw.shape} and dtype {draw.dtype}."
            )
        return draw


@dataclass(frozen=True)
class _Independent:
    scale: float | None = None
    _law: ClassVar[int]
    _name: ClassVar[str]  # of the generator's method
    _variance: ClassVar[float]  # at scale 1

    def __post_init__(self) -> None:
        if self.scale is not None:
            check_positive("scale", self.scale)

    @property
    def uses_sigma(self) -> bool:
        return self.scale is None

    def perturb(self, request: Request) -> AddedNoise:
        data, among, steps, draw, rng, _ = request
        size = data.loss.size
        if self.scale is None:
            scale = 0.5 * np.sqrt(data.score_variance(data.loss) / self._variance)
        else:
            scale = np.full(size, float(self.scale))
        # Negating a column negates its noise, so that the selection stays as it was.
        omega = getattr(rng, self._name)(size=(steps or 1, size)) * scale * data.orientation
        lead = () if steps is None else (steps,)
        if draw is not None:
            meaning = "an entry for each candidate" + (" at each step" if lead else "")
            values = _checked_draw(draw, [(*lead, len(among)), (*lead, size)], meaning)
            omega[:, among if values.shape[-1] == len(among) else slice(None)] = values
        draw = omega[:, among].reshape(*lead, -1)
        return AddedNoise(data.loss, draw, omega, self._law, scale, self._variance * scale**2)


class GaussianNoise(_Independent):
    """Add ωᵀβ to the objective, where ω has independent normal entries. Its ``draw`` is ω.

    Parameters
    ----------
    scale : float, optional
        As in NumPy, on the scale of ``lam``. By default the noise has half the standard deviation
        of a score, which is like a holdout of 0.2.

    Examples
    --------
    >>> import selinf
    >>> selinf.GaussianNoise(0.05)
    GaussianNoise(scale=0.05)
    """

    _law, _name, _variance = GAUSSIAN, "normal", 1.0


class LaplaceNoise(_Independent):
    """Like `GaussianNoise`, with Laplace entries.

    Examples
    --------
    >>> import selinf
    >>> selinf.LaplaceNoise(0.05)
    LaplaceNoise(scale=0.05)
    """

    _law, _name, _variance = LAPLACE, "laplace", 2.0


class LogisticNoise(_Independent):
    """Like `GaussianNoise`, with logistic entries.

    Examples
    --------
    >>> import selinf
    >>> selinf.LogisticNoise(0.05)
    LogisticNoise(scale=0.05)
    """

    _law, _name, _variance = LOGISTIC, "logistic", math.pi**2 / 3


Randomizer = ResponseNoise | RowSplit | GaussianNoise | LaplaceNoise | LogisticNoise


def choose_randomizer(randomizer: Any, family: str, holdout: float = 0.2) -> Randomizer | None:
    """Resolve "auto", and refuse what is no randomizer."""
    if isinstance(randomizer, str) and randomizer == "auto":
        return ResponseNoise(holdout) if family == "gaussian" else RowSplit(holdout)
    if randomizer is not None and not isinstance(randomizer, Randomizer):
        raise TypeError(
            "randomizer must be 'auto', None or an instance such as selinf.ResponseNoise(0.2), "
            f"not {randomizer!r}."
        )
    return randomizer
