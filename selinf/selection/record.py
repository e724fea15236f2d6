"""The record of a query: one problem, solved on what one randomizer shows of the data."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, cast

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.seeds import rank_hash, stream
from selinf.losses.linear import LinearLoss
from selinf.losses.loss import Expansion
from selinf.problems.base import Outcome, Problem, Stage, View
from selinf.problems.reruns import DIFFERS, HAS_FEATURE, SAME_OUTCOME, SAME_SET, Lines, Rerun
from selinf.problems.solver import NoMinimumError, null_solution
from selinf.selection.combinations import judge
from selinf.selection.noise import Noise
from selinf.selection.randomizers import Randomizer, Request
from selinf.selection.variances import residual_score_variance


class Selection:
    """All that inference needs to know of a query. Without a problem, it is free exploration."""

    def __init__(
        self, problem: Problem | None, randomizer: Randomizer | None, request: Request
    ) -> None:
        data = self.data = request.data
        self.problem, self.randomizer, self.steps = problem, randomizer, request.steps
        name = "None" if randomizer is None else type(randomizer).__name__
        self.traits = {"family": data.family, "randomizer": name}  # for the table of combinations
        if not getattr(problem, "takes_omega", True):
            self.traits["omega"] = "not taken"
        if (self.steps or 1) > 1:
            self.traits["steps"] = "several"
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
        if any(stage.raised for stage in self.stages):
            self.traits["lam"] = "raised"
        self.traits["event"] = _event(self.stages) if self.outcome.selected is None else "rule"
        judge([self.traits])
        self.columns, self.signs = self._reported(self.outcome)

    @property
    def stages(self) -> list[Stage]:
        return self.outcome.stages

    def view(self) -> View:
        """Return what the problem may look at."""
        loss, omega = self.noise.loss, self.noise.omega(self.steps or 1)
        features = self.data.features
        return View(
            loss,
            self.candidates,
            omega,
            features,
            self._score_sd,
            self._tuning_rng,
            self._sigma,
            self.data.dataset._replace(y=None),
        )

    def _score_sd(self, *, marginal: bool = False) -> Floats:
        loss = self.noise.loss
        if marginal and isinstance(loss, LinearLoss):
            self.traits["lam"] = "spread"
            # These rows already hold any noise in the data, so only noise beyond them is added.
            variance = residual_score_variance(loss, null_solution(loss).point)
            return np.sqrt(variance + self.noise.score_variance(np.zeros(loss.size)))
        self.uses_sigma = True
        variance = self.data.score_variance(loss)
        # With clusters the variance is measured on what the query sees, noise and all.
        measured = self.data.clustered and self.noise.response_precision > 0
        return np.sqrt(variance if measured else self.noise.score_variance(variance))

    def _sigma(self) -> float:
        self.uses_sigma = True
        return self.data.sigma() if self.data.family == "gaussian" else 1.0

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

    def _reported(self, outcome: Outcome) -> tuple[list[int], list[int]]:
        signs = dict.fromkeys([*outcome.kept, *(outcome.selected or [])], 0)
        for stage in outcome.stages:
            found = np.sign(stage.coef).astype(int).tolist()
            for column, sign in zip(stage.columns[stage.active].tolist(), found, strict=True):
                signs.setdefault(column, sign)
        columns = list(signs) if self.steps else sorted(signs)
        return columns, [signs[column] for column in columns]

    def rerun(self, lines: Lines) -> Rerun:
        """Return the problem's own way to rerun, or else one that solves it afresh."""
        if self.outcome.reruns is not None:
            return self.outcome.reruns(lines)
        if any(stage.tuning is not None for stage in self.stages):
            raise ValueError(
                "A problem that draws its level must bring its own reruns. Use method='mcmc'."
            )
        if lines.response is None and "omega" in self.traits:
            raise ValueError(
                "Outside least squares a rerun moves ω, which this problem does not take. Give its "
                "Outcome reruns of its own, or wrap the rule in selinf.Selector."
            )
        view, problem = self.view(), cast(Problem, self.problem)

        def compare(line: int, shift: float) -> int:
            if lines.response is None:
                moved = view._replace(omega=view.omega - shift * lines.scores[:, line])
            else:
                y = cast(LinearLoss, view.loss).y + shift * lines.response[:, line]
                moved = view._replace(loss=view.loss.with_response(y))
            try:
                columns, signs = self._reported(problem.solve(moved))
            except NoMinimumError:
                return DIFFERS
            if set(columns) == set(self.columns):
                return SAME_OUTCOME if (columns, signs) == (self.columns, self.signs) else SAME_SET
            return HAS_FEATURE if lines.features[line] in columns else DIFFERS

        return lambda numbers, shifts: np.array(list(map(compare, numbers, shifts, strict=False)))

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
        kept = set(self.outcome.kept)
        count = f"{len(set(self.columns) - kept)} of {len(set(self.candidates.tolist()) - kept)}"
        besides = f", besides {len(kept)} kept" if kept else ""
        return f"{type(self.problem).__name__}{level}, with {noise}, selected {count}{besides}"


def _event(stages: list[Stage]) -> str:
    if any(stage.ranked for stage in stages):
        return "ranked"
    if any(stage.groups is not None and not np.diff(stage.groups).all() for stage in stages):
        return "groups"
    return "box" if stages else "exploration"
