"""Fits copies of the user's scikit-learn estimators, and predicts means from them."""

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from selinf._support.arrays import Floats, Ints
from selinf.adaptive.covariates import Coding, Covariates, selects_by_name
from selinf.adaptive.runner import FoldError, blaming, one_per_row


class Learner(NamedTuple):
    """An unfitted, seeded copy of an estimator."""

    model: Any
    role: str  # the argument that it came in by
    by_name: bool

    def require_means(self) -> None:
        """Refuse a classifier that predicts only labels."""
        if is_classifier(self.model) and not hasattr(self.model, "predict_proba"):
            raise ValueError(f"{self.role} must give probabilities, but it has no predict_proba.")

    def fit(
        self, covariates: Covariates, rows: Ints, target: Floats, treatment: Floats | None = None
    ) -> FittedModel:
        """Fit a fresh copy to some rows; ``target`` and ``treatment`` hold just those rows."""
        if is_classifier(self.model) and target.min() == target.max():
            raise FoldError(
                f"{self.role} needs both classes, but its {len(rows)} training rows hold one."
            )
        features = covariates.features(rows, self.by_name, treatment)
        model = clone(self.model)
        with blaming(self.role):
            model.fit(features, target)
        return FittedModel(model, self.role, self.by_name, covariates.coding)


@dataclass(frozen=True)
class FittedModel:
    """A fitted estimator, ``model``. Calling it on data predicts the mean at each row."""

    model: Any
    role: str
    by_name: bool
    coding: Coding

    def __call__(self, data: Any, treatment: float | None = None) -> Floats:
        """Predict for new data, under ``treatment`` (0 or 1) if the model takes one."""
        return self.predict(self.coding.read(data), slice(None), treatment)

    def __str__(self) -> str:
        model = self.model[-1] if isinstance(self.model, Pipeline) else self.model
        details = getattr(model, "best_params_", {})
        if hasattr(model, "cv_risks_"):
            names = [name for name, candidate in model.estimators if candidate != "drop"]
            details = dict(zip(names, model.weights_.round(2), strict=True))
        settings = ", ".join(f"{name}={value}" for name, value in details.items())
        return type(model).__name__ + (f"({settings})" if settings else "")

    def predict(self, covariates: Covariates, rows: Ints | slice, treatment: Any = None) -> Floats:
        """Predict for some rows: the probability of 1 where the model gives one."""
        features = covariates.features(rows, self.by_name, treatment)
        with blaming(self.role):
            if is_classifier(self.model) and hasattr(self.model, "predict_proba"):
                predictions = self.model.predict_proba(features)[:, 1]
            else:
                predictions = self.model.predict(features)
        return one_per_row(predictions, len(features), f"the prediction of {self.role}")

    def predict_arms(self, covariates: Covariates, rows: Ints) -> Floats:
        """Predict without and with treatment, in one call, as the two rows of an array."""
        arms = np.repeat([0.0, 1.0], len(rows))
        return self.predict(covariates, np.tile(rows, 2), arms).reshape(2, -1)


def as_learner(model: Any, role: str, binary: bool, seed: int) -> Learner:
    """Check and copy the estimator of a 0/1 or a continuous variable."""
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise TypeError(
            f"{role} must be a scikit-learn estimator, such as LinearRegression(), not {model!r}."
        )
    if is_classifier(model) and not binary:
        raise ValueError(f"{role} is a classifier, but what it must predict is not binary.")
    model = copy.deepcopy(clone(model))  # A frozen estimator is its own clone.
    # Left unseeded, a forest would give another answer on each run and for each n_jobs.
    for offset, part in enumerate([model, *model.get_params().values()]):
        if getattr(part, "random_state", 0) is None:  # Pipeline steps and splitters too.
            part.random_state = seed + offset
    return Learner(model, role, selects_by_name(model))


def as_mean_model(model: Any, role: str, binary: bool, seed: int) -> Learner:
    """Like `as_learner`, for a model that must give means; None is a main-terms regression."""
    if model is None:
        regression = LogisticRegression(solver="newton-cholesky") if binary else LinearRegression()
        model = make_pipeline(StandardScaler(), regression)
    learner = as_learner(model, role, binary, seed)
    learner.require_means()
    return learner
