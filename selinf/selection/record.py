"""The record of a query: one problem, solved on what one randomizer shows of the data."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.seeds import rank_hash, stream
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Expansion
from selinf.problems.base import Outcome, Problem, Stage, View
from selinf.problems.solver import null_solution
from selinf.selection.combinations import judge
from selinf.selection.noise import Noise
from selinf.selection.randomizers import Randomizer, Request


class Selection:
    """All that inference needs to know of a query. Without a problem, it is free exploration."""

    def __init__(
        self, problem: Problem | None, randomizer: Randomizer | None, request: Request
    ) -> None:
        data = self.data = request.data
        self.problem, self.randomizer, self.steps = problem, randomizer, request.steps
        name = "None" if randomizer is None else type(randomizer).__name__
        self.traits = {"family": data.family, "randomizer": name}  # for the table of combinations
        judge([self.traits])
        if randomizer is None and request.draw is not None:
            raise ValueError("draw needs a randomizer, but randomizer is None.")
        self.noise = randomizer.perturb(request) if randomizer else Noise(data.loss, np.empty(0))
        # A problem adds to this, and to the traits, through what it asks of its view.
        self.uses_sigma = randomizer is not None and randomizer.uses_sigma
        self._entropy = request.entropy
        self.candidates = np.intersect1d(request.among, data.usable, assume_unique=True)
        if problem is None:
            self.outcome = Outcome([], "all that was shown")
        else:
            self.outcome = problem.solve(self.view())
            self._check_stages()
        self.traits["event"] = _event(self.stages) if self.outcome.selected is None else "rule"
        judge([self.traits])
        self.columns, self.signs = self._reported()

    @property
    def stages(self) -> list[Stage]:
        return self.outcome.stages

    def view(self) -> View:
        """Return what the problem may look at."""
        loss, omega = self.noise.loss, self.noise.omega(self.steps or 1)
        features = self.data.features
        return View(loss, self.candidates, omega, features, self._score_sd, self._tuning_rng)

    def _score_sd(self, *, marginal: bool = False) -> Floats:
        loss = self.noise.loss
        if marginal and isinstance(loss, LinearLoss):
            self.traits["lam"] = "spread"
            rows = loss.likelihood.derivatives(loss.predictor(null_solution(loss).point)).gradient
            # These rows already hold any noise in the data, so only noise beyond them is added.
            return np.sqrt(
                loss.design.rms**2 * (rows @ rows) + self.noise.score_variance(0 * loss.design.rms)
            )
        self.uses_sigma = True
        return np.sqrt(self.noise.score_variance(self.data.score_variance(loss)))

    def _tuning_rng(self) -> np.random.Generator:
        """Even the folds depend only on what the query sees."""
        self.traits["lam"] = "cv"
        judge([self.traits])
        loss: Any = self.noise.loss
        return stream([*self._entropy, *rank_hash(loss.y[loss.weights > 0])])

    def _check_stages(self) -> None:
        stages = self.stages
        if len(stages) != (self.steps or 1) and self.outcome.selected is None:
            raise ValueError("A problem must return one stage, or one for each of its steps.")
        if not all(np.array_equal(stage.point, stages[0].point) for stage in stages[1:]):
            raise ValueError("A problem's stages must share one point. Make them separate queries.")

    def _reported(self) -> tuple[list[int], list[int]]:
        signs = dict.fromkeys([*self.outcome.kept, *(self.outcome.selected or [])], 0)
        for stage in self.stages:
            found = np.sign(stage.coef).astype(int).tolist()
            for column, sign in zip(stage.columns[stage.active].tolist(), found, strict=True):
                signs.setdefault(column, sign)
        columns = list(signs) if self.steps else sorted(signs)
        return columns, [signs[column] for column in columns]

    def names(self, columns: Any) -> list[Hashable]:
        """Return the user's names for some columns."""
        return [self.data.features.names[column] for column in columns]

    @cached_property
    def expansion(self) -> Expansion:
        """The loss of all the data, around the query's solution."""
        loss = self.data.loss
        return loss.expand(self.stages[0].point if self.stages else np.zeros(loss.size))

    def __str__(self) -> str:
        noise = "no randomization" if self.randomizer is None else repr(self.randomizer)
        if self.problem is None:
            return f"Free exploration with {noise}"
        name = "threshold" if hasattr(self.problem, "threshold") else "lam"
        level = "" if self.outcome.lam is None else f" at {name} = {self.outcome.lam:.4g}"
        count = f"{len(self.columns)} of {len({*self.candidates.tolist(), *self.columns})}"
        return f"{type(self.problem).__name__}{level}, with {noise}, selected {count}"


def _event(stages: list[Stage]) -> str:
    if any(stage.ranked for stage in stages):
        return "ranked"
    if any(stage.groups is not None and not np.diff(stage.groups).all() for stage in stages):
        return "groups"
    return "box" if stages else "exploration"
