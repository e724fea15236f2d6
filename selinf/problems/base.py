"""The protocol of a selection problem, and the plain data that it hands upwards."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.inputs.dataset import Dataset
from selinf.inputs.features import Features
from selinf.losses.loss import Loss
from selinf.problems.reruns import Lines, Rerun


class View(NamedTuple):
    """All that a problem may look at.

    Attributes
    ----------
    loss : Loss
        The loss of the data as the randomizer shows them.
    columns : ndarray of int
        The candidates.
    omega : ndarray of shape (steps, loss.size)
        Noise to add to the objective as ωᵀβ; zeros if the data themselves were perturbed.
    features : Features
        Translates the user's names into column numbers.
    score_sd : callable
        Returns, by column, the standard deviation of a pure-noise column's randomized score. With
        ``marginal=True``, the other columns' effects count as noise too.
    tuning_rng : callable
        Returns a generator for cross-validation, or raises if that would be invalid.
    sigma : callable
        Returns σ in least squares, and 1 otherwise.
    dataset : Dataset
        For the predictors as the user gave them, and the terms that they form. It has no y.

    Examples
    --------
    >>> import selinf
    >>> selinf.View._fields[:3]
    ('loss', 'columns', 'omega')
    """

    loss: Loss
    columns: Ints
    omega: Floats
    features: Features
    score_sd: Callable[..., Floats]
    tuning_rng: Callable[[], np.random.Generator]
    sigma: Callable[[], float]
    dataset: Dataset


class Stage(NamedTuple):
    """One solved optimization: the map ψ, the set B and the determinant.

    With b the coefficients, which are 0 off ``active``, and z the subgradient, the solution
    satisfies ω = ψ = −(∇ℓ + ridge·b + z), one equation for each of ``columns``.

    Attributes
    ----------
    columns : ndarray of int
        The coordinates of the loss that took part.
    active : ndarray of int
        Positions in ``columns`` of the selected ones.
    coef : ndarray
        b on ``active``.
    subgradient : ndarray
        z, for all of ``columns``.
    floor : ndarray
        B keeps the sign of each ``coef`` and its size above this; −inf leaves it free.
    lower, upper : ndarray
        B keeps z between these, off ``active``. Both cover all of ``columns``.
    point : ndarray
        Where ∇ℓ is taken, with the loss's nuisance coordinates last.
    ridge : ndarray
        For each of ``coef``.
    fitted : bool
        Whether ``point`` moves with ``coef``. If not, as in screening, ``ridge`` is 1 and ``coef``
        holds randomized scores.
    ranked : bool
        B bounds abs(z) by the smallest abs(coef), in place of ``lower`` and ``upper``.
    groups : ndarray of int, optional
        A label for each of ``columns``, in runs. An active group keeps its direction, with its
        norm above ``floor``; an inactive one keeps the norm of z under ``upper``.
    determinant : ndarray, optional
        The positive semidefinite M of the Jacobian det(Γ + M), where the diagonal Γ repeats each
        active group's norm one time fewer than the group has columns.
    transform : sparse array, optional
        If given, ∇ℓ stands for ``transform @ ∇ℓ``, with a row for each of ``columns``.
    tuning : pair of ndarray, optional
        (v, R), if the level was drawn with a chance that is about exp(−½‖v + R·Δ‖²) times a
        constant, where Δ is a change of ``coef``.
    raised : bool
        Whether the level was raised because too many were selected, which B does not describe.

    Examples
    --------
    >>> import selinf
    >>> selinf.Stage._fields[:4]
    ('columns', 'active', 'coef', 'subgradient')
    """

    columns: Ints
    active: Ints
    coef: Floats
    subgradient: Floats
    floor: Floats
    lower: Floats
    upper: Floats
    point: Floats
    ridge: Floats
    fitted: bool = True
    ranked: bool = False
    groups: Ints | None = None
    determinant: Floats | None = None
    transform: Any = None
    tuning: tuple[Floats, Floats] | None = None
    raised: bool = False

    @property
    def inactive(self) -> Ints:
        """Positions in ``columns`` of those that were not selected."""
        left = np.ones(len(self.columns), dtype=bool)
        left[self.active] = False
        return np.flatnonzero(left)

    def owners(self) -> Ints:
        """Return the number of each ``coef``'s magnitude: a group has one between its columns."""
        if self.groups is None:
            return np.arange(len(self.active))
        return np.cumsum(np.diff(self.groups[self.active], prepend=-1) != 0) - 1

    def polar(self) -> tuple[Floats, Floats]:
        """Split ``coef`` into ``directions @ magnitudes``; the selection fixes the directions."""
        if self.groups is None:
            return np.diag(np.where(self.coef < 0, -1.0, 1.0)), np.abs(self.coef)
        owners = self.owners()
        magnitudes = np.sqrt(np.bincount(owners, self.coef**2))
        directions = np.zeros((len(owners), len(magnitudes)))
        directions[np.arange(len(owners)), owners] = self.coef / magnitudes[owners]
        return directions, magnitudes

    def floors(self) -> Floats:
        """Return the least value of each magnitude; the norm of several columns is at least 0."""
        if self.groups is None:
            return self.floor
        _, firsts, sizes = np.unique(self.owners(), return_index=True, return_counts=True)
        return np.maximum(self.floor[firsts], np.where(sizes > 1, 0.0, -np.inf))

    def scores(self, by_coordinate: Floats) -> Floats:
        """Map a vector or matrix over the loss's coordinates to one over ``columns``."""
        if self.transform is None:
            return by_coordinate[self.columns]
        return self.transform @ by_coordinate

    def active_functionals(self) -> tuple[Ints, Floats]:
        """Return the coordinates that the active scores involve, and each score's weights."""
        if self.transform is None:
            return self.columns[self.active], np.eye(len(self.active))
        rows = self.transform[self.active]
        support = np.unique(rows.indices).astype(np.int64)
        return support, rows[:, support].toarray().T


class Outcome(NamedTuple):
    """What a problem reports.

    Attributes
    ----------
    stages : list of Stage
        The optimizations that were solved; most problems have one.
    conditions_on : str
        What B holds fixed, in words for the summary.
    kept : list of int
        Columns that are in the model whatever the data say.
    lam : float, optional
        The penalty level that was used.
    groups : dict, optional
        Columns to be tested jointly, by the name of their group.
    selected : list of int, optional
        In place of ``stages``, for a rule whose B cannot be described: the selected columns.
        Inference then reruns the rule.
    reruns : callable, optional
        A faster way to do that than calling ``solve`` again; see ``selinf.problems.reruns``.

    Examples
    --------
    >>> import selinf
    >>> selinf.Outcome([], "nothing").kept
    ()
    """

    stages: list[Stage]
    conditions_on: str
    kept: Any = ()
    lam: float | None = None
    groups: dict[Any, list[int]] | None = None
    selected: list[int] | None = None
    reruns: Callable[[Lines], Rerun] | None = None


@runtime_checkable
class Problem(Protocol):
    """A way to select: anything with this one method.

    A problem that takes several steps, each with noise of its own, also has an attribute ``steps``.

    Examples
    --------
    >>> import selinf
    >>> isinstance(selinf.Lasso(), selinf.Problem)
    True
    """

    def solve(self, view: View) -> Outcome:
        """Select among ``view.columns``."""
