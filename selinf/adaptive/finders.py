"""Ways to learn, from training rows, who belongs to a subgroup or is chosen by a rule."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sklearn.tree import DecisionTreeRegressor

from selinf._support.arrays import Bools, Floats
from selinf.adaptive.covariates import Covariates
from selinf.adaptive.describing import describe, describe_leaves
from selinf.adaptive.folds import Split
from selinf.adaptive.models import FittedModel, Learner, as_learner
from selinf.adaptive.rows import take_rows
from selinf.adaptive.runner import FoldError, blaming, check_order, one_per_row
from selinf.adaptive.study import Study
from selinf.inputs.tables import is_structured, is_table


class Found(NamedTuple):
    """What a finder learned in one fold."""

    members: Bools  # for each row estimated on
    learned: Any  # a function from data to membership
    text: str


# The scores are a function so that they are computed only if they are used.
Finder = Callable[[Study, Split, Callable[[], Floats]], Found]


@dataclass(frozen=True)
class EffectRegion:
    """The rows whose predicted effect, times ``sign``, exceeds ``threshold``."""

    effect: FittedModel
    threshold: float
    sign: float

    def __call__(self, data: Any) -> Bools:
        """Say which rows of new data belong."""
        return self.holds(self.effect(data))

    def __str__(self) -> str:
        model = self.effect.model
        if isinstance(model, DecisionTreeRegressor):
            chosen = self.holds(model.tree_.value.ravel())
            return describe_leaves(model.tree_, chosen, self.effect.coding.terms)
        relation = ">" if self.sign > 0 else "<"
        return f"effect by {self.effect} {relation} {self.sign * self.threshold:.4g}"

    def holds(self, effects: Floats) -> Bools:
        """Say which predicted effects belong."""
        return np.asarray(self.sign * effects > self.threshold)


@dataclass(frozen=True)
class _ScoreFinder:
    """Regresses the doubly robust scores on the covariates, and keeps the large predictions."""

    learner: Learner
    sign: float
    top_share: float | None  # keep this share of the training rows, and their ties
    threshold: float  # or else all above this

    def __call__(self, study: Study, split: Split, scores: Callable[[], Floats]) -> Found:
        covariates = study.covariates
        if any(covariates.coding.levels.values()):  # A tree can then split off any one level.
            covariates = Covariates(covariates.frame, covariates.coding._replace(every_level=True))
        effect = self.learner.fit(covariates, split.train, scores())
        threshold = self.threshold
        if self.top_share is not None:
            effects = np.sort(self.sign * effect.predict(covariates, split.train))
            last_kept = effects[-int(np.ceil(self.top_share * len(effects)))]
            threshold = np.nextafter(last_kept, -np.inf)
        region = EffectRegion(effect, float(threshold), self.sign)
        return Found(region.holds(effect.predict(covariates, split.sample)), region, str(region))


@dataclass(frozen=True)
class _UserFinder:
    """Runs a function from training rows to a function that marks members."""

    find: Callable[[Any], Any]

    def __call__(self, study: Study, split: Split, scores: Callable[[], Floats]) -> Found:
        train = take_rows(study.data, split.train)
        with blaming("finder"):
            belongs = self.find(train)
        if not callable(belongs):
            raise FoldError(
                f"finder must return a function of a sample, not {type(belongs).__name__}."
            )
        # Membership that depended on the outcome or the treatment would void the inference.
        sample = _without(take_rows(study.data, split.sample), [study.outcome, study.treatment])
        with blaming("the function from finder, which sees no outcome or treatment,"):
            answer = belongs(sample)
        members = one_per_row(answer, len(split.sample), "membership")
        check_order(answer, sample, "membership")
        if not np.isin(members, [0, 1]).all():
            raise FoldError("membership must be True or False for each row.")
        return Found(members == 1, belongs, describe(belongs))


def as_finder(
    finder: Any,
    seed: int,
    *,
    leaf_share: float,
    sign: float = 1.0,
    top_share: float | None = None,
    threshold: float = 0.0,
) -> Finder:
    """Return the finder for None (a shallow tree), a regressor or a user's function."""
    if finder is None:
        finder = DecisionTreeRegressor(max_depth=2, min_samples_leaf=leaf_share)
    if not hasattr(finder, "fit"):
        if not callable(finder):
            raise TypeError(
                "finder must be a scikit-learn regressor or a function of the training rows, "
                f"not {finder!r}."
            )
        return _UserFinder(finder)
    return _ScoreFinder(as_learner(finder, "finder", False, seed), sign, top_share, threshold)


def _without(sample: Any, names: list[Hashable]) -> Any:
    if is_table(sample):
        return nw.from_native(sample, eager_only=True).drop(names).to_native()
    if is_structured(sample):
        return sample[[name for name in sample.dtype.names if name not in names]]
    # Blanked, not dropped, so that the other columns keep their numbers.
    array = np.asarray(sample)
    blanked = array.astype(float if array.dtype.kind in "biuf" else object)
    blanked[:, names] = np.nan  # type: ignore[index]
    return blanked
