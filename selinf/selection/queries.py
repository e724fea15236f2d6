"""What users see of a query: its selection, its solution and its map ψ."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from selinf._support.arrays import Floats, Ints
from selinf.losses.loss import Loss
from selinf.problems.base import Stage
from selinf.problems.solver import refit_nuisance
from selinf.selection.record import Selection


class Query:
    """The outcome of `Analysis.select`.

    Inference conditions on ``active`` and ``signs``, so later choices may rest on those alone.
    The other arrays are for research, and are on the scale of the columns as the problem saw
    them: standardized, unless that was turned off.

    Attributes
    ----------
    active : list
        The selected features, with any that were kept; for stepwise, in order of entry.
    signs : list of int
        Their signs, and 0 for a kept feature.
    lam : float or None
        The penalty or threshold that was used.
    problem, randomizer
        As they were given.
    draw : ndarray or None
        The randomizer's draw; passing it to ``select`` repeats the query.
    candidates : list
        The features that took part, in the order of ``omega``.
    coef, subgradient : ndarray
        β̂ on the selected candidates and ẑ on the others; for stepwise, step after step.
    omega : ndarray
        ω, with a row for each step of stepwise.

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = rng.normal(size=100) - 2 * X[:, 3]
    >>> query = selinf.Analysis(X, y).select(selinf.Lasso(0.8), selinf.LaplaceNoise(0.05))
    >>> query.active, query.signs
    ([3], [-1])
    >>> np.allclose(query.psi(y, query.coef, query.subgradient), query.draw)
    True
    """

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.problem, self.randomizer = selection.problem, selection.randomizer
        self.draw = None if self.randomizer is None else selection.noise.draw.copy()
        self.lam = selection.outcome.lam

    @property
    def active(self) -> list[Hashable]:
        return self._selection.names(self._selection.columns)

    @property
    def signs(self) -> list[int]:
        return list(self._selection.signs)

    @property
    def candidates(self) -> list[Hashable]:
        selection = self._selection
        return selection.names(
            np.sort(selection.stages[0].columns) if selection.stages else selection.candidates
        )

    @property
    def _stages(self) -> list[Stage]:
        if not self._selection.stages:
            raise ValueError(f"{self}. It reports a selection alone, with no solution or map ψ.")
        return self._selection.stages

    @property
    def coef(self) -> Floats:
        return in_column_order(self._stages, [stage.coef for stage in self._stages], active=True)

    @property
    def subgradient(self) -> Floats:
        parts = [stage.subgradient[stage.inactive] for stage in self._stages]
        return in_column_order(self._stages, parts, active=False)

    @property
    def omega(self) -> Floats:
        return self.psi(None, self.coef, self.subgradient)

    def psi(self, y: Any, coef: Any, subgradient: Any) -> Floats:
        """Return the ω for which ``coef`` and ``subgradient`` solve the problem with response y.

        Parameters
        ----------
        y : array or None
            A numeric response, or None for the observed one; for a graph, a data matrix.
        coef, subgradient : array
            Like the attributes. Outside stepwise, either may instead cover all ``candidates``.
        """
        loss = self._selection.data.loss if y is None else self._with_response(y)
        stages = self._stages
        coefs = _by_stage("coef", coef, stages, active=True)
        subgradients = _by_stage("subgradient", subgradient, stages, active=False)
        omega = np.full((len(stages), loss.size), np.nan)
        for row, stage, b, z in zip(omega, stages, coefs, subgradients, strict=True):
            row[stage.columns] = stage_psi(loss, stage, b[stage.active], z)
        omega = omega[:, np.sort(stages[0].columns)]
        return omega if self._selection.steps else omega[0]

    def _with_response(self, y: Any) -> Loss:
        observed = (
            self._selection.data.dataset.X
            if self._selection.data.family == "graph"
            else self._selection.data.dataset.y
        )
        y = np.asarray(y, dtype=float)
        if y.shape != observed.shape:  # type: ignore[union-attr]
            raise ValueError(f"y has shape {y.shape}, but needs {observed.shape}.")  # type: ignore[union-attr]
        return self._selection.data.loss.with_response(y)

    def __repr__(self) -> str:
        return str(self._selection)


def _places(stage: Stage, active: bool) -> Ints:
    return stage.active if active else stage.inactive


def in_column_order(stages: list[Stage], parts: list[Floats], *, active: bool) -> Floats:
    """Join the stages' values along the last axis, each in the order of its columns in X."""
    orders = [np.argsort(stage.columns[_places(stage, active)]) for stage in stages]
    return np.concatenate([part[..., order] for part, order in zip(parts, orders, strict=True)], -1)


def _by_stage(name: str, values: Any, stages: list[Stage], *, active: bool) -> list[Floats]:
    """Undo ``in_column_order``, and fill in each stage's other columns."""
    values = np.asarray(values, dtype=float)
    places = [_places(stage, active) for stage in stages]
    needed = sum(map(len, places))
    if len(stages) == 1 and values.shape == stages[0].columns.shape:
        places = [np.arange(len(values))]
    elif values.shape != (needed,):
        raise ValueError(f"{name} has shape {values.shape}, but needs ({needed},).")
    filled = [
        np.zeros(len(stage.columns)) if active else stage.subgradient.copy() for stage in stages
    ]
    parts = np.split(values, np.cumsum([len(some) for some in places])[:-1])
    for whole, stage, some, part in zip(filled, stages, places, parts, strict=True):
        whole[some[np.argsort(stage.columns[some])]] = part
    return filled


def stage_psi(loss: Loss, stage: Stage, coef: Floats, subgradient: Floats) -> Floats:
    """Return ψ of one stage, with the nuisance coordinates refitted."""
    support, weights = stage.active_functionals()
    support = support if stage.fitted else support[:0]
    fitted = weights @ coef if stage.fitted else coef[:0]
    gradient = refit_nuisance(loss, support, np.append(fitted, stage.point[loss.size :]))
    omega = -stage.scores(gradient) - subgradient
    omega[stage.active] -= stage.ridge * coef
    return np.asarray(omega)
