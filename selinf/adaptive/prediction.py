"""Targets that a fitted prediction model defines: its risk, and the effect that it implies."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from selinf._support.arrays import Floats
from selinf._support.checks import check_choice, check_fraction
from selinf.adaptive.folds import Split
from selinf.adaptive.models import Learner, as_learner
from selinf.adaptive.pooling import ROUNDING, FoldEstimate, pool
from selinf.adaptive.result import AdaptiveResult
from selinf.adaptive.runner import blaming, one_per_row, run_folds
from selinf.adaptive.study import Study, read_study

Loss = Callable[[Floats, Floats], Any]


def _log_loss(y: Floats, probability: Floats) -> Floats:
    if probability.min() < -ROUNDING or probability.max() > 1 + ROUNDING:
        raise ValueError("the log loss needs predictions between 0 and 1. Use a classifier.")
    # A certain and wrong prediction would otherwise make the risk infinite.
    likelihood = np.where(y == 1, probability, 1 - probability)
    return np.asarray(-np.log(np.clip(likelihood, np.finfo(float).eps, 1)))


_LOSSES: dict[str, Loss] = {
    "squared": lambda y, prediction: (y - prediction) ** 2,
    "absolute": lambda y, prediction: np.abs(y - prediction),
    "log": _log_loss,
}


def prediction_risk(
    data: Any,
    outcome: Hashable,
    covariates: Any = None,
    *,
    learner: Any,
    baseline: Any = None,
    loss: str | Loss = "squared",
    scheme: str = "forward",
    folds: Any = 10,
    groups: Any = None,
    missing: str = "raise",
    confidence_level: float = 0.95,
    rng: Any = None,
    n_jobs: int | None = None,
) -> AdaptiveResult:
    """Estimate the expected loss of a fitted learner on new rows, or compare two learners.

    Parameters
    ----------
    data, outcome, covariates, missing
        As in `average_effect`.
    learner : scikit-learn estimator
        It is cloned. For a binary outcome it predicts the probability of 1, if it can.
    baseline : scikit-learn estimator, optional
        If given, the target is the risk of ``learner`` minus the risk of ``baseline``, both fitted
        to the same rows. A negative value favours ``learner``.
    loss : {"squared", "absolute", "log"} or callable
        ``loss(y, prediction)`` returns the loss at each row.
    scheme, folds, groups, confidence_level, rng, n_jobs
        As in `estimate`.

    Returns
    -------
    AdaptiveResult
        ``learned[i](data)`` predicts; with a baseline, ``learned[i]`` is a pair of such models.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> from selinf import adaptive
    >>> data = load_diabetes(as_frame=True).frame
    >>> r = adaptive.prediction_risk(
    ...     data, "target", learner=LinearRegression(), baseline=DummyRegressor()
    ... )
    >>> r.conf_int()[1] < 0
    True
    """
    check_fraction("confidence_level", confidence_level)
    study, plan = read_study(
        data,
        {"outcome": outcome},
        covariates,
        scheme=scheme,
        folds=folds,
        groups=groups,
        missing=missing,
        rng=rng,
    )
    if loss == "log" and not study.binary:
        raise ValueError(f"loss='log' needs a binary outcome, which {outcome!r} is not.")
    function = loss if callable(loss) else _LOSSES[check_choice("loss", loss, _LOSSES)]
    learners = [as_learner(learner, "learner", study.binary, study.seed)]
    title = f"Prediction risk for {outcome!r}"
    if baseline is not None:
        learners.append(as_learner(baseline, "baseline", study.binary, study.seed))
        title += ", learner minus baseline"
    if loss == "log":
        for each in learners:
            each.require_means()
    title += f" ({'custom' if callable(loss) else loss} loss)"
    estimates = run_folds(functools.partial(_risk, study, learners, function), plan, n_jobs)
    return pool(plan, estimates, title, study.notes, confidence_level)


def _risk(study: Study, learners: list[Learner], loss: Loss, split: Split) -> FoldEstimate:
    models = [each.fit(study.covariates, split.train, study.y[split.train]) for each in learners]
    losses = []
    for model in models:
        prediction = model.predict(study.covariates, split.sample)
        with blaming("loss"):
            values = loss(study.y[split.sample], prediction)
        losses.append(one_per_row(values, len(prediction), "the loss"))
    if len(models) == 1:
        return FoldEstimate(losses[0].mean(), losses[0], models[0], {"learned": str(models[0])})
    difference = losses[0] - losses[1]
    columns = {
        "risk": losses[0].mean(),
        "baseline_risk": losses[1].mean(),
        "learned": f"{models[0]} vs {models[1]}",
    }
    return FoldEstimate(difference.mean(), difference, tuple(models), columns)


def model_effect(
    data: Any,
    outcome: Hashable,
    treatment: Hashable,
    covariates: Any = None,
    *,
    learner: Any,
    scheme: str = "forward",
    folds: Any = 10,
    groups: Any = None,
    missing: str = "raise",
    confidence_level: float = 0.95,
    rng: Any = None,
    n_jobs: int | None = None,
) -> AdaptiveResult:
    """Estimate the average treatment effect that a fitted prediction model implies.

    The target is the population mean of the model's prediction with treatment minus its prediction
    without. It describes the fitted model, right or wrong; for the effect in the world, use
    `average_effect`.

    Parameters
    ----------
    data, outcome, treatment, covariates, missing
        As in `average_effect`.
    learner : scikit-learn estimator
        It is cloned, and predicts the outcome from the covariates and, last, the treatment.
    scheme, folds, groups, confidence_level, rng, n_jobs
        As in `estimate`.

    Returns
    -------
    AdaptiveResult
        ``learned[i](data, treatment=1)`` predicts under treatment.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from selinf import adaptive
    >>> data = load_diabetes(as_frame=True).frame.assign(bmi=lambda frame: frame.bmi > 0)
    >>> tree = DecisionTreeRegressor(max_depth=3)
    >>> adaptive.model_effect(data, "target", "bmi", learner=tree).estimate > 0
    True
    """
    check_fraction("confidence_level", confidence_level)
    study, plan = read_study(
        data,
        {"outcome": outcome, "treatment": treatment},
        covariates,
        scheme=scheme,
        folds=folds,
        groups=groups,
        missing=missing,
        rng=rng,
    )
    model = as_learner(learner, "learner", study.binary, study.seed)
    estimates = run_folds(functools.partial(_implied_effect, study, model), plan, n_jobs)
    title = f"Effect of {treatment!r} on {outcome!r} that the fitted model implies"
    caution = (
        "The interval is about the fitted models. It allows for no error in them, and so says "
        "nothing of whether the treatment has an effect."
    )
    return pool(plan, estimates, title, [caution, *study.notes], confidence_level)


def _implied_effect(study: Study, learner: Learner, split: Split) -> FoldEstimate:
    train = split.train
    model = learner.fit(study.covariates, train, study.y[train], study.treatment_in(train))
    untreated, treated = model.predict_arms(study.covariates, split.sample)
    effects = treated - untreated
    # An additive model implies one effect for all rows, and its rounding errors are not a curve.
    constant = np.ptp(effects) <= ROUNDING * np.abs(treated).max()
    curve = np.zeros(len(effects)) if constant else effects
    return FoldEstimate(effects.mean(), curve, model, {"learned": str(model)})
